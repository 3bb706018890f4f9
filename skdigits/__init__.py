"""Neural networks for handwritten digits, as scikit-learn estimators."""

from skdigits._persistence import load_model, save_model
from skdigits._version import __version__
from skdigits.catalog import list_models, make_model, param_distributions, param_grid
from skdigits.comparison import compare_models
from skdigits.keras_nets import KerasCNNClassifier, KerasMLPClassifier
from skdigits.pretrained import load_pretrained
from skdigits.scratch import ScratchNetClassifier
from skdigits.training._augmentation import Augmentation

__all__ = [
    "Augmentation",
    "KerasCNNClassifier",
    "KerasMLPClassifier",
    "ScratchNetClassifier",
    "__version__",
    "compare_models",
    "list_models",
    "load_model",
    "load_pretrained",
    "make_model",
    "param_distributions",
    "param_grid",
    "save_model",
]
