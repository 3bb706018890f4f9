"""The shipped model on real pictures, and the speed of reading photos and tables."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import Results, load, parser, seconds
from PIL import Image

from skdigits import load_pretrained
from skdigits.datasets import read_digits
from skdigits.preprocessing import DigitNormalizer


def side_by_side(ours, theirs, path, repeats):
    pairs = [(seconds(ours, path), seconds(theirs, path)) for _ in range(repeats)]
    own, peer = np.median(pairs, axis=0)
    return {"seconds": own, "peer_seconds": peer, "ratio": own / peer}


def write_large_photo(source, path):
    """Enlarge a photo to 12 megapixels, with a sensor's grain."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000)))
    grain = np.random.default_rng(0).normal(0, 2, (3000, 4000, 1))
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(
        path, quality=90
    )


def main():
    options = parser(__doc__)
    options.add_argument("pictures", type=Path, help="a folder of labelled sets")
    arguments = options.parse_args()
    X, y, X_test, y_test = load(arguments.mnist)
    results = Results(arguments.results, "own_files")
    model = load_pretrained()
    results.add(data="MNIST, normalised", accuracy=model.score(X_test, y_test))
    results.add(data="MNIST, as it is", accuracy=model[-1].score(X_test, y_test))
    for folder in sorted(filter(Path.is_dir, arguments.pictures.iterdir())):
        rows, labels = read_digits(folder)
        right = (model[-1].predict(rows) == labels) & rows.any(axis=1)
        # The normaliser was developed on every second picture, starting with the first.
        parts = {"all": right, "development": right[::2], "confirmation": right[1::2]}
        for part, hits in parts.items():
            results.add(
                data=folder.name, part=part, right=int(hits.sum()), of=len(hits)
            )

    with tempfile.TemporaryDirectory() as scratch:
        photo, table = Path(scratch, "photo.jpg"), Path(scratch, "train.csv")
        write_large_photo(min(arguments.pictures.glob("photos/*/*")), photo)
        normalize, decode = DigitNormalizer().transform, lambda p: Image.open(p).load()
        results.add(
            task="12-megapixel JPEG", **side_by_side(normalize, decode, photo, 15)
        )
        frame = pd.DataFrame(X[:42_000]).add_prefix("pixel")
        pd.concat([pd.Series(y[:42_000], name="label"), frame], axis=1).to_csv(
            table, index=False
        )
        results.add(
            task="42,000 rows", **side_by_side(read_digits, pd.read_csv, table, 3)
        )


if __name__ == "__main__":
    main()
