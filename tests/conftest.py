import gc
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_digits

from skdigits import (
    KerasCNNClassifier,
    KerasMLPClassifier,
    ScratchCNNClassifier,
    ScratchNetClassifier,
)

matplotlib.use("Agg")
# pytest-xdist's workers, which inherit this, would otherwise fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")

REAL_DATA = Path(
    os.environ.get("SKDIGITS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
)
TINY = {
    "scratch": (ScratchNetClassifier, {"hidden_layer_sizes": (24,)}),
    "scratch_cnn": (ScratchCNNClassifier, {"filters": (8,), "hidden_layer_sizes": ()}),
    "mlp": (KerasMLPClassifier, {"hidden_layer_sizes": (24,)}),
    "cnn": (KerasCNNClassifier, {"filters": (8,), "hidden_layer_sizes": ()}),
}


def pytest_collection_finish():
    # Each full collection would otherwise walk through all the imported libraries.
    gc.freeze()


def maker(kind):
    cls, layers = TINY[kind]
    quick = {"epochs": 5, "learning_rate": 0.02, "random_state": 0}

    def make(**params):
        own_layers = params.keys() & {"builder", "layers"}
        return cls(**({} if own_layers else layers) | quick | params)

    return make


@pytest.fixture(params=list(TINY))
def tiny(request):
    """Makes each of the four classifiers, small and quick."""
    return maker(request.param)


@pytest.fixture(params=["scratch", "scratch_cnn", "cnn"])
def tiny_backend(request):
    """Makes a dense and a convolutional classifier, and one of each engine."""
    return maker(request.param)


@pytest.fixture
def tiny_scratch():
    return maker("scratch")


@pytest.fixture
def tiny_scratch_cnn():
    return maker("scratch_cnn")


@pytest.fixture
def tiny_mlp():
    return maker("mlp")


@pytest.fixture
def tiny_cnn():
    return maker("cnn")


@pytest.fixture
def digits():
    X, y = load_digits(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(X))[:450]
    return X[rows], y[rows]


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("No real data here. Point SKDIGITS_TEST_DATA at it.")
    return REAL_DATA


@pytest.fixture(autouse=True, scope="module")
def environment_put_back():
    """Dask's local cluster leaves its workers' thread limits in this process."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def python():
    """Runs code in a new interpreter, and returns what it printed."""

    def run(code, *arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-c", code, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def arc(x, y, radius_x, radius_y, start, stop):
    angles = np.radians(np.linspace(start, stop, 30))
    return np.column_stack(
        [x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)]
    )


STROKES = {
    0: [arc(0.35, 0.5, 0.33, 0.5, 0, 360)],
    1: [[(0.42, 0), (0.33, 1)]],
    2: [[*arc(0.35, 0.27, 0.3, 0.27, 190, 400), (0.03, 1), (0.72, 0.98)]],
    3: [arc(0.3, 0.24, 0.3, 0.24, 210, 450), arc(0.3, 0.74, 0.35, 0.26, 270, 510)],
    4: [[(0.2, 0), (0, 0.6), (0.75, 0.58)], [(0.58, 0.1), (0.54, 1)]],
    5: [[(0.65, 0), (0.14, 0), (0.08, 0.42), *arc(0.32, 0.68, 0.34, 0.32, 230, 510)]],
    6: [[*arc(0.6, 0.7, 0.57, 0.7, 265, 180), *arc(0.34, 0.73, 0.31, 0.27, 180, -180)]],
    7: [[(0, 0.02), (0.7, 0), (0.25, 1)]],
    8: [arc(0.35, 0.23, 0.26, 0.23, 0, 360), arc(0.35, 0.73, 0.32, 0.27, 0, 360)],
    9: [arc(0.33, 0.26, 0.3, 0.26, 0, 360), [(0.63, 0.2), (0.55, 1)]],
}


@pytest.fixture(scope="session")
def write():
    """Draws a digit on a page: a new one of ``size``, or the one given."""

    def draw(
        digit, page=None, *, size=(480, 360), paper="white", pen="black", **placing
    ):
        page = page or Image.new("RGB", size, paper)
        height = placing.get("height", 0.55 * page.height)
        corner = placing.get(
            "corner", (page.width / 2 - 0.35 * height, 0.2 * page.height)
        )
        for stroke in STROKES[digit]:
            points = (np.array(stroke) * height + corner).ravel().tolist()
            ImageDraw.Draw(page).line(
                points, pen, placing.get("width", 5), joint="curve"
            )
        return page

    return draw


@pytest.fixture(scope="session")
def write_text(write):
    """Writes lines of digits, points, dashes and spaces on a page that fits them."""

    def draw(text, height=40, paper="white"):
        lines = text.split("\n")
        size = (max(map(len, lines)) + 3) * height, (2 * len(lines) + 1) * height
        page = Image.new("RGB", size, paper)
        pen = {"fill": "black", "width": max(2, height // 16)}
        for row, line in enumerate(lines):
            x, y = height, (2 * row + 1) * height
            for mark in line:
                if mark.isdigit():
                    write(
                        int(mark),
                        page,
                        height=height,
                        corner=(x, y),
                        width=pen["width"],
                    )
                elif mark != " ":
                    ends = {".": (0.1, 0.93, 0.14, 1), ",": (0.2, 0.85, 0.05, 1.25)}
                    ends = np.array(ends.get(mark, (0, 0.55, 0.45, 0.55))) * height
                    ImageDraw.Draw(page).line(
                        (ends + np.array([x, y] * 2)).tolist(), **pen
                    )
                x += height * {" ": 1.5, ".": 0.4, ",": 0.4, "-": 0.65}.get(mark, 0.9)
        return page

    return draw


@pytest.fixture(scope="session")
def write_table(write_text):
    """Writes rows of texts in cells, with rules across and down as ``rules`` says."""

    def draw(rows, height=24, rules="-|", merged=(), ink="black"):
        longest = max(len(text) for row in rows for text in row)
        width, pitch = int(height * (0.9 * longest + 1.8)), 2 * height
        xs = [2 * height + width * i for i in range(len(rows[0]) + 1)]
        ys = [2 * height + pitch * i for i in range(len(rows) + 1)]
        page = Image.new("RGB", (xs[-1] + 2 * height, ys[-1] + 2 * height), "white")
        pen = ImageDraw.Draw(page)
        for y in ys * ("-" in rules):
            pen.line([xs[0], y, xs[-1], y], ink, 2)
        for x in xs * ("|" in rules):
            pen.line([x, ys[0], x, ys[-1]], ink, 2)
        for row, column in merged:
            x = xs[column + 1]
            pen.line([x, ys[row] + 2, x, ys[row + 1] - 1], "white", 4)
        for (row, column), text in np.ndenumerate(np.array(rows, object)):
            if text.isalpha():
                middle = xs[column] + width / 2, ys[row] + height
                pen.text(middle, text, "black", anchor="mm", font_size=1.1 * height)
            elif text:
                mask = ImageOps.invert(write_text(text, height).convert("L"))
                mask = mask.crop(mask.getbbox())
                left = (
                    xs[column]
                    + (width * (1 + ((row, column) in merged)) - mask.width) // 2
                )
                page.paste("navy", (left, ys[row] + height // 2), mask)
        return page

    return draw
