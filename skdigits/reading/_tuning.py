"""Teaching the line network a user's own pictures, whose texts come without boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from skdigits.preprocessing._ink import Line, Sheet
from skdigits.preprocessing._loading import Picture
from skdigits.reading._ctc import CTCLoss
from skdigits.reading._lines import DIGIT_HEIGHT, by_width, padded, shaken, strip_of
from skdigits.reading._reading import rows_of
from skdigits.scratch._updates import OptimizerState
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.scratch.training import train
from skdigits.training._batches import Distortion, Rows
from skdigits.training._callbacks import CallbackList, MedianLoss, ProgressBar
from skdigits.training._schedules import Rates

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
    return [(found[i], line_text) for i, line_text in zip(chosen, texts, strict=True)]


class _LineBatches(NamedTuple):
    """Lines that are cut out and distorted anew in each epoch."""

    examples: Sequence[Example]
    texts: Sequence[str]
    seed: int

    @property
    def n_rows(self) -> int:
        return len(self.texts)

    @property
    def distort(self) -> Distortion:
        return partial(_strips, self.examples)

    def of_epoch(self, epoch: int) -> Iterator[Rows]:
        lines = [example.line for example in self.examples]
        widths = np.array(
            [(line.right - line.left) / line.height + 1 for line in lines]
        )
        numbers = np.arange(len(lines))
        return by_width(numbers, self.texts, widths, BATCH, [self.seed, epoch])


def _strips(
    examples: Sequence[Example], numbers: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return padded([_distorted(examples[number], rng) for number in numbers])


def tune(
    network: Network,
    pairs: Sequence[tuple[Example, str]],
    epochs: int,
    rate: float,
    seed: int,
    verbose: bool,
) -> list[float]:
    """Train the network in place, and return each epoch's median loss."""
    examples, texts = zip(*pairs, strict=True)
    batches = _LineBatches(examples, texts, seed)
    rates = Rates(rate, range(epochs), math.ceil(len(pairs) / BATCH), "linear", 0.1)
    losses, optimizer = (
        MedianLoss(CTCLoss().value),
        OptimizerState.fresh(Muon(), network),
    )
    with ProgressBar(rates.n_steps, shown=verbose) as bar:
        train(
            network, CTCLoss(), optimizer, batches, rates, CallbackList([losses, bar])
        )
    if not np.isfinite(network.parameters).all():
        raise ValueError(f"Training diverged at learning_rate={rate:g}. Lower it.")
    return losses.medians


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
