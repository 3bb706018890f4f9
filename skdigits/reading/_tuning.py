"""Teaching the line network a user's own pictures, whose texts come without boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from skdigits.reading._ctc import CTCLoss, best_path
from skdigits.reading._examples import Example
from skdigits.reading._lines import (
    DIGIT_HEIGHT,
    MARGIN,
    STEP,
    SYMBOLS,
    by_width,
    padded,
    shaken,
    strip_of,
)
from skdigits.reading._rehearsal import rehearsal_lines
from skdigits.reading._texts import are_right
from skdigits.scratch._shipped import run_on_many
from skdigits.scratch._updates import OptimizerState
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.scratch.training import train
from skdigits.training._batches import Distortion, Rows
from skdigits.training._callbacks import CallbackList, MedianLoss, ProgressBar
from skdigits.training._schedules import Rates

BATCH = 32
# An epoch rehearses as many lines as the user has, but no more than this.
_REHEARSED = 200
# The shares of its change that a tuned network may keep, and the share of its right
# readings that it has to keep with them.
_SHARES, _KEPT = (0.6, 0.8), 0.96


class _LineBatches(NamedTuple):
    """Lines that are cut out and distorted anew in each epoch, and some to rehearse.

    A line to rehearse is known by a number below 0.
    """

    examples: Sequence[Example]
    texts: Sequence[str]
    seed: int

    @property
    def n_rows(self) -> int:
        return len(self.texts) + min(_REHEARSED, len(self.texts))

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
        sheet, line, _ = examples[number]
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


def pull_back(
    network: Network, start: np.ndarray, pairs: Sequence[tuple[Example, str]]
) -> float:
    """Move the weights towards their ``start``, as far as the user's lines allow.

    That brings back what those lines do not contradict. Return the share of the change
    that is left.
    """
    sample, tuned = pairs[:: len(pairs) // 150 + 1], network.parameters.copy()
    strips = [strip_of(example.sheet, example.line) for example, _ in sample]

    def n_right(share: float) -> int:
        network.parameters[:] = start + share * (tuned - start)
        paths = (best_path(z[0])[0] for z in run_on_many(network, strips, STEP))
        read = ("".join(SYMBOLS[symbol] for symbol in path) for path in paths)
        return int(
            are_right([text for _, text in sample], read, digits_only=True).sum()
        )

    needed = _KEPT * n_right(1.0)
    share = next((share for share in _SHARES if n_right(share) >= needed), 1.0)
    network.parameters[:] = start + share * (tuned - start)
    return share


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
