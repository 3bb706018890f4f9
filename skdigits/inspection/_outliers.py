"""Images that are unlike the others."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

# What is usual is learnt from so many images, in so many principal components.
_SAMPLE, _COMPONENTS = 5000, 100
# An image is believed not to belong beyond this many usual spreads.
_FAR = 6


def outliers(rows: np.ndarray, seed: int) -> pd.DataFrame:
    """Score how badly the main shapes of the data's other half redraw each image."""
    halves = np.array_split(np.random.default_rng(seed).permutation(len(rows)), 2)
    errors = np.empty(len(rows))
    for scored, learnt in (halves, halves[::-1]):
        misfit = _misfit_to(rows[learnt[:_SAMPLE]], seed)
        for some in np.array_split(scored, len(scored) // _SAMPLE + 1):
            errors[some] = misfit(rows[some])
    low, middle, high = np.quantile(errors, [0.16, 0.5, 0.84])
    scores = (errors - middle) / max((high - low) / 2, 1e-12)
    # Any shapes can redraw a blank, or one whose grain is far fainter than any ink.
    contrast = rows.max(axis=1).astype(float) - rows.min(axis=1)
    is_blank = contrast <= 0.15 * np.median(contrast)
    scores[is_blank] = np.inf
    table = pd.DataFrame({"score": scores, "blank": is_blank, "suspect": scores > _FAR})
    return table.rename_axis("row").sort_values("score", ascending=False, kind="stable")


def _misfit_to(sample: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return what measures the ink that a sample's principal components leave over.

    They are learnt twice, the second time without the worst images, as a few dozen
    strangers would otherwise earn components of their own. A pixel counts by the root
    of its ink, so that faint ink in odd places weighs more than a thick pen.
    """
    paper = np.float32(np.median(sample))
    count = max(1, min(_COMPONENTS, sample.shape[1] // 6, len(sample) // 10))

    def root(images: np.ndarray) -> np.ndarray:
        ink = images.astype(np.float32) - paper
        return np.copysign(np.sqrt(abs(ink)), ink)

    def misfit(pca: PCA, images: np.ndarray) -> np.ndarray:
        centred = root(images) - pca.mean_
        left = centred - centred @ pca.components_.T @ pca.components_
        return np.sqrt(np.mean(left**2, axis=1))

    errors = misfit(
        PCA(max(1, count // 4), random_state=seed).fit(root(sample)), sample
    )
    usual = sample[errors <= np.quantile(errors, 0.95)]
    return partial(misfit, PCA(count, random_state=seed).fit(root(usual)))
