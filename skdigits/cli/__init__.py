"""The ``skdigits`` command: arguments and printing only."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from skdigits.cli._console import complain

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Set here, the level also reaches the worker processes.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        from skdigits.cli._parser import build_parser

        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    except BrokenPipeError:
        # The reader, such as head, has seen enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("SKDIGITS_TRACEBACK"):
            raise
        complain(error)
        return 1
    return status or 0


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    complain(message, "warning")
