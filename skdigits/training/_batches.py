"""Which rows a network sees at each step, and in what form."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from skdigits._images import VECTOR, Pixels, even_cuts

Distortion = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_GATHERED = 128


class Rows(NamedTuple):
    """Pixels ``X``, dense or sparse, targets ``Y`` and each row's weight."""

    X: Pixels
    Y: np.ndarray
    weights: np.ndarray

    def take(self, index: np.ndarray | slice) -> "Rows":
        """Return the selected rows."""
        return Rows(self.X[index], self.Y[index], self.weights[index])

    def padded(self, size: int) -> "Rows":
        """Return at least ``size`` rows with the same mean loss. Repeats weigh nothing.

        >>> Rows(np.eye(2), np.eye(2), np.array([1.0, 3.0])).padded(3).weights
        array([1.5, 4.5, 0. ])
        """
        if (n_rows := len(self.Y)) >= size:
            return self
        X, Y, weights = self.take(np.arange(size) % n_rows)
        weights[n_rows:] = 0
        return Rows(X, Y, weights * (size / n_rows))


class Batches(Protocol):
    """Training data. Its randomness follows from the ``seed`` and the epoch's number.

    So training continues the same way after a model has been saved and loaded.
    """

    @property
    def seed(self) -> int: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def distort(self) -> Distortion | None:
        """What turns the ``X`` of a shard into the network's input, on a worker."""

    def of_epoch(self, epoch: int) -> Iterator[Rows]:
        """Yield an epoch's batches. All epochs have equally many."""


@dataclass(frozen=True)
class ShuffledBatches:
    """Rows in a new order for each epoch, in batches that are about equally large."""

    rows: Rows
    size: int
    seed: int
    distort: Distortion | None = None

    @property
    def n_rows(self) -> int:
        return len(self.rows.Y)

    def __len__(self) -> int:
        return math.ceil(self.n_rows / self.size)

    @property
    def largest(self) -> int:
        """The number of rows in the largest batch."""
        return int(np.diff(self._cuts(self.n_rows)).max())

    def of_epoch(self, epoch: int) -> Iterator[Rows]:
        order = self._order(epoch)
        cuts = self._cuts(len(order))
        # Small batches are gathered several at a time, which shares out the cost.
        at_once = max(1, _GATHERED // self.size)
        for first in range(0, len(self), at_once):
            edges = cuts[first : first + at_once + 1]
            X, Y, weights = (_gather(a, order[edges[0] : edges[-1]]) for a in self.rows)
            for start, stop in pairwise((edges - edges[0]).tolist()):
                yield Rows(X[start:stop], Y[start:stop], weights[start:stop])

    def _cuts(self, n_rows: int) -> np.ndarray:
        # Even batches: a leftover of a few rows would make for a wild last step.
        in_vectors = self.size >= 8 * VECTOR and self.size % (2 * VECTOR) == 0
        return even_cuts(n_rows, len(self), 2 * VECTOR if in_vectors else 1)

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


def _gather(array: Pixels, index: np.ndarray) -> np.ndarray:
    # take copies whole rows, and is quicker than indexing.
    is_dense = isinstance(array, np.ndarray)
    return array.take(index, axis=0) if is_dense else array[index].toarray()
