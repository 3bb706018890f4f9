"""What ``evaluate`` and ``train`` do with pictures of whole numbers."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdigits.cli._inputs import name_pattern, no_labels, request_of
from skdigits.datasets._finding import Found
from skdigits.datasets._pictures import pages
from skdigits.datasets._reader import picture_labels
from skdigits.pretrained import load_pretrained
from skdigits.reading import NumberReader
from skdigits.reading._loading import DIGIT_AREA, Page
from skdigits.reading._texts import all_texts, are_right

_SHOWN = 36


def texts_of(
    found: Found, arguments: Namespace, is_reader: bool | None
) -> list[str] | None:
    """Return the pictures' texts, if they are for the number reader.

    If the model does not settle that, a table of labels with whole numbers does.
    """
    texts = arguments.labels or arguments.label_pattern or found.labels
    if is_reader is False or not (is_reader or (found.pictures and texts)):
        return None
    if not found.pictures:
        raise ValueError(
            f"The number reader takes pictures, which {found.source} is not."
        )
    y = picture_labels(found, request_of(arguments), as_text=True)
    if y is None:
        raise no_labels(found)
    # A 7 may have been saved as 7.0, and a 2 or a 10 may be a class like any other.
    several = [
        re.fullmatch(r"[-\d., /]*(\d.*\d|½).*", str(label).removesuffix(".0"))
        for label in y
    ]
    return all_texts(y) if is_reader or sum(map(bool, several)) > 0.2 * len(y) else None


def is_unlabelled(found: Found, arguments: Namespace) -> bool:
    """Whether these are pictures for the reader to teach itself on."""
    if not found.pictures or arguments.model not in (None, "numbers"):
        return False
    if arguments.model is None and name_pattern(found) and not _shows_a_table(found):
        return False  # Their names may be meant as labels.
    return picture_labels(found, request_of(arguments), as_text=True) is None


def _shows_a_table(found: Found) -> bool:
    """Whether one of the first pictures does, as sheet-1.jpg then names no digit."""
    first = [page for _, page in islice(pages(found.pictures), 3)]
    return any(load_pretrained("numbers").read_tables(first))


def with_pattern(reader: BaseEstimator, pattern: str | None) -> BaseEstimator:
    """Give a reader the command's ``--pattern``, which no other model can take."""
    if pattern is None:
        return reader
    if not isinstance(reader, NumberReader):
        raise ValueError(
            "--pattern is for the number reader, and pictures. Leave it out."
        )
    return reader.set_params(pattern=pattern)


def pictures_of(found: Found) -> Iterator[Page]:
    """Yield a picture for each file, as each has one text."""
    for count, (number, picture) in enumerate(pages(found.pictures)):
        if number != count:
            raise ValueError(
                f"{found.pictures[number]} has several pages, but one label. Save each "
                "page as a file of its own."
            )
        yield picture


def evaluate(
    reader: BaseEstimator, found: Found, texts: list[str], arguments: Namespace
) -> None:
    """Score the reader, and list the pictures that it misreads."""
    from skdigits.comparison._statistics import accuracy_interval

    readings = reader.read(pictures_of(found))
    read = [reading.text for reading in readings]
    right, in_digits = are_right(texts, read), are_right(texts, read, digits_only=True)
    low, high = accuracy_interval(int(right.sum()), len(right))
    sure = np.array([reading.confidence >= 0.95 for reading in readings])
    summary = (
        f"Read right in {found.source}: {right.mean():.2%} of {len(right):,} pictures "
        f"(95% interval {low:.2%} to {high:.2%}). Of the {sure.sum():,} with a "
        f"confidence of 95% or more, {right[sure].sum():,} are right."
    )
    if in_digits.sum() > right.sum():
        summary += f" Counting the digits alone, {in_digits.mean():.2%} are right."
    wrong = sorted(
        np.flatnonzero(~right).tolist(), key=lambda i: -readings[i].confidence
    )
    table = pd.DataFrame(
        [
            (
                str(found.pictures[i].path),
                one_line(texts[i]),
                one_line(readings[i].text),
                f"{readings[i].confidence:.0%}",
            )
            for i in wrong
        ],
        columns=["file", "label", "read", "confidence"],
    )
    print(summary, *[table.to_string(index=False)] * bool(wrong), sep="\n\n")
    if arguments.report:
        _report(summary, table, [found.pictures[i] for i in wrong[:_SHOWN]]).write(
            arguments.report
        )


def one_line(text: str) -> str:
    """Join the lines of a text as a table of labels does."""
    return text.replace("\n", " / ")


def _report(summary: str, table: Any, files: list[Any]) -> Any:
    from skdigits.plotting import DigitGridDisplay
    from skdigits.plotting._report import Report

    images = [page.load(DIGIT_AREA).colours() for _, page in pages(files)]
    captions = [
        f"{a[:9]} → {b[:9]}" for a, b in zip(table["label"], table["read"], strict=True)
    ]
    grid = DigitGridDisplay(images, captions[: len(images)], [True] * len(images), 6)
    report = Report("Evaluation", summary)
    report.add_plot("Most confident misreadings (label → read)", grid.plot)
    return report.add_table("All misreadings", table.set_index("file"))
