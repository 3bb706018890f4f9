"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from skdigits._version import __version__
from skdigits.cli import _values
from skdigits.cli._console import complain

_DATA = "a file, folder or archive of tables, arrays or pictures"
_OPTIONS: dict[str, dict[str, Any]] = {
    "--label-column": {
        "type": _values.label_column,
        "metavar": "COLUMN",
        "help": "the labels' column or array: a name, a position (0 first, -1 last) "
        "or none",
    },
    "--labels": {"type": Path, "metavar": "FILE", "help": "labels that lie apart"},
    "--label-pattern": {
        "metavar": "REGEX",
        "help": r"finds each picture's label in its name, as ^(\d)_ does in 3_017.png",
    },
    "--pattern": {
        "metavar": "REGEX",
        "help": r"what a number in the pictures looks like, such as \d+\.\d",
    },
    "--subset": {
        "choices": ("train", "test"),
        "help": "the part of a folder or archive to read, if not the usual one",
    },
    "--transpose": {
        "action": "store_true",
        "help": "swap rows and columns, as EMNIST and MATLAB files need",
    },
    "--seed": {"type": int, "default": 0, "help": "random seed (default: 0)"},
    "--quiet": {"action": "store_true", "help": "show no progress"},
    "--set": {
        "type": _values.setting,
        "action": "settings",
        "default": [],
        "metavar": "NAME=VALUE",
        "help": "a parameter of the classifier; may be repeated",
    },
    "--jobs": {
        "type": int,
        "metavar": "N",
        "help": "cores to use (default: all)",
    },
    "--scheduler": {"metavar": "ADDRESS", "help": "run the fits on this Dask cluster"},
    "--report": {"type": Path, "metavar": "FILE.html", "help": "also write a web page"},
}


class _Once(argparse.Action):
    """Stores a value. argparse would silently drop all but the last."""

    def __call__(
        self, parser: Any, namespace: Any, value: Any, option: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given", set())
        if self.dest in given:
            parser.error(f"{option} is given twice, but takes one value")
        given.add(self.dest)
        setattr(namespace, self.dest, value)


class _Settings(argparse.Action):
    """Collects pairs of a name and a value, each name once."""

    def __call__(
        self, parser: Any, namespace: Any, value: Any, option: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest)
        if value[0] in dict(earlier):
            parser.error(f"{option} gives {value[0]} twice")
        setattr(namespace, self.dest, [*earlier, value])


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)
        self.register("action", "settings", _Settings)

    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see {self.prog} --help)")
        self.exit(2)


def build_parser() -> argparse.ArgumentParser:
    """Return the parser. It imports nothing heavy, so that help comes at once."""
    parser = _Parser(prog="skdigits", description="Classify handwritten digits.")
    parser.add_argument(
        "--version", action="version", version=f"skdigits {__version__}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, *shared: str) -> Callable[..., Any]:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(command=name)
        for option in shared:
            subparser.add_argument(option, **_OPTIONS[option])
        return subparser.add_argument

    reading = "--label-column", "--subset", "--transpose", "--jobs"
    labelled = *reading, "--labels", "--label-pattern"
    fitting = *labelled, "--seed", "--quiet"
    searching = *fitting, "--scheduler", "--report"
    model_file: dict[str, Any] = {
        "type": Path,
        "metavar": "FILE",
        "help": "a model file (default: the shipped model)",
    }

    add = command("compare", "Cross-validate models side by side.", *searching)
    add(
        "data",
        type=_values.path,
        nargs="?",
        help=f"{_DATA} (default: scikit-learn's digits)",
    )
    add(
        "--models",
        default="logistic,scratch,scratch_cnn_fast,cnn_fast",
        metavar="A,B",
        help="names from the catalogue (default: %(default)s)",
    )
    add(
        "--cv",
        type=int,
        metavar="N",
        help="folds (default: 10, or 5 from 10,000 images on)",
    )
    add("--test", type=_values.path, metavar="DATA", help="a test set to score as well")
    add(
        "--test-labels", type=Path, metavar="FILE", help="its labels, if they lie apart"
    )
    add(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="keep finished fits here, to resume",
    )

    add = command(
        "audit",
        "Find wrong labels, copies and images that do not belong.",
        *fitting,
        "--report",
    )
    add("data", type=_values.path, help=_DATA)
    add(
        "--test",
        type=_values.path,
        metavar="DATA",
        help="a test set to search for copies",
    )

    add = command("models", "List the catalogue, or describe one model.")
    add("name", nargs="?", help="a model whose parameters and layers to print")

    add = command("train", "Train a model and save it.", *fitting, "--set", "--pattern")
    add("data", type=_values.path, help=_DATA)
    add(
        "--model",
        metavar="NAME",
        help="from the catalogue (default: scratch_cnn), or a shipped model to "
        "fine-tune: 'pretrained' or 'numbers'",
    )
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="the model file to write",
    )

    add = command(
        "tune", "Search a model's parameters, and save the best.", *searching, "--set"
    )
    add("data", type=_values.path, help=_DATA)
    add("--model", required=True, metavar="NAME", help="a name from the catalogue")
    add(
        "--search",
        choices=("grid", "random", "halving"),
        default="grid",
        help="(default: grid)",
    )
    add(
        "--param",
        type=_values.choices,
        action="append",
        default=[],
        metavar="NAME=A,B,C",
        help="values to try; may be repeated (default: the catalogue's space)",
    )
    add("--cv", type=int, default=3, metavar="N", help="folds (default: 3)")
    add(
        "--candidates",
        type=int,
        default=10,
        metavar="N",
        help="for random (default: 10)",
    )
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="file for the best model",
    )

    add = command(
        "evaluate",
        "Score a model on labelled data.",
        *labelled,
        "--report",
        "--pattern",
    )
    add("data", type=_values.path, help=_DATA)
    add("--model", **model_file)

    add = command(
        "predict",
        "Read the numbers in pictures and PDFs, or the digits in tables.",
        *reading,
        "--pattern",
    )
    add(
        "inputs",
        type=_values.paths,
        nargs="+",
        metavar="INPUT",
        help="pictures, folders or tables",
    )
    add("--model", **model_file)
    add(
        "--probabilities",
        action="store_true",
        help="for tables, add each class's probability",
    )
    add("--out", type=Path, metavar="FILE", help="write a CSV file instead of printing")

    add = command(
        "tables",
        "Read the tables in pictures and PDFs into a spreadsheet.",
        "--pattern",
        "--jobs",
        "--quiet",
    )
    add(
        "inputs",
        type=_values.paths,
        nargs="+",
        metavar="INPUT",
        help="pictures, PDFs or folders",
    )
    add("--model", **model_file)
    add(
        "--column-pattern",
        type=_values.column_pattern,
        action="settings",
        default=[],
        metavar="COLUMN=REGEX",
        help=r"what a number in one column looks like, such as B=\d+; may be repeated",
    )
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help="write an .xlsx or a .csv file instead of printing",
    )

    add = command("export", "Write a model file as ONNX.")
    add("model", nargs="?", **model_file)
    add(
        "--out", type=Path, required=True, metavar="FILE.onnx", help="the file to write"
    )
    return parser
