"""What several commands do before their real work."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skdigits.cli._outputs import Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import find_digits
from skdigits.datasets._naming import Subset
from skdigits.datasets._reader import read_found
from skdigits.persistence import load_model
from skdigits.pretrained import load_pretrained


def read_labelled(
    path: Path,
    subset: Subset,
    labels: Path | None,
    arguments: Namespace,
    outputs: Outputs,
) -> tuple[Dataset, np.ndarray]:
    """Read data that has to have labels, and return these too."""
    with find_digits(path, subset) as found:
        outputs.spare([*found.on_disk, labels])
        data = read_found(found, arguments.label_column, labels, arguments.transpose)
    if data.y is None:
        raise ValueError(
            f"{data.source} has no labels. A table needs a label column, and pictures "
            "a sub-folder for each digit. Or pass a file of labels with --labels."
        )
    return data, data.y


def read_data(
    arguments: Namespace, subset: Subset, outputs: Outputs
) -> tuple[Dataset, np.ndarray]:
    """Read a command's ``DATA``: its part ``subset``, unless ``--subset`` says."""
    subset = arguments.subset or subset
    return read_labelled(arguments.data, subset, arguments.labels, arguments, outputs)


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
