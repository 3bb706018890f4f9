"""Which pixels speak for a model's answer, found by erasing patches."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.base import BaseEstimator

from skdigits._images import dense_rows
from skdigits.inspection._inputs import as_stack, on_pixels

# A patch's side, as a share of the image's. Patches overlap by half.
_PATCH = 1 / 7
# So many pixels of erased copies go to the model at once.
_PIXELS_AT_ONCE = 2**23


def attributions(model: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Score each pixel by how much it speaks for the model's answer.

    Small patches are erased in turn. What the answer's log-odds lose is shared among
    the patch's pixels, by their ink. It needs nothing but the model's predictions.

    Parameters
    ----------
    model : fitted classifier
        A classifier, ensemble or Pipeline with ``predict_proba`` or
        ``decision_function``.
    X : array-like
        Images, as the model takes them.

    Returns
    -------
    ndarray, shaped like X
        Positive where erasing the ink weakens the answer, and 0 on bare paper. For a
        model of pictures, the shape is that of their normalised rows.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdigits import make_model
    >>> from skdigits.inspection import attributions
    >>> X, y = load_digits(return_X_y=True)
    >>> attributions(make_model("logistic").fit(X, y), X[:3]).shape
    (3, 64)
    """
    model, X = on_pixels(model, X)
    columns = getattr(X, "columns", None)
    given = np.array(
        dense_rows(X) if hasattr(X, "toarray") else X, np.float32, order="C"
    )
    result = np.zeros_like(given)
    images, scores = as_stack(given, model), as_stack(result, model)
    masks = _patches(*images.shape[1:3])

    def log_proba(stack: np.ndarray) -> np.ndarray:
        rows = np.empty((len(stack), *given.shape[1:]), np.float32)
        as_stack(rows, model)[...] = stack
        return _log_proba(
            model, rows if columns is None else pd.DataFrame(rows, None, columns)
        )

    step = max(1, _PIXELS_AT_ONCE // (len(masks) * images[0].size))
    for start in range(0, len(images), step):
        some = images[start : start + step]
        border = np.hstack(
            [
                some[:, [0, -1]].reshape(len(some), -1, some.shape[3]),
                some[:, :, [0, -1]].reshape(len(some), -1, some.shape[3]),
            ]
        )
        paper = np.median(border, axis=1)[:, None, None]
        ink = abs(some - paper)
        in_patch = np.einsum("nhwc,phw->np", ink, masks, optimize=True)
        image, patch = np.nonzero(in_patch)
        erased = np.where(masks[patch, ..., None], paper[image], some[image])
        log_p = log_proba(np.concatenate([some, erased]))
        answers = log_p[: len(some)].argmax(axis=1)
        odds = _log_odds(log_p, np.concatenate([answers, answers[image]]))
        losses = np.zeros_like(in_patch)
        losses[image, patch] = (odds[image] - odds[len(some) :]) / in_patch[
            image, patch
        ]
        per_ink = np.tensordot(losses, masks, 1) / masks.sum(axis=0)
        scores[start : start + step] = ink * per_ink[..., None]
    return result


def _patches(height: int, width: int) -> np.ndarray:
    """Return a mask for each patch."""

    def spans(side: int) -> list[slice]:
        size = max(1, round(_PATCH * side))
        step = max(1, size // 2)
        return [slice(max(i, 0), i + size) for i in range(step - size, side, step)]

    boxes = list(product(spans(height), spans(width)))
    masks = np.zeros((len(boxes), height, width), np.float32)
    for mask, box in zip(masks, boxes, strict=True):
        mask[box] = 1
    return masks


def _log_proba(model: BaseEstimator, X: ArrayLike) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return np.log(np.maximum(model.predict_proba(X), 1e-30))
    decisions = model.decision_function(X)
    return (
        np.column_stack([0 * decisions, decisions])
        if decisions.ndim == 1
        else decisions
    )


def _log_odds(log_p: np.ndarray, answers: np.ndarray) -> np.ndarray:
    is_answer = np.arange(log_p.shape[1]) == answers[:, None]
    return log_p[is_answer] - logsumexp(np.where(is_answer, -np.inf, log_p), axis=1)
