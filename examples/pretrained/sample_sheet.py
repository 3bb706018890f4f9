"""Draw the manual's pictures: a generated score sheet, and how the reader reads it."""

from pathlib import Path

import cv2
import numpy as np
from glyphs import Neat
from paper import clouds, covered, distance, stroked
from PIL import Image, ImageDraw
from writing import write

from skdigits import load_pretrained
from skdigits.plotting import TableDisplay

IMAGES = Path(__file__).parents[2] / "docs" / "images"
HEADINGS = ["Team", "Date", "Start", "Score", "Bonus"]
ROWS = [
    ["007", "14/07", "9:45", "25.40", "3½"],
    ["023", "14/07", "10:20", "18.75", ""],
    ["148", "15/07", "9:05", "31.2", "12"],
    ["196", "16/07", "11:30", "8.06", "-4"],
]
SHAPE, XS, YS = (430, 960), range(55, 906, 170), range(45, 386, 68)


def main():
    rng, page = np.random.default_rng(1), Image.new("RGB", SHAPE[::-1], "ivory")
    draw = ImageDraw.Draw(page)
    draw.rectangle([XS[0], YS[0], XS[-1], YS[1]], "#d5e3d0")
    for x, heading in zip(XS, HEADINGS, strict=False):
        draw.text((x + 85, YS[0] + 38), heading, "black", anchor="mm", font_size=28)
    for ends in [(x, YS[0], x, YS[-1]) for x in XS] + [
        (XS[0], y, XS[-1], y) for y in YS
    ]:
        draw.line(ends, "gray", 2)
    for (row, column), text in np.ndenumerate(ROWS):
        if text:
            writing = write(str(text), Neat(), rng)
            height = min(30, 135 / np.ptp(writing.spans))
            x = XS[column] + 90 - height * writing.spans.max() / 2
            writing, _ = writing.placed(
                x, YS[row + 1] + 40, height, rng.normal(0, 0.02)
            )
            ink = covered(writing, SHAPE, 2.4)
            ink = np.maximum(ink, stroked(distance(writing.marks, SHAPE), 2.8))
            page.paste("navy", mask=Image.fromarray((230 * ink).astype(np.uint8)))
    y, x = np.indices(SHAPE, np.float32)
    x, y = x + (x - 480) * (215 - y) / 5000, y + 0.025 * (x - 480) + 6 * np.sin(x / 190)
    photo = cv2.remap(
        np.asarray(page), x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
    )
    light = 0.88 + 0.04 * clouds(SHAPE, 400, rng) + 0.008 * clouds(SHAPE, 1.5, rng)
    Image.fromarray(np.uint8((photo * light[..., None]).clip(0, 255))).save(
        IMAGES / "sheet.jpg"
    )
    display = TableDisplay.from_estimator(
        load_pretrained("numbers"), IMAGES / "sheet.jpg"
    )
    display.figure_.savefig(IMAGES / "table.jpg", dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
