"""Keras's own builders, optimisers and callbacks behave as they do in Keras."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skdigits.keras_nets._runtime import keras


def build(input_shape, n_classes, units=16, activity=0.0, compiled=None):
    penalty = keras.regularizers.L2(activity) if activity else None
    pixels = keras.Input(input_shape)
    hidden = keras.layers.Dense(units, "relu", activity_regularizer=penalty)(pixels)
    model = keras.Model(pixels, keras.layers.Dense(n_classes, "softmax")(hidden))
    if compiled:
        model.compile(**compiled())
    return model


def test_builders_arguments_are_searched(tiny_mlp, digits):
    net = tiny_mlp(builder=build, epochs=3)
    assert net.get_params()["builder__units"] == 16
    search = GridSearchCV(net, {"builder__units": [1, 20]}, cv=2).fit(*digits)
    assert search.best_estimator_.get_params()["builder__units"] == 20
    assert search.transform(digits[0]).shape == (450, 20)
    with pytest.raises(ValueError, match=r"builder__unit .*'units'"):
        net.set_params(builder__unit=3)


def test_builders_own_compile_is_honoured(tiny_mlp, digits):
    def top_three(true, proba):
        return keras.metrics.sparse_top_k_categorical_accuracy(true, proba, 3)

    def compiled():
        return {
            "optimizer": keras.optimizers.Adagrad(0.2),
            "loss": "sparse_categorical_crossentropy",
            "metrics": ["accuracy", top_three],
        }

    net = tiny_mlp(builder=build, learning_rate="auto", schedule="constant")
    net.set_params(builder__compiled=compiled).fit(*digits)
    assert isinstance(net.model_.optimizer, keras.optimizers.Adagrad)
    assert net.history_["learning_rate"] == [0.2] * 5
    assert net.history_["top_three"][-1] > net.history_["accuracy"][-1] > 0.85
    with pytest.raises(ValueError, match="optimizer='sgd' cannot apply"):
        net.set_params(optimizer="sgd").fit(*digits)


@pytest.mark.parametrize("name", ["dropout", "alpha"])
def test_layer_parameter_beside_a_builder_is_refused(tiny_mlp, digits, name):
    with pytest.raises(
        ValueError, match=f"{name}=0.1 cannot apply together with a builder"
    ):
        tiny_mlp(builder=build, **{name: 0.1}).fit(*digits)


def test_keras_optimizer_clips_decays_and_stays_untouched(tiny_mlp, digits):
    def kernel(**options):
        optimizer = keras.optimizers.SGD(0.1, clipnorm=1e-12, **options)
        net = tiny_mlp(optimizer=optimizer, learning_rate="auto", schedule="constant")
        weights = clone(net).set_params(epochs=1).fit(*digits).model_.get_weights()
        assert not optimizer.built
        return weights[0]

    # Clipped to nothing, the gradient leaves 15 steps of decay alone at work.
    assert_allclose(kernel(weight_decay=0.5), kernel() * 0.95**15, atol=1e-6)


def test_optimizers_own_schedule_rules(tiny_mlp, digits):
    steps = keras.optimizers.schedules.PiecewiseConstantDecay([20], [0.02, 0.001])
    net = tiny_mlp(
        optimizer=keras.optimizers.Adam(steps), learning_rate="auto", epochs=2
    )
    assert net.fit(*digits).history_["learning_rate"] == [0.02, 0.001]


def test_validation_loss_is_kerass_own(tiny_mlp, digits):
    X, y = digits
    net = tiny_mlp(builder=build, label_smoothing=0, epochs=1, learning_rate=1e-4)
    net.set_params(builder__activity=0.5).fit(X, y, X_val=X, y_val=y)
    loss = net.model_.evaluate(X, np.eye(10)[y], batch_size=32, verbose=0)[0]
    assert net.history_["val_loss"][-1] == pytest.approx(loss, rel=1e-4)
    assert loss > 4


def test_resumed_fit_continues_the_schedule(tiny_mlp, digits, tmp_path):
    def fail(epoch, _):
        if epoch == 3:
            raise KeyboardInterrupt

    whole = tiny_mlp().fit(*digits)
    net = tiny_mlp(callbacks=[keras.callbacks.BackupAndRestore(tmp_path / "backup")])
    with pytest.raises(KeyboardInterrupt):
        net.fit(
            *digits, callbacks=[keras.callbacks.LambdaCallback(on_epoch_begin=fail)]
        )
    net.fit(*digits)
    assert net.history_["learning_rate"][3:] == whole.history_["learning_rate"][3:]
    for _ in range(2):
        assert_array_equal(net.predict_proba(digits[0]), whole.predict_proba(digits[0]))
        for own in (net, whole):
            own.partial_fit(*digits)
    assert net.n_iter_ == 7


def test_constructors_callbacks_stay_untouched(tiny_mlp, digits, tmp_path):
    log, best = tmp_path / "log.csv", tmp_path / "best.keras"
    saver = keras.callbacks.ModelCheckpoint(best, "loss", save_best_only=True)
    net = tiny_mlp(callbacks=[keras.callbacks.CSVLogger(log), saver], epochs=2)
    net.fit(*digits)
    assert net.callbacks_[1].best == pytest.approx(net.history_["loss"][-1])
    assert copy.deepcopy(net).n_iter_ == 2
    best.unlink()
    clone(net).fit(*digits)
    assert best.exists()
    assert log.read_text().count("\n") == 3


def test_saved_models_load_without_skdigits_or_a_warning_and_train_on(
    tiny_cnn, tiny_mlp, digits, tmp_path, python
):
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "checkpoint.keras")
    cnn = tiny_cnn(callbacks=[saver], optimizer="muon", hidden_layer_sizes=16)
    cnn.set_params(learning_rate=0.1)
    cnn.fit(*digits).model_.save(tmp_path / "cnn.keras")
    own = tiny_mlp(builder=build, optimizer="muon", epochs=1).fit(*digits)
    own.model_.save(tmp_path / "own.keras")
    X, y = digits
    np.savez(
        tmp_path / "check", X=X, y=y, cnn=cnn.predict_proba(X), own=own.predict_proba(X)
    )
    code = """
import os, sys, keras, numpy, warnings
warnings.simplefilter("error", UserWarning)
os.chdir(sys.argv[1])
check = numpy.load("check.npz")
optimizer = keras.saving.load_model("checkpoint.keras").optimizer
print(type(optimizer) is keras.optimizers.Muon, optimizer.iterations.numpy())
for name in ("own", "cnn"):
    model = keras.saving.load_model(name + ".keras")
    images = check["X"].reshape(-1, *model.input_shape[1:])
    print(numpy.allclose(model.predict_on_batch(images), check[name], atol=1e-5))
history = model.fit(images, numpy.eye(10)[check["y"]], verbose=0, shuffle=False).history
print(history["accuracy"][0] > 0.9, "skdigits" in sys.modules)
"""
    assert python(code, tmp_path).split() == ["True", "75", *["True"] * 3, "False"]


def test_onednn_is_chosen_before_anyone_imports_keras(python, monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    code = """
import os, platform
platform.machine = lambda: "x86_64"
import skdigits
print(os.environ["TF_ENABLE_ONEDNN_OPTS"])
"""
    assert python(code) == "1"


def test_a_builder_gets_no_layers_or_epochs_that_are_not_its_own(tiny_cnn, digits):
    class Counts(keras.layers.Flatten):
        def build(self, shape):
            self.steps = self.add_weight((), "zeros", trainable=False, name="steps")

        def call(self, x, training=False):
            if training:
                self.steps.assign_add(1.0)
            return super().call(x)

    counts = Counts()

    def counting(input_shape, n_classes):
        return keras.Sequential([counts, keras.layers.Dense(n_classes, "softmax")])

    net = tiny_cnn(builder=counting, epochs=1).fit(*digits)
    assert counts.steps.numpy() == 15
    assert not hasattr(net, "architecture_")


def test_a_builders_batch_norm_catches_up_after_a_short_fit(tiny_mlp, digits):
    def normed(input_shape, n_classes):
        output = keras.layers.Dense(n_classes, "softmax")
        return keras.Sequential([keras.layers.BatchNormalization(), output])

    X, y = digits[0] + 100, digits[1]
    assert tiny_mlp(builder=normed, input_scaling=None).fit(X, y).score(X, y) > 0.85
