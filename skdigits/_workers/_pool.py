"""Starting workers, lending them out, and calling them."""

import atexit
import itertools
import os
import pickle
import socket
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np

from skdigits._workers._cores import THREAD_VARIABLES, machine_cores
from skdigits._workers._serving import expect
from skdigits._workers._sharing import SharedMemory

_SERVE = "from skdigits._workers._serving import serve; serve({}, {}, {!r})"


class WorkerDied(RuntimeError):
    """A worker's process has ended in the midst of its work."""


class Worker:
    """A new interpreter, which imports nothing of the user's script."""

    #: The living workers, how many are lent out, and whether any more can be started.
    idle: ClassVar[list["Worker"]] = []
    n_lent: ClassVar[int] = 0
    can_start: ClassVar[bool] = not getattr(sys, "frozen", False)
    lock: ClassVar = threading.Lock()

    def __init__(self, module: str) -> None:
        # The shared memory's descriptor travels over a socket. Windows uses a tag.
        is_posix = sys.platform != "win32"
        ends: Sequence[Any] = socket.socketpair() if is_posix else (None, None)
        self._channel, theirs = ends
        handles = [theirs.fileno()] if theirs else []
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-Pc", _SERVE.format(os.getpid(), sum(handles), module)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ
            | dict.fromkeys(THREAD_VARIABLES, "1")
            | {"PYTHONPATH": paths},
            pass_fds=handles,
            start_new_session=True,  # Ctrl-C is for the parent, which ends its workers.
        )
        if theirs:
            theirs.close()
        self.has_started, self._owes_reply = threading.Event(), False
        threading.Thread(target=self._await_start, daemon=True).start()

    @classmethod
    def borrow(cls, count: int, most: int, module: str) -> list["Worker"]:
        """Lend up to ``count`` workers, starting new ones until there are ``most``."""
        with cls.lock:
            for dead in [w for w in cls.idle if w._process.poll() is not None]:
                cls.idle.remove(dead)
                dead._end()
            lent, cls.idle[:] = cls.idle[:count], cls.idle[count:]
            while cls.can_start and len(lent) < min(count, most - cls.n_lent):
                try:
                    lent.append(cls(module))
                except (OSError, TypeError):
                    cls.can_start = False
            cls.n_lent += len(lent)
        return lent

    def give_back(self, is_sound: bool) -> None:
        """Keep the worker for later, or else end it."""
        with Worker.lock:
            Worker.n_lent -= 1
            if is_sound:
                return Worker.idle.append(self)
        self._end()

    def attach(self, memory: SharedMemory, number: int) -> None:
        """Have the worker make its job."""
        if self._owes_reply:
            self._owes_reply = False
            self.receive()
        if self._channel and memory.file:
            socket.send_fds(self._channel, [b"."], [memory.file.fileno()])
        self._mailbox = memory.mailbox(number)
        self._send("attach", memory.parcel, number, os.getcwd(), sys.path)
        self.receive()

    def detach(self) -> None:
        """Have the worker drop its job. Freeing the memory is not worth waiting for."""
        del self._mailbox
        self._send("detach")
        self._owes_reply = True

    def call(self, method: str, *arguments: Any) -> None:
        """Start a call of the job's method, whose result has to be received."""
        self._send("call", method, *self._mailbox.post(arguments))

    def _send(self, *request: Any) -> None:
        assert self._process.stdin is not None
        message = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
        with suppress(OSError):  # The missing reply tells of a death.
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def receive(self, is_due: bool = False) -> Any:
        """Return a call's result, or raise its error."""
        assert self._process.stdout is not None
        if is_due:
            expect(self._process.stdout)
        try:
            result, error, warned = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self.kill()
            raise WorkerDied(
                f"A worker process ended with status {self._process.wait()}. If memory "
                "ran out, use fewer cores, as with OMP_NUM_THREADS=2."
            ) from None
        for warning in warned:
            warnings.warn(warning, stacklevel=2)
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        """End the process, which wakes any thread that waits for it."""
        self._process.kill()
        self._process.wait()

    def _await_start(self) -> None:
        try:
            self.receive()
        except (WorkerDied, ValueError):
            # One that fails by itself, and is not killed, would fail again.
            Worker.can_start &= self._process.wait() < 0
        self.has_started.set()

    def _end(self) -> None:
        self.kill()
        self.has_started.wait()
        for end in (self._process.stdin, self._process.stdout, self._channel):
            with suppress(OSError):
                end and end.close()


class WorkerPool:
    """One job on ``size`` cores: this process's, and those of workers as they start.

    Each makes the job as ``factory(*arguments)``. An argument that is an array is the
    same memory for all. Arrays within other arguments are shared for reading.
    """

    def __init__(self, size: int, factory: Callable[..., Any], *arguments: Any) -> None:
        # A worker loads the code of the job, or of its function, before it joins.
        code = getattr(arguments[0], "func", factory) if arguments else factory
        self.size, self._module = size, code.__module__
        self.attached: list[Worker] = []
        self.starting: list[Worker] = []
        self._memory: SharedMemory | None = None
        self._numbers = itertools.count()
        self._factory, self._arguments = factory, arguments

    def __enter__(self) -> Self:
        try:
            self.job = self._factory(*self._shared_arguments())
        except BaseException:
            self.close(is_sound=False)
            raise
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self.close(is_sound=kind is None)

    def close(self, is_sound: bool) -> None:
        """Give the workers back or, after an error, end them."""
        self.job = None
        if self._memory is not None:
            self._memory.close(at_once=not is_sound)
        for worker in self.attached if is_sound else ():
            worker.detach()
        for worker in self.attached + self.starting:
            worker.give_back(is_sound)

    def run(self, method: str, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Return the results of ``job.method(*call)``, for at most ``size`` calls."""
        if len(calls) == 1:
            return [getattr(self.job, method)(*calls[0])]
        if len(self.attached) < len(calls) - 1 and self._memory is not None:
            self._recruit()
        n_here = max(len(calls) - len(self.attached), 1)
        busy = self.attached[: len(calls) - n_here]
        for worker, call in zip(busy, calls[n_here:], strict=True):
            worker.call(method, *call)
        results = [getattr(self.job, method)(*call) for call in calls[:n_here]]
        return results + [worker.receive(is_due=True) for worker in busy]

    def join(self, worker: Worker) -> bool:
        """Give the job to a worker that has started, and say whether it took it."""
        if self._memory is None:
            return False
        try:
            worker.attach(self._memory, next(self._numbers))
        except Exception:
            self.size = 1  # The job does not travel, or workers do not live.
            worker.kill()
            return False
        self.starting.remove(worker)
        self.attached.append(worker)
        return True

    def _shared_arguments(self) -> Sequence[Any]:
        """Start the workers, and return the arguments as they will see them."""
        arguments, size = self._arguments, self.size
        if size == 1 or not Worker.can_start:
            return arguments
        most = max(size, machine_cores()) - 1
        self.starting = Worker.borrow(size - 1, most, self._module)
        arrays = [value for value in arguments if isinstance(value, np.ndarray)]
        try:
            memory = SharedMemory((self._factory, arguments), arrays, size)
        # What cannot be pickled, or finds no memory, is done in this process.
        except Exception:
            return arguments
        self._memory = memory
        return [
            memory.copy_of(v) if isinstance(v, np.ndarray) else v for v in arguments
        ]

    def _recruit(self) -> None:
        missing = self.size - 1 - len(self.attached) - len(self.starting)
        if missing > 0 and Worker.idle:  # Another thread has finished with them.
            self.starting += Worker.borrow(missing, 0, self._module)
        for worker in self.starting[: self.size - 1]:
            if worker.has_started.is_set():
                self.join(worker)


@atexit.register
def end_idle_workers() -> None:
    """End the workers that wait for a job."""
    for worker in Worker.borrow(sys.maxsize, 0, ""):
        worker.give_back(is_sound=False)


def _forget_parents_workers() -> None:
    Worker.idle, Worker.n_lent, Worker.lock = [], 0, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_workers)
