"""What several commands do before their real work."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skdigits.cli._outputs import Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import Found, find_digits
from skdigits.datasets._naming import Subset
from skdigits.datasets._reader import read_found
from skdigits.persistence import load_model
from skdigits.pretrained import load_pretrained


@contextmanager
def found_data(
    arguments: Namespace, subset: Subset, outputs: Outputs
) -> Iterator[Found]:
    """Find a command's ``DATA``: its part ``subset``, unless ``--subset`` says."""
    with find_digits(arguments.data, arguments.subset or subset) as found:
        outputs.spare([*found.on_disk, arguments.labels])
        yield found


def read_labelled(found: Found, arguments: Namespace) -> tuple[Dataset, np.ndarray]:
    """Read data that has to have labels, and return these too."""
    data = read_found(
        found, arguments.label_column, arguments.labels, arguments.transpose
    )
    if data.y is None:
        raise ValueError(
            f"{data.source} has no labels. A table needs a label column, and pictures "
            "a sub-folder for each digit. Or pass a file of labels with --labels."
        )
    return data, data.y


def read_data(
    arguments: Namespace, subset: Subset, outputs: Outputs
) -> tuple[Dataset, np.ndarray]:
    """Find a command's ``DATA``, and read it with its labels."""
    with found_data(arguments, subset, outputs) as found:
        return read_labelled(found, arguments)


def open_model(path: Path | None) -> Any:
    """Load a fitted model file or, without one, the shipped model."""
    if path is None:
        return load_pretrained()
    model = load_model(path)
    check_is_fitted(model, msg="The model in this file has not been fitted.")
    return model


def workers(
    arguments: Namespace, on_done: Callable[[int], Any] | None = None
) -> AbstractContextManager[Any]:
    """Return the context in which fits run."""
    if not arguments.scheduler:
        return nullcontext()
    from skdigits.comparison.cluster import dask_cluster

    return dask_cluster(arguments.scheduler, on_done=on_done)
