"""Texts as labels: tidying them, and comparing them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d


def as_texts(y: ArrayLike | list[Any]) -> list[str | None]:
    """Return labels as the reader would write them. `` / `` ends a line.

    >>> as_texts([7.0, "1  2 / 3,5", "508R", "3 1/2", float("nan")])
    ['7', '1 2\\n3,5', '508?', '3½', None]
    """
    return [
        None if pd.isna(label) else as_text(label)
        for label in column_or_1d(np.asarray(y, dtype=object))
    ]


def all_texts(y: ArrayLike) -> list[str]:
    """Return labels as :func:`as_texts` does, none of which may be missing."""
    texts = as_texts(y)
    if None in texts:
        raise ValueError(
            f'Picture {texts.index(None)} has no text. For a blank one, pass "".'
        )
    return [text for text in texts if text is not None]


def as_text(label: object) -> str:
    """Return one label as the reader would write it, with "?" for other marks."""
    text = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
    lines = (" ".join(line.split()) for line in text.replace(" / ", "\n").splitlines())
    text = re.sub(r"(?<=\d) (1/2|½)(?![\d/])", "½", "\n".join(filter(None, lines)))
    return re.sub(r"[^0-9.,\-/:½ \n]", "?", text.replace("\N{MINUS SIGN}", "-"))


def are_right(
    true: list[str], read: Iterable[str], digits_only: bool = False
) -> np.ndarray:
    """Mark the readings that match. Point and comma count alike.

    >>> are_right(["1,5", "15"], ["1.5", "1.5"]), are_right(["15"], ["1.5 -"], True)
    (array([ True, False]), array([ True]))
    """

    def plain(text: str) -> str:
        text = "½" if text == "1/2" else text
        return re.sub(r"[.,\-/: ]", "", text) if digits_only else text.replace(",", ".")

    return np.array([plain(a) == plain(b) for a, b in zip(true, read, strict=True)])
