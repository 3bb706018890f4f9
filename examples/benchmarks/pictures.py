"""The shipped models on real pictures. RapidOCR, the peer, is optional.

DATA holds ``pictures``, ``not_digits``, ``numbers`` and ``pages``. The models were
developed with every second picture in view, starting with the first.
"""

import io
import re
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEEDS, Results, calibration_error, load, parser, seconds
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skdigits import load_model, load_pretrained
from skdigits.datasets import read_digits
from skdigits.preprocessing import BlankPictureWarning
from skdigits.reading._texts import all_texts

NUMBERS = ["plain", "logbook", "logbook_decimals", "cheques", "registers"]
NUMBERS += ["weather", "rainfall"]
WITH_MARKS = ["logbook_decimals", "rainfall"]
# Every mark of these counts, and a space is an error.
SYMBOLS = ["halves", "dates_times", "drawn_slashes", "drawn_colons", "circled"]
SYMBOLS += ["drawn_circled", "drawn_slashed_zeros", "combs", "drawn_combs"]
SYMBOLS += ["printed", "small_boxes"]
# More pictures from the same sources, to learn from.
TRAINING = ["logbook_train", "cheques_train"]
# The model card gives the peer the best of these for each set.
PEER_SETTINGS = {
    "recognition alone": {"use_det": False, "use_cls": False},
    "with its detector": {"use_det": True, "use_cls": False},
    "with its detector and turning": {"use_det": True, "use_cls": True},
}


def listed(folder):
    """Return a set's pictures and their labels."""
    if (folder / "labels.csv").exists():
        table = pd.read_csv(folder / "labels.csv", dtype=str, keep_default_na=False)
        return [folder / name for name in table["file"]], table["label"].to_numpy(
            object
        )
    paths = sorted(folder.glob("*/*"))
    return paths, np.array([path.parent.name for path in paths], dtype=object)


def halves(right):
    right = np.asarray(right)
    return {
        "share": right.mean(),
        "seen": right[::2].mean(),
        "unseen": right[1::2].mean(),
        "of": len(right),
    }


def on_paper(row, kind, rng):
    """Write one of MNIST's digits on ruled or squared paper, or in a box."""
    page = Image.new("L", (200, 200), 235)
    draw, colour, pitch = (
        ImageDraw.Draw(page),
        int(rng.integers(40, 170)),
        rng.integers(30, 70),
    )
    for at in range(rng.integers(pitch), 200, pitch):
        if kind in ("ruled", "squared"):
            draw.line([0, at, 200, at], colour, 2)
        if kind == "squared":
            draw.line([at, 0, at, 200], colour, 2)
    ink = Image.fromarray(row.reshape(28, 28)).resize(
        (140, 140), Image.Resampling.BICUBIC
    )
    ink = ImageOps.expand(ink.point(lambda value: 255 * (value > 150)), 30)
    if kind in ("box", "touching"):
        left, top, right, bottom = ink.getbbox()
        room = (
            rng.integers(8, 30, 4)
            if kind == "box"
            else rng.integers([4, -2, 4, -2], [25, 3, 25, 3])
        )
        draw.rectangle(
            [
                min(left, 70) - room[0],
                top - room[1],
                max(right, 130) + room[2],
                bottom + room[3],
            ],
            outline=colour,
            width=2,
        )
    page.paste(30, mask=ink)
    return page


def grainy():
    """Return bare paper of many sizes, with fine and coarse grain, saved as JPEG."""
    rng, papers = np.random.default_rng(0), []
    for side in np.geomspace(24, 1500, 100).astype(int):
        grain = gaussian_filter(
            rng.normal(size=(side, 3 * side // 2)), rng.uniform(0, 3)
        )
        paper = rng.uniform(90, 230) + rng.uniform(1, 9) * grain / grain.std()
        Image.fromarray(np.uint8(paper.clip(0, 255))).save(file := io.BytesIO(), "JPEG")
        papers.append(file.getvalue())
    return papers


def digits(results, arguments):
    model, data = load_pretrained(), arguments.data
    X, y = load(arguments.mnist)[2:]
    results.add(
        data="MNIST",
        share=model.score(X, y),
        calibration_error=calibration_error(model, X, y),
    )
    results.add(data="load_digits", share=model.score(*load_digits(return_X_y=True)))
    for name, shift in (("semeion.data", 0), ("usps.t", 1)):
        rows, labels = read_digits(data / "forms" / name)
        results.add(data=name, share=model.score(rows, labels - shift), of=len(rows))
    for folder in sorted(filter(Path.is_dir, (data / "pictures").iterdir())):
        paths, labels = listed(folder)
        results.add(
            data=folder.name, **halves(model.predict(paths) == labels.astype(int))
        )
    rng = np.random.default_rng(0)
    for kind in ("ruled", "squared", "box", "touching"):
        pages = [on_paper(row, kind, rng) for row in X[-500:]]
        results.add(data=kind, **halves(model.predict(pages) == y[-500:]))
    for name in ("printed", "small_boxes"):
        paths, labels = listed(data / "numbers" / name)
        right = model.predict(paths) == [int(label or -1) for label in labels]
        results.add(data=name, **halves(right))
    results.add(data="grainy paper refused", **halves(model.predict(grainy()) == -1))
    for name in ("letters", "symbols", "empty_cells", "ticks"):
        refused = model.predict(listed(data / "not_digits" / name)[0]) == -1
        results.add(data=f"{name} refused", **halves(refused))
    several = [
        path for name in NUMBERS[:5] for path in listed(data / "numbers" / name)[0]
    ]
    results.add(data="numbers refused", **halves(model.predict(several) == -1))
    rows, labels = read_digits(data / "pictures" / "photos")
    scores = cross_val_score(
        model, rows, labels, cv=StratifiedKFold(3, shuffle=True, random_state=0)
    )
    results.add(data="photos, fine-tuned in 3 folds", share=scores.mean())


def are_right(name, true, read):
    """Compare every digit and, for the decimals, the mark."""
    ignored = r"[^0-9.]" if name in WITH_MARKS else r"[^0-9½]"
    ignored = "^$" if name in SYMBOLS else ignored
    own, theirs = (
        [re.sub(ignored, "", t.replace(",", ".")) for t in texts]
        for texts in (true, read)
    )
    return np.array(own) == np.array(theirs)


def score_reader(results, reader, folder, /, change=None, **tags):
    paths, labels = listed(folder)
    readings = reader.read([change(Image.open(p)) for p in paths] if change else paths)
    right = are_right(folder.name, labels, [reading.text for reading in readings])
    sure = np.array([reading.confidence >= 0.95 for reading in readings])
    results.add(
        data=folder.name,
        **tags,
        **halves(right),
        sure=int(sure.sum()),
        sure_right=int(right[sure].sum()),
    )


def numbers(results, arguments):
    reader, data = load_pretrained("numbers"), arguments.data
    for folder in [
        *(data / "numbers" / name for name in NUMBERS + TRAINING + SYMBOLS),
        data / "pictures" / "photos",
    ]:
        score_reader(results, reader, folder)
    released = load_model(Path(__file__).parents[2] / "tests/data/v2_reader.skdigits")
    for name in NUMBERS[1:]:
        score_reader(results, released, data / "numbers" / name, reader="of format 2")
    paths, labels = listed(data / "pages")
    for path, text, read in zip(
        paths, all_texts(labels), reader.predict(paths), strict=True
    ):
        lines = [re.sub(r"\D", "", line) for line in read.splitlines()]
        right = [re.sub(r"\D", "", line) in lines for line in text.splitlines()]
        results.add(
            data=f"page {path.stem}",
            right=sum(right),
            of=len(right),
            lines_read=len(lines),
        )


def awkward(results, arguments):
    """Read what is no number, and numbers that are turned, tiny or cut tightly."""
    reader, data = load_pretrained("numbers"), arguments.data
    empty, ticks = (
        listed(data / "not_digits" / n)[0] for n in ("empty_cells", "ticks")
    )
    for name, pictures in (("empty_cells", empty), ("grainy paper", grainy())):
        results.add(data=f"{name} blank", **halves(reader.predict(pictures) == ""))
    for name, pictures in (("ticks", ticks), ("printed words", printed_words())):
        no_digit = [not re.search(r"\d", text) for text in reader.predict(pictures)]
        results.add(data=f"{name} without a digit", **halves(no_digit))
    for angle in (90, 180, 270):
        turn = partial(Image.Image.rotate, angle=angle, expand=True)
        score_reader(results, reader, data / "numbers" / "cheques", turn, turned=angle)
    X, y = load(arguments.mnist)[2:]
    rng = np.random.default_rng(0)
    for name, sizes in (("cut tightly", (40, 40)), ("of unequal sizes", (24, 44))):
        rows = rng.integers(len(y), size=(200, 3))
        pictures = [in_a_row(X[some], rng.uniform(*sizes, 3)) for some in rows]
        readings = reader.read(pictures)
        right = np.array([r.text for r in readings]) == [
            "".join(y[i].astype(str)) for i in rows
        ]
        sure = np.array([reading.confidence >= 0.95 for reading in readings])
        results.add(
            data=name,
            **halves(right),
            sure=int(sure.sum()),
            sure_right=int(right[sure].sum()),
        )
    for height in (16, 20):
        page, rows = (
            Image.new("L", (2480, 3508), 255),
            rng.integers(len(y), size=(30, 4)),
        )
        for i, some in enumerate(rows):
            page.paste(
                in_a_row(X[some], [height] * 4),
                (int(rng.integers(100, 2200)), 100 + 110 * i),
            )
        started, read = time.perf_counter(), reader.predict([page])[0].split()
        right = ["".join(y[some].astype(str)) in read for some in rows]
        results.add(
            data=f"{height} pixels on A4",
            **halves(right),
            seconds=time.perf_counter() - started,
        )


def in_a_row(rows, heights):
    """Return MNIST's digits side by side, in a picture that is cut to their ink."""
    inks = [Image.fromarray(row.reshape(28, 28)) for row in rows]
    inks = [ink.crop(ink.getbbox()) for ink in inks]
    tallest, x = int(max(heights)), 0
    page = Image.new("L", (2 * tallest * len(inks), tallest))
    for ink, height in zip(inks, map(int, heights), strict=True):
        ink = ink.resize((max(1, ink.width * height // ink.height), height))
        page.paste(ink, (x, tallest - height))
        x += ink.width + tallest // 7
    return ImageOps.invert(page.crop(page.getbbox()))


def printed_words():
    """Return the words of forms, in Pillow's own font, which nothing was trained on."""
    words = "total sum name date score class signature amount office lot list bill sold"
    pictures = []
    for word, case, size in product(
        words.split(), (str.lower, str.title, str.upper), (18, 40)
    ):
        pictures.append(Image.new("L", (size * (len(word) + 1), 3 * size), 240))
        ImageDraw.Draw(pictures[-1]).text((size, size), case(word), 30, font_size=size)
    return pictures


def tuned(results, arguments):
    folder = arguments.data / "numbers"
    for name, tests in (
        ("logbook", ["logbook", "logbook_decimals"]),
        ("cheques", ["cheques"]),
    ):
        reader = load_pretrained("numbers").set_params(random_state=0)
        results.add(
            data=f"{name}_train",
            seconds=seconds(reader.fit, *listed(folder / f"{name}_train")),
        )
        for test in tests:
            score_reader(results, reader, folder / test)


def taught(results, arguments):
    """Learn without labels, from whole numbers alone, and under a pattern."""
    folder = arguments.data / "numbers"
    for test in NUMBERS[1:]:
        name = f"{test}_train" if f"{test}_train" in TRAINING else test
        reader = load_pretrained("numbers").set_params(random_state=0)
        taken = seconds(reader.fit, listed(folder / name)[0])
        score_reader(results, reader, folder / test, unlabelled=name, seconds=taken)
    paths, labels = listed(folder / "logbook_train")
    whole = np.flatnonzero([label.isdigit() for label in labels])[:300]
    reader.fit([paths[i] for i in whole], labels[whole])
    for test in WITH_MARKS:
        score_reader(results, reader, folder / test, after="300 whole numbers")
    reader = load_pretrained("numbers").set_params(pattern=r"\d{0,2}\.\d\d")
    score_reader(results, reader, folder / "rainfall", pattern=reader.pattern)


def by_rapidocr():
    """Return a function from paths and a setting to the peer's texts."""
    from rapidocr import RapidOCR

    engine = RapidOCR()
    return lambda paths, options: [
        "".join(engine(str(p), **options).txts or ()) for p in paths
    ]


def peer(results, arguments):
    read = by_rapidocr()
    for name in NUMBERS:
        paths, labels = listed(arguments.data / "numbers" / name)
        for setting, options in PEER_SETTINGS.items():
            right = are_right(name, labels, read(paths, options))
            results.add(data=name, setting=setting, **halves(right))


def speed(results, arguments):
    reader = load_pretrained("numbers")
    quickest = partial(by_rapidocr(), options=PEER_SETTINGS["recognition alone"])
    for name in ("cheques", "logbook"):
        paths = listed(arguments.data / "numbers" / name)[0]
        pairs = [
            (seconds(reader.predict, paths), seconds(quickest, paths)) for _ in SEEDS
        ]
        ours, theirs = np.median(pairs, axis=0) / len(paths)
        results.add(data=name, seconds=ours, peer_seconds=theirs)


def main():
    parts = {
        part.__name__: part
        for part in (digits, numbers, awkward, tuned, taught, peer, speed)
    }
    options = parser(__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("parts", nargs="*", help=f"only these anew, of {list(parts)}")
    arguments = options.parse_args()
    warnings.simplefilter("ignore", BlankPictureWarning)
    results = Results(arguments.results, "pictures", resume=True)
    for name in arguments.parts or parts:
        results.start(part=name)
        parts[name](results, arguments)


if __name__ == "__main__":
    main()
