"""Parameter values as they are typed on a command line."""

import argparse
import ast
import glob
import os
import re
from pathlib import Path
from typing import Any

_WORDS = {"true": True, "false": False, "none": None}


def parse_value(text: str) -> Any:
    """Read a Python literal, or else take the text as it is.

    >>> [parse_value(text) for text in ("1e-3", "64,32", "adam", "none")]
    [0.001, (64, 32), 'adam', None]
    """
    text = text.strip()
    try:
        return (
            _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        )
    except (ValueError, SyntaxError, TypeError):
        return text


def setting(text: str) -> tuple[str, Any]:
    """Read ``name=value``."""
    name, value = _halves(text)
    return name, parse_value(value)


def choices(text: str) -> tuple[str, list[Any]]:
    """Read ``name=a,b,c``, where a comma within brackets belongs to its value.

    >>> choices("hidden_layer_sizes=(64,32),100")
    ('hidden_layer_sizes', [(64, 32), 100])
    """
    name, values = _halves(text)
    parts = re.split(r",(?![^(\[{]*[)\]}])", values)
    return name, [parse_value(part) for part in parts if part.strip()]


def column_pattern(text: str) -> tuple[int, str]:
    r"""Read ``column=pattern``, with a spreadsheet's letters or a number from 1.

    >>> column_pattern(r"c=\d+"), column_pattern("AB=1"), column_pattern("2=1")
    ((2, '\\d+'), (27, '1'), (1, '1'))
    """
    name, pattern = _halves(text)
    if re.fullmatch(r"[1-9]\d{0,4}", name):
        return int(name) - 1, pattern
    if not re.fullmatch(r"[A-Za-z]{1,3}", name):
        raise argparse.ArgumentTypeError(
            f"expected a column such as B or 2, got {name!r}"
        )
    places = (ord(letter) - ord("A") + 1 for letter in name.upper()[::-1])
    return sum(place * 26**i for i, place in enumerate(places)) - 1, pattern


def label_column(text: str) -> str | int:
    """Read a column's name or position, or "none" for a table without labels."""
    if text.lower() in ("none", "false"):
        return False
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def paths(text: str) -> list[Path]:
    """Read a path, or one with wildcards, which Windows's shells do not expand."""
    if os.path.lexists(text):
        return [Path(text)]
    found = sorted(glob.glob(text.replace("[", "[[]")))
    return [Path(name) for name in found or [text]]


def path(text: str) -> Path:
    """Read a path, whose wildcards have to fit no more than one."""
    first, *more = paths(text)
    if more:
        raise argparse.ArgumentTypeError(
            f"{text} fits {len(more) + 1} paths; pass one, such as their folder"
        )
    return first


def _halves(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name.strip() or not value.strip(" ,"):
        raise argparse.ArgumentTypeError(f"expected name=value, got {text!r}")
    return name.strip(), value
