"""A folder of finished fits, each filed under all that could change its result."""

import functools
import inspect
import os
import sys
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd

from skdigits._files import StrPath, atomic_write
from skdigits.comparison._trials import Trial

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "keras", "tensorflow", "scikeras")


class TrialCache:
    """Only the calling process reads and writes it, so workers need no shared disk."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).expanduser()
        self.folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> Trial | None:
        """Return a stored trial, or ``None`` if it is missing or damaged."""
        try:
            with np.load(self.folder / f"{key}.npz") as arrays:
                score, train_score, fit_time, predict_time = arrays["figures"].tolist()
                predictions = arrays["predictions"]
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None
        return Trial(score, train_score, fit_time, predict_time, predictions)

    def put(self, key: str, trial: Trial) -> None:
        """Store a trial that succeeded. One that failed is tried again next time."""
        if trial.predictions is not None:
            figures = [
                trial.score,
                trial.train_score,
                trial.fit_time,
                trial.predict_time,
            ]
            with atomic_write(self.folder / f"{key}.npz") as stream:
                predictions = np.array(trial.predictions.tolist())
                np.savez(stream, figures=figures, predictions=predictions)


def fingerprint(*parts: Any) -> str:
    """Hash data, estimators and scorers, with the code and the versions behind them."""
    return joblib.hash(
        [_environment(), _describe(parts, frozenset())], hash_name="sha1"
    )


@functools.cache
def _environment() -> list[Any]:
    # Our source counts as our version, as an install from git may keep the number.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = joblib.hash([path.read_bytes() for path in sources])
    return [code, *map(version, _LIBRARIES)]


def _describe(value: Any, parents: frozenset[int]) -> Any:
    """Spell out what a pickle gives only a name for: functions, classes and files."""
    if id(value) in parents:
        return "itself"

    def each(values: Any) -> list[Any]:
        return [_describe(item, parents | {id(value)}) for item in values]

    match value:
        case str() | os.PathLike() if os.path.isfile(value):
            return str(value), os.path.getsize(value), os.path.getmtime(value)
        case list() | tuple():
            return type(value).__name__, each(value)
        case dict():
            return each(value.items())
        case pd.DataFrame():
            return (
                list(value.columns),
                str(list(value.dtypes)),
                each([value.to_numpy()]),
            )
        case pd.Series():
            return each([value.to_numpy()])
        case np.ndarray():
            return each(value.tolist()) if value.dtype.hasobject else np.asarray(value)
        case ModuleType():
            return value.__name__, _release(value.__name__)
        case CodeType():
            return value.co_code, value.co_names, each(value.co_consts)
        case functools.partial():
            return each([value.func, value.args, value.keywords])
        case type() | FunctionType() if release := _release(value.__module__):
            return value.__module__, value.__qualname__, release
        case FunctionType():
            used = inspect.getclosurevars(value)
            defaults = value.__defaults__, value.__kwdefaults__
            return each([value.__code__, defaults, used.nonlocals, used.globals])
        case type():
            members = [m for m in vars(value).items() if not m[0].startswith("_abc")]
            plain = FunctionType | int | float | str | tuple
            return each(
                [*value.__bases__, *(m for m in members if isinstance(m[1], plain))]
            )
    if hasattr(value, "get_params") or (callable(value) and hasattr(value, "__dict__")):
        return each([type(value), getattr(value, "__self__", None), vars(value)])
    return value


def _release(module: str) -> str | None:
    """Return the version of the library that a module is part of, if it is one."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return sys.version
    return getattr(sys.modules.get(package), "__version__", None)
