"""This thread's share of the cores, and keeping BLAS's own threads out of the way."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

#: What limits the threads of each BLAS. Apple's Accelerate has no other way.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

_granted: ContextVar[int | None] = ContextVar("granted", default=None)


def available_cores() -> int:
    """Return the least of the machine's cores and of the limits on BLAS and OpenMP.

    joblib and Dask tell a worker its share through those limits.
    """
    if granted := _granted.get():
        return granted
    if multiprocessing.current_process().daemon:
        return 1
    settings = (os.environ.get(name, "").partition(",")[0] for name in THREAD_VARIABLES)
    limits = [int(text) for text in settings if text.strip().isdecimal()]
    with _blas.lock:
        limits += _blas.before or _thread_counts("blas")
    return min(filter(None, [*limits, *_thread_counts("openmp"), machine_cores()]))


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Grant this thread exactly ``count`` cores, for the length of the block."""
    token = _granted.set(count)
    try:
        yield
    finally:
        _granted.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, however many threads are in such a block at once.

    Our matrix products are too small to share, and their last bits depend on the number
    of BLAS's threads.
    """
    with ExitStack() as stack:
        stack.enter_context(_blas.held())
        if max(_thread_counts("blas"), default=1) > 1:
            # MKL's limit is for one thread, and OpenBLAS's may be this thread's to set.
            stack.enter_context(_libraries("blas").limit(limits=1))
        yield


class _BlasLimit:
    """A limit on the whole process, from its first user's start to its last one's end.

    threadpoolctl lets only the thread that set a limit lift it, so the limit has a
    thread of its own.
    """

    def __init__(self) -> None:
        self.lock, self._users = threading.Lock(), 0
        #: BLAS's threads without the limit, while that is in force.
        self.before: list[int] = []

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            with self.lock:
                self._users += 1
                if not self.before and max(_thread_counts("blas"), default=1) > 1:
                    self._start()
            yield
        finally:
            with self.lock:
                self._users -= 1
                if self.before and not self._users:
                    self._release.set()
                    self._holder.join()
                    self.before = []

    def _start(self) -> None:
        in_force, release = threading.Event(), threading.Event()

        def hold() -> None:
            with _libraries("blas").limit(limits=1):
                in_force.set()
                release.wait()

        self._release, self._holder = (
            release,
            threading.Thread(target=hold, daemon=True),
        )
        self.before = _thread_counts("blas")
        self._holder.start()
        in_force.wait()


_blas = _BlasLimit()


def _thread_counts(user_api: str) -> list[int]:
    return [lib.num_threads or 0 for lib in _libraries(user_api).lib_controllers]


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


@cache
def machine_cores() -> int:
    """Return the cores that this process may run on, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _BlasLimit.__init__(_blas))
