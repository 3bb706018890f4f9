"""Teaching the line network a user's own pictures, whose texts come without boxes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from skdigits.preprocessing._ink import Line, Sheet
from skdigits.preprocessing._loading import Picture
from skdigits.reading._ctc import CTCLoss
from skdigits.reading._lines import DIGIT_HEIGHT, batches, shaken, strip_of
from skdigits.reading._reading import rows_of
from skdigits.scratch._learner import Learner
from skdigits.scratch._team import team_of
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.training._schedules import rate_factors

BATCH = 32
# Around a line, this many of its heights are kept for cutting it anew in each epoch.
_SURROUNDINGS = 1.6


class Example(NamedTuple):
    """A line with the part of its picture around it."""

    sheet: Sheet
    line: Line


def lines_in(picture: Picture) -> list[Example]:
    """Return each row of writing as one line, or else the whole picture."""
    sheet = Sheet(picture.grey())
    whole = Line(
        0.1 * sheet.width, 0.9 * sheet.width, sheet.height / 2, 0.55 * sheet.height
    )
    return [
        _example(sheet, _span(row))
        for row in rows_of(sheet) or [[whole._replace(score=0)]]
    ]


def matched(found: list[Example], text: str) -> list[tuple[Example, str]]:
    """Pair the lines of a text with the weightiest lines that were found."""
    texts = text.split("\n")
    if not text or len(found) < len(texts):
        return []
    weights = [-(e.line.right - e.line.left) * e.line.score**4 for e in found]
    chosen = sorted(np.argsort(weights)[: len(texts)])
    return [(found[i], own) for i, own in zip(chosen, texts, strict=True)]


def tune(
    network: Network,
    pairs: Sequence[tuple[Example, str]],
    epochs: int,
    rate: float,
    seed: int,
    progress: Callable[[range], Iterator[int]],
) -> list[float]:
    """Train the network in place, and return each epoch's mean loss."""
    examples, texts = zip(*pairs, strict=True)
    learner, rng = Learner(network, CTCLoss(), Muon()), np.random.default_rng(seed)
    n_steps = epochs * math.ceil(len(pairs) / BATCH)
    rates = rate * rate_factors("linear", 0.1, np.arange(n_steps), n_steps).reshape(
        epochs, -1
    )
    losses = []
    with team_of(min(len(pairs), BATCH) // 8) as team:
        for epoch in progress(range(epochs)):
            strips = [_distorted(example, rng) for example in examples]
            steps = learner.learn(
                batches(strips, texts, BATCH, rng),
                rates[epoch].tolist(),
                team,
                [seed, epoch],
            )
            values = [
                learner.loss.value(np.concatenate(z, -1).T, batch.Y)
                for batch, z in steps
            ]
            losses.append(float(np.median(np.concatenate(values))))
    if not np.isfinite(network.parameters).all():
        raise ValueError(f"Training diverged at learning_rate={rate:g}. Lower it.")
    return losses


def _distorted(example: Example, rng: np.random.Generator) -> np.ndarray:
    """Cut a strip a little off its place, and stretch and slant it."""
    strip = strip_of(example.sheet, shaken(example.line, rng))
    height, width = strip.shape
    stretch, slant = np.exp(rng.normal(0, 0.12)), rng.normal(0, 0.15)
    image = Image.fromarray(strip).transform(
        (math.ceil(width * stretch), height),
        Image.Transform.AFFINE,
        (1 / stretch, slant, -slant * height / 2, 0, 1, 0),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(image) * np.exp(rng.normal(0, 0.15)).astype(np.float32)


def _span(row: list[Line]) -> Line:
    """Return one line through those of a row that are about as sure as its best."""
    best = max(row, key=lambda line: line.score)
    sure = [line for line in row if line.score >= 0.9 * best.score]
    left, right = sure[0].left, max(line.right for line in sure)
    if len(sure) == 1:
        return best
    ends = sure[0].y_at(left), sure[-1].y_at(right)
    return best._replace(
        left=left,
        right=right,
        y=sum(ends) / 2,
        slope=(ends[1] - ends[0]) / (right - left),
    )


def _example(sheet: Sheet, line: Line) -> Example:
    """Keep no more of a picture than the line needs, at no more than twice the size."""
    reach, ys = (
        _SURROUNDINGS * line.height,
        (line.y_at(line.left), line.y_at(line.right)),
    )
    corners = np.array(
        [[line.left - reach, min(ys) - reach], [line.right + reach, max(ys) + reach]]
    )
    low = corners[0].clip(0, np.subtract(sheet.size, 1)).astype(int)
    high = corners[1].clip(low + 1, sheet.size).astype(int)
    factor = max(1, int(line.height / DIGIT_HEIGHT))
    factor = min(factor, *(high - low))
    size = (high - low) // factor
    left, right = (np.array([line.left, line.right]) - low[0]) / factor
    moved = line._replace(
        left=left,
        right=right,
        y=(line.y - low[1]) / factor,
        height=line.height / factor,
    )
    return Example(
        Sheet(sheet.scaled(tuple(size.tolist()), (*low, *(low + size * factor)))), moved
    )
