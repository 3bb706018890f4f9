"""Keeping the memory of one batch's arrays for the next.

glibc hands a large block back to the system when it is freed. Faulting it in again for
each batch makes NumPy up to three times as slow.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# mallopt's two options, their variables, and the most that glibc raises them to itself.
_OPTIONS = {
    -1: ("MALLOC_TRIM_THRESHOLD_", 64 * 2**20),
    -3: ("MALLOC_MMAP_THRESHOLD_", 32 * 2**20),
}
_DEFAULT = 2**17


def keep_freed_memory() -> None:
    """Raise glibc's thresholds for good. This is for our own workers and commands."""
    _set({option: most for option, (_, most) in _OPTIONS.items()})


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Do the same in a user's process, without a lasting change."""
    texts = {option: os.environ.get(name, "") for option, (name, _) in _OPTIONS.items()}
    if not any(map(str.isdecimal, texts.values())):
        # Once it has freed one large block, glibc raises them by itself.
        np.empty(30 * 2**20, np.uint8)
        yield
        return
    # A variable pins them, as in Dask's workers, and also tells what to put back.
    keep_freed_memory()
    try:
        yield
    finally:
        _set(
            {
                o: int(text) if text.isdecimal() else _DEFAULT
                for o, text in texts.items()
            }
        )


def _set(values: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in values.items():
            ctypes.CDLL(None).mallopt(option, value)
