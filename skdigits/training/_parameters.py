"""The parameters that all three classifiers share: defaults, rules and their text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from skdigits.training import _rules
from skdigits.training._augmentation import Augmentation
from skdigits.training._rules import Rule
from skdigits.training._schedules import SCHEDULES

Auto = Literal["auto"]

#: What ``learning_rate="auto"`` means: at a constant rate, and at a schedule's peak.
AUTO_RATES = {"sgd": (0.01, 0.05), "rmsprop": (0.001, 0.002), "adam": (0.001, 0.002)}


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingParameters:
    """Gives each classifier a constructor that stores these under their own names."""

    dropout: float | Sequence[float] = 0.0
    alpha: float | Sequence[float] = 0.0
    label_smoothing: float = 0.1
    optimizer: str = "adam"
    learning_rate: float | Auto = "auto"
    momentum: float = 0.9
    schedule: str = "linear"
    warmup: float = 0.15
    epochs: int | Auto = "auto"
    auto_epochs: float = 8
    batch_size: int | Auto = "auto"
    final_epochs: int = 0
    final_learning_rate: float = 0.001
    input_scaling: str | None = "standard"
    augmentation: Augmentation | None = None
    image_shape: Sequence[int] | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    validation_fraction: float | None = None
    early_stopping: bool = False
    patience: int | None = 10
    warm_start: bool = False
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    verbose: bool | int = False


_SIDES = _rules.sequence_of(_rules.COUNT | Rule("-1", lambda side: side == -1))

SHARED_RULES = {
    "hidden_layer_sizes": _rules.COUNT | _rules.sequence_of(_rules.COUNT),
    "dropout": _rules.layerwise(_rules.FRACTION),
    "alpha": _rules.layerwise(_rules.NON_NEGATIVE),
    "label_smoothing": _rules.FRACTION,
    "optimizer": _rules.one_of(*AUTO_RATES),
    "learning_rate": _rules.POSITIVE | _rules.one_of("auto"),
    "momentum": _rules.FRACTION,
    "schedule": _rules.one_of(*SCHEDULES),
    "warmup": _rules.FRACTION,
    "epochs": _rules.COUNT | _rules.one_of("auto"),
    "auto_epochs": _rules.POSITIVE,
    "batch_size": _rules.COUNT | _rules.one_of("auto"),
    "final_epochs": _rules.NATURAL,
    "final_learning_rate": _rules.POSITIVE,
    "input_scaling": _rules.one_of("standard", "range") | _rules.NONE,
    "augmentation": Rule("an Augmentation", lambda v: isinstance(v, Augmentation))
    | _rules.NONE,
    "image_shape": Rule(
        "(height, width) or (height, width, channels), where one side may be -1",
        lambda v: _SIDES.accepts(v) and len(v) in (2, 3) and list(v).count(-1) <= 1,
    )
    | _rules.NONE,
    "class_weight": Rule(
        "a dict of weights of 0 or more",
        lambda v: (
            isinstance(v, dict) and all(map(_rules.NON_NEGATIVE.accepts, v.values()))
        ),
    )
    | _rules.one_of("balanced")
    | _rules.NONE,
    "validation_fraction": _rules.FRACTION | _rules.NONE,
    "early_stopping": _rules.BOOLEAN,
    "patience": _rules.COUNT | _rules.NONE,
    "warm_start": _rules.BOOLEAN,
    "random_state": _rules.NATURAL
    | Rule(
        "a NumPy RandomState or Generator",
        lambda v: isinstance(v, np.random.RandomState | np.random.Generator),
    )
    | _rules.NONE,
    "verbose": _rules.BOOLEAN | _rules.NATURAL,
}

_PARAMETERS = """dropout : float or tuple of float, default={cls.dropout}
        Share of each dense hidden layer's outputs that is zeroed in training.
    alpha : float or tuple of float, default={cls.alpha}
        L2 penalty: each layer adds ``alpha * sum(W**2)`` to the mean loss.
    label_smoothing : float, default={cls.label_smoothing}
        Share of each target that is spread evenly over all classes.
    optimizer : {{"sgd", "rmsprop", "adam"}}, default="{cls.optimizer}"
        The update rule.
    learning_rate : float or "auto", default="auto"
        Step size, at the peak of the schedule. "auto" suits the optimiser.
    momentum : float, default={cls.momentum}
        Classical momentum of "sgd".
    schedule : {{"constant", "linear", "cosine", "exponential"}}, \
default="{cls.schedule}"
        How the learning rate falls, batch by batch, during ``fit``.
    warmup : float, default={cls.warmup}
        Share of the run over which a falling schedule first climbs to its peak.
    epochs : int or "auto", default="auto"
        Passes over the rows. "auto" follows ``auto_epochs``.
    auto_epochs : float, default={cls.auto_epochs}
        What ``epochs="auto"`` comes to on 60,000 rows. A quarter of the rows get
        twice the epochs, but small data does not raise the number past 40.
    batch_size : int or "auto", default="auto"
        Most rows in a batch. "auto" is a 50th of the rows, within 32 and
        {cls._auto_batch_size}.
    final_epochs : int, default=0
        Epochs of a second stage: unaugmented, and with the held-out rows put back.
    final_learning_rate : float, default={cls.final_learning_rate}
        The constant learning rate of the second stage.
    input_scaling : {{"standard", "range"}} or None, default="{cls.input_scaling}"
        Subtract the mean of all training pixels, and divide by their standard
        deviation or their range. ``None`` takes the input as it is.
    augmentation : Augmentation, default=None
        Random distortions of the training batches.
    image_shape : tuple of int, default=None
        ``(height, width)`` or ``(height, width, channels)`` of flat rows; one side
        may be -1. ``None`` means square.
    class_weight : dict or "balanced", default=None
        Weight of each class. It multiplies ``sample_weight``.
    validation_fraction : float, default=None
        Share of each class to hold out, unless ``fit`` gets ``X_val``. ``None``
        means 0.1 with ``early_stopping``, and otherwise 0.
    early_stopping : bool, default=False
        End on the weights of the lowest validation loss.
    patience : int or None, default={cls.patience}
        With ``early_stopping``, stop after this many epochs without a lower
        validation loss. ``None`` runs all epochs.
    warm_start : bool, default=False
        Make ``fit`` continue from the present weights, classes and input scaling.
    random_state : int, RandomState or Generator, default=None
        Seed of the weights, split, shuffling, dropout and augmentation. ``None``
        draws one from the operating system.
    verbose : bool, default=False
        Show a progress bar."""

_ATTRIBUTES = """classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    history_ : dict of lists
        Each epoch's ``loss``, ``accuracy``, mean ``learning_rate`` and ``seconds``;
        with validation also ``val_loss`` and ``val_accuracy``.
    best_epoch_ : int or None
        Index into ``history_`` of the epoch that early stopping went back to.
    n_iter_ : int
        Epochs run so far.
    image_shape_ : tuple of int or None
        Height, width and channels, if they were given or needed.
    pixel_statistics_ : PixelStatistics
        The ``low``, ``high``, ``mean`` and ``std`` of the training pixels.
    n_features_in_ : int
        Number of values in an image.
    feature_names_in_ : ndarray of str
        Column names, if ``X`` had names that are all strings."""

_Class = TypeVar("_Class", bound=type)


def document_shared(cls: _Class) -> _Class:
    """Fill ``$shared_parameters`` and ``$shared_attributes`` into a docstring."""
    text = cls.__doc__ or ""
    # Python 3.13 and later strip a docstring's indentation.
    indent = "\n    " if "\n    Parameters" in text else "\n"
    parameters = f"{getattr(cls, '_family_parameters', '')}\n    {_PARAMETERS}".strip()
    for name, part in (("parameters", parameters), ("attributes", _ATTRIBUTES)):
        filled = part.format(cls=cls).replace("\n    ", indent)
        text = text.replace(f"$shared_{name}", filled)
    cls.__doc__ = text
    return cls
