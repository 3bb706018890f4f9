"""Train the network that finds writing and rules, on generated pictures alone."""

import numpy as np
from fitting import generate, in_batches, options, train
from glyphs import Neat
from paper import distance
from scenes import any_form, bare_paper, comb_around, in_boxes, photograph
from scipy.special import expit
from tables import table
from texts import number, random_text
from writing import log_uniform, ringed, write

from skdigits.reading._finder import (
    ACROSS,
    ARCHITECTURE,
    BLOCK,
    CELL,
    DOWN,
    HEIGHT,
    LIGHT,
    N_ANSWERS,
    OFFSET,
    SIDEWAYS,
    USUAL_HEIGHT,
    WRITING,
)
from skdigits.reading._ink import ink

SHAPE = ARCHITECTURE.input_shape[:2]
# Writing of these heights is to be found. Around them, either answer will do.
WANTED, TOLERATED = (14, 30), (10.5, 39)
KINDS = {"digit": 0.25, "number": 0.17, "rows": 0.1, "table": 0.26, "boxed": 0.03}
KINDS |= {"ringed": 0.05, "afar": 0.03, "empty": 0.06, "paper": 0.05}


def from_afar(glyphs, rng, frame):
    """Return a page whose block of tiny lines is as large as one digit should be."""
    block, count = rng.uniform(14, 34), int(log_uniform(rng, 3, 30))
    pitch, shape = block / count, (block + rng.exponential([6, 14])).astype(int)
    height, length = pitch / rng.uniform(1.3, 2.4), int(log_uniform(rng, 2, 16))
    # A column that is any narrower looks like a neat 1.
    length = min(max(length, int(6 / height)), 16)
    few = [write(number(rng, length + more), Neat(), rng, 8) for more in range(3)]
    shape = np.minimum(shape, frame)
    top, left = (shape - [block, length * height]) * rng.random(2)
    drift, slope = rng.normal(0, [0.1, 0.05])
    placed = [
        few[rng.integers(3)].placed(
            left + drift * y + rng.normal(0, 0.5 * height), top + y, height, slope
        )
        for y in pitch * (np.arange(count) + 0.5)
    ]
    return placed, tuple(shape), height, None


def random_height(rng):
    ranges = (13, 32), (3, 11), (39, 70), (70, 160)
    return log_uniform(rng, *ranges[rng.choice(4, p=[0.66, 0.13, 0.15, 0.06])])


def page(glyphs, rng, frame, kind):
    """Return writings with their lines, a shape, the digits' height, and any comb."""
    height = random_height(rng)
    density = int(height) if height > 34 else None
    slope = rng.normal(0, 0.05 if rng.random() < 0.8 else 0.15)
    shape = np.array(frame) * (1 if rng.random() < 0.5 else rng.uniform(0.45, 1, 2))
    if rng.random() < (0.4 if height < 11 else 0.08):  # A whole photo, much shrunk.
        shape = rng.integers(max(14, min(height, 34)), 45, 2)

    def written(text, pitch=None):
        is_one = text == "1" and rng.random() < 0.3
        hand = Neat("|") if is_one else glyphs.hand(text, rng)
        return write(text, hand, rng, density, pitch)

    if kind in ("empty", "rows"):
        pitch = height * rng.uniform(1.2, 2.4)
        rows = np.arange(rng.uniform(-0.3, 1) * pitch, shape[0] + height / 2, pitch)[:6]
        placed = [
            written(random_text(rng)).placed(
                rng.uniform(-height, 0.4 * shape[1]), y, height, slope
            )
            for y in rows[: 6 * (kind == "rows")]
        ]
        return placed, tuple(np.int64(shape)), height, None
    # One number, mostly whole, in a picture that may fit it tightly.
    pitch = log_uniform(rng, 0.85, 1.9) if kind == "boxed" else None
    if kind == "digit":
        writing = written("1" if rng.random() < 0.08 else number(rng, 1))
    elif kind == "ringed":
        writing = ringed(written(number(rng, rng.integers(1, 3))), rng)
    else:
        writing = written(in_boxes(rng, 5) if pitch else random_text(rng), pitch)
    size = np.array([writing.spans.max(), 1]) * height
    room = height * rng.uniform(0.4, 0.7) * (kind == "ringed")
    if rng.random() < 0.33:
        tight = size[::-1] + 2 * room + height * (rng.exponential(0.3, 2) - 0.05)
        shape = np.clip(tight, 6, frame)
    x, y = room + (shape[::-1] - size - 2 * room) * rng.random(2)
    placed = writing.placed(x, y + height / 2, height, slope * (kind != "digit"))
    shape = tuple(np.int64(shape))
    return [placed], shape, height, pitch and comb_around(*placed, x, pitch, shape, rng)


def writing_targets(placed, shape, frame):
    """Return what each cell should say of writing, with NaN for any answer."""
    y, x = CELL * (np.indices(np.floor_divide(frame, CELL)) + 0.5)
    cells = np.full((*y.shape, N_ANSWERS), np.nan)
    cells[..., [WRITING, SIDEWAYS]] = 0
    for writing, line in placed:
        h, offset = line.height, line.y_at(x) - y
        if not TOLERATED[0] < h < TOLERATED[1]:
            continue
        middles, halves = writing.spans.mean(axis=1), np.ptp(writing.spans, axis=1) / 2
        beyond = abs(x[..., None] - middles) - np.maximum(halves, 0.22 * h)
        between = (x > line.left) & (x < line.right)
        core = abs(offset) < max(0.22 * h, 3)
        core &= beyond.min(axis=2) < np.where(between, 0.3 * h, 1)
        core &= (x < shape[1]) & (y < shape[0])
        # A line that the picture's edge cuts in half is none.
        shown = np.minimum(y + offset, shape[0] - y - offset) / h
        cells[core & (shown > 0.1), WRITING] = np.nan
        core &= shown > 0.3
        cells[core, WRITING] = 1 if WANTED[0] <= h <= WANTED[1] else np.nan
        cells[core, HEIGHT], cells[core, LIGHT] = (
            np.log(h / USUAL_HEIGHT),
            line.is_light,
        )
        cells[core, OFFSET] = offset[core] / h
    return cells


def rule_target(points, frame):
    """Return how surely a rule runs through each square of half a cell's side."""
    near = distance(points, frame)[2::CELL, 2::CELL]
    return (2 - near).clip(0, 1)


def scene(glyphs, rng, frame, kind):
    """Return a picture, its writings with their lines, and its rules both ways."""
    rules = np.zeros((2, *np.floor_divide(frame, CELL // 2)))
    if kind == "paper":
        shape = np.maximum(np.array(frame) * rng.uniform(0.2, 1.5, 2), 8).clip(
            max=frame
        )
        return bare_paper(tuple(np.int64(shape)), rng), [], rules
    if kind == "table":
        height = log_uniform(rng, *((13, 30) if rng.random() < 0.68 else (4.5, 45)))
        made = table(glyphs, rng, frame, height, variety=2)
        rules = np.array([rule_target(p, frame) for p in (made.across, made.down)])
        return made.picture, [(e.writing, e.line) for e in made.entries], rules
    placed, shape, height, form = (
        from_afar(glyphs, rng, frame)
        if kind == "afar"
        else page(glyphs, rng, frame, kind)
    )
    lines = [line for _, line in placed]
    form = form or any_form(shape, lines, height, rng, 0.5)
    picture, _ = photograph([w for w, _ in placed], lines, shape, height, rng, form)
    return picture, placed, rules + (0 if form.rules is None else np.nan)


def example(glyphs, rng):
    """Return a picture's ink, and its cells' targets as the channels of blocks."""
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    is_sideways = kind in ("number", "rows", "table") and rng.random() < 0.09
    frame = SHAPE[::-1] if is_sideways else SHAPE
    picture, placed, rules = scene(glyphs, rng, frame, kind)
    cells = writing_targets(placed, picture.shape, frame)
    if rng.random() < (0.03 if kind == "table" else 0.14):
        picture, cells[..., LIGHT] = 1 - picture, 1 - cells[..., LIGHT]
    X = np.zeros((*frame, 1), np.float16)
    X[: picture.shape[0], : picture.shape[1], 0] = ink(picture)
    if is_sideways:
        turns = rng.choice([1, 3])
        X, cells = np.rot90(X, turns), np.rot90(cells, turns)
        rules = np.rot90(rules[::-1], turns, (1, 2))
        cells[..., SIDEWAYS], cells[..., WRITING] = cells[..., WRITING], 0
        cells[..., [HEIGHT, OFFSET, LIGHT]] = np.nan
    quarters = rules.reshape(2, len(cells), 2, -1, 2).swapaxes(2, 3)
    cells[..., ACROSS], cells[..., DOWN] = quarters[0].mean(3), quarters[1].mean(2)
    (rows, columns), side = np.floor_divide(SHAPE, BLOCK), BLOCK // CELL
    blocks = cells.reshape(rows, side, columns, side, -1).swapaxes(1, 2)
    return X, blocks.reshape(rows, columns, -1).T.astype(np.float16)


class FinderLoss:
    """Cross-entropy for what is yes or no, and squared error for what is a size."""

    roles = np.tile(range(N_ANSWERS), (BLOCK // CELL) ** 2)
    is_size = np.isin(roles, [HEIGHT, OFFSET])[:, None, None]
    weights = np.array([1, 8, 8, 0.3, 0.5, *[0.3] * 4], np.float32)[roles, None, None]

    def delta(self, z, Y):
        errors = np.where(self.is_size, z, expit(z)) - Y
        return self.weights * np.where(np.isnan(errors), 0, errors)

    def value(self, z, Y):
        losses = np.where(self.is_size, (z - Y) ** 2 / 2, np.logaddexp(0, z) - Y * z)
        return np.nansum(self.weights * losses, axis=(1, 2, 3))


def main():
    arguments, glyphs = options(
        __doc__, "reading/finder.npz", pictures=280_000, epochs=5
    )
    batches = in_batches(generate(example, glyphs, arguments.pictures))
    train(ARCHITECTURE, FinderLoss(), batches, arguments)


if __name__ == "__main__":
    main()
