"""One run of epochs: which batches a network sees, and at what learning rate."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from skdigits._images import VECTOR, even_cuts, rows_per_chunk
from skdigits.training._rows import Rows
from skdigits.training._schedules import Schedule, rate_factors

Distortion = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Stage:
    """The settings of a run of epochs.

    Each epoch's randomness depends on the seed and the epoch's number alone, so
    training continues the same way after a model has been saved and loaded.
    The ``withheld`` rows stay out of the epochs before ``rejoin``.
    """

    epochs: range
    batch_size: int
    learning_rate: float
    schedule: Schedule = "constant"
    warmup: float = 0.0
    distort: Distortion | None = None
    seed: int = 0
    withheld: np.ndarray | None = None
    rejoin: int = 0

    def n_batches(self, rows: Rows) -> int:
        """Return the number of batches in an epoch."""
        n_withheld = 0 if self.withheld is None else len(self.withheld)
        # No batch may be empty while rows are withheld.
        return min(math.ceil(len(rows.Y) / self.batch_size), len(rows.Y) - n_withheld)

    def factors(self, rows: Rows, epoch: int) -> np.ndarray:
        """Return the factor on the learning rate for each batch of an epoch."""
        n_batches = self.n_batches(rows)
        steps = np.arange(n_batches) + self.epochs.index(epoch) * n_batches
        n_steps = len(self.epochs) * n_batches
        return rate_factors(self.schedule, self.warmup, steps, n_steps)

    def batches(self, rows: Rows, epoch: int) -> Iterator[Rows]:
        """Yield an epoch's batches, shuffled and distorted."""
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(len(rows.Y))
        if self.withheld is not None and epoch < self.rejoin:
            order = order[~np.isin(order, self.withheld)]
        # Even batches: a leftover of a few rows would make for a wild last step.
        n_batches = self.n_batches(rows)
        in_vectors = (
            self.batch_size >= 8 * VECTOR and self.batch_size % (2 * VECTOR) == 0
        )
        cuts = even_cuts(len(order), n_batches, 2 * VECTOR if in_vectors else 1)
        # Small batches are gathered several at a time, which shares out the cost.
        at_once = max(1, rows_per_chunk(rows.X.shape[1]) // self.batch_size)
        for first in range(0, n_batches, at_once):
            edges = cuts[first : first + at_once + 1]
            X, Y, weights = (
                _gather(part, order[edges[0] : edges[-1]]) for part in rows
            )
            X = X if self.distort is None else self.distort(X, rng)
            for start, stop in pairwise((edges - edges[0]).tolist()):
                yield Rows(X[start:stop], Y[start:stop], weights[start:stop])


def _gather(array: Any, index: np.ndarray) -> np.ndarray:
    # take copies whole rows, and is quicker than indexing.
    is_dense = isinstance(array, np.ndarray)
    return array.take(index, axis=0) if is_dense else array[index].toarray()
