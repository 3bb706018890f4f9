import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skdigits import ScratchNetClassifier
from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Adam


def problem(hidden, activation, seed, dropout=0.0):
    rng = np.random.default_rng(seed)
    net = Network(
        (5, *hidden, 3),
        ACTIVATIONS[activation],
        [dropout] * len(hidden),
        [0.01] * (len(hidden) + 1),
        dtype=np.float64,
    )
    net.initialize(INITIALIZERS["normal"], rng)
    return net, rng.normal(size=(7, 5)), rng.dirichlet(np.ones(3), 7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=8)
@given(
    st.lists(st.integers(1, 5), max_size=3),
    st.integers(0, 99),
    st.sampled_from([0, 0.3]),
)
def test_gradient_matches_finite_differences(activation, loss, hidden, seed, dropout):
    net, X, Y = problem(hidden, activation, seed, dropout)

    def forward():
        return net.forward(X, np.random.default_rng(0))

    def objective():
        return LOSSES[loss].value(forward()[0], Y).mean() + net.penalty()

    z, a, slopes = forward()
    net.backward(LOSSES[loss].delta(z, Y) / len(X), a, slopes)
    numerical = []
    for i in range(len(net.parameters)):
        net.parameters[i] += 1e-6
        above = objective()
        net.parameters[i] -= 2e-6
        numerical.append((above - objective()) / 2e-6)
        net.parameters[i] += 1e-6
    assert_allclose(net.gradient, numerical, atol=1e-7)


def test_gradient_matches_tensorflow():
    from skdigits.keras_nets._runtime import tf

    net, X, Y = problem((6, 4), "leaky_relu", 0)
    z, a, slopes = net.forward(X)
    net.backward(LOSSES["cross_entropy"].delta(z, Y) / len(X), a, slopes)
    W, b = [tf.Variable(W) for W in net.W], [tf.Variable(b) for b in net.b]
    with tf.GradientTape() as tape:
        hidden = tf.nn.leaky_relu(
            tf.nn.leaky_relu(X @ W[0] + b[0], 0.01) @ W[1] + b[1], 0.01
        )
        losses = tf.nn.softmax_cross_entropy_with_logits(Y, hidden @ W[2] + b[2])
        loss = tf.reduce_mean(losses) + 0.01 * sum(tf.reduce_sum(w**2) for w in W)
    for ours, theirs in zip(net.dW + net.db, tape.gradient(loss, W + b), strict=True):
        assert_allclose(ours, theirs, atol=1e-7)


@pytest.mark.parametrize("loss", LOSSES.values())
@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=6))
def test_outputs_stay_probabilities_at_any_size(loss, values):
    with np.errstate(over="raise", invalid="raise"):
        proba = loss.probabilities(np.array([values], dtype=np.float32))
    assert proba.sum() == pytest.approx(1, abs=1e-5)
    assert proba.min() >= 0


@pytest.mark.parametrize(
    ("init", "spreads"),
    [("he", (0.05, 0)), ("glorot", (0.0408, 0)), ("normal", (1, 1))],
)
def test_initial_spreads(init, spreads):
    net = Network((800, 400), ACTIVATIONS["relu"], [], [0])
    net.initialize(INITIALIZERS[init], np.random.default_rng(0))
    assert (net.W[0].std(), net.b[0].std()) == pytest.approx(spreads, rel=0.08)


def test_dropout_keeps_the_expected_output():
    net, X, _ = problem((5,), "sigmoid", 0, dropout=0.4)
    dropped = net.forward(X[:1].repeat(20_000, axis=0), np.random.default_rng(0))[1][1]
    assert np.mean(dropped == 0) == pytest.approx(0.4, abs=0.01)
    assert_allclose(dropped.mean(axis=0), net.forward(X[:1])[1][1][0], rtol=0.03)


def test_idle_moments_never_turn_subnormal():
    gradient = np.ones(4, dtype=np.float32)
    adam = Adam(np.zeros(4, dtype=np.float32), gradient, 0.9)
    for _ in range(1200):
        adam.step(0.001)
        gradient[:] = 0
        assert not (0 < adam.sums[0, 0] < np.finfo(np.float32).tiny)


@pytest.mark.parametrize(
    "params",
    [
        *({"activation": name} for name in ACTIVATIONS),
        {"hidden_layer_sizes": ()},
        {"loss": "squared_error"},
        {"optimizer": "sgd"},
        {"optimizer": "rmsprop"},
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
skdigits.compare_models(["scratch"], X, y, cv=2)
print({"tensorflow", "keras"} & set(sys.modules))
"""
    assert python(code, tmp_path / "model") == "set()"
