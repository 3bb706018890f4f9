"""What ``evaluate`` and ``train`` do with pictures of tables, and their corrections."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdigits.cli._outputs import Outputs
from skdigits.datasets._grids import find_grids, read_grids
from skdigits.datasets._pictures import pages
from skdigits.datasets._sources import File
from skdigits.reading import NumberReader
from skdigits.reading._corrections import corrections
from skdigits.reading._loading import Page
from skdigits.reading._table import SURE
from skdigits.reading._texts import are_right


class Corrected(NamedTuple):
    """A page, and the right text of its tables if that is known."""

    page: Page
    grids: list[pd.DataFrame] | None


@contextmanager
def corrected_tables(
    arguments: Namespace, outputs: Outputs
) -> Iterator[dict[File, File | None]]:
    """Find the pictures of a command's ``DATA`` with their tables, if they have any."""
    is_for_digits = isinstance(arguments.model, str) and arguments.model != "numbers"
    if arguments.labels or arguments.label_pattern or is_for_digits:
        yield {}
        return
    with find_grids(arguments.data) as paired:
        if paired:
            files = [*paired, *paired.values()]
            outputs.spare(file.on_disk for file in files if file)
        yield paired


def read_corrected(paired: dict[File, File | None]) -> list[Corrected]:
    """Return each page with its file's tables. The pages of a PDF share theirs."""
    grids = [None if file is None else read_grids(file) for file in paired.values()]
    return [Corrected(page, grids[number]) for number, page in pages(list(paired))]


def evaluate(
    reader: BaseEstimator, paired: dict[File, File | None], arguments: Namespace
) -> None:
    """Score the reader on the cells of tables, and list those that it misreads."""
    if not isinstance(reader, NumberReader):
        raise ValueError(
            f"{arguments.data} holds tables, and {arguments.model} reads one digit. "
            "Leave out --model, or pass a number reader."
        )
    if missing := [picture for picture, file in paired.items() if file is None]:
        raise ValueError(
            f"{missing[0]} has no CSV file or workbook of the same name, as other "
            "pictures have. Add one, or move the picture."
        )
    cells = pd.concat(
        _cells(reader, picture, file) for picture, file in paired.items() if file
    )
    cells["right"] = are_right(list(cells["label"]), cells["read"])
    numbers, empty = cells[cells["label"] != ""], cells[cells["label"] == ""]
    if numbers.empty:
        raise ValueError(f"The tables of {arguments.data} have no number to score.")
    sure = cells[(cells["confidence"] >= SURE) & ~cells["read"].isin(["", "?"])]
    summary = (
        f"Read right in {arguments.data}: {numbers['right'].mean():.2%} of "
        f"{len(numbers):,} number cells on {len(paired):,} pictures. Of {len(empty):,} "
        f"empty cells, {empty['right'].sum():,} stay empty. Of the {len(sure):,} "
        f"numbers with a confidence of 95% or more, {sure['right'].sum():,} are right."
    )
    wrong = cells[~cells.pop("right")].sort_values(
        "confidence", ascending=False, kind="stable"
    )
    wrong["confidence"] = wrong["confidence"].map("{:.0%}".format)
    print(summary, *[wrong.to_string(index=False)] * bool(len(wrong)), sep="\n\n")
    if arguments.report:
        from skdigits.plotting._report import Report

        report = Report("Evaluation", summary)
        report.add_table("All misreadings", wrong.set_index("file")).write(
            arguments.report
        )


def _cells(reader: NumberReader, picture: File, file: File) -> pd.DataFrame:
    read = reader.read_tables(page for _, page in pages([picture]))
    tables = [table for on_page in read for table in on_page]
    rows: list[tuple[Any, ...]] = []
    for cell in corrections(
        read_grids(file), [t.text.to_numpy(object) for t in tables]
    ):
        confidence = (
            tables[cell.found[0]].confidence.iat[cell.found[1:]] if cell.found else 0.0
        )
        rows.append(
            (
                str(picture.path),
                cell.row + 1,
                cell.column + 1,
                cell.text,
                cell.read,
                confidence,
            )
        )
    columns = ["file", "row", "column", "label", "read", "confidence"]
    return pd.DataFrame(rows, columns=columns).astype({"confidence": np.float64})
