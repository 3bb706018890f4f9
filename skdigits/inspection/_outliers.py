"""Images that are unlike the others."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from skdigits._images import chunks

# What is usual is learnt from so many images, in so many principal components.
_SAMPLE, _COMPONENTS = 5000, 100
# An image is believed not to belong beyond this many usual spreads.
_FAR = 6


def outliers(rows: np.ndarray, seed: int) -> pd.DataFrame:
    """Score how badly the data's main shapes can redraw each image.

    The shapes are learnt twice, the second time without the worst images, as a few
    dozen strangers would otherwise earn components of their own. Pixels count by the
    root of their ink, so that faint ink in odd places weighs more than a thick pen.
    """
    sample = rows[np.random.default_rng(seed).permutation(len(rows))[:_SAMPLE]]
    paper = np.float32(np.median(sample))
    count = max(1, min(_COMPONENTS, rows.shape[1] // 6, len(sample) // 20))

    def root(images: np.ndarray) -> np.ndarray:
        ink = images.astype(np.float32) - paper
        return np.copysign(np.sqrt(abs(ink)), ink)

    def misfit(pca: PCA, images: np.ndarray) -> np.ndarray:
        centred = root(images) - pca.mean_
        left = centred - centred @ pca.components_.T @ pca.components_
        return np.sqrt(np.mean(left**2, axis=1))

    pca = PCA(max(1, count // 4), random_state=seed).fit(root(sample))
    errors = misfit(pca, sample)
    usual = sample[errors <= np.quantile(errors, 0.95)]
    pca = PCA(count, random_state=seed).fit(root(usual))
    errors = np.concatenate([misfit(pca, chunk) for chunk in chunks(rows)])
    low, middle, high = np.quantile(errors, [0.16, 0.5, 0.84])
    scores = (errors - middle) / max((high - low) / 2, 1e-12)
    # Any shapes can redraw a blank, or one whose grain is far fainter than any ink.
    contrast = rows.max(axis=1).astype(float) - rows.min(axis=1)
    is_blank = contrast <= 0.15 * np.median(contrast)
    scores[is_blank] = np.inf
    table = pd.DataFrame({"score": scores, "blank": is_blank, "suspect": scores > _FAR})
    return table.rename_axis("row").sort_values("score", ascending=False, kind="stable")
