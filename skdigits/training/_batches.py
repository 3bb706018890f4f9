"""Which rows a network sees at each step, and in what form."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from skdigits._images import VECTOR, Pixels, even_cuts

Distortion = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Rows(NamedTuple):
    """Pixels ``X``, dense or sparse, targets ``Y`` and each row's weight."""

    X: Pixels
    Y: np.ndarray
    weights: np.ndarray

    def take(self, index: np.ndarray | slice) -> "Rows":
        """Return the selected rows."""
        return Rows(self.X[index], self.Y[index], self.weights[index])


class Batches(Protocol):
    """Training data. Its randomness follows from the ``seed`` and the epoch's number.

    So training continues the same way after a model has been saved and loaded.
    """

    @property
    def seed(self) -> int: ...

    def of_epoch(self, epoch: int) -> list[np.ndarray]:
        """Return the numbers of each batch's rows. All epochs have as many batches."""

    def load(self, rows: np.ndarray, rng: np.random.Generator) -> Rows:
        """Gather and distort some rows. This runs on the workers."""


@dataclass(frozen=True)
class ShuffledBatches:
    """Rows in a new order for each epoch, in batches that are about equally large."""

    rows: Rows
    size: int
    seed: int
    distort: Distortion | None = None

    def __len__(self) -> int:
        return math.ceil(len(self.rows.Y) / self.size)

    def of_epoch(self, epoch: int) -> list[np.ndarray]:
        order = self._order(epoch)
        # Even batches: a leftover of a few rows would make for a wild last step.
        in_vectors = self.size >= 8 * VECTOR and self.size % (2 * VECTOR) == 0
        cuts = even_cuts(len(order), len(self), 2 * VECTOR if in_vectors else 1)
        return [order[start:stop] for start, stop in pairwise(cuts.tolist())]

    def load(self, rows: np.ndarray, rng: np.random.Generator) -> Rows:
        X, Y, weights = self.rows
        # take copies whole rows, and is quicker than indexing.
        X = X.take(rows, axis=0) if isinstance(X, np.ndarray) else X[rows].toarray()
        X = X if self.distort is None else self.distort(X, rng)
        return Rows(X, Y.take(rows, axis=0), weights.take(rows))

    def _order(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.rows.Y))


@dataclass(frozen=True, kw_only=True)
class WithholdingBatches(ShuffledBatches):
    """The ``withheld`` rows stay out of the epochs before ``rejoin``."""

    withheld: np.ndarray
    rejoin: int

    def __len__(self) -> int:
        # No batch may be empty while rows are withheld.
        return min(super().__len__(), len(self.rows.Y) - len(self.withheld))

    def _order(self, epoch: int) -> np.ndarray:
        order = super()._order(epoch)
        return order if epoch >= self.rejoin else order[~np.isin(order, self.withheld)]
