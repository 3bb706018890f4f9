"""Learning-rate schedules: the share of the full rate at each point of a run."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

#: A name, or a function from the progress to a factor.
Schedule = str | Callable[[float], float]

#: Each maps progress, from 0 to 1, to a factor for the learning rate.
SCHEDULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": np.ones_like,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + np.cos(np.pi * progress)) / 2,
    "exponential": lambda progress: 0.01**progress,
}


class Rates(NamedTuple):
    """The learning rates of a run of ``epochs``, each of ``n_batches`` steps.

    A falling schedule first climbs to the ``peak``, over the ``warmup`` of the run.

    >>> Rates(0.1, range(1), 6, "linear", 1 / 3).factors(0).tolist()
    [0.5, 1.0, 1.0, 0.75, 0.5, 0.25]
    """

    peak: float
    epochs: range
    n_batches: int
    schedule: Schedule = "constant"
    warmup: float = 0.0

    @property
    def n_steps(self) -> int:
        return len(self.epochs) * self.n_batches

    def factors(self, epoch: int) -> np.ndarray:
        """Return the share of the peak for each batch of an epoch."""
        steps = np.arange(self.n_batches) + self.epochs.index(epoch) * self.n_batches
        climb = 0 if self.schedule == "constant" else int(self.warmup * self.n_steps)
        curve = (
            SCHEDULES[self.schedule]
            if isinstance(self.schedule, str)
            else np.vectorize(self.schedule, [float])
        )
        decay = curve(np.maximum(steps - climb, 0) / (self.n_steps - climb))
        return np.where(steps < climb, (steps + 1) / max(climb, 1), decay)

    def mean(self, epoch: int) -> float:
        """Return an epoch's mean rate."""
        return self.peak * float(self.factors(epoch).mean())
