"""What runs in a worker process: it makes one object, and calls its methods."""

import os
import pickle
import select
import socket
import sys
import threading
import time
import traceback
import warnings
from contextlib import nullcontext, suppress
from functools import cache
from importlib import import_module
from typing import IO, Any

import cloudpickle
import numpy as np

from skdigits._workers._malloc import keep_freed_memory
from skdigits._workers._sharing import Parcel, unpack

_IDLE_SECONDS, _WATCH_SECONDS = 300, 0.002


@cache
def exit_with_parent(parent: int) -> None:
    """End this process once that one is gone, even in the midst of a long task."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


def expect(stream: IO[bytes]) -> None:
    """Watch for a message that is about to come, as waking a core takes longer."""
    if sys.platform != "win32":
        (watcher := select.poll()).register(stream, select.POLLIN)
        until = time.perf_counter() + _WATCH_SECONDS
        while not watcher.poll(0) and time.perf_counter() < until:
            os.sched_yield()


class _Server:
    def __init__(self, channel: int) -> None:
        self.channel = socket.socket(fileno=channel) if channel > 0 else None
        self.idle = self._idle_timer()

    def attach(self, parcel: Parcel, number: int, folder: str, path: list[str]) -> None:
        self.idle.cancel()
        sys.path[:], file = path, None
        if self.channel is not None:
            file = os.fdopen(socket.recv_fds(self.channel, 1, 1)[1][0], "r+b")
        with file or nullcontext():
            (factory, arguments), self.mailbox = unpack(parcel, file, number)
        os.chdir(folder)
        self.job = factory(*arguments)

    def call(self, method: str, message: bytes, spans: list[tuple[int, int]]) -> Any:
        return getattr(self.job, method)(*self.mailbox.collect(message, spans))

    def detach(self) -> None:
        del self.job, self.mailbox
        self.idle = self._idle_timer()
        os.chdir(os.sep)

    @staticmethod
    def _idle_timer() -> threading.Timer:
        (timer := threading.Timer(_IDLE_SECONDS, os._exit, [0])).start()
        return timer


def serve(parent: int, channel: int, module: str) -> None:
    """Answer each request with a result, an error, and the warnings that it gave."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # What a user's code prints must not pass for a reply.
    exit_with_parent(parent)
    try:
        keep_freed_memory()
        import_module(module)
        np.seterr(all="ignore")  # The caller checks the results.
        server, result, error = _Server(channel), None, None
        with warnings.catch_warnings(record=True, action="always") as caught:
            while True:
                said = [warning.message for warning in caught]
                replies.write(_reply(result, error, said))
                replies.flush()
                result = error = None
                caught.clear()
                expect(requests)
                name, *arguments = pickle.load(requests)
                try:
                    result = getattr(server, name)(*arguments)
                except Exception as failure:
                    failure.add_note("In a worker process:\n" + _frames(failure))
                    error = failure.with_traceback(None)
    finally:
        os._exit(0)


def _frames(error: Exception) -> str:
    return "".join(traceback.format_tb(error.__traceback__))


def _reply(result: Any, error: Exception | None, warned: list[Any]) -> bytes:
    with suppress(Exception):
        reply = bytes(cloudpickle.dumps((result, error, warned)))
        if error or warned:
            pickle.loads(reply)
        return reply
    return pickle.dumps((None, RuntimeError(repr(error or warned or result)), []))
