"""Handwritten marks as the points of their strokes, to be set in any pen and size.

A glyph is an array of ``(x, y)``, from 0 to 1 in height. Some are thinned from MNIST,
two open data sets and fonts. Others are drawn along the templates below.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from fonts import read_fonts
from skimage.morphology import skeletonize

from skdigits.datasets import read_digits

# A template's strokes pass through places on a grid: "03" is 0 across and 3 down.
DIGITS = {
    "0": "50 12 06 39 77 93 60 40, 60 21 05 29 68 94 70 32, 40 04 18 59 96 82 40, "
    "30 04 18 59 96 82 60, 70 22 07 39 86 81 41 23",
    "1": "50 49, 03 60|60 59, 06 60|60 69, 08 50|50 79, 12 50|50 59|19 99, "
    "05 33 70|70 59, 22 60|60 49, 50 59, 02 80|80 89, 12 50|50 59|09 99, 07 44 70|70 "
    "65 79, 14 60|60 59|29 99, 04 70|70 79, 03 90|90 99, 22 60|60 69, "
    "08 37 60|60 69, 07 36 50|50 57 69, 22 60|60 66 49 18, 30 60|60 67 49 28",
    "2": "12 40 81 74 09|09 99, 12 40 81 75 29 08 17 48 79 98, 11 50 71 54 19|19 48 "
    "99, 23 11 40 71 65 09|09 37 69 98, 31 60 81 55 09|09 38 79, 43 22 50 82 57 19 07 "
    "37 79, 11 40 62 36 18 49 98, "
    "22 20 50 62 09|09 99, 21 40 61 45 09|09 99, 11 30 51 44 09|09 48 99, "
    "11 40 62 56 29 08 16 47 79 98, 33 22 40 71 65 39 08 27 59 97, "
    "12 40 72 66 39 17 35 67 99, 34 23 31 60 81 55 19 08 28 59 88",
    "3": "11 50 81 63 34|34 75 87 59 08, 10 80|80 34|34 75 87 59 08, "
    "21 50 71 44|44 76 58 19, 11 50 72 43|43 85 78 39 17, 31 60 81 54|54 76 58 29 07",
    "4": "30 05|05 95|71 69, 60 06|06 96|60 69, 20 14 35 75|80 69, 50 06|06 96|64 69, "
    "10 14|14 84|80 89, 40 15 26 64 72|72 59, 50 23 06 36 95|63 59, 30 16|16 75|73 79, "
    "40 07|07 97|65 59, 50 33 06|06 96|72 79, 50 54 26 05 24 65 95|70 79",
    "5": "90 20|20 14|14 53 86 59 08, 20 24|24 64 87 49 08|20 90, 90 41 23 55 77 49 "
    "08, 80 31 23 56 58 29 08, "
    "31 24 55 67 39 08|41 90, 30 14|14 75 68 19|32 90, 41 34 56 48 19 07|41 90",
    "6": "70 22 06 39 87 65 26 18, 50 14 18 59 87 65 37 39, 80 33 07 39 77 55 16, "
    "81 60 23 17 49 77 65 37",
    "7": "00 90|90 39, 00 90|90 39|25 85, 02 10|10 80|80 49|25 95, "
    "11 30 51 80|80 49|15 95, 03 00|00 90|90 69, 01 80|80 65 59|35 94, "
    "20 70|70 49|06 95, 10 31 70|70 39|15 85",
    "8": "71 40 12 45 77 49 17 45 72 71, 50 21 33 66 68 39 17 45 90, "
    "40 12 44 72 40|44 17 49 87 44, 70 31 33 56 48 19 17 44 82 70, "
    "60 22 44 67 39 17 44 81",
    "9": "81 40 12 24 63 81|81 69, 81 40 12 34 73 81|81 86 59 18, "
    "70 21 13 44 72 80|80 75 49 08, 82 50 12 34 83|82 85 39, 71 30 02 24 62|70 77 49 "
    "17, 80 41 23 44 81|81 57 29 08, 70 21 13 44 82 70|44 56 49, "
    "81 40 12 34 73 81|34 55 57 39, 60 11 13 53 60|53 55 49",
}
# A neat hand's straight 1, and its 2 with a flat foot.
PRINTED = {
    "|": "50 59",
    "2": "02 20 60 82 74 09|09 99, 12 40 71 73 19|19 99, 11 50 82 65 09|09 99, "
    "03 11 40 71 83 46 09|09 89",
}
# Letters and signs, but for those that pass for a digit, such as O, S, Z, b and g.
OTHERS = (
    "09 40|40 99|26 76, 19 12 40 82 89|15 85, 10 19|10 61 63 24|24 86 68 19, "
    "91 50 04 38 69 98, 10 19|00 61 95 68 09, 90 10|10 19|19 99|14 74, "
    "90 10|10 19|14 74, 81 40 05 39 77|55 95|95 99, 80 31 06 39 86|55 95, "
    "10 19|90 99|15 95, 20 90|60 67 39 07, 70 77 49 17, 10 19|80 15|15 99, 10 19|19 "
    "99, 09 10|10 56|56 90|90 99, 19 10|10 89|89 90, 10 19|10 71 83 65 15, "
    "50 04 38 78 94 50|56 99, 10 19|10 71 73 15|15 99, 00 90|50 59, 00 06 49 86 90, "
    "00 49|49 90, 00 29|29 53|53 79|79 90, 00 99|90 09, 00 55|90 55|55 59, 00 55|90 "
    "29, 72 30 05 29 75|70 77 99, 74 34 07 39 77|70 79, 15 74 71 30 05 39 88, "
    "81 50 32 39|04 74, 10 19|16 44 75 79, 63 68 39 17|60 61, 10 19|73 16|16 79, "
    "00 09|03 20 42 49|43 70 92 99, 10 19|13 50 82 89, 10 19|13 50 91, 40 47 69 88|13 "
    "83, 10 17 49 76|80 87 99, 00 17 39 54|54 69 88 90, 10 14 45 73|80 77 49 18, "
    "03 93|06 96, 01 91|05 95|09 99, 03 93|06 96|70 29, 05 95|50 59, 03 93|50 56|09 "
    "99, 06 23 55 77 94, 03 21 53 74 91|08 26 58 79 96, 55 23 05 27 55 83 95 87 55, "
    "90 00|00 55|55 09|09 99, 91 70 52 47 29 08, 01 91|31 29|71 78 99, "
    "91 57 29 05 21 53 99, 90 05|05 99, 00 95|95 09, 05 95|61 95|95 69, "
    "03 73|07 77|60 95|95 69, 90 31 05 38 99|05 85, 90 21 03 26 96|09 99, "
    "06 26|26 39|39 50|50 90, 40 09|09 99|99 40, "
    "30 29|70 69|03 93|06 96, 12 40 82 55 56|58 59, 05 39|39 90, 00 49|49 90|24 74, "
    "50 59|12 97|92 17, 30 14 36 76 93 71 53 49, 70 31 43 73|73 25 47 78 59, "
    # Those that come closest to a digit get more than one form.
    "20 19|11 50 72 44|44 86 68 39, 11 29|10 51 53 34|34 75 87 49, 20 29|01 50 82 "
    "35|35 86 68 18, 80 41 14 18 59 87, 72 70 32 06 29 87, 81 60 22 16 39 98, 20 29|00 "
    "61 85 68 19, 10 19|10 52 66 48 19, 70 22 06 39 66|45 85|85 89, 72 60 12 06 38 "
    "65|65 85 89, 80 31 06 29 67 65|45 95, 50 13 17 48 85 71 50|35 67 99, 40 04 28 67 "
    "72 40|46 68 98, 20 19|10 61 63 25|25 57 99, 11 19|11 50 72 35|35 89, 20 29|21 60 "
    "82 55 25, 11 19|12 50 72 54 14, 06 45 72 50 23 38 69 97, 17 55 61 31 15 39 87, 10 "
    "90|60 66 49 18 16, 21 50 82 86 59 18 15 44 85, 90 56 28 05 22 54 99, 92 70 51 48 "
    "39 17, 90 61 54 48 19, 44 12 05 27 44 72 95 77 44, 75 35 17 39 77|70 78 99, "
    "80 41 49|15 85, 40 38 59 87|13 83, 03 63|06 66|40 "
    "95|95 49"
)
# What stands in a cell instead of a number: ticks, crosses, boxes and question marks.
SIGNS = (
    "05 29|29 90, 06 19|19 53 90, 04 17 29|29 55 90, 16 39|39 90, 07 19|19 90, "
    "00 99|90 09, 10 89|90 19, 00 09|09 99|99 90|90 00, 00 09|09 99|00 90|90 99, "
    "11 19|19 98|98 90|90 01, 40 09|09 99|99 40, 50 09|09 98|98 50, "
    "12 20 50 71 53 45 46|49 49, 11 40 71 63 44 46|49 49, 22 21 50 82 54 46 47|49 59, "
    "13 11 40 72 44 35 47|49 49, 21 50 71 43 35 56|49 59, 12 40 81 64 45 47|49 49"
)
# Characters of a font that pass for no digit.
_LETTERS = "AEFHKMNPRUVWXYdefhkmnprtuvwx???#%&+"
# Omniglot's characters that pass for a digit, by alphabet and number.
LOOKALIKES = {
    "Balinese": [5],
    "Early_Aramaic": [1, 2, 3, 4, 6, 10, 11, 12, 13, 14, 16, 17, 18, 20],
    "Greek": [2, 4, 6, 7, 8, 9, 15, 18],
    "Japanese_(katakana)": [
        3,
        6,
        8,
        21,
        22,
        25,
        26,
        28,
        33,
        38,
        39,
        41,
        43,
        44,
        46,
        47,
    ],
    "Korean": [20, 21, 22, 28],
    "Latin": [2, 7, 9, 12, 15, 17, 19, 26],
}


@cache
def _spline(n_places, n_points):
    """Return the matrix that turns places into points of a Catmull-Rom curve."""
    t = np.linspace(0, n_places - 1, n_points * (n_places - 1))
    distance = abs(t[:, None] - np.arange(-1, n_places + 1))
    near = 1.5 * distance**3 - 2.5 * distance**2 + 1
    far = -0.5 * distance**3 + 2.5 * distance**2 - 4 * distance + 2
    weights = np.where(distance < 1, near, np.where(distance < 2, far, 0))
    weights[:, [1, -2]] += weights[:, [0, -1]]
    return weights[:, 1:-1]


@cache
def _parse(templates):
    def places(stroke):
        return np.array([[int(x), int(y)] for x, y in stroke.split()])

    return [list(map(places, one.split("|"))) for one in templates.split(",")]


def boxed(points, flattest=0.7):
    """Move points to the origin, and scale them to a height of 1."""
    points = points - points.min(axis=0)
    width, height = points.max(axis=0)
    size = max(height, flattest * width, 1e-6)
    return (points / size + [0, (1 - height / size) / 2]).astype(np.float32)


def drawn(templates, rng, width=0.62, density=40, unsteady=1.0):
    """Draw one of the templates with an unsteady hand."""
    choices = _parse(templates)
    # Strokes that meet at a place move together, and then a little apart.
    shifts = rng.normal(0, rng.uniform(0.05, 0.55), (10, 10, 2))
    strokes = []
    for places in choices[rng.integers(len(choices))]:
        apart = rng.normal(0, 0.13, places.shape)
        moved = places + unsteady * shifts[*places.T] + unsteady * apart
        strokes.append(
            _spline(len(places), density * (3 if len(places) == 2 else 1)) @ moved
        )
    return boxed(np.vstack(strokes) * [width, 1])


def doodle(rng):
    """Scribble a few curves."""
    counts = rng.integers(3, 8, rng.integers(2, 4))
    return boxed(np.vstack([_spline(n, 60) @ rng.random((n, 2)) for n in counts]))


def thinned(image, side=84):
    """Return the middle lines of a picture's strokes, or ``None`` if they are blobs."""
    inked = (
        cv2.resize(image, (side, side), interpolation=cv2.INTER_CUBIC)
        > 0.5 * image.max()
    )
    y, x = np.nonzero(skeletonize(inked))
    if len(y) < 20 or inked.sum() / len(y) > 0.19 * np.ptp(y) > 0.05 * side:
        return None
    # Lines get a slant of their own, so most of the glyph's is taken out.
    lean = 0.7 * np.clip(np.cov(x, y)[0, 1] / (y.var() + 1), -0.6, 0.6)
    return boxed(np.column_stack([x - lean * y, y]))


def open_sets(folder):
    """Return pictures and labels from bhmsds and Omniglot, with "?" for no digit."""
    signs, letters = (np.load(Path(folder, f"{n}.npz")) for n in ("bhmsds", "omniglot"))
    names = {**{d: d for d in DIGITS}, **dict.fromkeys(["plus", "w", "x", "y"], "?")}
    pairs = [
        (x, names[y]) for x, y in zip(signs["x"], signs["y"], strict=True) if y in names
    ]
    for x, y in zip(letters["x"], letters["y"], strict=True):
        alphabet, _, character = y.partition("/character")
        if int(character) not in LOOKALIKES.get(alphabet, ()):
            pairs.append((x, "?"))
    return pairs


class Glyphs:
    """Hands out a glyph for a digit, or for "?", each by another writer."""

    is_neat = is_print = False

    def __init__(self, mnist, open_folder, font_folder):
        X, y = read_digits(mnist, subset="train")
        digits = zip(X.reshape(-1, 28, 28), y.astype(str), strict=True)
        self.banks = [self._bank(digits), self._bank(open_sets(open_folder))]
        self.prints, self.scripts = (
            read_fonts(font_folder, kind) for kind in ("print", "hand")
        )
        self.hands = list(map(FontHand, self.scripts))

    @staticmethod
    def _bank(pairs):
        bank = {}
        for image, label in pairs:
            if (glyph := thinned(image, max(84, len(image)))) is not None:
                bank.setdefault(label, []).append(glyph)
        return bank

    def hand(self, text, rng, printed=0.18):
        """Return a hand that can write the text: one of a font, or many mixed."""
        if rng.random() < printed:
            fonts = self.prints if rng.random() < 0.8 else self.scripts
            return Print(_having(text, fonts, rng))
        kind = rng.random()
        if kind < 0.2 or set(text) - set("0123456789.,-?/:½¼¾"):
            return FontHand(_having(text, self.scripts, rng))
        return Neat("|1122" if kind < 0.23 else "") if kind < 0.3 else self

    def get(self, mark, rng, density=None):
        """Return a glyph. Large ones need a ``density``, which templates have."""
        if mark == "?":
            return self._other(rng, density)
        source = rng.choice(4, p=[0.38, 0.14, 0.12, 0.36])
        if source < 2 and density is None:
            return _any(self.banks[source][mark], rng)
        if source == 2:
            return boxed(_any(self.hands, rng).get(mark, rng))
        return drawn(DIGITS[mark], rng, rng.uniform(0.45, 0.8), density or 40)

    def _other(self, rng, density):
        source = rng.choice(5, p=[0.24, 0.04, 0.05, 0.07, 0.6])
        if source == 0 and density is None:
            return _any(self.banks[1]["?"], rng)
        if source == 1 and density is None:
            return doodle(rng)
        if source == 2:  # A digit that lies on its side.
            turned = self.get(_any("23457", rng), rng, density)[:, ::-1]
            return boxed(turned * _any([[1, -1], [-1, 1]], rng))
        if source == 3:
            return boxed(_any(self.hands, rng).get(_any(_LETTERS, rng), rng))
        return _sign(rng, density)


def _any(items, rng):
    return items[rng.integers(len(items))]


def _sign(rng, density, unsteady=1.0):
    templates = SIGNS if rng.random() < 0.3 else OTHERS
    return drawn(templates, rng, rng.uniform(0.5, 1.15), density or 40, unsteady)


def _having(text, fonts, rng):
    """Return any font, or else the one that has most of the text's letters."""
    letters = set(text) - set("?½¼¾")
    if letters <= (font := _any(fonts, rng)).keys():
        return font
    return max(fonts, key=lambda font: len(letters & font.keys()))


class Neat:
    """A hand whose strokes are as straight as print. It often writes its favourites."""

    is_neat, is_print = True, False

    def __init__(self, favourites=""):
        self.favourites = favourites

    def get(self, mark, rng, density=None):
        """Return a glyph."""
        if mark == "?":
            return _sign(rng, density, rng.uniform(0, 0.6))
        if mark == "1" and "|" in self.favourites:
            mark = "|"
        flat = mark == "|" or (mark in self.favourites and mark in PRINTED)
        templates = (PRINTED if flat else DIGITS)[mark]
        width = rng.uniform(0.5, 0.85)
        return drawn(templates, rng, width, density or 40, rng.uniform(0, 0.6))


class FontHand:
    """The hand of a font's maker, with its descenders but little of its slant."""

    is_neat = is_print = False

    def __init__(self, font):
        x, y = font["0"].points.T
        self.font, self.lean = font, 0.8 * np.cov(x, y)[0, 1] / y.var()

    def get(self, mark, rng, density=None):
        """Return a glyph."""
        if mark == "?":
            if rng.random() < 0.6:
                return _sign(rng, density)
            mark = _any(_LETTERS, rng)
        points = self.font.get(mark, self.font["x"]).points
        return points @ [[1, 0], [-self.lean, 1]] + [0, 0.5]


class Print:
    """A typeface, whose characters are filled outlines."""

    is_neat = is_print = True

    def __init__(self, font):
        self.font = font

    def character(self, mark, rng):
        """Return a character, and a letter or sign in place of "?"."""
        mark = _any(_LETTERS, rng) if mark == "?" else mark
        return self.font.get(mark, self.font["x"])
