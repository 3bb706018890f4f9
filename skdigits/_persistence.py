"""Model files: JSON and plain arrays in a zip archive. See docs/model-files.md."""

import inspect
import io
import json
import warnings
import zipfile
import zlib
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from skdigits._files import StrPath, atomic_write
from skdigits._version import __version__
from skdigits.keras_nets import KerasCNNClassifier, KerasMLPClassifier
from skdigits.preprocessing import DigitNormalizer
from skdigits.scratch import ScratchNetClassifier
from skdigits.training._augmentation import Augmentation
from skdigits.training._classifier import NetworkClassifier

FORMAT, FORMAT_VERSION = "skdigits-model", 1

#: The most bytes that a model file may unpack to.
MAX_BYTES = 2**31

_INPUT = ("n_features_in_", "feature_names_in_")
_NETWORK = (*_INPUT, "classes_", "history_", "best_epoch_", "image_shape_")
_RANGE = ("data_min_", "data_max_", "data_range_", "n_samples_seen_")
# The only classes that a file can name, with their documented fitted attributes.
_FITTED: dict[type, tuple[str, ...]] = {
    ScratchNetClassifier: _NETWORK,
    KerasMLPClassifier: _NETWORK,
    KerasCNNClassifier: _NETWORK,
    Augmentation: (),
    DigitNormalizer: (),
    Pipeline: (),
    MinMaxScaler: (*_INPUT, *_RANGE, "min_", "scale_"),
    LogisticRegression: (*_INPUT, "classes_", "coef_", "intercept_", "n_iter_"),
    BaggingClassifier: (
        *_INPUT,
        *(
            "classes_",
            "n_classes_",
            "estimator_",
            "estimators_",
            "estimators_features_",
        ),
        *("oob_score_", "oob_decision_function_"),
    ),
}
_CLASSES = {cls.__name__: cls for cls in _FITTED}


def save_model(model: Any, path: StrPath) -> None:
    """Write a model to a file that loads without running any code.

    Parameters
    ----------
    model : estimator
        One of our estimators, a model of the catalogue, or a Pipeline of their parts.
    path : str or path
        Where to write. An earlier file stays whole until the new one is complete.

    Raises
    ------
    ValueError
        If a part, such as a custom builder, is more than parameters and arrays.
    """
    arrays: list[np.ndarray] = []
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"skdigits {__version__}",
        "model": _encode(model, arrays),
    }
    text = json.dumps(header, indent=1)
    if len(text) + sum(array.nbytes + 256 for array in arrays) > MAX_BYTES:
        raise _refusal(f"a model of more than {MAX_BYTES:,} bytes")
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model.json", text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def load_model(path: StrPath) -> Any:
    """Read a file that :func:`save_model` wrote.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        It predicts exactly as the saved one did.

    Raises
    ------
    ValueError
        If the file is damaged, no model file, or from a newer release.
    """
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
                header = json.loads(archive.read("model.json"))
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] <= FORMAT_VERSION:
                    return _decode(header["model"], archive)
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged or not a skdigits model file: {error}"
            ) from error
    raise ValueError(
        f"{path} has the newer format version {header['version']}, and this release "
        f"reads up to {FORMAT_VERSION}. Upgrade skdigits."
    )


# What malformed contents can raise, from the archive down to a constructor.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def _refusal(what: str) -> ValueError:
    return ValueError(
        f"Cannot save {what}: a model file holds only parameters and plain arrays of "
        f"{', '.join(_CLASSES)}. Use joblib or skops for anything else."
    )


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Turn a value into JSON's types. An object's one key says what it stands for."""

    def each(values: Any) -> list[Any]:
        return [_encode(item, arrays) for item in values]

    match value:
        case np.generic():
            return _encode(value.item(), arrays)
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
            return {"random_state": _encode(value.get_state(legacy=False), arrays)}
        case np.random.Generator():
            return {"generator": _encode(value.bit_generator.state, arrays)}
        case BaseEstimator() if type(value) in _FITTED:
            return {"estimator": _encode_estimator(value, arrays)}
    if hasattr(value, "best_estimator_"):
        raise _refusal("a whole search (save its best_estimator_)")
    raise _refusal(getattr(value, "__name__", type(value).__name__))


def _encode_estimator(estimator: Any, arrays: list[np.ndarray]) -> dict[str, Any]:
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
    fitted = {k: getattr(estimator, k) for k in _FITTED[cls] if hasattr(estimator, k)}
    parts = {"params": params, "fitted": fitted}
    if isinstance(estimator, NetworkClassifier) and fitted:
        parts["network"] = estimator._export_network()
    return {"class": cls.__name__} | {
        part: {name: _encode(value, arrays) for name, value in values.items()}
        for part, values in parts.items()
    }


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case list():
            return [_decode(item, archive) for item in node]
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case {"objects": items}:
            return np.array(_decode(items, archive), dtype=object)
        case {"array": int(number)}:
            # Reading a member to its end is what verifies its checksum.
            data = archive.read(f"arrays/{number}.npy")
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        case {"random_state": state}:
            return np.random.RandomState(_bit_generator(_decode(state, archive)))
        case {"generator": state}:
            return np.random.Generator(_bit_generator(_decode(state, archive)))
        case {"estimator": dict(parts)}:
            return _decode_estimator(parts, archive)
        case dict():
            raise ValueError(f"unknown kind of value {list(node)}")
    return node


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    generator = kinds[state["bit_generator"]](0)
    generator.state = state
    return generator


def _decode_estimator(parts: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    def part(name: str) -> dict[str, Any]:
        return {key: _decode(node, archive) for key, node in parts[name].items()}

    cls = _CLASSES[parts["class"]]
    params = part("params")
    known = inspect.signature(cls).parameters.keys() - {"memory"}
    if gone := sorted(params.keys() - known):
        warnings.warn(f"{cls.__name__} does not take {gone}; ignored.", stacklevel=2)
    estimator = cls(**{name: params[name] for name in params.keys() & known})
    fitted = part("fitted")
    for name in fitted.keys() & _FITTED[cls]:
        setattr(estimator, name, fitted[name])
    if issubclass(cls, NetworkClassifier) and fitted:
        estimator._import_network(**part("network"))
    return estimator
