"""Train the network that finds writing, on generated pictures alone."""

import numpy as np
from fitting import finish, generate, options, train
from glyphs import Neat
from scenes import log_uniform, photograph, random_text, write
from scipy.special import expit

from skdigits.preprocessing._finder import (
    ARCHITECTURE,
    BLOCK,
    CELL,
    HEIGHT,
    OFFSET,
    USUAL_HEIGHT,
)
from skdigits.preprocessing._ink import ink

SHAPE = ARCHITECTURE.input_shape[:2]
# Writing of these heights is to be found. Around them, either answer will do.
WANTED, TOLERATED = (14, 30), (10.5, 39)


def from_afar(glyphs, rng, narrowest):
    """Return a page whose block of tiny lines is as large as one digit should be."""
    block, count = rng.uniform(14, 34), int(log_uniform(rng, 3, 30))
    pitch, shape = block / count, (block + rng.exponential([6, 14])).astype(int)
    height, length = pitch / rng.uniform(1.3, 2.4), int(log_uniform(rng, 2, 16))
    length = min(max(length, int(narrowest / height)), 16)
    few = [write(random_text(rng, length + more), glyphs, rng, 8) for more in range(3)]
    shape = np.minimum(shape, SHAPE)
    top, left = (shape - [block, length * height]) * rng.random(2)
    drift, slope = rng.normal(0, [0.1, 0.05])
    placed = [
        few[rng.integers(3)].placed(
            left + drift * y + rng.normal(0, 0.5 * height), top + y, height, slope
        )
        for y in pitch * (np.arange(count) + 0.5)
    ]
    return [w for w, _ in placed], [line for _, line in placed], shape, height


def page(glyphs, rng):
    """Return writings, their lines, the picture's shape and the digits' height."""
    height = log_uniform(
        rng,
        *[(13, 32), (3, 11), (39, 70), (70, 160)][
            rng.choice(4, p=[0.66, 0.13, 0.15, 0.06])
        ],
    )
    density = int(height) if height > 34 else None
    kind, slope = rng.random(), rng.normal(0, 0.05 if rng.random() < 0.8 else 0.15)
    shape = (
        SHAPE if rng.random() < 0.5 else [int(rng.uniform(0.45, 1) * n) for n in SHAPE]
    )
    if rng.random() < (0.4 if height < 11 else 0.08):  # A whole photo, much shrunk.
        shape = rng.integers(max(14, min(height, 34)), 45, 2)
    if kind < 0.09:
        return [], [], shape, height
    if kind < 0.72:  # One number, mostly whole, in a picture that may fit it tightly.
        writing = write(
            random_text(rng, 1 if kind < 0.5 else None), glyphs, rng, density
        )
        size = np.array([writing.spans.max(), 1]) * height
        if rng.random() < 0.3:
            tight = size[::-1] + height * rng.exponential(0.3, 2)
            shape = np.clip(tight, 6, SHAPE).astype(int)
        x, y = (shape[::-1] - size) * rng.uniform(0, 1, 2)
        placed = [writing.placed(x, y + height / 2, height, slope * (kind >= 0.5))]
    else:
        pitch = height * rng.uniform(1.2, 2.4)
        rows = np.arange(rng.uniform(-0.3, 1) * pitch, shape[0] + height / 2, pitch)[:6]
        placed = [
            write(random_text(rng, rng.integers(2, 9)), glyphs, rng, density).placed(
                rng.uniform(-height, 0.4 * shape[1]), y, height, slope
            )
            for y in rows
        ]
    return [w for w, _ in placed], [line for _, line in placed], shape, height


def cell_targets(writings, lines, shape, is_light):
    """Return what each cell should say, with NaN where it does not matter."""
    y, x = CELL * (np.indices(np.floor_divide(SHAPE, CELL)) + 0.5)
    cells = np.full((*y.shape, 4), np.nan)
    cells[..., 0] = 0
    for writing, line in zip(writings, lines, strict=True):
        h, offset = line.height, line.y_at(x) - y
        if not TOLERATED[0] < h < TOLERATED[1]:
            continue
        middles, halves = writing.spans.mean(axis=1), np.ptp(writing.spans, axis=1) / 2
        beyond = (abs(x[..., None] - middles) - np.maximum(halves, 0.22 * h)).min(
            axis=2
        )
        between = (x > line.left) & (x < line.right)
        core = (abs(offset) < max(0.22 * h, 3)) & (
            beyond < np.where(between, 0.3 * h, 1)
        )
        core &= (x < shape[1]) & (y < shape[0])
        # A line that the picture's edge cuts in half is none.
        shown = np.minimum(y + offset, shape[0] - y - offset) / h
        cells[core & (shown > 0.1), 0] = np.nan
        said = np.broadcast_arrays(1, np.log(h / USUAL_HEIGHT), offset / h, is_light)
        core &= shown > 0.3
        cells[core] = np.stack(said, axis=2)[core]
        if not WANTED[0] <= h <= WANTED[1]:
            cells[core, 0] = np.nan
    return cells


def example(glyphs, rng, narrowest=0):
    """Return a picture's ink, and its cells' targets as the channels of blocks."""
    writings, lines, shape, height = (
        from_afar(glyphs, rng, narrowest) if rng.random() < 0.06 else page(glyphs, rng)
    )
    picture, _ = photograph(writings, lines, tuple(shape), height, rng, ruled=0.5)
    is_light = rng.random() < 0.15
    X = np.zeros((*SHAPE, 1), np.float16)
    X[: shape[0], : shape[1], 0] = ink(1 - picture if is_light else picture)
    (rows, columns), side = np.floor_divide(SHAPE, BLOCK), BLOCK // CELL
    cells = cell_targets(writings, lines, shape, is_light)
    blocks = cells.reshape(rows, side, columns, side, -1).swapaxes(1, 2)
    return X, blocks.reshape(rows, columns, -1).T.astype(np.float16)


def finishing_example(glyphs, rng):
    """Return many a neat 1, and no column so narrow that it looks the same."""
    return example(Neat("|||1147") if rng.random() < 0.4 else glyphs, rng, narrowest=6)


class FinderLoss:
    """Cross-entropy for what is yes or no, and squared error for what is a size."""

    roles = np.tile(range(4), (BLOCK // CELL) ** 2)
    is_size = np.isin(roles, [HEIGHT, OFFSET])[:, None, None]
    weights = np.array([1, 8, 8, 0.3], np.float32)[roles, None, None]

    def delta(self, z, Y):
        errors = np.where(self.is_size, z, expit(z)) - Y
        return self.weights * np.where(np.isnan(errors), 0, errors)

    def value(self, z, Y):
        losses = np.where(self.is_size, (z - Y) ** 2 / 2, np.logaddexp(0, z) - Y * z)
        return np.nansum(self.weights * losses, axis=(1, 2, 3))


def main():
    arguments, glyphs = options(
        __doc__, "preprocessing/finder.npz", pictures=320_000, epochs=4
    )
    examples = generate(example, glyphs, arguments.pictures)
    train(ARCHITECTURE, FinderLoss(), examples, arguments)
    examples = generate(finishing_example, glyphs, arguments.pictures // 4)
    finish(ARCHITECTURE, FinderLoss(), examples, arguments.out)


if __name__ == "__main__":
    main()
