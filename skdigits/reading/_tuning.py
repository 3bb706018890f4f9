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
from skdigits.reading._decoding import Decoder, Span
from skdigits.reading._lines import (
    DIGIT_HEIGHT,
    MARGIN,
    by_width,
    padded,
    shaken,
    strip_of,
)
from skdigits.reading._reading import rows_of
from skdigits.reading._rehearsal import rehearsal_lines
from skdigits.scratch._updates import OptimizerState
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.scratch.training import train
from skdigits.training._batches import Distortion, Rows
from skdigits.training._callbacks import CallbackList, MedianLoss, ProgressBar
from skdigits.training._schedules import Rates

BATCH = 32
# For each of the user's lines, an epoch has so many to rehearse.
_REHEARSED = 0.25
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


def read_example(decoder: Decoder, example: Example) -> list[Span]:
    """Return the numbers of a line."""
    return list(decoder.read_line(*example))


class _LineBatches(NamedTuple):
    """Lines that are cut out and distorted anew in each epoch, and some to rehearse.

    A line to rehearse is known by a number below 0.
    """

    examples: Sequence[Example]
    texts: Sequence[str]
    seed: int

    @property
    def n_rows(self) -> int:
        return len(self.texts) + math.ceil(_REHEARSED * len(self.texts))

    @property
    def distort(self) -> Distortion:
        return partial(_strips, self.examples)

    def of_epoch(self, epoch: int) -> Iterator[Rows]:
        old, rng = rehearsal_lines(), np.random.default_rng([self.seed, epoch, 1])
        drawn = rng.integers(-len(old), 0, self.n_rows - len(self.texts))
        lines = [example.line for example in self.examples]
        widths = [
            DIGIT_HEIGHT * (line.right - line.left) / line.height + 2 * MARGIN
            for line in lines
        ]
        return by_width(
            np.append(np.arange(len(lines)), drawn),
            [*self.texts, *(old[number][1] for number in drawn)],
            np.append(widths, [old[number][0].shape[1] for number in drawn]),
            BATCH,
            [self.seed, epoch],
        )


def _strips(
    examples: Sequence[Example], numbers: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    def strip(number: int) -> np.ndarray:
        if number < 0:
            return rehearsal_lines()[number][0]
        sheet, line = examples[number]
        return strip_of(sheet, shaken(line, rng))

    return padded([_distorted(strip(number), rng) for number in numbers])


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
    rates = Rates(rate, range(epochs), math.ceil(batches.n_rows / BATCH), "linear", 0.1)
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


def _distorted(strip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stretch and slant a strip, and change its ink."""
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
