"""One call that looks for wrong labels, copies and strangers in a data set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from tqdm import tqdm

from skdigits._rules import draw_seed
from skdigits.inspection._duplicates import duplicates
from skdigits.inspection._inputs import as_stack
from skdigits.inspection._label_errors import N_FOLDS, N_ROUNDS, label_errors
from skdigits.inspection._outliers import outliers

_FEWEST_IMAGES = 30


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of :func:`~skdigits.audit_data`. Rows are positions in ``X``, from 0.

    Attributes
    ----------
    labels : DataFrame
        Every row, the most doubtful first: its ``label``, the ``likelier`` one, their
        probabilities ``p_label`` and ``p_likelier``, and whether it is a ``suspect``.
    outliers : DataFrame
        Every row, the strangest first: its ``score`` in usual spreads, whether it is
        ``blank``, and whether it is a ``suspect``.
    duplicates : DataFrame
        A pair in each row: the first ``row`` with an image, and an ``other`` that
        copies it. That is a position in ``X_test`` if it is ``in_test``. ``shifted``
        marks copies that have moved by a pixel.
    """

    labels: pd.DataFrame
    outliers: pd.DataFrame
    duplicates: pd.DataFrame

    def __repr__(self) -> str:
        in_test = self.duplicates["in_test"]
        counts = {
            "Labels that seem wrong": self.labels["suspect"].sum(),
            "Copies of earlier images": (~in_test).sum(),
            "Test images that copy a training image": in_test.sum() or None,
            "Images that do not belong": self.outliers["suspect"].sum(),
        }
        return "\n".join(
            f"{what}: {n:,}" for what, n in counts.items() if n is not None
        )


def audit_data(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    random_state: int | None = 0,
    *,
    verbose: bool = False,
) -> Audit:
    """Find wrong labels, copies, and images that do not belong.

    Parameters
    ----------
    X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
        At least 30 images. Flat rows have to be square.
    y : array-like of shape (n,)
        Their labels.
    X_test : array-like, default=None
        Test images, which are searched for copies of those in ``X``.
    random_state : int or None, default=0
        Seed of the folds and the networks.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import audit_data
    >>> X, y = load_digits(return_X_y=True)
    >>> y[42] = 6
    >>> audit_data(X, y).labels.loc[42, ["label", "likelier", "suspect"]].tolist()
    [np.int64(6), np.int64(1), np.True_]
    """
    images, labels = _images(X, "X"), column_or_1d(y)
    check_consistent_length(images, labels)
    check_classification_targets(labels)
    if len(images) < _FEWEST_IMAGES:
        raise ValueError(
            f"X has {len(images)} images, and an audit needs {_FEWEST_IMAGES} or more."
        )
    test = None if X_test is None else _images(X_test, "X_test")
    if test is not None and test.shape[1:] != images.shape[1:]:
        raise ValueError(
            f"X_test has images of shape {test.shape[1:]}, but X of {images.shape[1:]}."
        )
    seed = draw_seed(random_state) // 2
    with tqdm(desc="fits", total=N_ROUNDS * N_FOLDS, disable=not verbose) as bar:
        doubts = label_errors(images, labels, seed, bar.update)
    strangers = outliers(images.reshape(len(images), -1), seed)
    return Audit(doubts, strangers, duplicates(images, test))


def _images(X: ArrayLike, name: str) -> np.ndarray:
    images = check_array(as_stack(X), allow_nd=True, order="C", input_name=name)
    if min(images.shape[1:3]) < 4:
        raise ValueError(f"{name} has images of under 4 pixels a side.")
    return np.asarray(images)
