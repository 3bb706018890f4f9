"""What a network's layers make of an image."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from skdigits._parts import member_of, steps_of
from skdigits.estimators._base import NetworkClassifier
from skdigits.estimators._fitted import Fitted
from skdigits.estimators._inputs import rows_to_predict
from skdigits.scratch._shipped import with_weights
from skdigits.scratch.layers import Pass, Step


def feature_maps(
    model: BaseEstimator, X: ArrayLike, layer: str | None = None
) -> np.ndarray:
    """Return the output of one layer of a network.

    Parameters
    ----------
    model : fitted classifier
        One of our networks, also inside a Pipeline. Of an ensemble, the first is used.
    X : array-like
        Images, as the model takes them.
    layer : str, default=None
        A name from ``summary()``. ``None`` means the first layer.

    Returns
    -------
    ndarray of shape (n, height, width, channels) or (n, units)
    """
    net, X = _last_step(model, X)
    if not hasattr(net, "architecture_"):
        raise ValueError(f"{type(net).__name__} has no layers of ours to look into.")
    names = [name for name, *_ in net.architecture_.summary()]
    if (layer := layer or names[0]) not in names:
        raise ValueError(
            f"There is no layer {layer!r}. Choose from: {', '.join(names)}."
        )
    network = with_weights(net.architecture_, net._engine.get_weights())
    outputs = []

    def watched(step: Step) -> Step:
        forward, described, context = step
        context.inner = list(map(watched, context.inner))

        def keep(*arguments: object) -> Pass:
            outputs.append(result := forward(*arguments))  # type: ignore[arg-type]
            return result

        return keep if described.name == layer else forward, described, context

    rows = rows_to_predict(net, Fitted.of(net), X)
    rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
    images = rows.reshape(-1, *net.architecture_.input_shape)
    network.forward(network.input(images), list(map(watched, network.steps())))
    return np.moveaxis(outputs[0][0], -1, 0)


def nearest_images(
    model: BaseEstimator, X: ArrayLike, X_train: ArrayLike, n_neighbors: int = 7
) -> np.ndarray:
    """Find the training images that a model sees as most like each image.

    Parameters
    ----------
    model : fitted classifier
        A network compares its last hidden layer's outputs, and any other classifier
        its inputs.
    X, X_train : array-like
        The images to explain, and those to search, as the model takes them.
    n_neighbors : int, default=7
        How many to find for each image.

    Returns
    -------
    ndarray of shape (n, n_neighbors)
        Positions in ``X_train``, the nearest first.
    """

    def features(images: ArrayLike) -> ArrayLike:
        last, images = _last_step(model, images)
        return last.transform(images) if isinstance(last, NetworkClassifier) else images

    search = NearestNeighbors(metric="cosine").fit(features(X_train))
    count = min(n_neighbors, search.n_samples_fit_)
    return search.kneighbors(features(X), count, return_distance=False)


def _last_step(model: BaseEstimator, X: ArrayLike) -> tuple[BaseEstimator, ArrayLike]:
    """Return a model's classifier, or one member of it, and what that gets of ``X``."""
    *before, last = steps_of(model)
    check_is_fitted(last)
    for step in before:
        X = step.transform(X)
    return (last, X) if (member := member_of(last)) is last else _last_step(member, X)
