"""Starts TensorFlow, set up to share a machine. Import Keras and TensorFlow from here.

Whatever the user has set in the environment stands.
"""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress

__all__ = ["keras", "tf"]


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


# Otherwise the first worker of a search takes all of a GPU's memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow leaves oneDNN off on many x86 CPUs, where pooling and the first
# convolution then take several times as long.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

with _start_up_notices_hidden():
    try:
        import keras
        import tensorflow as tf
    # A mismatched library fails in any way it likes, which callers would misreport.
    except Exception as error:
        raise ImportError(f"TensorFlow could not be loaded: {error}") from error

    # joblib and Dask tell each worker its share of the cores in this variable, which
    # TensorFlow does not read. Once TensorFlow runs, its threads are fixed.
    with suppress(KeyError, ValueError, RuntimeError):
        _threads = int(os.environ["OMP_NUM_THREADS"])
        if not tf.config.threading.get_intra_op_parallelism_threads():
            tf.config.threading.set_intra_op_parallelism_threads(_threads)
            tf.config.threading.set_inter_op_parallelism_threads(_threads)
    tf.config.list_logical_devices()

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"skdigits needs Keras's TensorFlow backend, not {keras.backend.backend()!r}. "
        "Set the environment variable KERAS_BACKEND=tensorflow."
    )
