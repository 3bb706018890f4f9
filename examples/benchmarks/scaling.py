"""Time and memory on inputs that nothing was tuned on, through each interface."""

import subprocess
import sys
import tempfile
import tracemalloc
from itertools import cycle, islice
from pathlib import Path
from shutil import copy

import numpy as np
from common import Results, load, parser, seconds
from sklearn.datasets import load_digits

from skdigits import compare_models, make_model

# A small parent, so that the peak memory is the command's own. It needs Linux.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - started,
resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*arguments, repeats=1):
    line = [sys.executable, "-c", MEASURE, *map(str, arguments)]
    runs = [subprocess.check_output(line).split() for _ in range(repeats)]
    time, kilobytes = np.median(np.array(runs, dtype=float), axis=0)
    return {"seconds": time, "megabytes": kilobytes * 1024 / 1e6}


def in_python(results, X, y):
    small = np.pad(X[:20_000].reshape(-1, 28, 28, 1), [(0, 0), (2, 2), (2, 2), (0, 0)])
    sets = {
        "load_digits": load_digits(return_X_y=True),
        "20,000 of 32x32 colour": (small.repeat(3, axis=3), y[:20_000]),
        "60,000 rows": (X, y),
        "600,000 rows": (np.tile(X, (10, 1)), np.tile(y, 10)),
    }
    for name in ("scratch", "scratch_cnn_fast"):
        for data, (rows, labels) in sets.items():
            model = make_model(name, epochs=1 if "rows" in data else "auto")
            figures = {"fit": seconds(model.fit, rows, labels)}
            figures["predict"] = seconds(model.predict, rows)
            if "rows" in data:
                tracemalloc.start()
                model.fit(rows, labels)
                figures["megabytes"] = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            results.add(task=name, data=data, **figures)
    names = ["scratch", "scratch_cnn_fast"]
    for data in ("load_digits", "60,000 rows"):
        results.add(
            task="compare_models",
            data=data,
            seconds=seconds(compare_models, names, *sets[data]),
        )


def commands(results, mnist, photos, folder):
    for i, photo in enumerate(islice(cycle(sorted(photos.glob("*/*"))), 1000)):
        copy(photo, folder / f"{i}{photo.suffix}")
    model, command = folder / "model", ["-m", "skdigits"]
    for task, line, repeats in (
        ("import sklearn.pipeline", ["-c", "import sklearn.pipeline"], 5),
        ("--help", [*command, "--help"], 5),
        ("predict, one photo", [*command, "predict", photo], 5),
        ("predict, 1,000 photos", [*command, "predict", folder], 1),
        (
            "train",
            [*command, "train", mnist, "--model", "scratch_cnn_fast", "--out", model],
            1,
        ),
        ("evaluate", [*command, "evaluate", mnist, "--model", model], 1),
        ("evaluate, shipped", [*command, "evaluate", mnist], 1),
        ("export", [*command, "export", model, "--out", folder / "model.onnx"], 1),
        ("compare", [*command, "compare"], 1),
    ):
        results.add(task=task, **process(*line, repeats=repeats))


def main():
    options = parser(__doc__)
    options.add_argument(
        "photos", type=Path, help="a folder with sub-folders of photos"
    )
    arguments = options.parse_args()
    results = Results(arguments.results, "scaling")
    in_python(results, *load(arguments.mnist)[:2])
    with tempfile.TemporaryDirectory() as folder:
        commands(results, arguments.mnist, arguments.photos, Path(folder))


if __name__ == "__main__":
    main()
