"""The ``skdigits`` command: arguments and printing only."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from skdigits.cli._console import complain

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the console cannot spell must not cost the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    signals: list[int] = []
    try:
        from skdigits.cli._parser import build_parser

        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings(), _signals_noted(signals):
            warnings.showwarning = _show_warning
            # Each command's module is named for it, and has a function run.
            command = import_module(f"{__name__}._{arguments.command}")
            from skdigits.cli._cores import limited_to
            from skdigits.cli._frameworks import prepare_for_keras

            prepare_for_keras()
            with limited_to(getattr(arguments, "jobs", None)):
                status = command.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as head, has seen enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Exception, KeyboardInterrupt) as error:
        # A library that is interrupted as it loads may raise any error of its own.
        if signals or isinstance(error, KeyboardInterrupt):
            complain("terminated" if signal.SIGTERM in signals else "interrupted")
            return 128 + [*signals, signal.SIGINT][0]
        if os.environ.get("SKDIGITS_TRACEBACK"):
            raise
        complain(error)
        return 1
    return status or 0


@contextmanager
def _signals_noted(signals: list[int]) -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that joblib ends its workers and no draft is left."""

    def interrupt(number: int, _: Any) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    usual = signal.SIG_DFL, signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, interrupt)
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) in usual
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    complain(message, "warning")
