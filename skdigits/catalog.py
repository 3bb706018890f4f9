"""Named models and their search spaces, as data."""

import difflib
from typing import Any, NamedTuple

from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from skdigits._parts import member_of
from skdigits.estimators import (
    AveragingClassifier,
    KerasCNNClassifier,
    KerasMLPClassifier,
    ScratchCNNClassifier,
    ScratchNetClassifier,
)
from skdigits.training._augmentation import Augmentation


class Entry(NamedTuple):
    """A model. A network scales all pixels alike by itself, and needs no scaler."""

    description: str
    classifier: BaseEstimator
    scaler: BaseEstimator | None = None


def _but(estimator: BaseEstimator, **changes: Any) -> Any:
    return clone(estimator).set_params(**changes)


# Without clip, a pixel that is rarely inked in training goes far past 1 later.
_MIN_MAX = MinMaxScaler(clip=True)

_PLAIN: dict[str, Any] = {"schedule": "constant", "label_smoothing": 0.0}
_KERAS_TUTORIAL: dict[str, Any] = _PLAIN | {
    "optimizer": "rmsprop",
    "learning_rate": 0.001,
    "batch_size": 128,
    "epochs": 10,
    "dropout": 0.2,
    "input_scaling": "range",
    "batch_norm": None,
    "batch_norm_momentum": 0.99,
    "validation_fraction": 0.2,
    "early_stopping": True,
    "patience": None,
}
_CNN_SMALL = KerasCNNClassifier(
    (32, 32, 32),
    kernel_size=3,
    pool_size=2,
    hidden_layer_sizes=(64,),
    **_KERAS_TUTORIAL,
)
_CNN_AUGMENTED = _but(
    _CNN_SMALL,
    filters=(16, 16, 16),
    pool_size=(1, 2, 2),
    conv_dropout=(0.0, 0.1, 0.0),
    batch_size=32,
    epochs=32,
    augmentation=Augmentation(rotation=10, shift=0.1, zoom=0.1, shear=0.2),
)
_CNN_NORM16 = _but(_CNN_AUGMENTED, batch_norm="after_activation")
_CNN_NORM32 = _but(_CNN_NORM16, filters=(32, 32, 32))
_CNN_ADAM = _but(_CNN_NORM32, optimizer="adam", batch_size=64)

# The tuned models share one way of training, and the CNNs suit either engine.
_MUON: dict[str, Any] = {
    "optimizer": "muon",
    "learning_rate": 0.12,
    "momentum": 0.8,
    "warmup": 0.1,
    "batch_size": 256,
    "batch_norm": "before_activation",
}
_TWO_BLOCKS: dict[str, Any] = _MUON | {
    "filters": (16, 48),
    "strides": (2, 1),
    "padding": "valid",
    "pool_size": (2, 1),
    "auto_epochs": 1.55,
}
_THREE_BLOCKS: dict[str, Any] = _TWO_BLOCKS | {
    "filters": (16, 32, 64),
    "pool_size": (1, 2, 1),
    "augmentation": Augmentation(8, 0.05, 0.08, shear=4, elastic=0.015, shared_by=16),
    "auto_epochs": 6,
}
_FOUR_BLOCKS: dict[str, Any] = _THREE_BLOCKS | {
    "filters": (24, 48, 64, 96),
    "padding": ("valid", "valid", "same", "valid"),
    "augmentation": Augmentation(10, 0.06, 0.1, shear=5, elastic=0.02, shared_by=8),
    "learning_rate": 0.1,
    "auto_epochs": 12,
}
_DENSE = _but(ScratchNetClassifier((192, 128), **_MUON), learning_rate=0.15)

CATALOG = {
    "scratch": Entry(
        "Dense NumPy network, tuned for speed",
        _but(
            _DENSE,
            batch_size=768,
            auto_epochs=4,
            augmentation=Augmentation(4, 0.04, 0.04, shared_by=32),
        ),
    ),
    "scratch_augmented": Entry(
        "Wider dense NumPy network on distorted images",
        _but(
            _DENSE,
            hidden_layer_sizes=(512, 384),
            batch_size=2048,
            auto_epochs=30,
            augmentation=Augmentation(
                8, 0.04, 0.08, shear=5, elastic=0.028, shared_by=16
            ),
        ),
    ),
    "scratch_cnn_fast": Entry(
        "Two convolutions in NumPy, tuned for speed",
        ScratchCNNClassifier(**_TWO_BLOCKS),
    ),
    "scratch_cnn": Entry(
        "Three convolutions in NumPy, on distorted images; recommended",
        ScratchCNNClassifier(**_THREE_BLOCKS),
    ),
    # In Keras, batch norm on large feature maps costs more than it gains.
    "cnn_fast": Entry(
        "Two convolutions in Keras, tuned for speed",
        _but(
            KerasCNNClassifier(**_TWO_BLOCKS),
            filters=(32, 48),
            batch_norm=(None, "before_activation"),
            batch_size=384,
            learning_rate=0.16,
        ),
    ),
    "cnn": Entry(
        "Four convolutions in Keras, on distorted images",
        _but(
            KerasCNNClassifier(**_FOUR_BLOCKS),
            filters=(16, 32, 48, 96),
            batch_norm=(None, None, None, "before_activation"),
            batch_size=384,
            learning_rate=0.14,
            augmentation=_THREE_BLOCKS["augmentation"],
            auto_epochs=5,
        ),
    ),
    "cnn_best": Entry(
        "Five NumPy networks of four convolutions, averaged",
        AveragingClassifier(ScratchCNNClassifier(**_FOUR_BLOCKS), 5),
    ),
    "logistic": Entry(
        "Reference: multinomial logistic regression",
        LogisticRegression(max_iter=1000),
        _MIN_MAX,
    ),
    "scratch_classic": Entry(
        "Reference: the textbook 30-30 NumPy network",
        ScratchNetClassifier(
            (30, 30),
            activation="leaky_relu",
            loss="squared_error",
            init="he",
            optimizer="sgd",
            learning_rate=0.005,
            batch_size=10,
            epochs=50,
            input_scaling=None,
            **_PLAIN,
        ),
        _MIN_MAX,
    ),
    "dense": Entry(
        "Reference: two dense layers in Keras",
        KerasMLPClassifier((512, 512), **_KERAS_TUTORIAL),
    ),
    "cnn_small": Entry("Reference: three pooled convolutions", _CNN_SMALL),
    "cnn_augmented": Entry("Reference: 16 filters, augmented", _CNN_AUGMENTED),
    "cnn_batchnorm16": Entry("Reference: the same with batch norm", _CNN_NORM16),
    "cnn_batchnorm32": Entry("Reference: the same with 32 filters", _CNN_NORM32),
    "cnn_l2": Entry(
        "Reference: Adam, and L2 on the first kernel",
        _but(_CNN_ADAM, conv_dropout=0.0, alpha=(0.1, 0.0), input_scaling="standard"),
    ),
    "cnn_two_stage": Entry(
        "Reference: Adam, then a stage on all rows, unaugmented",
        _but(
            _CNN_ADAM,
            input_scaling="standard",
            final_epochs=50,
            final_learning_rate=0.01,
        ),
    ),
    "cnn_full_data": Entry(
        "Reference: Adam on all rows, no validation",
        _but(_CNN_ADAM, epochs=64, validation_fraction=None, early_stopping=False),
    ),
}

# scikit-learn 1.10 replaces C by its reciprocal, so the range is the same for both.
_PENALTY = "alpha" if "alpha" in LogisticRegression().get_params() else "C"
# The catalogue's rates span two orders of magnitude, so each model's range
# is set around its own.
_USUAL_RATE = 0.004


def list_models() -> list[str]:
    """Return the names that :func:`make_model` accepts.

    Returns
    -------
    list of str
        The tuned models, then the ten reference models.
    """
    return list(CATALOG)


def make_model(name: str, **params: Any) -> Pipeline:
    """Build a model of the catalogue.

    Parameters
    ----------
    name : str
        One of :func:`list_models`.
    **params
        Parameters of the classifier, such as ``random_state`` or ``epochs``. An
        ensemble passes on to its members those that are not its own.

    Returns
    -------
    Pipeline
        Unfitted. It takes raw pixels, and its last step is named ``classifier``.

    Examples
    --------
    >>> from skdigits import make_model
    >>> make_model("scratch_classic")["classifier"].summary()
                    layer output  parameters
    0             dense_1  (30,)       23550
    1  dense_1_leaky_relu  (30,)           0
    2             dense_2  (30,)         930
    3  dense_2_leaky_relu  (30,)           0
    4              output  (10,)         310
    """
    entry = _entry(name)
    steps = [("scaler", entry.scaler), ("classifier", entry.classifier)]
    model = clone(Pipeline([step for step in steps if step[1] is not None]))
    return model.set_params(**{parameter_path(name, k): v for k, v in params.items()})


def parameter_path(name: str, parameter: str) -> str:
    """Return what a classifier's own parameter is called in the model's Pipeline.

    >>> parameter_path("cnn", "epochs"), parameter_path("cnn_best", "epochs")
    ('classifier__epochs', 'classifier__estimator__epochs')
    """
    classifier = _entry(name).classifier
    head = parameter.partition("__")[0]
    direct, members = (
        classifier.get_params(deep=False),
        _network(name).get_params(deep=False),
    )
    if head in direct:
        return f"classifier__{parameter}"
    if head in members:
        return f"classifier__estimator__{parameter}"
    raise ValueError(
        f"{name} has no parameter {head!r}. {_hint(head, [*(direct | members)])}"
    )


def param_grid(name: str) -> dict[str, list[Any]]:
    """Return a small grid for ``GridSearchCV`` around a model of the catalogue.

    Parameters
    ----------
    name : str
        One of :func:`list_models`.

    Returns
    -------
    dict
        Lists of values, under the parameter names of ``make_model(name)``.
    """
    grid = _grid(_network(name))
    return {parameter_path(name, key): list(values) for key, values in grid.items()}


def param_distributions(name: str) -> dict[str, Any]:
    """Return a space for ``RandomizedSearchCV`` around a model of the catalogue.

    Parameters
    ----------
    name : str
        One of :func:`list_models`.

    Returns
    -------
    dict
        Lists and SciPy distributions, under the names of ``make_model(name)``.
    """
    network = _network(name)
    if isinstance(network, LogisticRegression):
        space = {_PENALTY: loguniform(0.01, 100)}
    else:
        rate = _USUAL_RATE if network.learning_rate == "auto" else network.learning_rate
        space = _grid(network) | {
            "learning_rate": loguniform(rate / 4, rate * 2),
            "dropout": uniform(0, 0.3),
            "label_smoothing": uniform(0, 0.15),
        }
    return {parameter_path(name, key): values for key, values in space.items()}


def _grid(network: BaseEstimator) -> dict[str, list[Any]]:
    if isinstance(network, LogisticRegression):
        return {_PENALTY: [0.01, 0.1, 1.0, 10.0, 100.0]}
    if not hasattr(network, "filters"):
        sizes = [(128,), (256, 128), (512, 256)]
        return {"hidden_layer_sizes": sizes, "dropout": [0.0, 0.1, 0.25]}
    if network.optimizer == "muon":  # Its strides and pooling suit its own depth alone.
        rates = [network.learning_rate * factor for factor in (0.5, 1, 2)]
        return {"learning_rate": rates, "dropout": [0.0, 0.25]}
    return {"filters": [(16, 32), (32, 64), (32, 48, 64)], "dropout": [0.0, 0.25]}


def _entry(name: str) -> Entry:
    if name not in CATALOG:
        raise ValueError(
            f"There is no model {name!r}. {_hint(str(name), list_models())}"
        )
    return CATALOG[name]


def _network(name: str) -> Any:
    """Return a model's classifier or, for an ensemble, that of its members."""
    return member_of(_entry(name).classifier)


def _hint(typed: str, known: list[str]) -> str:
    close = difflib.get_close_matches(typed, known, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Choose from: {', '.join(known)}."
