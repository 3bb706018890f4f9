"""Texts as labels: tidying them, and comparing them."""

import re
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d


def as_texts(y: Any) -> list[str]:
    """Return labels as the reader would write them. `` / `` ends a line.

    >>> as_texts([7.0, "1  2 / 3,5", "508R"])
    ['7', '1 2\\n3,5', '508?']
    """
    texts = []
    for number, label in enumerate(column_or_1d(np.asarray(y, dtype=object))):
        if label is None or label != label:
            raise ValueError(f'Picture {number} has no text. For a blank one, pass "".')
        text = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
        lines = (
            " ".join(line.split()) for line in text.replace(" / ", "\n").splitlines()
        )
        texts.append(re.sub(r"[^0-9.,\- \n]", "?", "\n".join(filter(None, lines))))
    return texts


def are_right(true: list[str], read: Any, digits_only: bool = False) -> np.ndarray:
    """Mark the readings that match. Point and comma count alike.

    >>> are_right(["1,5", "15"], ["1.5", "1.5"]), are_right(["15"], ["1.5 -"], True)
    (array([ True, False]), array([ True]))
    """

    def plain(text: str) -> str:
        return re.sub(r"[.,\- ]", "", text) if digits_only else text.replace(",", ".")

    return np.array([plain(a) == plain(b) for a, b in zip(true, read, strict=True)])
