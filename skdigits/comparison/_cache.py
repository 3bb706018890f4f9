"""A folder of finished fits, each filed under all that could change its result."""

import functools
import io
import os
import pickle
import sys
from importlib.metadata import distributions
from pathlib import Path
from types import FunctionType
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
from sklearn import get_config

from skdigits._files import StrPath, atomic_write
from skdigits.comparison._trials import Trial

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "keras", "scikeras")
_BACK_ENDS = ("tensorflow", "jax", "torch")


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
                predictions, blocks = arrays["predictions"], arrays["block_scores"]
                proba = arrays.get("probabilities")
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None
        return Trial(
            score, train_score, fit_time, predict_time, predictions, blocks, proba
        )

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
                proba = trial.probabilities
                optional = {} if proba is None else {"probabilities": proba}
                np.savez(
                    stream,
                    figures=figures,
                    predictions=predictions,
                    block_scores=trial.block_scores,
                    allow_pickle=False,
                    **optional,
                )


def fingerprint(*parts: Any) -> str | None:
    """Hash data, estimators and scorers, or return ``None`` if that is unsound."""
    survey = _Survey()
    try:
        survey.dump(parts)
    # Pickling can fail in any way that an object chooses.
    except Exception:
        return None
    facts = [_environment(), get_config(), sorted(survey.releases), survey.files()]
    return joblib.hash([facts, parts], hash_name="sha1")


@functools.cache
def _environment() -> list[Any]:
    # Our source counts as our version, as an install from git may keep the number.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = joblib.hash([path.read_bytes() for path in sources])
    return [
        code,
        os.environ.get("KERAS_BACKEND"),
        sys.version,
        *(d.version for n in _LIBRARIES + _BACK_ENDS for d in distributions(name=n)),
    ]


class _Survey(pickle.Pickler):
    """Notes what a pickle gives only a name for: files, classes and functions.

    An installed library's code is known by its version. Any other code can read
    anything, from a global to a database, so nothing that uses it is cached.
    """

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.releases: set[str] = set()
        self._names: set[str] = set()

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, str | os.PathLike):
            self._names.add(os.fspath(value))
        is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        if isinstance(value, np.ndarray) and value.dtype.kind == "U":
            self._names.update(value.ravel().tolist())
        return 0 if is_numbers else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.releases.add(_release(value.__module__.partition(".")[0]))
        return NotImplemented

    def files(self) -> list[tuple[str, int, int]]:
        stats = ((name, os.stat(name)) for name in self._names if os.path.isfile(name))
        return sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats)


def _release(package: str) -> str:
    """Return the version of an installed library, and raise for any other package."""
    if package == "skdigits" or package in sys.stdlib_module_names:
        return package
    module = sys.modules[package]
    if {"site-packages", "dist-packages"}.isdisjoint(Path(module.__file__ or "").parts):
        raise pickle.PicklingError(f"{package} is not an installed library.")
    return f"{package} {module.__version__}"
