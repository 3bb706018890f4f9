"""Train the network that segments a line's strokes, on generated pictures alone."""

import numpy as np
from fitting import generate, in_batches, options, train
from glyphs import Neat
from paper import covered
from scenes import one_line
from scipy.special import expit
from texts import number
from writing import log_uniform

from skdigits.reading._ink import Sheet
from skdigits.reading._lines import shaken
from skdigits.reading._segmenter import (
    ARCHITECTURE,
    BLOCK,
    DIGIT_HEIGHT,
    HEIGHT,
    views_of,
)


def example(glyphs, rng):
    """Return a square from a line's strip, and the strokes in it by blocks."""
    text = number(rng, 1 if rng.random() < 0.85 else rng.integers(2, 5))
    # A neat hand resembles the rules, and so needs more examples.
    hand = Neat("|2") if rng.random() < 0.12 else glyphs.hand(text, rng, printed=0.15)
    margins = rng.choice([2, 0.6, 0.15], p=[0.45, 0.35, 0.2])
    heights = (13, 40), (42, 66), (66, 150)
    height = log_uniform(rng, *heights[rng.choice(3, p=[0.42, 0.52, 0.06])])
    style = "ringed" if rng.random() < 0.03 else "plain"
    scene = one_line(text, hand, rng, height, margins, ruled=0.66, style=style)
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
    points = (scene.writing.glyphs - middle) @ turn * zoom
    moved = scene.writing._replace(glyphs=points + np.divide(views.shape[1::-1], 2))
    strokes = covered(moved, views.shape[:2], max(0.85 * scene.pen * zoom, 1.9))
    both = np.pad(np.dstack([views, strokes]), [(0, 0), (0, HEIGHT), (0, 0)])
    left = rng.integers(max(views.shape[1] - HEIGHT, 0) + 1)
    square = both[:, left : left + HEIGHT].astype(np.float16)
    blocks = square[..., 3].reshape(HEIGHT // BLOCK, BLOCK, -1, BLOCK)
    return square[..., :3].copy(), blocks.transpose(1, 3, 2, 0).reshape(
        BLOCK**2, *[HEIGHT // BLOCK] * 2
    )


class PixelLoss:
    """Cross-entropy over the pixels, of which those on a stroke's edge count less."""

    def delta(self, z, Y):
        return (1 - 3 * Y * (1 - Y)) * (expit(z) - Y)

    def value(self, z, Y):
        losses = np.logaddexp(0, z) - Y * z
        return ((1 - 3 * Y * (1 - Y)) * losses).sum(axis=(1, 2, 3))


def main():
    arguments, glyphs = options(
        __doc__, "reading/segmenter.npz", pictures=125_000, epochs=4
    )
    batches = in_batches(generate(example, glyphs, arguments.pictures))
    train(ARCHITECTURE, PixelLoss(), batches, arguments)


if __name__ == "__main__":
    main()
