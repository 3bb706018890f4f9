"""A function over many items: pictures, chunks of rows, or an ensemble's members."""

import itertools
import operator
import pickle
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from skdigits._workers._cores import available_cores, one_blas_thread, using_cores
from skdigits._workers._pool import Worker, WorkerPool
from skdigits._workers._sharing import pickled

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# The seconds of work that pay for starting workers, and for calling on idle ones.
_WORTH_STARTING, _WORTH_CALLING = 0.6, 0.015
# Items go to a worker several at a time, until those take about this many seconds.
_SECONDS_PER_CHUNK = 0.03


def parallel_map(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    *,
    count: int = 0,
    is_long: bool = False,
) -> list[_Result]:
    """Return each item's result, or raise the first item's error.

    Each call gets one core. Workers join once the work has proved long enough, or at
    once if it ``is_long``. Items are drawn only as they are needed; ``count`` is about
    their number, if an iterator does not tell it.
    """
    n_expected = count or operator.length_hint(items)
    size = min(available_cores(), n_expected) if is_long else available_cores()
    queue, job = _Queue(items), _Applier(function)
    started = time.perf_counter()

    def is_worth_sharing() -> bool:
        if not (n_done := queue.n_drawn):
            return is_long
        n_left = n_expected - n_done if n_expected >= n_done else n_done
        seconds = (time.perf_counter() - started) / n_done * n_left
        # The first item also pays for imports and for loading weights.
        return n_done > 1 and seconds > (
            _WORTH_CALLING if Worker.idle else _WORTH_STARTING
        )

    with one_blas_thread():
        while size > 1 and not is_worth_sharing() and queue.work(job.apply, 1):
            pass
        if size <= 1 or queue.is_done.is_set():
            return queue.finish(job.apply, [])
        with (
            WorkerPool(size, _Applier, function) as pool,
            ThreadPoolExecutor(size) as threads,
        ):
            workers = list(pool.starting)
            try:
                feeders = [threads.submit(_feed, pool, w, queue) for w in workers]
                return queue.finish(job.apply, feeders)
            except BaseException:
                queue.is_done.set()
                for worker in workers:
                    worker.kill()
                raise


class _Applier(Generic[_Item, _Result]):
    def __init__(self, function: Callable[[_Item], _Result]) -> None:
        self.function = function

    def apply(self, items: list[_Item]) -> list[_Result]:
        with using_cores(1):
            return [self.function(item) for item in items]

    def apply_pickled(self, items: bytes) -> list[_Result]:
        return self.apply(pickle.loads(items))


class _Queue:
    """Hands out items to several threads, and keeps the outcomes in their order."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._lock = iter(items), threading.Lock()
        self.n_drawn, self.is_done = 0, threading.Event()
        self._results: dict[int, list[Any]] = {}
        self.errors: dict[int, Exception] = {}

    def work(self, apply: Callable[[list[Any]], list[Any]], count: int) -> bool:
        """Apply a function to the next few items, and say whether there were any."""
        try:
            with self._lock:
                first = self.n_drawn
                count = 0 if self.is_done.is_set() else count
                chunk = list(itertools.islice(self._items, count))
                self.n_drawn += len(chunk)
            if chunk:
                self._results[first] = apply(chunk)
                return True
        except Exception as error:
            self.errors[first] = error
        self.is_done.set()
        return False

    def finish(
        self, apply: Callable[[list[Any]], list[Any]], feeders: list[Future[None]]
    ) -> list[Any]:
        """Work until no item is left, wait for the others, and return all results."""
        while self.work(apply, 1):
            pass
        for feeder in feeders:
            feeder.result()
        if self.errors:
            raise self.errors[min(self.errors)]
        return [item for _, chunk in sorted(self._results.items()) for item in chunk]


def _feed(pool: WorkerPool, worker: Worker, queue: _Queue) -> None:
    """Keep one worker busy, from a thread of this process."""

    def remotely(items: list[Any]) -> list[Any]:
        try:
            message = pickled(items)
        except Exception:
            return list(pool.job.apply(items))
        worker.call("apply_pickled", pickle.PickleBuffer(message))
        return list(worker.receive())

    while not worker.has_started.wait(0.005):
        if queue.is_done.is_set():
            return
    count, started = int(pool.join(worker)), time.perf_counter()
    while count and queue.work(remotely, count):
        seconds, started = time.perf_counter() - started, time.perf_counter()
        count = max(1, min(2 * count, int(count * _SECONDS_PER_CHUNK / seconds)))
