import gc
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skdigits import KerasCNNClassifier, load_model, save_model
from skdigits.keras_nets import _bridge
from skdigits.keras_nets._runtime import ON_TENSORFLOW, keras


def linear_builder(input_shape, n_classes):
    layers = [keras.layers.Flatten(), keras.layers.Dropout(0.1)]
    output = keras.layers.Dense(n_classes, activation="softmax")
    return keras.Sequential([keras.Input(input_shape), *layers, output])


def test_training_runs_through_scikeras(tiny_mlp, tiny_cnn, digits, monkeypatch):
    def blank_the_labels(self, X, y, **options):
        return fit(self, X, np.eye(10, dtype=y.dtype)[np.full(len(y), 4)], **options)

    fit = _bridge.KerasClassifier.fit
    monkeypatch.setattr(_bridge.KerasClassifier, "fit", blank_the_labels)
    for net in (tiny_mlp(), tiny_cnn()):
        assert not isinstance(net, _bridge.KerasClassifier)
        assert set(net.fit(*digits).predict(digits[0])) == {4}


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop", "adam", "muon"])
def test_shared_parameters_mean_the_same_in_numpy_and_keras(
    tiny_scratch, tiny_mlp, digits, optimizer
):
    shared = {"optimizer": optimizer, "alpha": (0.01, 0.001), "class_weight": {3: 4}}
    shared |= {"epochs": 1, "learning_rate": 1e-30, "validation_fraction": 0.2}
    ours, theirs = tiny_scratch(**shared).fit(*digits), tiny_mlp(**shared).fit(*digits)
    pairs = zip(ours.coefs_, ours.intercepts_, strict=True)
    theirs.model_.set_weights([array for pair in pairs for array in pair])
    for net in (ours, theirs):
        # A change of momentum builds a new optimiser, with no memory of the first fit.
        net.set_params(warm_start=True, learning_rate=0.005, momentum=0.8, epochs=2)
        net.fit(*digits)
    assert_allclose(
        ours.predict_proba(digits[0]), theirs.predict_proba(digits[0]), atol=2e-3
    )
    for column in ("val_loss", "val_accuracy", "accuracy", "learning_rate"):
        assert ours.history_[column][-1] == pytest.approx(
            theirs.history_[column][-1], 1e-3
        )


def test_muon_moves_convolutions_as_in_numpy(tiny_scratch_cnn, tiny_cnn, digits):
    shared = {"optimizer": "muon", "epochs": 1, "learning_rate": 1e-30}
    shared |= {"batch_size": 150, "batch_norm": None}
    ours, theirs = (
        make(**shared).fit(*digits) for make in (tiny_scratch_cnn, tiny_cnn)
    )
    theirs._engine.set_weights(start := ours._engine.get_weights())
    for net in (ours, theirs):
        net.set_params(warm_start=True, learning_rate=0.05, momentum=0.8).fit(*digits)
    kernel = theirs.model_.get_layer("conv_1").get_weights()[0]
    assert abs(kernel - start["conv_1/kernel"]).max() > 0.02
    assert_allclose(kernel, ours._engine.get_weights()["conv_1/kernel"], atol=1e-3)


@pytest.mark.parametrize("name", ["sgd", "rmsprop", "adam", "muon"])
def test_the_compiled_optimizer_is_the_one_that_trains(tiny_cnn, digits, name):
    seen = []

    class Spy(keras.callbacks.Callback):
        def on_train_end(self, logs=None):
            seen.append(self.model)

    tiny_cnn(optimizer=name, epochs=1).fit(*digits, callbacks=[Spy()])
    assert isinstance(seen[0].optimizer, type(keras.optimizers.get(name)))
    assert seen[0].optimizer.iterations.numpy() == 15
    assert all(type(layer).__module__[:6] == "keras." for layer in seen[0].layers)
    assert not any("call" in vars(layer) for layer in seen[0].layers)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 17), (12, 7, 3)])
def test_cnn_takes_any_image_shape_flat_or_not(shape):
    y = np.arange(64) % 2
    images = (np.random.default_rng(0).random((64, *shape)).T + 2 * y).T
    net = KerasCNNClassifier((4, 4), strides=2, epochs=15, random_state=0).fit(
        images, y
    )
    assert net.score(images.reshape(64, -1), y) > 0.95
    assert net.model_.input_shape == (None, *(*shape, 1)[:3])


def test_bfloat16_learns_and_keeps_weights_and_output_in_float32(
    tiny_cnn, digits, tmp_path
):
    net = tiny_cnn(precision="bfloat16", hidden_layer_sizes=16, dropout=0.1)
    net.set_params(input_scaling="standard")
    assert net.fit(*digits).score(*digits) > 0.9
    computed = {layer.name: layer.output.dtype for layer in net.model_.layers[1:]}
    hidden = [name for name in computed if name.startswith(("conv", "dense", "flat"))]
    assert {computed.pop(name) for name in hidden} == {"bfloat16"}
    assert set(computed.values()) == {"float32"}
    assert {weight.dtype for weight in net.model_.weights} == {"float32"}
    save_model(net, tmp_path / "model")
    assert_array_equal(
        load_model(tmp_path / "model").predict_proba(digits[0]),
        net.predict_proba(digits[0]),
    )


@pytest.mark.parametrize(
    ("setting", "odd"),
    [
        ("dtype_policy", "mixed_float16"),
        ("floatx", "float64"),
        ("floatx", "float16"),
        ("image_data_format", "channels_first"),
    ],
)
def test_kerass_global_settings_change_nothing(
    tiny_cnn, digits, tmp_path, setting, odd
):
    net = tiny_cnn(
        epochs=1, hidden_layer_sizes=16, dropout=0.1, validation_fraction=0.1
    )
    expected = net.fit(*digits).predict_proba(digits[0])
    get, put = (getattr(keras.config, way + setting) for way in ("", "set_"))
    usual = get()
    put(odd)
    try:
        save_model(net.fit(*digits), tmp_path / "model")
        assert_array_equal(
            load_model(tmp_path / "model").predict_proba(digits[0]), expected
        )
        assert tiny_cnn(builder=linear_builder).fit(*digits).score(*digits) > 0.85
        assert getattr(get(), "name", get()) == odd
    finally:
        put(usual)


def test_transposed_images_are_refused(tiny_cnn, digits):
    images = digits[0].reshape(-1, 4, 16)
    with pytest.raises(ValueError, match=r"shape \(16, 4, 1\)"):
        tiny_cnn(epochs=1).fit(images, digits[1]).predict(images.mT)


def test_callbacks_run_and_can_stop_training(tiny_mlp, digits):
    seen = []
    record = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda _, logs: seen.append(logs)
    )
    stop = keras.callbacks.EarlyStopping("val_loss", min_delta=99, patience=2)
    net = tiny_mlp(callbacks=[stop], validation_fraction=0.2, epochs=9)
    net.fit(*digits, callbacks=[record])
    assert [logs["val_loss"] for logs in seen] == net.history_["val_loss"]
    assert len(seen) == 3
    assert clone(net).fit(*digits).n_iter_ == 3


def test_a_callback_can_change_the_rate(tiny_mlp, digits):
    halve = keras.callbacks.LearningRateScheduler(lambda _, rate: rate / 2)
    net = tiny_mlp(schedule="constant", epochs=2).fit(*digits, callbacks=[halve])
    assert net.history_["learning_rate"] == pytest.approx([0.01, 0.005])


def test_own_builder_is_seeded_trained_and_pickled(tiny_cnn, digits, monkeypatch):
    monkeypatch.setattr(linear_builder, "__module__", _bridge.__name__)
    monkeypatch.setattr(_bridge, "linear_builder", linear_builder, raising=False)
    state = random.getstate()
    first, second = (tiny_cnn(builder=linear_builder).fit(*digits) for _ in "12")
    assert random.getstate() == state
    assert first.summary()["parameters"].sum() == 650
    assert first.score(*digits) > 0.85
    second = pickle.loads(pickle.dumps(second))
    assert_array_equal(first.predict_proba(digits[0]), second.predict_proba(digits[0]))


def test_builder_without_softmax_is_refused(tiny_mlp, digits):
    def logits(input_shape, n_classes):
        return keras.Sequential([keras.layers.Dense(n_classes)])

    with pytest.raises(ValueError, match="softmax"):
        tiny_mlp(builder=logits).fit(*digits)


def test_prediction_is_the_same_in_any_batch_and_from_threads(tiny_cnn, digits):
    net, X = tiny_cnn(epochs=1).fit(*digits), digits[0]
    expected, sizes = net.predict_proba(X), [1, 7, 300] * 8
    with ThreadPoolExecutor(4) as pool:
        for proba in pool.map(lambda n_rows: net.predict_proba(X[:n_rows]), sizes):
            assert_allclose(proba, expected[: len(proba)], atol=1e-6)


def test_model_is_an_ordinary_keras_model(tiny_cnn, digits, tmp_path):
    net = tiny_cnn().fit(*digits)
    net.model_.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    images = digits[0].reshape(-1, 8, 8, 1)
    assert_allclose(
        model.predict_on_batch(images), net.predict_proba(images), atol=1e-5
    )
    history = model.fit(images, np.eye(10)[digits[1]], verbose=0).history
    assert history["accuracy"][0] > 0.8


def test_fitted_model_lets_go_of_the_data_and_is_freed_itself(tiny_cnn, digits):
    X = digits[0].astype(np.float32)
    net = tiny_cnn(epochs=1).fit(X, digits[1])
    net.predict(X)
    data, model = weakref.ref(X), weakref.ref(net.model_)
    del X
    gc.collect()
    assert data() is None
    del net
    gc.collect()
    assert model() is None


@pytest.mark.skipif(not ON_TENSORFLOW, reason="Only TensorFlow has to be told.")
def test_workers_keep_to_their_share_of_the_machine(python):
    code = """
import skdigits.keras_nets._runtime, tensorflow as tf
print(tf.config.threading.get_intra_op_parallelism_threads())
tf.config.set_visible_devices([], "CPU")  # This fails once the devices have started.
"""
    assert python(code, OMP_NUM_THREADS="1") == "1"


def test_a_fit_leaves_the_process_as_it_was_and_loads_no_other_back_end(python):
    code = """
import logging, os, sys
import skdigits, keras
from sklearn.datasets import load_digits
from skdigits.architecture import *
X, y = load_digits(return_X_y=True)
def state():
    return dict(os.environ), logging.getLogger("tensorflow").filters[:]
def build(shape, n):
    return keras.Sequential([keras.layers.Dense(n, "softmax")])
before, os.dup2 = state(), None
layers = [Convolution(4), Residual([LayerNorm()]), AveragePooling(2), Flatten()]
for net in (
    skdigits.make_model("cnn_fast", epochs=1)[-1],
    skdigits.KerasCNNClassifier(layers=layers, epochs=1, validation_fraction=0.1),
    skdigits.KerasMLPClassifier(builder=build, epochs=1),
):
    net.fit(X, y).transform(X), net.predict(X), net.model_
print(state() == before, "tensorflow" in sys.modules)
"""
    assert python(code).split() == ["True", str(ON_TENSORFLOW)]


def test_divergence_is_seen_although_keras_may_clip_the_loss(tiny_mlp, digits):
    with pytest.raises(ValueError, match="diverged"):
        tiny_mlp(optimizer="sgd", learning_rate=1e6).fit(*digits)


def test_frozen_batch_norm_learns_its_scale_alone(tiny_cnn, digits):
    net = tiny_cnn(batch_norm_momentum=1, optimizer="muon", epochs=1).fit(*digits)
    weights = net._engine.get_weights()
    assert set(weights["conv_1_norm/moving_variance"]) == {1}
    assert 1 not in weights["conv_1_norm/gamma"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "params",
    [
        {"optimizer": "muon", "batch_norm_momentum": 1, "hidden_layer_sizes": 8},
        {"optimizer": "rmsprop", "precision": "bfloat16"},
    ],
)
def test_unusual_models_load_with_their_optimizer(tiny_cnn, digits, tmp_path, params):
    net = tiny_cnn(epochs=1, **params).fit(*digits)
    net.model_.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras").optimizer
    assert type(loaded).__name__.lower() == params["optimizer"]
    for ours, theirs in zip(
        net.model_.optimizer.variables, loaded.variables, strict=True
    ):
        assert_array_equal(ours.numpy(), theirs.numpy())


def test_dense_model_takes_rows_in_the_training_layout(tiny_mlp, digits):
    X = digits[0].reshape(-1, 1, 8, 8)
    planes = np.hstack([X, X / 2, X.mT])
    net, rows = tiny_mlp(epochs=1).fit(planes, digits[1]), planes.reshape(len(X), -1)
    assert_allclose(
        net.model_.predict_on_batch(rows), net.predict_proba(planes), atol=1e-5
    )
