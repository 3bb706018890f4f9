"""``skdigits predict``."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skdigits._files import to_csv, write_csv
from skdigits.cli._answers import answer
from skdigits.cli._console import complain
from skdigits.cli._inputs import open_model
from skdigits.cli._outputs import Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import Found, find_digits
from skdigits.datasets._naming import listing
from skdigits.datasets._pictures import pages
from skdigits.datasets._reader import read_found
from skdigits.datasets._sources import File
from skdigits.datasets._submission import submission_table
from skdigits.preprocessing import BlankPictureWarning
from skdigits.preprocessing._normalizer import to_row


def run(arguments: Namespace) -> int:
    """Read the digits in pictures, folders or tables."""
    outputs = Outputs(arguments.out)
    failures: list[Exception] = []
    with ExitStack() as stack:
        found: list[Found] = []
        for path in arguments.inputs:
            if found and found[0].pictures and not path.exists():
                found.append(Found(str(path), pictures=[File.at(path)]))
            else:
                finder = find_digits(path, arguments.subset or "test")
                found.append(stack.enter_context(finder))
        outputs.spare([arguments.model, *(p for own in found for p in own.on_disk)])
        tables = [own for own in found if own.data]
        if tables and len(tables) < len(found):
            raise ValueError(
                f"{tables[0].source} is no picture. Pass pictures and tables in "
                "separate runs, as their results have different forms."
            )
        model = open_model(arguments.model)
        if tables:
            table, sources = _predict_tables(model, tables, arguments)
            text = to_csv(table)
        else:
            files = [file for own in found for file in own.pictures]
            table = _predict_pictures(model, files, failures)
            sources = [own.source for own in found]
            text = "".join(
                f"{file}: {digit}" + (f" ({float(sure):.1%})\n" if sure else "\n")
                for file, digit, sure in table.itertuples(index=False)
            )
    for failure in failures:
        complain(failure)
    if arguments.out is None:
        sys.stdout.write(text.encode(errors="backslashreplace").decode())
        if tables and sources != list(map(str, arguments.inputs)):
            print(f"Read {listing(sources)}.", file=sys.stderr)
    elif len(table):
        write_csv(table, arguments.out)
        print(
            f"Wrote {len(table):,} predictions for {listing(sources)} "
            f"to {arguments.out}."
        )
    return int(bool(failures))


def _predict_tables(
    model: Any, tables: list[Found], arguments: Namespace
) -> tuple[pd.DataFrame, list[str]]:
    parts = [
        read_found(
            replace(own, labels=None), arguments.label_column, None, arguments.transpose
        )
        for own in tables
    ]
    labels = np.concatenate([answer(model, part).labels for part in parts])
    return submission_table(labels, _ids(parts)), [part.source for part in parts]


def _ids(parts: list[Dataset]) -> pd.Series | None:
    """Join the tables' own ids, if each row then has one of its own."""
    ids = [part.ids for part in parts if part.ids is not None]
    if len(parts) == 1 or not ids:
        return parts[0].ids
    joined = pd.concat(ids)
    if len(ids) < len(parts) or joined.name is None or not joined.is_unique:
        raise ValueError(
            f"The ids of {listing([part.source for part in parts])} overlap, or are "
            "not of one kind. Pass each table in a run of its own."
        )
    return joined


def _predict_pictures(
    model: Any, files: Sequence[File], failures: list[Exception]
) -> pd.DataFrame:
    """Predict the pictures that can be read, and collect the others' errors."""
    with warnings.catch_warnings(action="ignore", category=BlankPictureWarning):
        read = [(name, to_row(p, name)) for _, name, p in pages(files, failures.append)]
    table = pd.DataFrame(
        {"file": [name for name, _ in read], "digit": "", "confidence": ""}
    )
    if read:
        rows = np.array([row for _, row in read])
        answers = answer(model, Dataset("A normalised picture", rows))
        table["digit"] = answers.labels_or_blank
        table["confidence"] = np.where(
            answers.blank, "", np.char.mod("%.4f", answers.confidence)
        )
    return table
