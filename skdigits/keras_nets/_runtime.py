"""Starts TensorFlow, set up to share a machine. Import Keras and TensorFlow from here.

Whatever the user has set in the environment stands.
"""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skdigits import _environment

__all__ = ["keras", "standard_settings", "tf"]


@contextmanager
def _start_up_notices_hidden() -> Iterator[None]:
    """Honour ``TF_CPP_MIN_LOG_LEVEL=3`` for the notices that C++ prints regardless."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3":
        yield
        return
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _threads() -> int:
    """Return this process's share of the cores, which TensorFlow does not look up."""
    share = int(os.environ["OMP_NUM_THREADS"])
    if "distributed" in sys.modules:
        # Dask's share is that of one task, and all tasks of a worker use one pool.
        with suppress(ValueError):
            share *= sys.modules["distributed"].get_worker().state.nthreads
    return share


def _onednn_is_off() -> bool:
    """Whether TensorFlow came before our setting, on a CPU that needs it."""
    if not _environment.ONEDNN_CAME_LATE:
        return False
    info = Path("/proc/cpuinfo")
    flags = set(info.read_text().split()) if info.exists() else set()
    return bool(flags) and flags.isdisjoint(_ONEDNN_BY_DEFAULT)


_ONEDNN_BY_DEFAULT = ("avx512_vnni", "avx512_bf16", "avx_vnni", "amx_tile")

# Otherwise the first worker of a search takes all of a GPU's memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

with _start_up_notices_hidden():
    try:
        import keras
        import tensorflow as tf
    # A mismatched library fails in any way it likes, which callers would misreport.
    except Exception as error:
        raise ImportError(f"TensorFlow could not be loaded: {error}") from error

    # Once TensorFlow runs, its threads are fixed.
    with suppress(KeyError, ValueError, RuntimeError):
        if not tf.config.threading.get_intra_op_parallelism_threads():
            tf.config.threading.set_intra_op_parallelism_threads(_threads())
            tf.config.threading.set_inter_op_parallelism_threads(_threads())
    tf.config.list_logical_devices()

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"skdigits needs Keras's TensorFlow backend, not {keras.backend.backend()!r}. "
        "Set the environment variable KERAS_BACKEND=tensorflow."
    )
if _onednn_is_off():
    warnings.warn(
        "TensorFlow was imported before skdigits, and so runs without oneDNN, at about "
        "half the speed for CNNs. Import skdigits first, or set "
        "TF_ENABLE_ONEDNN_OPTS=1.",
        stacklevel=2,
    )


def _is_news(record: logging.LogRecord) -> bool:
    # Each new model traces its own step, which TensorFlow takes for needless retracing.
    text = record.getMessage()
    return not ("one_step_on_data" in text and "retracing" in text)


tf.get_logger().addFilter(_is_news)


@contextmanager
def standard_settings() -> Iterator[None]:
    """Within the block, Keras's own defaults are float32 and channels last."""
    config = keras.config
    floatx, data_format = config.floatx(), config.image_data_format()
    if (floatx, data_format) == ("float32", "channels_last"):
        yield
        return
    policy = config.dtype_policy()
    try:
        config.set_floatx("float32")
        config.set_image_data_format("channels_last")
        if policy.name == floatx:  # The policy that floatx brings with it.
            config.set_dtype_policy("float32")
        yield
    finally:
        config.set_floatx(floatx)
        config.set_image_data_format(data_format)
        config.set_dtype_policy(policy)
