"""The same work on 1, 2, 4, 8 and 16 cores, as far as the machine has them.

Each count runs in a process of its own, which is held to that many cores. The first
call of a process is timed apart, as it also starts the workers.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from common import SEEDS, Results, load, parser, seconds
from sklearn.datasets import load_digits

from skdigits import ScratchNetClassifier, compare_models, load_pretrained, make_model
from skdigits._workers import WorkerPool, using_cores
from skdigits._workers._pool import Worker

# cnn_best's ratio does not depend on its epochs, so it gets few.
FITS = {"scratch_cnn_fast": {}, "scratch_cnn": {}, "cnn_best": {"epochs": 1}}


def thousand(folder):
    pictures = sorted(p for p in folder.rglob("*") if p.suffix in (".jpg", ".png"))
    return list(islice(cycle(pictures), 1000))


def command(*arguments):
    line = [sys.executable, "-m", "skdigits", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def measure(work, arguments):
    """Return the seconds of the first call, if that differs, and of later ones."""
    if work == "skdigits compare":
        return [command("compare") for _ in (None, *SEEDS)]
    if work == "compare_models":
        names = ["logistic", "scratch", "scratch_cnn_fast", "cnn_fast"]
        compare = partial(compare_models, names, n_jobs=-1)
        return [seconds(compare, *load_digits(return_X_y=True)) for _ in (None, *SEEDS)]
    if work == "skdigits predict, 1,000 photos":
        with TemporaryDirectory() as folder:
            for i, photo in enumerate(thousand(arguments.photos)):
                copy(photo, Path(folder, f"{i}{photo.suffix}"))
            return [command("predict", folder)] * 2
    if work.startswith("1,000"):
        is_cells = work.endswith("cells")
        model = load_pretrained("numbers" if is_cells else "digits")
        pictures = thousand(arguments.cells if is_cells else arguments.photos)
        return [seconds(model.predict, pictures) for _ in (None, *SEEDS)]
    X, y = load(arguments.mnist)[:2]
    if work == "dense":
        model = ScratchNetClassifier((100,), batch_size=200, epochs=10)
        return [seconds(model.fit, X / 255, y) for _ in (None, *SEEDS)]
    seeds = (0, *SEEDS[: 1 if work == "cnn_best" else None])
    models = (make_model(work, random_state=seed, **FITS[work]) for seed in seeds)
    return [seconds(model.fit, X, y) for model in models]


def share_in_series(name, mnist, n_shards=8):
    """Time a fit's pieces one by one, and return the share that no core can help with.

    That is all but the shards' passes and the groups of updates other than the longest.
    It leaves out the messages, and what cores take from each other.
    """
    X, y = load(mnist)[:2]
    run, shared = WorkerPool.run, []

    def timed(pool, method, calls):
        results, times = [], []
        for call in calls:
            started = time.perf_counter()
            results += run(pool, method, [call])
            times.append(time.perf_counter() - started)
        shared.append(sum(times) - max(times) * (method == "update"))
        return results

    WorkerPool.run, Worker.can_start = timed, False
    with using_cores(n_shards):
        whole = seconds(make_model(name).fit, X, y)
    WorkerPool.run = run
    return 1 - sum(shared) / whole


def main():
    works = [*FITS, "dense", "1,000 photos", "1,000 cells"]
    works += ["skdigits predict, 1,000 photos", "skdigits compare", "compare_models"]
    options = parser(__doc__)
    options.add_argument("photos", type=Path, help="a folder of photos of digits")
    options.add_argument("cells", type=Path, help="a folder of pictures of numbers")
    options.add_argument("--only", choices=works, help="measure this, in this process")
    options.add_argument("--anew", nargs="*", choices=works, help="measure only these")
    arguments = options.parse_args()
    if arguments.only:
        return print(json.dumps(measure(arguments.only, arguments)))
    results = Results(arguments.results, "cores", resume=True)
    for work in arguments.anew or works:
        results.start(work=work)
        for cores in (n for n in (1, 2, 4, 8, 16) if n <= joblib.cpu_count()):
            limits = dict.fromkeys(
                ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), str(cores)
            )
            line = [sys.executable, *sys.argv, "--only", work]
            if hasattr(os, "sched_getaffinity"):
                listed = sorted(os.sched_getaffinity(0))[:cores]
                line = ["taskset", "-c", ",".join(map(str, listed)), *line]
            printed = subprocess.check_output(line, env=os.environ | limits)
            first, *later = json.loads(printed)
            results.add(cores=cores, first=first, seconds=np.median(later))
        if work.startswith("scratch_cnn"):
            results.add(shards=8, in_series=share_in_series(work, arguments.mnist))
    table = results.table().pivot_table("seconds", "work", "cores")
    print(table.rdiv(table[1], axis=0).to_string())


if __name__ == "__main__":
    main()
