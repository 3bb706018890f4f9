"""Running joblib's work on a Dask cluster, without ever waiting for good."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config


@contextmanager
def dask_cluster(
    address: str,
    *,
    connect_timeout: float = 5.0,
    patience: float = 20.0,
    on_done: Callable[[int], Any] | None = None,
) -> Iterator[Any]:
    """Send the searches and comparisons in this block to a Dask scheduler.

    Dask by itself waits without end for workers that have all died. Here that
    raises a ``ConnectionError``, as does losing the scheduler.

    Parameters
    ----------
    address : str
        The scheduler, such as ``"tcp://127.0.0.1:8786"``.
    connect_timeout : float, default=5.0
        Seconds to wait for the scheduler.
    patience : float, default=20.0
        Seconds that the cluster may be without a worker.
    on_done : callable, default=None
        Called with a number whenever that many more fits have finished.

    Yields
    ------
    distributed.Client
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            'A scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from error
    try:
        client = Client(address, timeout=connect_timeout)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}: {error}"
        ) from error
    finished, deserted = threading.Event(), threading.Event()

    def watch() -> None:
        last_seen = time.monotonic()
        while not finished.wait(0.5):
            try:
                if client.nthreads():
                    last_seen = time.monotonic()
            except (OSError, RuntimeError):
                logging.getLogger(__name__).debug("The scheduler does not answer.")
            if time.monotonic() - last_seen > patience:
                deserted.set()
                client.close()  # This cancels what the caller is waiting for.
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        try:
            client.wait_for_workers(1, timeout=patience)
        except TimeoutError:
            deserted.set()
            raise
        with parallel_config(backend="dask", n_jobs=-1) as config:
            _adapt(config["backend"], on_done)
            yield client
    except BaseException as error:
        from_dask = type(error).__module__.startswith(("distributed", "concurrent"))
        if isinstance(error, KeyboardInterrupt) or not (deserted.is_set() or from_dask):
            raise
        cause = f"no worker for {patience:g} s" if deserted.is_set() else repr(error)
        raise ConnectionError(
            f"The Dask cluster at {address} failed: {cause}."
        ) from error
    finally:
        finished.set()
        client.close()


def _adapt(backend: Any, on_done: Callable[[int], Any] | None) -> None:
    """Hook into joblib's Dask backend, whose class is not public."""
    count, completed = backend.effective_n_jobs, backend.batch_completed

    def batch_completed(batch_size: int, duration: float) -> None:
        completed(batch_size, duration)
        if on_done is not None:
            on_done(batch_size)

    backend.batch_completed = batch_completed
    # Told of one thread in all, joblib would run the fits in the caller.
    backend.effective_n_jobs = lambda n_jobs: max(count(n_jobs), 2)
