"""Imports Keras and scikeras, on whichever back end ``KERAS_BACKEND`` names."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import keras

from skdigits._environment import warn_if_onednn_is_off

__all__ = ["ON_TENSORFLOW", "KerasClassifier", "keras", "seeded", "standard_settings"]

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

# scikeras loads TensorFlow wherever it is installed, only to be able to seed it.
_hidden = sys.modules.setdefault("tensorflow", None) is None  # type: ignore[arg-type]
try:
    from scikeras.wrappers import KerasClassifier
finally:
    if _hidden:
        del sys.modules["tensorflow"]


def _keep_tensorflow_to(threads: int) -> None:
    """Keep to a worker's share of the machine, which TensorFlow does not look up."""
    import tensorflow as tf

    if "distributed" in sys.modules:
        # Dask's share is that of one task, and all tasks of a worker use one pool.
        with suppress(ValueError):
            threads *= sys.modules["distributed"].get_worker().state.nthreads
    with suppress(RuntimeError):  # Once TensorFlow runs, all of this is fixed.
        for card in tf.config.get_visible_devices("GPU"):
            tf.config.experimental.set_memory_growth(card, True)
        if not tf.config.threading.get_intra_op_parallelism_threads():
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(threads)


if ON_TENSORFLOW:
    warn_if_onednn_is_off()
    if os.environ.get("OMP_NUM_THREADS", "").isdecimal():
        _keep_tensorflow_to(int(os.environ["OMP_NUM_THREADS"]))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch for the block, as layers without a seed use its own generator."""
    with ExitStack() as stack:
        if keras.backend.backend() == "torch":
            import torch

            stack.enter_context(torch.random.fork_rng())
            torch.manual_seed(seed)
        yield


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
