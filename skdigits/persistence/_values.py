"""Estimators and their values, to and from JSON's types and plain arrays."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skdigits import architecture
from skdigits.architecture import Architecture, Layer
from skdigits.architecture._architecture import ImageScaling
from skdigits.estimators._base import NetworkClassifier
from skdigits.estimators._parameters import values_of
from skdigits.persistence import _migrations
from skdigits.persistence._contents import ESTIMATORS, can_hold, estimator_class
from skdigits.persistence._ensembles import hidden_parts, restore_hidden_parts
from skdigits.training._calibration import Calibration
from skdigits.training._engine import EngineConfig
from skdigits.training._pixels import PixelStatistics

_LAYERS = {
    name: kind
    for name in architecture.__all__
    if issubclass(kind := getattr(architecture, name), Layer) and kind is not Layer
}


def refusal(what: str) -> ValueError:
    """Return the error for something that a file cannot hold."""
    return ValueError(
        f"Cannot save {what}: a model file holds only parameters and plain arrays of "
        f"{', '.join(ESTIMATORS)}. Use joblib or skops for anything else."
    )


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Turn a value into JSON's types. An object's one key says what it stands for."""

    def each(values: Any) -> list[Any]:
        return [encode(item, arrays) for item in values]

    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case list():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": [each(pair) for pair in value.items()]}
        case np.ndarray() if value.dtype.hasobject:
            return {"objects": each(value)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case np.random.RandomState():
            return {"random_state": encode(value.get_state(legacy=False), arrays)}
        case np.random.Generator():
            return {"generator": encode(value.bit_generator.state, arrays)}
        case Layer() if type(value) in _LAYERS.values():
            settings = {
                f.name: encode(getattr(value, f.name), arrays) for f in fields(value)
            }
            return {"layer": {"class": type(value).__name__, **settings}}
        case ImageScaling():
            return {"image_scaling": encode(value.shape, arrays)}
        case BaseEstimator() if can_hold(value):
            return {"estimator": _encode_estimator(value, arrays)}
    if hasattr(value, "best_estimator_"):
        return encode(value.best_estimator_, arrays)
    if hasattr(value, "refit"):
        raise ValueError(
            "A search is saved as its best model. Fit it, with refit=True."
        )
    raise refusal(getattr(value, "__name__", type(value).__name__))


def _encode_estimator(
    estimator: BaseEstimator, arrays: list[np.ndarray]
) -> dict[str, Any]:
    cls = type(estimator)
    params = estimator.get_params(deep=False)
    # A Pipeline would unpickle whatever it finds in its cache folder.
    params.pop("memory", None)
    if not cls.__module__.startswith("skdigits."):
        # Leaving out the defaults lets scikit-learn retire parameters that go unused.
        defaults = inspect.signature(cls).parameters
        params = {
            k: v for k, v in params.items() if repr(v) != repr(defaults[k].default)
        }
    names = ESTIMATORS[cls.__name__][1]
    fitted = {
        name: getattr(estimator, name) for name in names if hasattr(estimator, name)
    }
    parts = {"params": params, "fitted": fitted | hidden_parts(estimator)}
    if isinstance(estimator, NetworkClassifier) and fitted:
        config = estimator._engine.config
        parts["network"] = {
            "input_shape": config.architecture.input_shape,
            "scaling": config.architecture.scaling,
            "layers": config.architecture.layers,
            "settings": config.settings,
            "seed": config.seed,
            "pixel_statistics": asdict(estimator.pixel_statistics_),
            "calibration": tuple(estimator.calibration_),
            "weights": estimator._engine.get_weights(),
        }
    return {"class": cls.__name__} | {
        part: {name: encode(value, arrays) for name, value in values.items()}
        for part, values in parts.items()
    }


class Decoder:
    """Undoes :func:`encode` for a file of this ``version``."""

    def __init__(self, version: int, read_array: Callable[[int], np.ndarray]) -> None:
        self.version, self.read_array = version, read_array

    def __call__(self, node: Any) -> Any:
        match node:
            case list():
                return [self(item) for item in node]
            case {"tuple": items}:
                return tuple(self(items))
            case {"dict": pairs}:
                return dict(self(pairs))
            case {"objects": items}:
                return np.array(self(items), dtype=object)
            case {"array": int(number)}:
                return self.read_array(number)
            case {"random_state": state}:
                return np.random.RandomState(_bit_generator(self(state)))
            case {"generator": state}:
                return np.random.Generator(_bit_generator(self(state)))
            case {"layer": {"class": name, **stored}}:
                settings = self._each(stored)
                if self.version <= 2:
                    _migrations.layer_from_version_2(settings)
                return _LAYERS[name](**settings)
            case {"image_scaling": shape}:
                return ImageScaling(self(shape))
            case {"estimator": dict(parts)}:
                return self._estimator(parts)
            case dict():
                raise ValueError(f"unknown kind of value {list(node)}")
        return node

    def _each(self, nodes: dict[Any, Any]) -> dict[str, Any]:
        return {name: self(node) for name, node in nodes.items()}

    def _estimator(self, parts: dict[str, Any]) -> Any:
        name = parts["class"]
        cls, params, fitted = (
            estimator_class(name),
            self._each(parts["params"]),
            self._each(parts["fitted"]),
        )
        known = inspect.signature(cls).parameters.keys() - {"memory"}
        if gone := sorted(params.keys() - known):
            warnings.warn(f"{name} does not take {gone}; ignored.", stacklevel=2)
        estimator = cls(**{key: params[key] for key in params.keys() & known})
        if issubclass(cls, NetworkClassifier) and fitted:
            network = self._each(parts["network"])
            if self.version == 1:
                _migrations.network_from_version_1(network)
            if self.version <= 2:
                _migrations.network_from_version_2(network, params, fitted)
            _restore_network(estimator, **network)
        for key in fitted.keys() & ESTIMATORS[name][1]:
            setattr(estimator, key, fitted[key])
        if fitted:
            restore_hidden_parts(estimator, fitted)
        return estimator


def _restore_network(
    net: NetworkClassifier,
    *,
    input_shape: tuple[int, ...],
    scaling: tuple[float, float] | ImageScaling,
    layers: tuple[Layer, ...],
    settings: dict[str, Any],
    seed: int,
    pixel_statistics: dict[str, Any],
    calibration: tuple[float, float],
    weights: dict[str, np.ndarray],
) -> None:
    network = Architecture(input_shape, layers, scaling)
    # The arrays are of a bounded size, and so then is what the layers take.
    if any(weights[n].size != math.prod(s) for n, s in network.weight_shapes.items()):
        raise ValueError("its weights do not fit its layers")
    net.pixel_statistics_ = PixelStatistics(**pixel_statistics)
    net.calibration_ = Calibration(*calibration)
    # A setting that the file does not name has its default.
    settings = values_of(net, "engine") | settings
    net._engine = net._engine_to_load(EngineConfig(network, settings, seed))
    net._engine.set_weights({name: weights[name] for name in network.weight_shapes})


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    generator = kinds[state["bit_generator"]](0)
    generator.state = state
    return generator
