"""Which cores a command uses."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from joblib import effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from skdigits._workers import available_cores, exit_with_parent, keep_freed_memory
from skdigits.cli._frameworks import prepare_for_keras

# Fits on fewer rows than this, all together, end before joblib's workers have started.
_ROWS_FOR_WORKERS = 20_000
# What a worker may come to with Keras and a fold of the data.
_BYTES_PER_WORKER = 2**30


@contextmanager
def limited_to(jobs: int | None) -> Iterator[None]:
    """Keep a command to ``jobs`` cores, or let it have them all."""
    keep_freed_memory()
    if jobs is None:
        yield
        return
    cores, before = effective_n_jobs(jobs), os.environ.get("OMP_NUM_THREADS")
    os.environ["OMP_NUM_THREADS"] = str(cores)  # For Keras, which loads later.
    try:
        with threadpool_limits(min(cores, available_cores())):
            yield
    finally:
        os.environ.pop("OMP_NUM_THREADS")
        os.environ.update({} if before is None else {"OMP_NUM_THREADS": before})


def fits_side_by_side(
    arguments: Namespace,
    n_fits: int,
    n_rows: int,
    on_done: Callable[[int], object] | None = None,
) -> AbstractContextManager[object]:
    """Return the context in which joblib runs a comparison's or a search's fits."""
    if arguments.scheduler:
        from skdigits.comparison.cluster import dask_cluster

        return dask_cluster(arguments.scheduler, on_done=on_done)
    cores = available_cores()
    if arguments.jobs is not None:
        n_jobs = effective_n_jobs(arguments.jobs)
    elif n_fits * n_rows < _ROWS_FOR_WORKERS:
        n_jobs = 1
    else:
        n_jobs = max(1, min(cores, n_fits, _memory() // _BYTES_PER_WORKER - 2))
    return parallel_config(
        "loky",
        n_jobs=n_jobs,
        inner_max_num_threads=max(1, cores // n_jobs),
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )


def _start_worker(parent: int) -> None:
    exit_with_parent(parent)
    prepare_for_keras()
    keep_freed_memory()


def _memory() -> int:
    if not hasattr(os, "sysconf"):
        return 8 * _BYTES_PER_WORKER
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
