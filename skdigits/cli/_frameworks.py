"""What a command, or one of its workers, sets before Keras's back end loads."""

import logging
import os
import sys
from importlib import import_module
from typing import Any

_VARIABLES = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # Otherwise the first process to use a GPU takes all of its memory.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


def prepare_for_keras() -> None:
    """Keep the back end quiet, if it comes to load. The user's variables stand."""
    for name, value in _VARIABLES.items():
        os.environ.setdefault(name, value)
    logging.getLogger("tensorflow").addFilter(_is_news)
    is_quiet = os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3"
    if is_quiet and "keras" not in sys.modules and _QuietImport not in sys.meta_path:
        sys.meta_path.insert(0, _QuietImport)


def _is_news(record: logging.LogRecord) -> bool:
    # Each new model traces its own step, which TensorFlow takes for needless retracing.
    return "retracing" not in record.getMessage()


class _QuietImport:
    """Loads Keras just ahead of our engine, with standard error closed to it.

    TensorFlow prints notices from C++ as it loads, whatever its log level.
    """

    @staticmethod
    def find_spec(name: str, *_: Any, **__: Any) -> None:
        if name != "skdigits.keras_nets":
            return
        stderr = os.dup(2)
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            import_module("keras")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
