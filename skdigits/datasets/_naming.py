"""What the name of a file, folder, sheet or array says about its contents."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

#: A part of a data set. ``None`` means the training part, or else the only one.
Subset = Literal["train", "test"] | None

_Item = TypeVar("_Item")

# Whole words only, as "latest" and "pretrained" name no part. These may be run in.
_RUN_IN = (
    r"(?:[a-z]*mnist|usps|digits?|data|set|im(?:age|g)s?|labels?|samples?|my|[xy])?"
)
_IN_FULL = re.compile("train|test|validation|t10k", re.IGNORECASE)
_PARTS = {
    part: re.compile(f"{_RUN_IN}(?:{spellings}){_RUN_IN}")
    for part, spellings in {
        "train": "train|training|tra|trn|tr",
        "test": "test|testing|tests|tes|tst|te|t10k",
        "validation": "val|valid|validation|dev",
    }.items()
}
_IMAGES = {"x", "image", "images", "imgs", "data", "pixels", "features", "fea", "arr0"}
_LABELS = {"y", "label", "labels", "target", "targets", "gnd", "arr1"}
_ENDINGS = {"gz", "bz", "xz", "zip", "csv", "tsv", "txt", "npy", "idx", "ubyte"}


def words(name: str) -> list[str]:
    """Cut a name into lower-case words and numbers.

    >>> words("trainingSet_v2.CSV"), words("t10k-images.idx3-ubyte")
    (['training', 'set', 'v', '2', 'csv'], ['t10k', 'images', 'idx', 'ubyte'])
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    name = re.sub(r"(?<=idx)\d|(?<=bz)2|(?<=^arr)_", "", name)
    return re.findall(r"t10k|arr\d|[^\W\d_]+|\d+", name)


def part_of(*names: str) -> str | None:
    """Return the part that the last of a path's names to name one stands for.

    >>> part_of("train_latest.csv"), part_of("testSet", "3"), part_of("train_test")
    ('train', 'test', None)
    """
    for name in reversed(names):
        # LIBSVM's test files end in .t.
        said = words(re.sub(r"\.t(?=\.|$)", ".test", name))
        found = [
            part for part, rule in _PARTS.items() if any(map(rule.fullmatch, said))
        ]
        if len(found) == 1:
            return found[0]
    return None


def is_abbreviated(name: str) -> bool:
    """Whether the name of a part is so short that it could mean anything, as "te"."""
    return not _IN_FULL.search(name)


def name_left_out(source: object, names: Sequence[str], reason: str) -> None:
    """Warn of the files, sheets or rows that are not read, if there are any."""
    if names:
        warnings.warn(f"{source}: left out {listing(names)}. {reason}", stacklevel=2)


def choose_part(
    source: object,
    items: Sequence[_Item],
    subset: Subset,
    names: Callable[[_Item], Sequence[str]],
) -> list[_Item]:
    """Keep the items that belong to ``subset``, going by the ``names`` of each."""
    parts: dict[str | None, list[_Item]] = {}
    for item in items:
        parts.setdefault(part_of(*names(item)), []).append(item)
    if subset is None and len(parts) == 1:
        return list(items)
    wanted = subset or "train"
    if wanted in parts:
        if "train" in parts:  # Otherwise, what has no name is the training part.
            unnamed = ["/".join(names(item)) for item in parts.get(None, ())]
            name_left_out(source, unnamed, f"Only its {wanted} part is read.")
        return parts[wanted]
    # What lies beside a test part is for training. The reverse cannot be assumed.
    if None in parts and (wanted == "train" or len(parts) == 1):
        return parts[None]
    held = listing(["/".join(names(item)) for item in items])
    other = next((part for part in ("train", "test") if part in parts), None)
    advice = f', or subset="{other}" (--subset {other})' if other else ""
    raise ValueError(
        f"{source} has no {wanted} part; it holds {held}. To read that all the same, "
        f"pass the file or folder itself{advice}."
    )


def names_images(name: str) -> bool:
    """Whether a name has a word such as ``X`` or ``images``."""
    return not _IMAGES.isdisjoint(_role_words(name))


def names_labels(name: str) -> bool:
    """Whether a name has a word such as ``y`` or ``labels``."""
    said = _role_words(name)
    return not _LABELS.isdisjoint(said) and "names" not in said


def topic(name: str) -> list[str]:
    """Return what the names of an images file and of its labels file have in common.

    >>> topic("X_train.npy") == topic("train-labels.idx1-ubyte.gz")
    True
    """
    return [w for w in _role_words(name) if w not in _IMAGES | _LABELS | _ENDINGS]


def listing(names: Sequence[str]) -> str:
    """Name a few things in a message."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 6:,} more" if len(distinct) > 6 else ""
    return ", ".join(distinct[:6]) + more


def _role_words(name: str) -> list[str]:
    """Cut a name into words, taking apart such as ``xtrain`` and ``testlabels``."""
    return words(re.sub(r"(?i)(train(?:ing)?|test(?:ing)?)", r" \1 ", name))


def in_natural_order(name: str) -> list[str | int]:
    """Return a key that sorts page-2 before page-10.

    >>> sorted(["p10.jpg", "P2.jpg", "p1.jpg"], key=in_natural_order)
    ['p1.jpg', 'P2.jpg', 'p10.jpg']
    """
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]
