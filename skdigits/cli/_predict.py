"""``skdigits predict``."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdigits._files import to_csv, write_csv
from skdigits._labels import label_text
from skdigits._parts import classifier_of, steps_of
from skdigits.cli._answers import answer
from skdigits.cli._console import complain
from skdigits.cli._inputs import open_model, request_of
from skdigits.cli._numbers import one_line, with_pattern
from skdigits.cli._outputs import READINGS, SUBMISSION, Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._finding import Found, find_digits
from skdigits.datasets._naming import listing
from skdigits.datasets._pictures import pages
from skdigits.datasets._reader import read_found
from skdigits.datasets._sources import File
from skdigits.datasets._submission import submission_table
from skdigits.estimators._refusing import NONE
from skdigits.preprocessing import DigitNormalizer
from skdigits.pretrained import load_pretrained
from skdigits.reading import NumberReader
from skdigits.reading._pages import transcribe

#: A picture's name, what it says, and the confidence, which is 0 for a blank.
_Said = tuple[str, str, float]


def run(arguments: Namespace) -> int:
    """Read the digits in pictures, folders or tables."""
    failures: list[Exception] = []
    with ExitStack() as stack:
        found: list[Found] = []
        for path in (
            inputs := [path for matches in arguments.inputs for path in matches]
        ):
            if found and found[0].pictures and not path.exists():
                found.append(Found(str(path), pictures=[File.at(path)]))
            else:
                finder = find_digits(path, arguments.subset or "test")
                found.append(stack.enter_context(finder))
        tables = [part for part in found if part.data]
        outputs = Outputs((arguments.out, SUBMISSION if tables else READINGS))
        outputs.spare([arguments.model, *(p for part in found for p in part.on_disk)])
        for_tables = arguments.transpose or arguments.probabilities
        if not tables and (for_tables or arguments.label_column is not None):
            raise ValueError(
                "--transpose, --label-column and --probabilities are for tables and "
                "arrays, and not for pictures. Leave them out."
            )
        if tables and len(tables) < len(found):
            raise ValueError(
                f"{tables[0].source} is no picture. Pass pictures and tables in "
                "separate runs, as their results have different forms."
            )
        model = open_model(arguments.model)
        if arguments.pattern is not None:
            is_shipped = not (arguments.model or tables)
            model = load_pretrained("numbers") if is_shipped else model
            model = with_pattern(model, arguments.pattern)
        if tables:
            table, sources = _predict_tables(model, tables, arguments)
            text = to_csv(table)
        else:
            files = [file for part in found for file in part.pictures]
            reader = None if arguments.model else load_pretrained("numbers")
            rows = list(_predict_pictures(model, reader, files, failures))
            text = "".join(
                f"{file}: {said}" + (f" ({sure:.1%})\n" if sure else "\n")
                for file, said, sure in rows
            )
            table = pd.DataFrame(
                [
                    (file, said, f"{sure:.4f}" if sure else "")
                    for file, said, sure in rows
                ],
                columns=["file", "digit", "confidence"],
            )
            sources = [part.source for part in found]
    for failure in failures:
        complain(failure)
    if arguments.out is None:
        sys.stdout.write(text)
        if tables and sources != list(map(str, inputs)):
            print(f"Read {listing(sources)}.", file=sys.stderr)
    elif len(table):
        write_csv(table, arguments.out)
        print(
            f"Wrote {len(table):,} predictions for {listing(sources)} "
            f"to {arguments.out}."
        )
    return int(bool(failures))


def _predict_tables(
    model: BaseEstimator, tables: list[Found], arguments: Namespace
) -> tuple[pd.DataFrame, list[str]]:
    if isinstance(model, NumberReader):
        raise ValueError(f"{arguments.model} reads pictures, and not tables.")
    request = request_of(arguments)._replace(needs_labels=False)
    parts = [read_found(part, request) for part in tables]
    answers = [answer(model, part) for part in parts]
    table = submission_table(np.concatenate([a.labels for a in answers]), _ids(parts))
    if arguments.probabilities:
        columns = [f"p_{name}" for name in label_text(model.classes_)]
        proba = np.vstack([a.proba for a in answers]).astype(np.float32)
        table = table.join(pd.DataFrame(proba, columns=columns))
    return table, [part.source for part in parts]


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
    model: BaseEstimator,
    reader: BaseEstimator,
    files: Sequence[File],
    failures: list[Exception],
) -> Iterator[_Said]:
    """Predict the pictures that can be read, and collect the others' errors."""
    if isinstance(model, NumberReader):
        model, reader = None, model
    loaded = (page for _, page in pages(files, failures.append))
    classify = None if model is None else partial(_digits, model)
    for result in transcribe(
        loaded, len(files), reader and reader._read_one(), classify
    ):
        if isinstance(result, ValueError):
            failures.append(result)
        else:
            name, (text, confidence) = result
            yield name, one_line(text), confidence


def _digits(model: BaseEstimator, rows: np.ndarray) -> Iterator[tuple[str, float]]:
    rest = model[1:] if isinstance(steps_of(model)[0], DigitNormalizer) else model
    answers = answer(rest, Dataset("A normalised picture", rows), may_refuse=True)
    can_refuse = hasattr(classifier_of(model), "refusal")
    for label, sure in zip(answers.labels_or_blank, answers.confidence, strict=True):
        said = "?" if can_refuse and label == str(NONE) else label
        yield said, 0.0 if said in ("?", "blank") else float(sure)
