"""Coordinates in which a table's rows and columns are straight, on bent paper too."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

# The powers of the distance along a line and across it. Each term bends or turns lines.
_POWERS = np.array([(i, j) for i in range(1, 5) for j in range(5 - i)])
# How large each term usually is, by its degree. Without evidence, lines stay straight.
_USUAL = np.array([0.2, 0.05, 0.03, 0.02])[_POWERS.sum(axis=1) - 1]


class Flattening(NamedTuple):
    """Adds a polynomial to ``x``, and one to ``y``, around a ``middle``."""

    middle: np.ndarray
    reach: float
    coefficients: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, slopes: Sequence[float] = (0, 0)) -> Self:
        """Return one that takes out the ``slopes`` of the columns and of the rows."""
        low, high = points.min(axis=0), points.max(axis=0)
        coefficients = np.zeros((2, len(_POWERS)))
        coefficients[:, 0] = np.negative(slopes)
        return cls((low + high) / 2, max(*(high - low), 1) / 2, coefficients)

    def fitted(self, axis: int, groups: Sequence[np.ndarray], noise: float) -> Self:
        """Return one in which each group of points has one coordinate on ``axis``.

        A point that strays by much more than ``noise`` pixels has little say.
        """
        if not groups:
            return self
        points, sizes = np.vstack(groups), [len(group) for group in groups]
        starts = np.cumsum([0, *sizes[:-1]])
        both = np.column_stack(
            [self._terms(points, axis), points[:, axis] / self.reach]
        )
        means = np.add.reduceat(both, starts) / np.c_[sizes]
        centred = both - means.repeat(sizes, axis=0)
        A, b, weights = centred[:, :-1], -centred[:, -1], np.ones(len(points))
        ridge = np.diag((noise / self.reach / _USUAL) ** 2)
        for _ in range(3):
            solution = np.linalg.solve((A.T * weights) @ A + ridge, (A.T * weights) @ b)
            weights = 1 / (1 + ((A @ solution - b) * self.reach / noise) ** 2)
        coefficients = self.coefficients.copy()
        coefficients[axis] = solution
        return self._replace(coefficients=coefficients)

    def flat(self, points: np.ndarray) -> np.ndarray:
        """Return points ``(..., 2)`` of the sheet in the straight coordinates."""
        shifts = [self._terms(points, a) @ self.coefficients[a] for a in (0, 1)]
        return points + self.reach * np.stack(shifts, axis=-1)

    def bent(self, flat: np.ndarray) -> np.ndarray:
        """Return where points of the straight coordinates lie on the sheet."""
        points = flat
        for _ in range(8):
            points = points + flat - self.flat(points)
        return points

    def _terms(self, points: np.ndarray, axis: int) -> np.ndarray:
        scaled = ((points - self.middle) / self.reach).clip(-1.5, 1.5)
        powers = np.cumprod(np.repeat(scaled[..., None], 4, axis=-1), axis=-1)
        along, across = powers[..., 1 - axis, :], powers[..., axis, :]
        across = np.concatenate([np.ones_like(across[..., :1]), across], axis=-1)
        return along[..., _POWERS[:, 0] - 1] * across[..., _POWERS[:, 1]]
