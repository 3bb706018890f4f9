"""Learning-rate schedules: the share of the full rate at each point of a run."""

from collections.abc import Callable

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


def rate_factors(
    schedule: Schedule, warmup: float, steps: np.ndarray, n_steps: int
) -> np.ndarray:
    """Return the factor at each of ``steps``, counted from 0, in a run of ``n_steps``.

    A decaying schedule starts with a linear climb over the first ``warmup`` of the run.

    >>> rate_factors("linear", 1 / 3, np.arange(6), 6).tolist()
    [0.5, 1.0, 1.0, 0.75, 0.5, 0.25]
    """
    climb = 0 if schedule == "constant" else int(warmup * n_steps)
    curve = (
        SCHEDULES[schedule]
        if isinstance(schedule, str)
        else np.vectorize(schedule, [float])
    )
    decay = curve(np.maximum(steps - climb, 0) / (n_steps - climb))
    return np.where(steps < climb, (steps + 1) / max(climb, 1), decay)
