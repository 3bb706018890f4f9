"""Kaggle's submission format."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdigits._files import StrPath, write_csv


def submission_table(labels: ArrayLike, ids: ArrayLike | None = None) -> pd.DataFrame:
    """Put the labels beside their ids or, as Kaggle does, beside numbers from 1."""
    labels = np.asarray(labels)
    if labels.ndim != 1 or not len(labels):
        raise ValueError(
            f"A submission takes one label for each image, not an array of shape "
            f"{labels.shape}. Pass the result of predict first, then the path."
        )
    if pd.isna(labels).any():
        raise ValueError(f"Image {pd.isna(labels).argmax() + 1} has no label.")
    # Kaggle scores "7.0" as wrong.
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    name = getattr(ids, "name", None) or "ImageId"
    ids = np.arange(1, len(labels) + 1) if ids is None else np.asarray(ids)
    if ids.shape != labels.shape:
        raise ValueError(
            f"There are {len(labels)} labels, but ids of shape {ids.shape}."
        )
    return pd.DataFrame({name: ids, "Label": labels})


def write_submission(
    labels: ArrayLike, path: StrPath, *, ids: ArrayLike | None = None
) -> None:
    """Write predictions as ``ImageId,Label`` rows.

    Parameters
    ----------
    labels : array-like of shape (n_images,)
        The predictions, in the order of the test file.
    path : str or path
        Where to write. An earlier file stays whole until the new one is complete.
    ids : array-like of shape (n_images,), default=None
        The test file's own ids; a Series gives the column its name too. ``None``
        counts from 1.
    """
    write_csv(submission_table(labels, ids), path)
