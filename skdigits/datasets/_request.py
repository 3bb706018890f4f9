"""What the caller wants of a data set."""

from typing import Any, NamedTuple

from skdigits.datasets._naming import Subset

#: A name, a position from 0, ``False`` for no label, or ``None`` to work it out.
LabelColumn = str | int | None


class Request(NamedTuple):
    """The arguments of :func:`~skdigits.datasets.read_digits`, on their way down.

    A file holds either images or, if ``of_labels``, nothing but their labels.
    Prediction does without labels, so that faults in them do not hold it up.
    """

    subset: Subset = None
    label_column: LabelColumn = None
    labels: Any = None
    label_pattern: str | None = None
    transpose: bool = False
    needs_labels: bool = True
    of_labels: bool = False
