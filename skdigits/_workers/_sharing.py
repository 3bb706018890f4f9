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
# cloudpickle keeps one list of the modules to pickle by value, for all threads.
_pickling = threading.RLock()


class Parcel(NamedTuple):
    """A pickle, with the size and, on Windows, the tag of its arrays' memory."""

    pickle: bytes
    size: int
    tag: str


class SharedMemory:
    """Holds a copy of the arrays within ``contents``, and of all ``writable`` ones."""

    def __init__(self, contents: object, writable: Sequence[np.ndarray] = ()) -> None:
        pickler = _Pickler(stream := io.BytesIO(), writable)
        pickler.dump(contents)
        size, tag = max(pickler.size, 1), uuid.uuid4().hex
        self.parcel = Parcel(stream.getvalue(), size, tag)
        self.file = None if sys.platform == "win32" else _anonymous_file(size)
        self._memory = _mapped(self.parcel, self.file)
        self._places = pickler.places
        for array, place in self._places.values():
            _view(self._memory, *place)[...] = array

    def copy_of(self, array: np.ndarray) -> np.ndarray:
        """Return the shared copy of a writable array."""
        return _view(self._memory, *self._places[id(array)][1])

    def close(self) -> None:
        """Free the memory, even if a traceback still refers to its arrays."""
        if hasattr(mmap, "MADV_REMOVE") and hasattr(os, "memfd_create"):
            self._memory.madvise(mmap.MADV_REMOVE)
        if self.file is not None:
            self.file.close()
        del self._memory, self._places


def unpack(parcel: Parcel, file: IO[bytes] | None) -> Any:
    """Return a parcel's contents, whose arrays are views of the shared memory."""
    memory = _mapped(parcel, file)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> np.ndarray:
            *where, is_writable = place
            array = _view(memory, *where)
            array.flags.writeable = is_writable
            return array

    return Unpickler(io.BytesIO(parcel.pickle)).load()


def pickled(contents: object) -> bytes:
    """Return a pickle that holds its arrays itself."""
    _CodePickler(stream := io.BytesIO()).dump(contents)
    return stream.getvalue()


class _CodePickler(cloudpickle.Pickler):
    """Takes the user's code along as it is right now.

    By name, a worker would get the code that it imported before the user's last edit.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)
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
