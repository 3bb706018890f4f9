"""Random distortions of training images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from skdigits import _rules
from skdigits._images import ImageShape, flatten, is_channels_first, resolve_image_shape
from skdigits.training._warp import Warp

_RULES = {
    "rotation": _rules.NON_NEGATIVE,
    "shift": _rules.FRACTION,
    "zoom": _rules.FRACTION,
    "shear": _rules.NON_NEGATIVE,
    "elastic": _rules.FRACTION,
    "shared_by": _rules.COUNT,
}


@dataclass(eq=False, repr=False)
class Augmentation(BaseEstimator):
    """Random distortions, drawn anew for each training image in each epoch.

    All of them compose into one bilinear warp, whose edges are filled from the
    nearest pixel. Validation and prediction always see clean images.

    Parameters
    ----------
    rotation : float, default=10.0
        Largest rotation either way, in degrees.
    shift : float, default=0.1
        Largest shift either way on each axis, as a fraction of that side.
    zoom : float, default=0.1
        Each axis is scaled by its own factor within ``1 - zoom`` and ``1 + zoom``.
    shear : float, default=0.0
        Largest slant either way, in degrees.
    elastic : float, default=0.0
        Standard deviation of a smooth random displacement, as a fraction of the
        side. About 0.03 imitates an unsteady hand.
    shared_by : int, default=1
        Images of a batch that share one draw. At 16 or more, the warp is several
        times as quick, and each image still gets a new draw in each epoch.

    Examples
    --------
    >>> from skdigits import Augmentation, ScratchNetClassifier
    >>> net = ScratchNetClassifier(augmentation=Augmentation(shift=0.05))
    >>> net.set_params(augmentation__rotation=15).augmentation
    Augmentation(rotation=15, shift=0.05)
    """

    rotation: float = 10.0
    shift: float = 0.1
    zoom: float = 0.1
    shear: float = 0.0
    elastic: float = 0.0
    shared_by: int = 1

    def apply(
        self,
        X: ArrayLike,
        *,
        image_shape: Sequence[int] | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> np.ndarray:
        """Return a randomly distorted copy of each image.

        Parameters
        ----------
        X : array-like of shape (n, n_pixels), (n, h, w) or (n, h, w, c)
            The images.
        image_shape : tuple of int, default=None
            Shape of the images in flat rows. ``None`` means square.
        random_state : int or Generator, default=None
            Seed of the distortions.

        Returns
        -------
        ndarray of float32, shaped like X
        """
        if image_shape is not None and is_channels_first((1, *image_shape)):
            stack = np.reshape(X, (len(np.asarray(X)), *image_shape))
            return self.apply(stack, random_state=random_state).reshape(np.shape(X))
        flat, shape = flatten(X)
        flat = check_array(flat, dtype=np.float32)
        shape = shape or resolve_image_shape(image_shape, flat.shape[1])
        warped = self.warp_for(shape)(flat, np.random.default_rng(random_state))
        warped = np.ascontiguousarray(warped)
        if is_channels_first(np.shape(X)):
            return np.moveaxis(warped.reshape(-1, *shape), 3, 1)
        return warped.reshape(np.shape(X))

    def warp_for(self, shape: ImageShape) -> Warp:
        """Check the parameters, and return the function that distorts flat rows."""
        _rules.check_parameters(self, _RULES)
        return Warp(shape, **{name: getattr(self, name) for name in _RULES})
