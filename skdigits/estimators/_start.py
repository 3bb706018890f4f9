"""Where a fit starts: new weights, the classifier's own, or another network's."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skdigits._copies import originals
from skdigits._images import Pixels, square_side
from skdigits._labels import label_text
from skdigits._parts import steps_of
from skdigits._rules import draw_seed
from skdigits.architecture._architecture import ImageScaling
from skdigits.estimators._fitted import Fitted, Layout
from skdigits.estimators._inputs import first_rows, later_rows, with_image_shape
from skdigits.estimators._recipe import Recipe
from skdigits.training._batches import Rows
from skdigits.training._callbacks import Weights
from skdigits.training._engine import Engine
from skdigits.training._pixels import PixelStatistics, is_ink_on_paper
from skdigits.training._rows import make_rows, validation_mask

#: A network to train, all rows, and which of those are held out for validation.
Start = tuple[Fitted, Rows, np.ndarray | None]


def start(
    net: Recipe,
    earlier: Fitted | None,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    *,
    classes: ArrayLike | None = None,
    held_out: float = 0.0,
) -> Start:
    """Check the data, and set up the network that will learn from it."""
    seed = earlier.engine.config.seed if earlier else draw_seed(net.random_state)
    source = earlier or _frozen(net)
    if source is None:
        pixels, y, layout = first_rows(net, X, y)
    else:
        pixels, y = later_rows(net, source, X, y)
        layout = with_image_shape(net, source.layout, pixels)
    known = _classes(net, source, y, classes, may_change=earlier is None)
    outputs = net._outputs_for(known)
    rows = make_rows(pixels, y, outputs, sample_weight, net.class_weight)
    mask = _held_out(rows, held_out, seed) if held_out else None
    if source is None:
        training = rows.X if mask is None else rows.X[~mask]
        statistics = PixelStatistics.of(training, layout.image_shape)
        scaling = _scaling(net, statistics, training, layout)
    else:
        statistics = source.pixel_statistics
        scaling = source.engine.config.architecture.scaling
    shape = layout.image_shape if net._needs_images else None
    config = net._config(shape or (layout.n_features_in,), len(outputs), scaling, seed)
    if earlier and config == earlier.engine.config:
        return replace(earlier, layout=layout, classes=known), rows, mask
    engine = net._make_engine(config)
    if source is None:
        return Fitted(engine, layout, known, statistics), rows, mask
    keeps_classes = np.array_equal(label_text(known), label_text(source.classes))
    _take_over(engine, source.engine, keeps_classes, is_own=earlier is not None)
    fresh = Fitted(engine, layout, known, statistics, source.calibration)
    fitted = replace(earlier or fresh, engine=engine, layout=layout, classes=known)
    return replace(fitted, annealed=source.annealed and keeps_classes), rows, mask


def _held_out(rows: Rows, share: float, seed: int) -> np.ndarray:
    """Mark a share of the distinct images, with all of their copies."""
    distinct, image = np.unique(originals(rows.X), return_inverse=True)
    return validation_mask(rows.Y[distinct].argmax(axis=1), share, seed)[image]


def _frozen(net: Recipe) -> Fitted | None:
    if net.start_from is None:
        return None
    network = steps_of(net.start_from)[-1]
    if "_engine" not in vars(network):
        advice = (
            "Freeze one of its estimators_."
            if hasattr(network, "estimators_")
            else "Pass FrozenEstimator(model), where model is a fitted network."
        )
        raise ValueError(
            f"start_from holds {type(network).__name__}, which is no single fitted "
            f"network. {advice}"
        )
    return Fitted.of(network)


def _classes(
    net: Recipe,
    source: Fitted | None,
    y: np.ndarray,
    classes: ArrayLike | None,
    may_change: bool,
) -> np.ndarray:
    """Return the classes: those of the ``source``, if they cover the labels."""
    labels = net._classes_among(np.unique(y if classes is None else classes))
    if source is not None:
        known = _spelt_like(labels, source.classes)
        covers = set(labels.tolist()) <= set(known.tolist())
        if not may_change and classes is not None and not np.array_equal(labels, known):
            raise ValueError(
                f"classes={classes!r} is not the same as on the first call to "
                f"partial_fit, which had {known.tolist()}."
            )
        if covers or not may_change:
            return known
    if len(labels) < 2:
        raise ValueError(
            f"Training needs two classes or more, but got 1 class: {labels.tolist()}."
        )
    return labels


def _spelt_like(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the classes 0 to 9 as "0" to "9" if the labels are text, and back."""
    text = label_text(classes)
    is_text = [values.dtype.kind in "OU" for values in (labels, classes)]
    if is_text[0] == is_text[1] or not set(text) <= set("0123456789"):
        return classes
    return text.astype(labels.dtype) if is_text[0] else text.astype(np.int64)


def _scaling(
    net: Recipe, statistics: PixelStatistics, X: Pixels, layout: Layout
) -> tuple[float, float] | ImageScaling:
    side = square_side(layout.n_features_in)
    shape = layout.image_shape or (side, side, 1)
    if net.input_scaling == "image" or (
        net.input_scaling == "auto"
        and statistics.paper is not None
        and min(shape[:2]) > 2
        and is_ink_on_paper(X, shape)
    ):
        return ImageScaling(shape)
    return statistics.scaling(net.input_scaling)


def _take_over(
    engine: Engine, source: Engine, keeps_classes: bool, is_own: bool
) -> None:
    """Copy the weights, but for the output layer's if the classes are others."""
    given, weights = source.get_weights(), engine.get_weights()
    if not keeps_classes:
        given |= {name: weights[name] for name in engine.output_weights}
    if _shapes(given) != _shapes(weights):
        raise ValueError(
            "The layers have changed since the last fit, so training cannot continue. "
            "Call fit with warm_start=False to start afresh."
            if is_own
            else "The network in start_from has other layers. Start from a clone of "
            "it, as in clone(network).set_params(start_from=...)."
        )
    engine.set_weights(given)


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in weights.items()}
