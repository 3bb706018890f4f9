"""The models that ship with the package. docs/model-card.md describes them."""

import copy
from importlib.resources import as_file, files
from typing import Any, Literal

from sklearn.frozen import FrozenEstimator

from skdigits.persistence import load_model
from skdigits.reading import NumberReader

__all__ = ["load_pretrained"]

# What fit does on the digit model: a short run, as gentle as the pictures are familiar.
_FINE_TUNING = {
    "warm_start": True,
    "epochs": "auto",
    "auto_epochs": 2,
    "batch_size": "auto",
    "optimizer": "adam",
    "learning_rate": "adaptive",
    "batch_norm_momentum": 1.0,
    "augmentation__shared_by": 1,
    "refusal": "auto",
}


def load_pretrained(name: Literal["digits", "numbers"] = "digits") -> Any:
    """Load a fitted model that reads handwriting in photos, scans and drawings.

    Both take a list of paths, Pillow images or arrays. ``fit`` fine-tunes them on
    pictures of your own, and a clone starts from the shipped weights.

    Parameters
    ----------
    name : {"digits", "numbers"}, default="digits"
        "digits" predicts one digit for each picture, or -1 where it shows no single
        digit. "numbers" predicts the text of whole numbers and pages.

    Returns
    -------
    Pipeline or NumberReader
        For "digits", a ``normalizer`` and a ``classifier``.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> from skdigits import load_pretrained
    >>> page = Image.new("RGB", (640, 480), "ivory")
    >>> ImageDraw.Draw(page).line([(90, 60), (170, 60), (120, 200)], "navy", 3)
    >>> load_pretrained().predict([page])
    array([7])
    """
    if name == "numbers":
        return NumberReader._shipped()
    if name != "digits":
        raise ValueError(f"name must be 'digits' or 'numbers', not {name!r}.")
    with as_file(files(__name__) / "digits.skdigits") as path:
        model = load_model(path)
    model[-1].set_params(**_FINE_TUNING)
    # The frozen copy is what a clone keeps, whatever this model goes on to learn.
    model[-1].set_params(start_from=FrozenEstimator(copy.deepcopy(model[-1])))
    return model
