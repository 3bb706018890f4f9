"""What several commands do before their real work."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skdigits.cli._outputs import Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import Found, find_digits
from skdigits.datasets._naming import Subset
from skdigits.datasets._reader import read_found
from skdigits.datasets._request import Request
from skdigits.persistence import load_model
from skdigits.pretrained import load_pretrained

# Where a lone digit usually stands in a file's name.
_PATTERNS = (r"^(\d)_", r"^(\d)\D", r"\D(\d)\.\w+$", r"(?<!\d)(\d)(?!\d)")


@contextmanager
def found_data(
    arguments: Namespace, subset: Subset, outputs: Outputs
) -> Iterator[Found]:
    """Find a command's ``DATA``: its part ``subset``, unless ``--subset`` says."""
    with find_digits(arguments.data, arguments.subset or subset) as found:
        model = getattr(arguments, "model", None)
        model = model if isinstance(model, Path) else None
        outputs.spare([*found.on_disk, arguments.labels, model])
        yield found


def request_of(arguments: Namespace) -> Request:
    """Return what a command's options ask of its data."""
    options = vars(arguments)
    return Request(
        **{name: options[name] for name in Request._fields if name in options}
    )


def read_labelled(found: Found, arguments: Namespace) -> tuple[Dataset, np.ndarray]:
    """Read data that has to have labels, and return these too."""
    data = read_found(found, request_of(arguments))
    if data.y is None:
        raise no_labels(found)
    return data, data.y


def name_pattern(found: Found) -> str | None:
    """Return a pattern that finds a lone digit in each picture's name, if one does."""
    names = [file.path.name for file in found.pictures]
    return next((p for p in _PATTERNS if all(re.search(p, n) for n in names)), None)


def no_labels(found: Found) -> ValueError:
    """Return the error that says how to label this kind of data."""
    if not found.pictures:
        return ValueError(
            f"{found.source} has no labels. Add a label column, or pass a file of "
            "labels with --labels."
        )
    return ValueError(
        f"{found.source} has no labels. Put the pictures in a sub-folder for each "
        "digit, or add a labels.csv with the columns file and label. If their names "
        "hold the labels, pass a label_pattern that finds them, such as "
        f'--label-pattern "{name_pattern(found) or _PATTERNS[0]}".'
    )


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
