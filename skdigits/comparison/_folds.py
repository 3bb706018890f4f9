"""The default folds, which keep the copies of an image together."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from skdigits._copies import originals
from skdigits._rules import draw_seed

# With fewer rows, gaps are close to the noise, and ten folds measure that noise better.
_MANY_ROWS = 10_000


def make_folds(cv: Any, y: Any, groups: Any, random_state: int | None) -> Any:
    """Return a splitter. Unlike scikit-learn's, an integer means shuffled folds."""
    if isinstance(cv, str) and cv == "auto":
        rarest = np.unique(y, return_counts=True)[1].min(initial=10)
        cv = 10 if len(y) < _MANY_ROWS and groups is None and rarest >= 10 else 5
    if not isinstance(cv, Integral):
        return check_cv(cv, y, classifier=True)
    splitter = DistinctKFold if groups is None else StratifiedGroupKFold
    # A number, and not a generator, gives the same folds each time they are asked for.
    seed = draw_seed(None) if random_state is None else random_state
    return splitter(cv, shuffle=True, random_state=seed)


class DistinctKFold(StratifiedKFold):
    """Stratified folds of the distinct images, whose copies go along with them."""

    def split(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Iterator[Any]:
        """Yield the rows to train on and those to test, as ``StratifiedKFold`` does."""
        distinct, image = np.unique(originals(X), return_inverse=True)
        for _, tested in super().split(distinct, np.asarray(y)[distinct]):
            is_tested = np.isin(image, tested)
            yield np.flatnonzero(~is_tested), np.flatnonzero(is_tested)
