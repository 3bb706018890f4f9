"""Train the network that picks out a line's strokes, on generated pictures alone."""

import numpy as np
from fitting import finish, generate, options, train
from glyphs import Neat
from scenes import distance, log_uniform, one_line, random_text, stroked
from scipy.special import expit

from skdigits.preprocessing._ink import Sheet
from skdigits.preprocessing._strokes import (
    ARCHITECTURE,
    BLOCK,
    DIGIT_HEIGHT,
    HEIGHT,
    views_of,
)
from skdigits.reading._lines import shaken


def example(glyphs, rng, tallest=66):
    """Return a square from a line's strip, and the strokes in it by blocks."""
    kind = rng.random()
    text = random_text(rng, 1 if kind < 0.85 else rng.integers(2, 5))
    margins = rng.choice([2, 0.6, 0.05], p=[0.55, 0.35, 0.1])
    height = (
        log_uniform(rng, 14, 40) if rng.random() < 0.35 else rng.uniform(42, tallest)
    )
    scene = one_line(text, glyphs, rng, height, margins, ruled=0.66)
    line = shaken(scene.line, rng)
    if rng.random() < 0.5:  # The finder's first box, which is wide and often too low.
        line, more = shaken(line, rng), rng.uniform(0, 0.3) * height
        line = line._replace(left=line.left - more, right=line.right + more)
        line = line._replace(height=line.height * rng.uniform(0.8, 1.05))
    elif rng.random() < 0.2:  # It can miss a long tail.
        less = rng.uniform(0.1, 0.4) * height
        line = line._replace(
            y=line.y + rng.uniform(-0.5, 0.5) * less, height=height - less
        )
    views = views_of(Sheet(scene.picture), line)
    zoom, middle = DIGIT_HEIGHT / line.height, [(line.left + line.right) / 2, line.y]
    turn = np.array([[1, -line.slope], [line.slope, 1]]) / np.hypot(1, line.slope)
    points = (scene.glyphs - middle) @ turn * zoom + np.divide(views.shape[1::-1], 2)
    strokes = stroked(
        distance(points, views.shape[:2]), max(0.85 * scene.pen * zoom, 1.9)
    )
    both = np.pad(np.dstack([views, strokes]), [(0, 0), (0, HEIGHT), (0, 0)])
    left = rng.integers(max(views.shape[1] - HEIGHT, 0) + 1)
    square = both[:, left : left + HEIGHT].astype(np.float16)
    blocks = square[..., 3].reshape(HEIGHT // BLOCK, BLOCK, -1, BLOCK)
    return square[..., :3].copy(), blocks.transpose(1, 3, 2, 0).reshape(
        BLOCK**2, *[HEIGHT // BLOCK] * 2
    )


def finishing_example(glyphs, rng):
    """Return many a neat hand, which resembles print, and many a large digit."""
    hand = Neat("|11224") if rng.random() < 0.3 else glyphs
    return example(hand, rng, tallest=rng.choice([66, 150]))


class PixelLoss:
    """Cross-entropy over the pixels, of which those on a stroke's edge count less."""

    def delta(self, z, Y):
        return (1 - 3 * Y * (1 - Y)) * (expit(z) - Y)

    def value(self, z, Y):
        losses = np.logaddexp(0, z) - Y * z
        return ((1 - 3 * Y * (1 - Y)) * losses).sum(axis=(1, 2, 3))


def main():
    arguments, glyphs = options(
        __doc__, "preprocessing/strokes.npz", pictures=180_000, epochs=4
    )
    examples = generate(example, glyphs, arguments.pictures)
    train(ARCHITECTURE, PixelLoss(), examples, arguments)
    examples = generate(finishing_example, glyphs, arguments.pictures // 4)
    finish(ARCHITECTURE, PixelLoss(), examples, arguments.out)


if __name__ == "__main__":
    main()
