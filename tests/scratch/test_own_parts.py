"""Activations, losses, initialisers, optimisers, schedules and layers of one's own."""

import pickle
import re
import sys
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV

from skdigits import load_model, save_model
from skdigits.architecture import Activation, Dense, Flatten, Layer, LayerNorm, Residual
from skdigits.scratch import check_gradient
from skdigits.scratch.losses import CrossEntropy
from skdigits.scratch.optimizers import Optimizer


class Sine(BaseEstimator):
    def __init__(self, height=1.0):
        self.height = height

    def value(self, z):
        return self.height * np.sin(z)

    def slope(self, z, a):
        return self.height * np.cos(z)


class Hinge:
    def value(self, z, Y):
        return (np.maximum(1 - (2 * Y - 1) * z, 0) ** 2).sum(axis=1)

    def delta(self, z, Y):
        return -2 * (2 * Y - 1) * np.maximum(1 - (2 * Y - 1) * z, 0)


class Sign(Optimizer):
    def change(self, g, sums, rate, t):
        return rate * np.sign(g)


@dataclass(frozen=True)
class Gain(Layer):
    def weight_shapes(self, shape):
        return {"gamma": shape}

    def forward(self, x, context):
        gamma = context.weights["gamma"][..., None]

        def backward(delta):
            context.gradients["gamma"][:] = (delta * x).sum(axis=-1)
            return delta * gamma

        return x * gamma, backward


def small(shape, rng):
    return rng.uniform(-0.1, 0.1, shape)


def halfway(progress):
    return 1.0 if progress < 0.5 else 0.1


PARTS = {
    "activation": Sine(),
    "loss": Hinge(),
    "init": small,
    "optimizer": Sign(),
    "schedule": halfway,
    "layers": [Flatten(), Dense(24), Gain(), Activation(Sine())],
}


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize("maker", ["tiny_scratch", "tiny_scratch_cnn"])
def test_own_part_is_used_cloned_and_pickled(request, digits, maker, name, monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, request.module)
    make, X = request.getfixturevalue(maker), digits[0]
    net = make(**{name: PARTS[name]}).fit(*digits)
    proba = net.predict_proba(X)
    assert net.score(*digits) > 0.85
    assert abs(proba - make().fit(*digits).predict_proba(X)).max() > 0.05
    assert_array_equal(clone(net).fit(*digits).predict_proba(X), proba)
    assert_array_equal(pickle.loads(pickle.dumps(net)).predict_proba(X), proba)


def test_own_parts_parameters_are_searched(tiny_scratch, digits):
    grid = {"activation__height": [0.0, 1.0]}
    search = GridSearchCV(tiny_scratch(activation=Sine(), epochs=2), grid, cv=2)
    assert search.fit(*digits).best_params_ == {"activation__height": 1.0}


def test_own_schedule_sets_the_rates(tiny_scratch, digits):
    net = tiny_scratch(schedule=halfway, warmup=0, epochs=2).fit(*digits)
    assert_allclose(net.history_["learning_rate"], [0.02, 0.002])


def test_gradient_check_tells_right_from_wrong():
    class WrongSlope(Sine):
        def slope(self, z, a):
            return np.cos(a)

    class WrongDelta(CrossEntropy):
        def delta(self, z, Y):
            return 2 * super().delta(z, Y)

    assert check_gradient([Gain(), Activation(Sine())], loss=Hinge()) < 1e-6
    with pytest.raises(AssertionError, match=r"dense_1/bias is wrong.* and dense_2"):
        check_gradient([Dense(4), Activation(WrongSlope()), Dense(4)])
    with pytest.raises(AssertionError, match="and the loss"):
        check_gradient([], loss=WrongDelta())


def test_what_cannot_work_is_named(tiny_scratch, tiny_mlp, digits, tmp_path):
    with pytest.raises(
        ValueError, match=r"dropout=0.5 cannot apply together with layers"
    ):
        tiny_scratch(layers=[], dropout=0.5).fit(*digits)
    with pytest.raises(ValueError, match="Keras cannot run"):
        tiny_mlp(layers=[Gain()]).fit(*digits)
    with pytest.raises(ValueError, match="joblib or skops"):
        save_model(tiny_scratch(layers=[Gain()]), tmp_path / "model")
    with pytest.raises(ValueError, match="'units' parameter of Dense"):
        Dense(0)


@dataclass(frozen=True)
class Standardise(Layer):
    def weight_shapes(self, shape):
        return {"scale": shape, "shift": shape}

    def forward(self, x, context):
        scale, shift = (context.weights[role][:, None] for role in ("scale", "shift"))
        u = (x - x.mean(axis=0)) / (std := x.std(axis=0))

        def backward(delta):
            context.gradients["scale"] = (delta * u).sum(axis=1)
            context.gradients["shift"] = delta.sum(axis=1)
            delta = delta * scale
            return (delta - delta.mean(axis=0) - u * (delta * u).mean(axis=0)) / std

        return scale * u + shift, backward


def test_a_layer_says_how_its_weights_start(tiny_scratch, digits):
    class Declared(Standardise):
        starts: ClassVar = {"scale": 1}

    for attempt in (check_gradient, lambda own: tiny_scratch(layers=own).fit(*digits)):
        with pytest.raises(ValueError, match=r"standardise_1 .* starts = {'scale': 1}"):
            attempt([Dense(24), Standardise(), Activation()])
    layers = [Dense(24), Declared(), Activation()]
    assert check_gradient(layers) < 1e-5
    assert tiny_scratch(layers=layers).fit(*digits).score(*digits) > 0.95


@pytest.mark.parametrize(
    ("forward", "kind", "cause"),
    [
        (lambda x, _: 1 / 0, ZeroDivisionError, "forward .* odd_1 .*division"),
        (lambda x, _: (x.T, None), ValueError, "odd_1 .*batch is the last axis"),
        (lambda x, _: (x, lambda d: None), ValueError, "backward .* odd_1"),
        (lambda x, c: (x, lambda d: c.gradients["w"]), KeyError, "backward .* odd_1"),
    ],
)
def test_an_error_in_a_layer_names_it(tiny_scratch, digits, forward, kind, cause):
    odd = type("Odd", (Layer,), {"forward": staticmethod(forward)})
    with pytest.raises(kind) as caught:
        tiny_scratch(layers=[Dense(9), odd()]).fit(*digits)
    assert re.search(cause, str(caught.value))


def test_residual_blocks_nest_and_say_what_does_not_add_up(
    tiny_backend, digits, tmp_path
):
    inner = Residual([Dense(16), Activation("gelu")])
    layers = [Flatten(), Dense(16), Residual([LayerNorm(), inner, Dense(16)])]
    net = tiny_backend(layers=layers).fit(*digits)
    assert net.score(*digits) > 0.9
    assert net.summary()["parameters"].sum() == 65 * 16 + 32 + 2 * 17 * 16 + 170
    save_model(net, tmp_path / "model")
    assert_array_equal(
        load_model(tmp_path / "model").predict_proba(digits[0]),
        net.predict_proba(digits[0]),
    )
    with pytest.raises(
        ValueError, match=r"residual_1 turn the shape \(64,\) into \(16,\)"
    ):
        tiny_backend(layers=[Flatten(), inner]).fit(*digits)
