"""``skdigits audit``."""

from argparse import Namespace

import numpy as np
import pandas as pd

from skdigits.cli._inputs import found_data, read_data, request_of
from skdigits.cli._outputs import REPORT, Outputs
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._reader import read_found
from skdigits.inspection import Audit, audit_data
from skdigits.plotting import DigitGridDisplay
from skdigits.plotting._base import as_images
from skdigits.plotting._report import Report

_PRINTED, _SHOWN, _LISTED = 10, 32, 2000


def run(arguments: Namespace) -> None:
    """Look for wrong labels, copies and images that do not belong."""
    outputs = Outputs((arguments.report, REPORT))
    data, y = read_data(arguments, "train" if arguments.test else None, outputs)
    test = None
    if arguments.test is not None:
        for_test = {"data": arguments.test, "subset": None, "labels": None}
        other = Namespace(**vars(arguments) | for_test | {"label_pattern": None})
        with found_data(other, "test", outputs) as found:
            request = request_of(other)._replace(needs_labels=False, label_column=None)
            test = read_found(found, request)
    audit = audit_data(
        data.images,
        y,
        None if test is None else test.images,
        arguments.seed,
        verbose=not arguments.quiet,
    )
    heading, findings = (
        f"Audit of {data.source}: {len(y):,} images.",
        _findings(audit, data, test),
    )
    print(heading, audit, sep="\n\n")
    for title, table in findings.items():
        if len(table):
            print(f"\n{title}\n{table.head(_PRINTED).to_string(index=False)}")
    if arguments.report:
        _report(audit, heading, findings, data, test).write(arguments.report)


def _names(data: Dataset, rows: pd.Index | pd.Series) -> list[str]:
    """Name images by their files or ids, or else count them from 1."""
    if data.ids is None:
        return [f"image {row + 1}" for row in rows]
    return [str(name) for name in data.ids.iloc[np.asarray(rows)]]


def _findings(
    audit: Audit, data: Dataset, test: Dataset | None
) -> dict[str, pd.DataFrame]:
    labels, outliers = (
        table[table["suspect"]] for table in (audit.labels, audit.outliers)
    )
    pairs = audit.duplicates
    copies = [
        _names(test, [row])[0] + " (test)"
        if test and in_test
        else _names(data, [row])[0]
        for row, in_test in zip(
            pairs["other"][:_LISTED], pairs["in_test"], strict=False
        )
    ]
    pairs = pairs[:_LISTED]
    return {
        "Labels that seem wrong": pd.DataFrame(
            {
                "image": _names(data, labels.index),
                "label": labels["label"].to_numpy(),
                "likelier": labels["likelier"].to_numpy(),
                "probability": [f"{p:.0%}" for p in labels["p_likelier"]],
            }
        ),
        "Copies": pd.DataFrame(
            {
                "image": _names(data, pairs["row"]),
                "copy": copies,
                "kind": np.where(pairs["shifted"], "shifted", "exact"),
            }
        ),
        "Images that do not belong": pd.DataFrame(
            {
                "image": _names(data, outliers.index),
                "reason": np.where(outliers["blank"], "blank", "unlike the others"),
            }
        ),
    }


def _report(
    audit: Audit,
    heading: str,
    findings: dict[str, pd.DataFrame],
    data: Dataset,
    test: Dataset | None,
) -> Report:
    report = Report("Data audit", f"{heading} {'. '.join(repr(audit).splitlines())}.")
    images = as_images(data.images)
    tested = images if test is None else as_images(test.images)
    wrong, copies, strange = (table[:_SHOWN] for table in findings.values())
    pairs = audit.duplicates[: _SHOWN // 2].itertuples()
    grids = [
        DigitGridDisplay(
            images[audit.labels.index[: len(wrong)]],
            [
                f"{r.label} → {r.likelier}\n{_short(r.image)}"
                for r in wrong.itertuples()
            ],
        ),
        DigitGridDisplay(
            [
                i
                for p in pairs
                for i in (images[p.row], (tested if p.in_test else images)[p.other])
            ],
            list(map(_short, copies[["image", "copy"]].to_numpy().ravel())),
        ),
        DigitGridDisplay(
            images[audit.outliers.index[: len(strange)]],
            list(map(_short, strange["image"])),
        ),
    ]
    for (title, table), grid in zip(findings.items(), grids, strict=True):
        if len(table):
            report.add_plot(title, grid.plot)
            note = f"The first {_LISTED:,}." if len(table) >= _LISTED else ""
            report.add_table("", table[:_LISTED].set_index("image"), note)
    return report


def _short(name: str) -> str:
    """Keep the end of a name, which tells files apart."""
    return name if len(name) <= 16 else f"…{name[-15:]}"
