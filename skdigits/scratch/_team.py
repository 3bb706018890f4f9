"""Sharing work among the cores.

A network's matrix products are too small for BLAS's own threads to help, and they
leave all else to one core. So Python's threads each take a share of the batch, with one
BLAS thread apiece. NumPy lets go of the interpreter while it computes.
"""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from skdigits._memory import reuse_freed_memory

# Beyond this many, threads mostly wait for the interpreter's lock.
_MOST_THREADS = 2


class Team:
    """Runs tasks on ``size`` threads, of which the caller's is one."""

    def __init__(self, size: int, pool: ThreadPoolExecutor | None = None) -> None:
        self.size, self._pool = size, pool
        self._barrier = threading.Barrier(size)
        self._posted: list[list[Any]] = [[None] * size, [None] * size]

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """Return the tasks' results. Each thread takes the next one that is waiting."""
        if self._pool is None or len(tasks) == 1:
            return [task() for task in tasks]
        results: list[Any] = [None] * len(tasks)
        waiting = enumerate(tasks)

        def work() -> None:
            try:
                for i, task in waiting:
                    results[i] = task()
            except threading.BrokenBarrierError:
                pass  # The thread that broke it has the error to tell.
            except BaseException:
                self._barrier.abort()
                raise

        # The context carries NumPy's error state.
        helpers = [
            self._pool.submit(contextvars.copy_context().run, work)
            for _ in range(min(self.size, len(tasks)) - 1)
        ]
        try:
            work()
        except BaseException:
            wait(helpers)
            raise
        for helper in helpers:
            helper.result()
        return results

    def total(self, member: int, turn: int, part: np.ndarray) -> np.ndarray:
        """Wait for every member's ``part``, and return their sum."""
        # Two boards in turn, so that a quick member never overwrites what is unread.
        board = self._posted[turn % 2]
        board[member] = part
        self._barrier.wait()
        return sum(board[1:], board[0])


@dataclass
class Share:
    """One thread's share of a batch: this ``fraction`` of its rows."""

    rng: np.random.Generator
    team: Team = field(default_factory=lambda: Team(1))
    member: int = 0
    fraction: float = 1.0
    _turn: int = 0

    @property
    def leads(self) -> bool:
        """Whether this is the share that does what is done once for a batch."""
        return self.member == 0

    def total(self, *parts: np.ndarray) -> np.ndarray:
        """Sum each of ``parts`` over all shares of the batch."""
        if self.team.size == 1:
            return np.array(parts)
        self._turn += 1
        return self.team.total(self.member, self._turn, np.array(parts))


class _Blas:
    """Holds BLAS to one thread for as long as any team is at work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        """Yield the threads that BLAS had: this process's share of the cores."""
        with self._lock:
            if not self._users:
                counts = [library["num_threads"] for library in _libraries().info()]
                self._threads = min(counts, default=0) or cpu_count()
                self._limit = _libraries().limit(limits=1)
            self._users += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


_blas = _Blas()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def team_of(most: int) -> Iterator[Team]:
    """Yield a team of at most this size, within the limits that are set for BLAS."""
    reuse_freed_memory()
    with _blas.borrowed() as threads:
        size = max(1, min(most, threads, _MOST_THREADS))
        if size == 1:
            yield Team(1)
        else:
            with ThreadPoolExecutor(size - 1) as pool:
                yield Team(size, pool)
