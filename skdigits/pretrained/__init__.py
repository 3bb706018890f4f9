"""The model that ships with the package. docs/model-card.md describes it."""

import copy
from importlib.resources import as_file, files

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skdigits.persistence import load_model

__all__ = ["load_pretrained"]


def load_pretrained() -> Pipeline:
    """Load a fitted model that reads the digit in a photo, scan or drawing.

    Its parameters are set for fine-tuning: ``fit`` continues from the shipped
    weights, gently, on pictures of your own.

    Returns
    -------
    Pipeline
        A ``normalizer`` and a ``classifier``. It takes a list of paths, Pillow
        images or arrays, and predicts the integers 0 to 9.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> from skdigits import load_pretrained
    >>> page = Image.new("RGB", (640, 480), "ivory")
    >>> ImageDraw.Draw(page).line([(90, 60), (170, 60), (120, 200)], "navy", 3)
    >>> load_pretrained().predict([page])
    array([7])
    """
    with as_file(files(__name__) / "digits.skdigits") as path:
        model = load_model(path)
    # The frozen copy is what a clone keeps, whatever this model goes on to learn.
    model[-1].set_params(start_from=FrozenEstimator(copy.deepcopy(model[-1])))
    return model
