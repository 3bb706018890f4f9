"""Draw the README's picture: a generated page, as the shipped reader reads it."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from glyphs import DIGITS, drawn
from PIL import Image, ImageDraw
from scenes import distance, stroked, write

from skdigits import load_pretrained
from skdigits.plotting import ReadingDisplay

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "page.png"
ROWS = [("1967", "25.40"), ("0083", "11,5"), ("404-17", "3692")]
WIDTH, HEIGHT, PITCH, SLOPE = 760, 330, 96, -0.02


def main():
    rng = np.random.default_rng(1)
    hand = SimpleNamespace(
        is_neat=False, get=lambda mark, rng, _: drawn(DIGITS[mark], rng)
    )
    page, points = Image.new("RGB", (WIDTH, HEIGHT), "ivory"), []
    for row, texts in enumerate(ROWS, 1):
        rule = [0, row * PITCH + 12, WIDTH, row * PITCH + 12 + SLOPE * WIDTH]
        ImageDraw.Draw(page).line(rule, "lightsteelblue", 2)
        for x, text in zip((40, 470), texts, strict=True):
            y = row * PITCH - 14 + SLOPE * x
            writing, _ = write(text, hand, rng).placed(x, y, 42, SLOPE)
            points += [writing.glyphs, writing.marks]
    ink = stroked(distance(np.vstack(points), (HEIGHT, WIDTH)), 3)
    page.paste("navy", mask=Image.fromarray((255 * ink).astype(np.uint8)))
    display = ReadingDisplay.from_estimator(load_pretrained("numbers"), page)
    display.figure_.savefig(PICTURE, dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    main()
