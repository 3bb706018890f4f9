"""Imports Keras and scikeras, on whichever back end ``KERAS_BACKEND`` names."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras

from skdigits._environment import warn_if_onednn_is_off

__all__ = ["KerasClassifier", "feed", "keras", "seeded", "standard_settings"]

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

# scikeras loads TensorFlow wherever it is installed, only to be able to seed it.
_hidden = sys.modules.setdefault("tensorflow", None) is None  # type: ignore[arg-type]
try:
    from scikeras.wrappers import KerasClassifier
finally:
    if _hidden:
        del sys.modules["tensorflow"]

if ON_TENSORFLOW:
    from skdigits.keras_nets._tensorflow import as_dataset, keep_to_share

    warn_if_onednn_is_off()
    keep_to_share()


def feed(batches: keras.utils.PyDataset) -> Any:
    """Return batches in the form that the back end reads best."""
    return as_dataset(batches) if ON_TENSORFLOW else batches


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
