import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skdigits import ScratchNetClassifier
from skdigits.architecture import Activation, Architecture, Dense, Dropout, MaxPooling
from skdigits.scratch import check_gradient
from skdigits.scratch._updates import Piece
from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.layers import Context, dropout, max_pooling
from skdigits.scratch.losses import LOSSES, softmax
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Adam
from skdigits.training._muon import orthogonalize


def training():
    return Context({}, rng=np.random.default_rng(0))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=8)
@given(
    st.lists(st.integers(1, 5), max_size=3),
    st.integers(0, 99),
    st.sampled_from([0, 0.3]),
)
def test_gradient_matches_finite_differences(activation, loss, hidden, seed, rate):
    blocks = [
        (Dense(n, alpha=0.01), Activation(activation), Dropout(rate)) for n in hidden
    ]
    layers = [layer for block in blocks for layer in block]
    assert check_gradient(layers, loss=loss, random_state=seed) < 1e-4


def test_pooling_gives_a_tied_window_one_derivative():
    y, backward = max_pooling(MaxPooling(2), np.ones((3, 2, 1, 1)), training())
    assert backward(5 * y).squeeze().tolist() == [[5, 0], [0, 0], [0, 0]]


@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=6))
def test_outputs_stay_probabilities_at_any_size(values):
    z = np.array([values], dtype=np.float32)
    with np.errstate(over="raise", invalid="raise"):
        for proba in (softmax(z), softmax(LOSSES["squared_error"].logits(z))):
            assert proba.sum() == pytest.approx(1, abs=1e-5)
            assert proba.min() >= 0


@pytest.mark.parametrize(
    ("init", "spreads"),
    [("he", (0.05, 0)), ("glorot", (0.0408, 0)), ("normal", (1, 1))],
)
def test_initial_spreads(init, spreads):
    net = Network(Architecture.of((800,), [], 400))
    net.initialize(INITIALIZERS[init], np.random.default_rng(0))
    assert [w.std() for w in net.weights.values()] == pytest.approx(spreads, rel=0.08)


def test_dropout_keeps_the_expected_output():
    dropped = dropout(Dropout(0.4), np.ones((5, 20_000)), training())[0]
    assert np.mean(dropped == 0) == pytest.approx(0.4, abs=0.01)
    assert_allclose(dropped.mean(axis=1), 1, rtol=0.03)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_muon_keeps_a_matrixs_directions_and_evens_out_their_lengths(
    rows, columns, seed
):
    matrix = np.random.default_rng(seed).normal(size=(rows, columns))
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    lengths = np.logspace(0, -1, len(right))
    inner = left.T @ orthogonalize(left * lengths @ right, 2.0, np) @ right.T
    assert_allclose(inner, np.diag(np.diag(inner)), atol=1e-9)
    assert_allclose(np.diag(inner), 2, rtol=0.35)


def test_idle_moments_never_turn_subnormal():
    w, g, sums = np.zeros(1, "f"), np.zeros(1, "f"), np.ones((2, 1), "f")
    for t in range(1, 1200):
        g[:] = 0
        Piece(Adam(), w, sums, [g]).update(0.001, t)
        assert not 0 < abs(sums[0, 0]) < np.finfo(np.float32).tiny


@pytest.mark.parametrize(
    "params",
    [
        *({"activation": name} for name in ACTIVATIONS),
        {"hidden_layer_sizes": ()},
        {"loss": "squared_error"},
        {"optimizer": "sgd"},
        {"optimizer": "rmsprop"},
        {"optimizer": "muon"},
        {"batch_norm": "after_activation"},
    ],
    ids=str,
)
def test_each_option_learns_at_the_automatic_rate(params, digits):
    X, y = digits
    net = ScratchNetClassifier(random_state=0, **params).fit(X[100:], y[100:])
    assert net.score(X[:100], y[:100]) > 0.85


def test_scratch_network_leaves_tensorflow_unloaded(python, tmp_path):
    code = """
import sys, skdigits, skdigits.cli._parser
from sklearn.datasets import load_digits
X, y = load_digits(return_X_y=True)
model = skdigits.make_model("scratch_augmented", epochs=1).fit(X, y)
skdigits.save_model(model, sys.argv[1])
skdigits.load_model(sys.argv[1]).predict(X)
skdigits.compare_models(["scratch", "scratch_cnn_fast"], X[:300], y[:300], cv=2)
skdigits.make_model("cnn").steps[0][1].summary()
skdigits.load_pretrained().predict(X[:2].reshape(2, 8, 8))
print({"tensorflow", "keras"} & set(sys.modules))
"""
    assert python(code, tmp_path / "model") == "set()"
