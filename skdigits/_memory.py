"""Keeping the memory of one batch's arrays for the next."""

import ctypes
import platform
from functools import cache
from typing import Any

# The options of glibc's mallopt, and the values to which it raises them by itself once
# it has seen a large block.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = (-1, 64 * 2**20), (-3, 32 * 2**20)


def reuse_freed_memory() -> None:
    """Stop glibc from handing each large array back to the system, to fault in anew.

    That makes NumPy up to three times as slow. It is how a process starts, and how
    TensorFlow's input pipeline and Dask's workers leave it for good.
    """
    if (glibc := _glibc()) is not None:
        glibc.mallopt(*_TRIM_THRESHOLD)
        glibc.mallopt(*_MMAP_THRESHOLD)


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
