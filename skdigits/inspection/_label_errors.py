"""Labels that networks which have not seen them disbelieve."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from skdigits._copies import originals
from skdigits.catalog import make_model
from skdigits.estimators._fit import auto_epochs

N_FOLDS, N_ROUNDS = 3, 2
_EPOCHS_AT_60_000 = 3
# A label is believed wrong if another is so many times as likely.
_ODDS = 20


def label_errors(
    images: np.ndarray, y: np.ndarray, seed: int, on_fit: Callable[[], object]
) -> pd.DataFrame:
    """Rank the labels by their out-of-fold odds against the likeliest other one.

    The second round has new folds, and learns without the first one's suspects.
    """
    classes, codes = np.unique(y, return_inverse=True)
    is_label = codes[:, None] == np.arange(len(classes))
    distinct, image = np.unique(originals(images), return_inverse=True)
    total, is_trusted = np.zeros(is_label.shape), np.ones(len(y), bool)
    epochs = auto_epochs(_EPOCHS_AT_60_000, len(y) * (N_FOLDS - 1) // N_FOLDS)
    for number in range(N_ROUNDS):
        proba = np.zeros(is_label.shape)
        folds = KFold(N_FOLDS, shuffle=True, random_state=seed + number)
        for _, tested in folds.split(distinct):
            held_out = np.isin(image, tested)
            learnt = ~held_out & is_trusted
            model = make_model(
                "scratch_cnn",
                epochs=epochs,
                batch_size=int(np.clip(learnt.sum() // 20, 32, 256)),
                check_pixels=False,
                random_state=seed + number,
            ).fit(images[learnt], codes[learnt])
            proba[np.ix_(held_out, model.classes_)] = model.predict_proba(
                images[held_out]
            )
            on_fit()
        total += proba
        # A class keeps its rows while most of them are in doubt, or it would vanish.
        is_trusted = proba[is_label] > 0.2 * proba.max(axis=1)
        is_trusted |= (np.bincount(codes, is_trusted) < np.bincount(codes) / 2)[codes]
    proba = total / N_ROUNDS
    others = np.where(is_label, -1, proba)
    odds = (others.max(axis=1) + 1e-9) / (proba[is_label] + 1e-9)
    table = pd.DataFrame(
        {
            "label": y,
            "likelier": classes[others.argmax(axis=1)],
            "p_label": proba[is_label],
            "p_likelier": others.max(axis=1),
            "suspect": odds > _ODDS,
        }
    )
    return table.rename_axis("row").iloc[np.argsort(-odds, kind="stable")]
