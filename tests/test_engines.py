"""NumPy, Keras and ONNX make the same of the same list of layers."""

import json

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdigits import ScratchCNNClassifier, export_onnx, load_pretrained, make_model
from skdigits.architecture import (
    Activation,
    Architecture,
    AveragePooling,
    BatchNorm,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    GlobalAveragePooling,
    LayerNorm,
    MaxPooling,
    Residual,
)
from skdigits.keras_nets._layers import scaled_input, translate, weights_by_name
from skdigits.keras_nets._runtime import keras
from skdigits.scratch import check_gradient
from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import glorot
from skdigits.scratch.losses import CrossEntropy
from skdigits.scratch.network import Network

as_array = keras.ops.convert_to_numpy
small = st.integers(1, 3)
alphas = st.sampled_from([0, 0.01])
plain = (
    st.builds(BatchNorm, st.sampled_from([0.9, 1]))
    | st.builds(LayerNorm)
    | st.builds(Activation, st.sampled_from(list(ACTIVATIONS)))
)
anywhere = st.recursive(
    plain,
    lambda inner: st.builds(Residual, st.lists(inner, min_size=1, max_size=2)),
    max_leaves=3,
)
convolutions = st.builds(
    Convolution,
    st.integers(2, 4),
    st.tuples(st.integers(1, 4), small),
    st.tuples(small, st.integers(1, 2)),
    st.sampled_from(["same", "valid"]),
    st.booleans(),
    alphas,
)


@st.composite
def networks(draw):
    """Draws an input shape, and hidden layers that leave something of it."""
    shape = start = draw(st.tuples(st.integers(5, 11), st.integers(5, 11), small))
    layers = []
    poolings = st.one_of(
        st.builds(kind, st.tuples(small, small))
        for kind in (MaxPooling, AveragePooling)
    )
    for layer in draw(
        st.lists(convolutions | poolings | anywhere, min_size=1, max_size=6)
    ):
        if min(after := layer.output_shape(shape)) > 0:
            layers, shape = [*layers, layer], after
    dense = st.builds(Dense, st.integers(2, 6), st.booleans(), alphas)
    if draw(st.booleans()):
        layers.append(Residual([Convolution(shape[2], alpha=0.01), draw(anywhere)]))
    flat = draw(st.sampled_from([Flatten(), GlobalAveragePooling()]))
    return start, [*layers, flat, *draw(st.lists(dense | anywhere, max_size=3))]


@settings(max_examples=80)
@given(networks(), st.integers(0, 99))
def test_engines_agree_on_logits_and_gradients(drawn, seed):
    rng, described = np.random.default_rng(seed), Architecture.of(*drawn, 3)
    network = Network(described)
    network.initialize(glorot, rng)
    network.parameters += rng.normal(0, 0.1, len(network.parameters))
    pixels, scaled = scaled_input(described)
    model = keras.Model(pixels, translate(described, scaled, 0, "float32"))
    variables = weights_by_name(model)
    assert variables.keys() == network.weights.keys()
    for name, variable in variables.items():
        variable.assign(network.weights[name].copy())
    X = rng.normal(size=(16, *drawn[0])).astype(np.float32)
    Y = rng.dirichlet(np.ones(3), 16).astype(np.float32)
    assert_allclose(
        network.forward(network.input(X))[0].T, as_array(model(X)), atol=1e-4
    )

    gradient = np.zeros_like(network.parameters)
    z, backward = network.forward(network.input(X), network.steps(gradient, rng))
    backward(CrossEntropy().delta(z.T, Y).T / 16)
    network.add_penalty(gradient)
    penalty = network.penalty()
    # One step of plain descent at a rate of 1 takes the gradient off the weights.
    model.compile(
        keras.optimizers.SGD(1.0),
        keras.losses.CategoricalCrossentropy(from_logits=True),
        # Tracing would take longer than the step, but JAX compiles each operation too.
        run_eagerly=keras.backend.backend() != "jax",
    )
    loss = model.train_on_batch(X, Y)
    assert loss == pytest.approx(CrossEntropy().value(z.T, Y).mean() + penalty, 1e-3)
    slopes = network.views(gradient)
    for name, ours in network.weights.items():
        theirs = variables[name].numpy()
        if name in slopes:
            assert_allclose(slopes[name], ours - theirs, 2e-3, 2e-4, err_msg=name)
        else:
            assert_allclose(ours, theirs, 0.02, 1e-4, err_msg=name)


@given(networks(), st.integers(0, 99))
def test_any_list_passes_the_gradient_check(drawn, seed):
    assert check_gradient(drawn[1], drawn[0], random_state=seed) < 1e-4


@pytest.fixture(scope="module")
def through_onnx(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "model.onnx"

    def check(model, X):
        export_onnx(model, path)
        session = onnxruntime.InferenceSession(path)
        label, proba = session.run(None, {"pixels": X.astype(np.float32)})
        is_clear = np.diff(np.sort(proba)[:, -2:]).ravel() > 1e-3
        assert label[is_clear].tolist() == model.predict(X)[is_clear].tolist()
        classes = session.get_modelmeta().custom_metadata_map["classes"]
        assert json.loads(classes) == model.classes_.tolist()
        return abs(proba - model.predict_proba(X)).max()

    return check


@settings(max_examples=15)
@given(networks())
def test_onnx_agrees_on_any_list(through_onnx, drawn):
    X = np.random.default_rng(0).random((20, *drawn[0])) * 255
    net = ScratchCNNClassifier(
        layers=[*drawn[1], Dropout(0.1)], epochs=2, random_state=0
    )
    assert through_onnx(net.fit(X, np.arange(20) % 3), X.reshape(20, -1)) < 1e-4


def test_onnx_takes_each_classifier(through_onnx, tiny, digits):
    assert through_onnx(tiny().fit(*digits), digits[0]) < 1e-4


@pytest.mark.parametrize("name", ["logistic", "scratch_classic", "cnn_best"])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_onnx_takes_catalogue_models(through_onnx, digits, name, n_classes):
    model = make_model(name, **{} if name == "logistic" else {"epochs": 1})
    model.fit(digits[0][:200], digits[1][:200] % n_classes)
    assert through_onnx(model, digits[0]) < 1e-4


def test_onnx_takes_a_vote_of_pipelines(through_onnx, tiny_scratch, digits):
    reduced = make_pipeline(StandardScaler(), PCA(9, whiten=True), tiny_scratch())
    members = [("a", reduced), ("b", tiny_scratch())]
    vote = VotingClassifier(members, voting="soft", weights=[1, 3])
    assert through_onnx(vote.fit(*digits), digits[0]) < 1e-4


def test_onnx_takes_the_shipped_network_but_not_its_normaliser(through_onnx, write):
    model = load_pretrained()
    rows = model[0].transform([write(digit) for digit in range(10)])
    assert through_onnx(model[-1], rows) < 1e-4
    with pytest.raises(ValueError, match=r"Export model\[-1\]"):
        through_onnx(model, rows)


def test_onnx_takes_a_network_that_feeds_another_model(through_onnx, tiny, digits):
    model = make_pipeline(tiny(), StandardScaler(), LogisticRegression()).fit(*digits)
    assert through_onnx(model, digits[0]) < 1e-4


def test_onnx_takes_a_vote_of_frozen_members(through_onnx, tiny_scratch, digits):
    fits = tiny_scratch().fit(*digits), make_model("logistic").fit(*digits)
    members = [
        (name, FrozenEstimator(fit)) for name, fit in zip("ab", fits, strict=True)
    ]
    vote = VotingClassifier(members, voting="soft").fit(*digits)
    assert through_onnx(vote, digits[0]) < 1e-4


def test_onnx_takes_rows_in_the_training_layout_and_any_scale(
    through_onnx, tiny, digits
):
    X = digits[0].reshape(-1, 1, 8, 8)
    planes = np.hstack([X, X / 2, X.mT])
    net, rows = tiny().fit(planes, digits[1]), planes.reshape(len(X), -1)
    assert through_onnx(net, np.vstack([rows, 215 - 8 * rows, 0 * rows])) < 1e-4


def test_onnx_matches_a_network_that_trained_in_bfloat16(
    through_onnx, tiny_cnn, digits
):
    assert through_onnx(tiny_cnn(precision="bfloat16").fit(*digits), digits[0]) < 1e-4


def test_onnx_refuses_what_it_would_get_wrong(through_onnx, tiny_scratch, digits):
    class Contrary(ScratchCNNClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X)[:, ::-1]

    vote = VotingClassifier([("a", tiny_scratch())], voting="soft")
    for model in (Contrary(4, epochs=1), make_pipeline(vote, LogisticRegression())):
        with pytest.raises(ValueError, match="Cannot export"):
            through_onnx(model.fit(*digits), digits[0])


def test_onnx_keeps_the_refusal_and_describes_the_images(write, tmp_path):
    model = load_pretrained()
    rows = np.vstack([model[0].transform([write(3)]), np.zeros((1, 784), np.uint8)])
    export_onnx(model[-1], tmp_path / "digits.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "digits.onnx")
    assert session.run(["label"], {"pixels": np.float32(rows)})[0].tolist() == [3, -1]
    about = session.get_modelmeta().custom_metadata_map
    assert {name: json.loads(value) for name, value in about.items()} == {
        "classes": list(range(10)),
        "image_shape": [28, 28, 1],
        "layout": "channels_last",
        "scale": [0, 255],
        "polarity": "light_on_dark",
    }


def test_onnx_takes_bfloat16_and_labels_of_text(through_onnx, tiny_cnn, digits):
    net = tiny_cnn(precision="bfloat16", epochs=1)
    assert through_onnx(net.fit(digits[0], digits[1].astype(str)), digits[0]) < 1e-4
