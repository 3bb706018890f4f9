"""What the benchmarks share: data, timing, and a file of results for each."""

import argparse
import json
import os
import platform
import time
from pathlib import Path

import numpy as np
import pandas as pd

from skdigits._files import atomic_write
from skdigits.datasets import fetch_mnist, read_digits

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

RESULTS = Path(__file__).parent / "results"
SEEDS = (0, 1, 2)


def parser(description):
    """Return a parser that has the options of every benchmark."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--mnist", help="folder of IDX files (default: download them)")
    parser.add_argument("--results", type=Path, default=RESULTS, help="output folder")
    return parser


def load(folder):
    """Return ``X, y, X_test, y_test``."""
    if folder is None:
        parts = [fetch_mnist(subset=s, return_X_y=True) for s in ("train", "test")]
    else:
        parts = [read_digits(folder, subset=s) for s in ("train", "test")]
    return *parts[0], *parts[1]


def seconds(function, *arguments):
    """Time one call."""
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def fit_and_score(model, X, y, X_test, y_test):
    """Time the whole of ``fit``, then score the test set."""
    scores = {
        "seconds": seconds(model.fit, X, y),
        "accuracy": model.score(X_test, y_test),
    }
    if hasattr(model, "predict_proba"):
        scores["calibration_error"] = calibration_error(model, X_test, y_test)
    return scores


def calibration_error(model, X, y):
    """Return the expected calibration error, over 15 bins of confidence."""
    proba = model.predict_proba(X)
    sure, right = proba.max(axis=1), proba.argmax(axis=1) == y
    return abs(
        np.bincount((sure * 15).astype(int).clip(max=14), sure - right)
    ).sum() / len(y)


def matmul_rate():
    """Return the machine's float32 operations per second on large matrices."""
    a = np.random.default_rng(0).random((2048, 2048), dtype=np.float32)
    return 2 * 2048**3 / min(seconds(np.matmul, a, a) for _ in range(5))


def hardware():
    """Name the processor."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} x {names[0] if names else platform.processor()}"


class Results:
    """Rows of measurements, saved as they come."""

    def __init__(self, folder, name, resume=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{name}.json"
        self.rows, self.tags = [], {}
        if resume and self.path.exists():
            self.rows = json.loads(self.path.read_text())["rows"]

    def start(self, **tags):
        """Tag the rows that follow, and drop earlier ones with the same tags."""
        self.rows = [row for row in self.rows if not tags.items() <= row.items()]
        self.tags = tags

    def add(self, **row):
        row = self.tags | row
        row |= {k: round(float(v), 6) for k, v in row.items() if isinstance(v, float)}
        print(row, flush=True)
        self.rows.append(row)
        with atomic_write(self.path) as stream:
            content = {"hardware": hardware(), "rows": self.rows}
            stream.write(json.dumps(content, indent=1).encode() + b"\n")

    def table(self):
        return pd.DataFrame(self.rows)

    def medians(self, *keys):
        """Return the medians over the seeds."""
        table = self.table().groupby(list(keys), sort=False)
        return table[["seconds", "accuracy"]].median()


def tuned_and_peers(folder):
    """Return each model's medians from the saved runs of time_to_accuracy.py."""
    names = [f"time_to_accuracy_{family}" for family in ("dense", "cnn")]
    runs = [Results(folder, name, resume=True) for name in names]
    tables = [run.medians("model") for run in runs if run.rows]
    return pd.concat(tables) if tables else pd.DataFrame()
