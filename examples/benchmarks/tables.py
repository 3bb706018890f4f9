"""The shipped reader on photos of tables. RapidOCR, the peer, is optional.

DATA holds ``tables/ruled`` and ``tables/loose``, with a CSV file beside each picture.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEEDS, Results, parser, seconds

from skdigits import load_pretrained

KINDS = "ruled", "loose"
# The networks and the layout were developed without these sources. A last round of
# changes to the layout had them in view.
LATE = "grades", "waterpolo", "lab"


def plain(text):
    return re.sub(r" ?\b1/2$", "½", text).replace(",", ".")


def truth_of(path):
    options = {"header": None, "dtype": str, "keep_default_na": False}
    return pd.read_csv(path.with_suffix(".csv"), **options).map(plain).to_numpy(object)


def is_late(path):
    return path.stem.partition("-")[0] in LATE


def counts(truth, tables):
    """Compare the largest table with the truth, counting places from the top left."""
    text, sure = np.full(truth.shape, "", object), np.zeros(truth.shape, bool)
    table = max(tables, key=lambda table: table.text.size, default=None)
    if table is not None:
        shared = tuple(map(slice, np.minimum(truth.shape, table.text.shape)))
        text[shared] = table.text.map(plain).to_numpy(object)[shared]
        sure[shared] = table.confidence.to_numpy()[shared] >= 0.95
    numbers, empty, right = ~np.isin(truth, ["", "*"]), truth == "", text == truth
    sure &= ~np.isin(text, ["", "?"]) & (truth != "*")
    return Counter(
        numbers=int(numbers.sum()),
        numbers_right=int(right[numbers].sum()),
        empty=int(empty.sum()),
        empty_right=int(right[empty].sum()),
        sure=int(sure.sum()),
        sure_right=int(right[sure].sum()),
        numbers_sure=int(sure[numbers].sum()),
        tables=1,
        tables_right=int(table is not None and table.text.shape == truth.shape),
    )


def found_anywhere(truth, texts):
    """Count the numbers that a reader without a grid has found anywhere on the page."""
    words = Counter(plain(word) for text in texts for word in text.split())
    return (Counter(truth[~np.isin(truth, ["", "*"])].tolist()) & words).total()


def shipped(results, data):
    reader = load_pretrained("numbers")
    for kind in KINDS:
        paths = sorted((data / "tables" / kind).glob("*.jpg"))
        each = list(map(counts, map(truth_of, paths), reader.read_tables(paths)))
        for part, chosen in (("early", False), ("late", True)):
            own = (c for c, p in zip(each, paths, strict=True) if is_late(p) == chosen)
            results.add(data=kind, sources=part, **sum(own, Counter()))
        texts = ([text] for text in reader.predict(paths))
        anywhere = sum(map(found_anywhere, map(truth_of, paths), texts))
        results.add(data=kind, sources="all", anywhere=anywhere, **sum(each, Counter()))


def peer(results, data):
    from rapidocr import RapidOCR

    engine, reader = RapidOCR(), load_pretrained("numbers")
    for kind in KINDS:
        paths = sorted((data / "tables" / kind).glob("*.jpg"))
        texts = [engine(str(path), use_cls=False).txts or () for path in paths]
        anywhere = sum(map(found_anywhere, map(truth_of, paths), texts))
        results.add(data=kind, reader="RapidOCR", anywhere=anywhere)
    paths = sorted((data / "tables" / "ruled").glob("*.jpg"))
    ways = {
        "stack": lambda: reader.read_tables(paths),
        "one_by_one": lambda: [reader.read_tables([path]) for path in paths],
        "peer": lambda: [engine(str(path), use_cls=False) for path in paths],
    }
    times = np.median([[*map(seconds, ways.values())] for _ in SEEDS], axis=0)
    results.add(data="a ruled page", **dict(zip(ways, times / len(paths), strict=True)))


def main():
    parts = {part.__name__: part for part in (shipped, peer)}
    options = parser(__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("parts", nargs="*", help=f"only these anew, of {list(parts)}")
    arguments = options.parse_args()
    results = Results(arguments.results, "tables", resume=True)
    for name in arguments.parts or parts:
        results.start(part=name)
        parts[name](results, arguments.data)


if __name__ == "__main__":
    main()
