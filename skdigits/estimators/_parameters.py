"""The classifiers' parameters, each with its default, rule, role and text."""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from skdigits import _rules
from skdigits._rules import Rule, layerwise, one_of
from skdigits.architecture import Layer
from skdigits.training._augmentation import Augmentation
from skdigits.training._schedules import SCHEDULES, Schedule

Auto = Literal["auto"]
#: "layers" writes the list of layers, and "engine" is built into the engine.
Role = Literal["layers", "engine", "fit"]

#: The optimisers, each with what ``learning_rate="auto"`` means: at a constant rate,
#: and at a schedule's peak.
AUTO_RATES = {
    "sgd": (0.01, 0.05),
    "rmsprop": (0.001, 0.002),
    "adam": (0.001, 0.002),
    "muon": (0.01, 0.05),
}


CNN_RATES = AUTO_RATES | {"adam": (0.001, 0.008)}


def parameter(
    default: Any,
    rule: Rule,
    kind: str,
    text: str,
    role: Role = "fit",
    *,
    first: bool = False,
) -> Any:
    """Declare a parameter. Only the ``first`` can be passed by position."""
    metadata = {"rule": rule, "kind": kind, "text": text, "role": role}
    return field(default=default, kw_only=not first, metadata=metadata)


def like(
    cls: type, name: str, default: Any, *, first: bool = False, **changes: Any
) -> Any:
    """Declare one of ``cls``'s parameters again, with another default."""
    (original,) = (declared for declared in fields(cls) if declared.name == name)
    return parameter(default, **{**original.metadata, **changes}, first=first)


def check_parameters(estimator: BaseEstimator) -> None:
    """Raise a ``ValueError`` for the first parameter that breaks its rule."""
    rules = {declared.name: declared.metadata["rule"] for declared in fields(estimator)}
    _rules.check_parameters(estimator, rules)


def values_of(estimator: BaseEstimator, role: Role) -> dict[str, Any]:
    """Return the parameters of one role, in a form that compares with ``==``."""
    names = [
        declared.name
        for declared in fields(estimator)
        if declared.metadata["role"] == role
    ]
    values = {name: getattr(estimator, name) for name in names}
    return {
        name: tuple(value) if isinstance(value, list | np.ndarray) else value
        for name, value in values.items()
    }


def changed(estimator: BaseEstimator, values: Mapping[str, Any]) -> list[str]:
    """Return the names among ``values`` that differ from their defaults."""
    defaults = {declared.name: declared.default for declared in fields(estimator)}
    return [name for name, value in values.items() if value != defaults[name]]


_SIDES = _rules.sequence_of(_rules.COUNT | Rule("-1", lambda side: side == -1))
_AUTO = one_of("auto")


@dataclass(eq=False, repr=False)
class Parameters:
    """Gives each classifier a constructor that stores these under their own names."""

    hidden_layer_sizes: int | Sequence[int] = parameter(
        (256, 128),
        _rules.COUNT | _rules.sequence_of(_rules.COUNT),
        "tuple of int",
        "Units in each dense hidden layer. ``()`` gives none.",
        "layers",
    )
    dropout: float | Sequence[float] = parameter(
        0.0,
        layerwise(_rules.FRACTION),
        "float or tuple of float",
        "Share of each dense hidden layer's outputs that is zeroed in training.",
        "layers",
    )
    alpha: float | Sequence[float] = parameter(
        0.0,
        layerwise(_rules.NON_NEGATIVE),
        "float or tuple of float",
        "L2 penalty: each layer adds ``alpha * sum(W**2)`` to the mean loss.",
        "layers",
    )
    batch_norm: str | Sequence[str | None] | None = parameter(
        None,
        layerwise(one_of("before_activation", "after_activation") | _rules.NONE),
        '{"before_activation", "after_activation"}, None, or tuple of them',
        "Where each hidden layer's batch normalisation goes: ahead of its activation, "
        "or after its activation and dropout, as the next layer's input.",
        "layers",
    )
    batch_norm_momentum: float = parameter(
        0.9,
        _rules.SHARE,
        "float",
        "Inertia of the running statistics. Keras's 0.99 is too slow for short runs. 1 "
        "freezes them, for fine-tuning.",
        "layers",
    )
    layers: Sequence[Layer] | None = parameter(
        None,
        _rules.sequence_of(Rule("a Layer", lambda v: isinstance(v, Layer)))
        | _rules.NONE,
        "list of Layer",
        "Hidden layers from ``skdigits.architecture``, in place of those that the "
        "other parameters describe. The output layer is added.",
    )
    label_smoothing: float = parameter(
        0.1,
        _rules.FRACTION,
        "float",
        "Share of each target that is spread evenly over all classes. Above 0, the "
        "probabilities are calibrated afterwards.",
        "engine",
    )
    optimizer: Any = parameter(
        "adam",
        one_of(*AUTO_RATES),
        '{"sgd", "rmsprop", "adam", "muon"} or object',
        "The update rule.",
        "engine",
    )
    learning_rate: float | Literal["auto", "adaptive"] = parameter(
        "auto",
        _rules.POSITIVE | one_of("auto", "adaptive"),
        'float, "auto" or "adaptive"',
        'Step size, at the peak of the schedule. "auto" suits the optimiser. For '
        'fine-tuning, "adaptive" multiplies that by the share of the rows that the '
        "network misreads at the start.",
    )
    momentum: float = parameter(
        0.9, _rules.FRACTION, "float", 'Momentum of "sgd" and "muon".', "engine"
    )
    schedule: Schedule = parameter(
        "linear",
        one_of(*SCHEDULES) | _rules.FUNCTION,
        '{"constant", "linear", "cosine", "exponential"} or callable',
        "How the learning rate falls, batch by batch, during ``fit``. A function takes "
        "the progress after the warm-up, from 0 to 1, and returns a factor.",
    )
    warmup: float = parameter(
        0.15,
        _rules.FRACTION,
        "float",
        "Share of the run over which a falling schedule first climbs to its peak.",
    )
    epochs: int | Auto = parameter(
        "auto",
        _rules.COUNT | _AUTO,
        'int or "auto"',
        'Passes over the rows. "auto" follows ``auto_epochs``.',
    )
    auto_epochs: float = parameter(
        8,
        _rules.POSITIVE,
        "float",
        'What ``epochs="auto"`` comes to on 60,000 rows. A quarter of the rows get '
        "twice the epochs, but small data does not raise the number past 40.",
    )
    batch_size: int | Auto = parameter(
        "auto",
        _rules.COUNT | _AUTO,
        'int or "auto"',
        'Most rows in a batch. "auto" is a 50th of the rows, within 32 and '
        "{cls._auto_batch_size}.",
    )
    final_epochs: int = parameter(
        0,
        _rules.NATURAL,
        "int",
        "Epochs of a second stage: unaugmented, and with the held-out rows put back.",
    )
    final_learning_rate: float = parameter(
        0.001,
        _rules.POSITIVE,
        "float",
        "The constant learning rate of the second stage.",
    )
    input_scaling: str | None = parameter(
        "auto",
        one_of("standard", "range", "image", "auto") | _rules.NONE,
        '{"standard", "range", "image", "auto"} or None',
        '"standard" and "range" subtract the mean of all training pixels, and divide '
        'by their spread or range. "image" standardises each image by itself, and '
        'makes its ink the higher, so that any scale and polarity will do. "auto" is '
        'that if the training images are ink on paper, and otherwise "standard". '
        "``None`` takes the input as it is.",
    )
    check_pixels: bool = parameter(
        True,
        _rules.BOOLEAN,
        "bool",
        "Refuse any image that is plainly on another scale or other paper than the "
        "training images, unless each is scaled by itself.",
    )
    augmentation: Augmentation | None = parameter(
        None,
        Rule("an Augmentation", lambda v: isinstance(v, Augmentation)) | _rules.NONE,
        "Augmentation",
        "Random distortions of the training batches.",
    )
    image_shape: Sequence[int] | None = parameter(
        None,
        Rule(
            "(height, width) or (height, width, channels), where one side may be -1",
            lambda v: _SIDES.accepts(v) and len(v) in (2, 3) and list(v).count(-1) <= 1,
        )
        | _rules.NONE,
        "tuple of int",
        "``(height, width)`` or ``(height, width, channels)`` of flat rows; one side "
        "may be -1. Rows of one channel after another have ``(channels, height, "
        "width)``. ``None`` means square.",
    )
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = parameter(
        None,
        Rule(
            "a dict of weights of 0 or more",
            lambda v: (
                isinstance(v, dict)
                and all(map(_rules.NON_NEGATIVE.accepts, v.values()))
            ),
        )
        | one_of("balanced")
        | _rules.NONE,
        'dict or "balanced"',
        "Weight of each class. It multiplies ``sample_weight``.",
    )
    validation_fraction: float | None = parameter(
        None,
        _rules.FRACTION | _rules.NONE,
        "float",
        "Share of each class to hold out, unless ``fit`` gets ``X_val``. ``None`` "
        "means 0.1 with ``early_stopping``, and otherwise 0.",
    )
    early_stopping: bool = parameter(
        False,
        _rules.BOOLEAN,
        "bool",
        "End on the weights of the lowest validation loss.",
    )
    patience: int | None = parameter(
        10,
        _rules.COUNT | _rules.NONE,
        "int or None",
        "With ``early_stopping``, stop after this many epochs without a lower "
        "validation loss. ``None`` runs all epochs.",
    )
    warm_start: bool = parameter(
        False,
        _rules.BOOLEAN,
        "bool",
        "Make ``fit`` continue from the present weights, classes and input scaling.",
    )
    start_from: Any = parameter(
        None,
        Rule(
            "a FrozenEstimator around one of our fitted models",
            lambda v: isinstance(v, FrozenEstimator),
        )
        | _rules.NONE,
        "FrozenEstimator",
        "A fitted network with the same layers, or a Pipeline that ends in one, whose "
        "weights, classes and input scaling a new fit starts from. Labels that it "
        "lacks get a new output layer. Being frozen, it survives ``clone``.",
    )
    random_state: int | np.random.RandomState | np.random.Generator | None = parameter(
        None,
        _rules.NATURAL
        | Rule(
            "a NumPy RandomState or Generator",
            lambda v: isinstance(v, np.random.RandomState | np.random.Generator),
        )
        | _rules.NONE,
        "int, RandomState or Generator",
        "Seed of the weights, split, shuffling, dropout and augmentation. ``None`` "
        "draws one from the operating system.",
    )
    verbose: bool | int = parameter(
        False, _rules.BOOLEAN | _rules.NATURAL, "bool", "Show a progress bar."
    )


@dataclass(eq=False, repr=False)
class ConvolutionParameters:
    """What the two convolutional classifiers add."""

    filters: int | Sequence[int] = parameter(
        (24, 48, 64),
        layerwise(_rules.COUNT),
        "tuple of int",
        "Filters in each convolution.",
        "layers",
        first=True,
    )
    kernel_size: int | Sequence[int] = parameter(
        (5, 3),
        layerwise(_rules.COUNT),
        "int or tuple of int",
        "Side of each convolution's square kernel.",
        "layers",
    )
    strides: int | Sequence[int] = parameter(
        1,
        layerwise(_rules.COUNT),
        "int or tuple of int",
        "Stride of each convolution.",
        "layers",
    )
    padding: str | Sequence[str] = parameter(
        "same",
        layerwise(one_of("same", "valid")),
        '{"same", "valid"} or tuple of them',
        '"same" surrounds each convolution\'s input with zeros, to keep its size.',
        "layers",
    )
    pool_size: int | Sequence[int] = parameter(
        2,
        layerwise(_rules.COUNT),
        "int or tuple of int",
        "Side of the pooling window after each convolution; 1 means no pooling.",
        "layers",
    )
    conv_dropout: float | Sequence[float] = parameter(
        0.0,
        layerwise(_rules.FRACTION),
        "float or tuple of float",
        "Dropout after each block.",
        "layers",
    )


_BLOCKS = """\
Each entry of ``filters`` makes a block: a convolution, max pooling, the activation and
dropout. Dense layers and a softmax follow.

A parameter that takes a tuple gives one value to each layer. Its last value repeats and
spare values go unused, so it combines with any depth in a search. Pooling, strides and
``padding="valid"`` spare an axis that they would shrink below 3 pixels, so any setting
works on small images."""

_ATTRIBUTES = """\
classes_ : ndarray of shape (n_classes,)
    The labels, sorted.
architecture_ : Architecture
    The list of layers, with the input's shape and scaling.
calibration_ : named tuple
    The ``temperature`` and the ``bend`` that calibrate the output layer's logits.
history_ : dict of lists
    Each epoch's ``loss``, ``accuracy``, mean ``learning_rate`` and ``seconds``;
    with validation also ``val_loss`` and ``val_accuracy``.
best_epoch_ : int or None
    Index into ``history_`` of the epoch that early stopping went back to.
n_iter_ : int
    Epochs run so far.
image_shape_ : tuple of int or None
    Height, width and channels, if they were given or needed.
channels_first_ : bool
    Whether the training images were ``(n, c, h, w)``, as flat rows then have to be.
annealed_ : bool
    Whether the last ``fit`` had a falling rate, which makes ``partial_fit`` gentle.
pixel_statistics_ : PixelStatistics
    The ``low``, ``high``, ``mean`` and ``std`` of the training pixels.
n_features_in_ : int
    Number of values in an image.
feature_names_in_ : ndarray of str
    Column names, if ``X`` had names that are all strings."""

_Class = TypeVar("_Class", bound=type)


def documented(cls: _Class) -> _Class:
    """Fill ``$blocks``, ``$parameters`` and ``$attributes`` into a docstring."""
    order = sorted(
        fields(cls), key=lambda f: (f.kw_only, f.metadata["role"] != "layers")
    )
    entries = [
        f"{declared.name} : {declared.metadata['kind']}, default={declared.default!r}\n"
        + textwrap.fill(
            declared.metadata["text"].format(cls=cls),
            80,
            initial_indent="    ",
            subsequent_indent="    ",
        )
        for declared in order
    ]
    text = inspect.cleandoc(cls.__doc__ or "").replace(
        "$parameters", "\n".join(entries)
    )
    cls.__doc__ = text.replace("$blocks", _BLOCKS).replace("$attributes", _ATTRIBUTES)
    return cls
