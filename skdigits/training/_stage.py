"""One run of epochs: which batches a network sees, and at what learning rate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skdigits.training._augmentation import Augmentation
from skdigits.training._images import ImageShape, rows_per_chunk
from skdigits.training._rows import Rows
from skdigits.training._schedules import rate_factors

#: The rows of a block that form one batch, and the factor on its learning rate.
Step = tuple[slice, float]


@dataclass(frozen=True)
class Stage:
    """The settings of a run of epochs.

    Each epoch's randomness depends on the seed and the epoch's number alone, so
    training continues the same way after a model has been saved and loaded.
    """

    epochs: range
    batch_size: int
    learning_rate: float
    schedule: str
    warmup: float
    augmentation: Augmentation | None
    image_shape: ImageShape | None
    seed: int

    def n_batches(self, rows: Rows) -> int:
        """Return the number of batches in an epoch."""
        return math.ceil(len(rows.X) / self.batch_size)

    def factors(self, rows: Rows, epoch: int) -> np.ndarray:
        """Return the factor on the learning rate for each batch of an epoch."""
        n_batches = self.n_batches(rows)
        steps = np.arange(n_batches) + self.epochs.index(epoch) * n_batches
        n_steps = len(self.epochs) * n_batches
        return rate_factors(self.schedule, self.warmup, steps, n_steps)

    def blocks(self, rows: Rows, epoch: int) -> Iterator[tuple[Rows, list[Step]]]:
        """Yield an epoch's rows, shuffled and augmented, as fresh float32 arrays.

        A block holds several batches if they are small, which shares out the cost
        of gathering them.
        """
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(len(rows.X))
        factors = self.factors(rows, epoch).tolist()
        # Even batches: a leftover of a few rows would make for a wild last step.
        cuts = np.arange(len(factors) + 1) * len(order) // len(factors)
        per_block = max(1, rows_per_chunk(rows.X.shape[1]) // self.batch_size)
        for first in range(0, len(factors), per_block):
            edges = cuts[first : first + per_block + 1]
            X, Y, weights = (a.take(order[edges[0] : edges[-1]], axis=0) for a in rows)
            X = X.astype(np.float32, copy=False)
            if self.augmentation is not None:
                X = self.augmentation.apply(
                    X, image_shape=self.image_shape, random_state=rng
                )
            batches = [slice(*pair) for pair in pairwise((edges - edges[0]).tolist())]
            steps = list(zip(batches, factors[first : first + per_block], strict=True))
            yield Rows(X, Y.astype(np.float32), weights), steps
