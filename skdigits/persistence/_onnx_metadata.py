"""What an ONNX file says about the images that its model takes."""

import json
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.preprocessing import MinMaxScaler

from skdigits._images import square_side
from skdigits._parts import first_step_of
from skdigits.architecture._architecture import ImageScaling
from skdigits.training._pixels import PixelStatistics


def metadata(model: BaseEstimator) -> dict[str, str]:
    """Return each entry as JSON, which is null where the model has not kept it."""
    first = first_step_of(model)
    side = square_side(first.n_features_in_)
    shape = getattr(first, "image_shape_", None) or (side and (side, side, 1))
    has_planes = getattr(first, "channels_first_", False)
    entries = {
        "classes": model.classes_.tolist(),
        "image_shape": [int(n) for n in shape] if shape else None,
        "layout": "channels_first" if has_planes else "channels_last",
        **_scale_and_polarity(first),
    }
    return {name: json.dumps(value) for name, value in entries.items()}


def _scale_and_polarity(first: BaseEstimator) -> dict[str, Any]:
    pixels = getattr(first, "pixel_statistics_", None)
    if isinstance(first, MinMaxScaler):
        pixels = PixelStatistics.of_ranges(first.data_min_, first.data_max_)
    if pixels is None:
        return {"scale": None, "polarity": None}
    polarity = None
    if hasattr(first, "architecture_") and isinstance(
        first.architecture_.scaling, ImageScaling
    ):
        polarity = "any"
    elif pixels.paper is not None:
        is_dark = sum(pixels.paper) < pixels.low + pixels.high
        polarity = "light_on_dark" if is_dark else "dark_on_light"
    return {"scale": [pixels.low, pixels.high], "polarity": polarity}
