"""What keeps TensorFlow from slowing a fit down. Only that back end imports this."""

import os
import sys
from contextlib import suppress
from typing import Any

import tensorflow as tf


def keep_to_share() -> None:
    """Keep to a worker's share of the machine, which TensorFlow does not look up."""
    if not (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return
    threads = int(share)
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


def as_dataset(batches: Any) -> Any:
    """Wrap a ``PyDataset``, as Keras would with a generator and an autotuner.

    That generator changes glibc's settings for the whole process, and a fit can wait
    for seconds at its end until that tuner wakes.
    """
    shapes = [(None, *array.shape[1:]) for array in batches[0]]

    @tf.autograph.experimental.do_not_convert
    def load(number: Any) -> tuple[Any, ...]:
        arrays = tf.numpy_function(batches.__getitem__, [number], [tf.float32] * 3)
        return tuple(map(tf.ensure_shape, arrays, shapes))

    options = tf.data.Options()
    options.autotune.enabled = False
    return (
        tf.data.Dataset.range(len(batches)).map(load).prefetch(2).with_options(options)
    )
