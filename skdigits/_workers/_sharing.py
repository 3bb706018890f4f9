"""Pickles whose arrays lie once in memory, for all workers to use in place.

The memory has no name, so the system takes it back with its last user, however that
ends. Nor does it count against a small ``/dev/shm``.
"""

import io
import mmap
import os
import pickle
import sys
import sysconfig
import tempfile
import threading
import uuid
from collections.abc import Sequence
from functools import cache
from types import FunctionType, ModuleType
from typing import IO, Any, NamedTuple

import cloudpickle
import numpy as np

# Smaller arrays travel inside the pickle. Larger ones start on a cache line.
_SMALLEST, _LINE = 1024, 64
# The bytes for the arrays of one call. Only the pages that are used take memory.
_MAILBOX = 2**23
# cloudpickle keeps one list of the modules to pickle by value, for all threads.
_pickling = threading.RLock()


class Parcel(NamedTuple):
    """A pickle, with the size and, on Windows, the tag of its arrays' memory."""

    pickle: bytes
    size: int
    tag: str


class SharedMemory:
    """Holds a copy of the arrays within ``contents``, and of all ``writable`` ones.

    It ends with a mailbox for each worker.
    """

    def __init__(
        self, contents: object, writable: Sequence[np.ndarray], n_mailboxes: int
    ) -> None:
        pickler = _Pickler(stream := io.BytesIO(), writable)
        pickler.dump(contents)
        size, tag = pickler.size + n_mailboxes * _MAILBOX, uuid.uuid4().hex
        self.parcel = Parcel(stream.getvalue(), size, tag)
        self.file = None if sys.platform == "win32" else _anonymous_file(size)
        self._memory = _mapped(self.parcel, self.file)
        self._places = pickler.places
        for array, place in self._places.values():
            if self.file is not None and array.flags.c_contiguous and array.size:
                # This takes no page faults, and a full disk is an error and no crash.
                self.file.seek(place[-1])
                self.file.write(array.reshape(-1).view(np.uint8).data)
                self.file.flush()
            else:
                _view(self._memory, *place)[...] = array

    def copy_of(self, array: np.ndarray) -> np.ndarray:
        """Return the shared copy of a writable array."""
        return _view(self._memory, *self._places[id(array)][1])

    def mailbox(self, number: int) -> "Mailbox":
        """Return the sender's end of a mailbox."""
        return Mailbox(self._memory, number)

    def close(self, at_once: bool) -> None:
        """Let go. ``at_once`` frees the memory though a traceback may refer to it."""
        if at_once and hasattr(mmap, "MADV_REMOVE") and hasattr(os, "memfd_create"):
            self._memory.madvise(mmap.MADV_REMOVE)
        if self.file is not None:
            self.file.close()
        del self._memory, self._places


class Mailbox:
    """Carries the large arrays of a call, which a pipe would take in small sips."""

    def __init__(self, memory: mmap.mmap, number: int) -> None:
        self._room = memoryview(memory)[-(number + 1) * _MAILBOX :][:_MAILBOX]

    def post(self, contents: object) -> tuple[bytes, list[tuple[int, int]]]:
        """Return what the receiver needs to collect ``contents``."""
        spans: list[tuple[int, int]] = []

        def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            raw, start = buffer.raw(), -(-spans[-1][1] // _LINE) * _LINE if spans else 0
            if not _SMALLEST <= len(raw) <= _MAILBOX - start:
                return True
            self._room[start : start + len(raw)] = raw
            spans.append((start, start + len(raw)))
            return False

        return pickle.dumps(contents, 5, buffer_callback=stays_in_pickle), spans

    def collect(self, message: bytes, spans: list[tuple[int, int]]) -> Any:
        """Return the contents, whose arrays last until the next are posted."""
        return pickle.loads(message, buffers=[self._room[a:b] for a, b in spans])


def unpack(parcel: Parcel, file: IO[bytes] | None, number: int) -> tuple[Any, Mailbox]:
    """Return a parcel's contents, with its arrays in shared memory, and a mailbox."""
    memory = _mapped(parcel, file)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> np.ndarray:
            *where, is_writable = place
            array = _view(memory, *where)
            array.flags.writeable = is_writable
            return array

    return Unpickler(io.BytesIO(parcel.pickle)).load(), Mailbox(memory, number)


def pickled(contents: object) -> bytes:
    """Return a pickle that holds its arrays itself."""
    _CodePickler(stream := io.BytesIO()).dump(contents)
    return stream.getvalue()


class _CodePickler(cloudpickle.Pickler):
    """Takes the user's code along as it is right now.

    By name, a worker would get the code that it imported before the user's last edit.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, 5)
        self._registered: list[ModuleType] = []

    def dump(self, contents: object) -> None:
        with _pickling:
            try:
                super().dump(contents)
            finally:
                for module in self._registered:
                    cloudpickle.unregister_pickle_by_value(module)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(name := value.__module__)
            known = cloudpickle.list_registry_pickle_by_value()
            if module and name not in known and _is_users(module):
                cloudpickle.register_pickle_by_value(module)
                self._registered.append(module)
        return super().reducer_override(value)


class _Pickler(_CodePickler):
    """Gives arrays a place in the shared memory."""

    def __init__(self, stream: IO[bytes], writable: Sequence[np.ndarray]) -> None:
        super().__init__(stream)
        self.writable, self.size = set(map(id, writable)), 0
        self.places: dict[int, tuple[np.ndarray, tuple[Any, ...]]] = {}

    def persistent_id(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) not in (np.ndarray, np.memmap) or value.dtype.hasobject:
            return None
        if value.nbytes < _SMALLEST and id(value) not in self.writable:
            return None
        if id(value) not in self.places:
            self.places[id(value)] = value, (value.shape, value.dtype, self.size)
            self.size += -(-value.nbytes // _LINE) * _LINE
        return *self.places[id(value)][1], id(value) in self.writable


@cache
def _is_users(module: ModuleType) -> bool:
    path = getattr(module, "__file__", None) or ""
    return (
        path.endswith(".py")
        and module.__name__.partition(".")[0] not in ("skdigits", "__main__")
        and not path.startswith(sysconfig.get_path("stdlib"))
        and {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
    )


def _anonymous_file(size: int) -> IO[bytes]:
    file: IO[bytes] = (
        os.fdopen(os.memfd_create("skdigits"), "r+b")
        if hasattr(os, "memfd_create")
        else tempfile.TemporaryFile()  # noqa: SIM115
    )
    file.truncate(size)
    return file


def _mapped(parcel: Parcel, file: IO[bytes] | None) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, parcel.size, parcel.tag)
    assert file is not None
    return mmap.mmap(file.fileno(), parcel.size)


def _view(
    memory: mmap.mmap, shape: tuple[int, ...], dtype: np.dtype, offset: int
) -> np.ndarray:
    return np.ndarray(shape, dtype, memory, offset)
