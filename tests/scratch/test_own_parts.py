"""Activations, losses, initialisers, optimisers, schedules and layers of one's own."""

import pickle
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV

from skdigits import save_model
from skdigits.architecture import Activation, Dense, Flatten, Layer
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
