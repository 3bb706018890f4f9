"""MNIST's form: a digit in a 20-pixel box, centred by mass in 28 by 28 pixels."""

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE, BOX = 28, 20

# Strokes are thickened at this many times the final resolution.
_FINE = 4
# Thinner strokes are brought up to this width, in final pixels. It is MNIST's usual.
_STROKE = 2.3


def is_mnist_form(grey: np.ndarray) -> bool:
    """Whether a light-on-black picture has MNIST's size, box and centre."""
    if grey.shape != (SIDE, SIDE) or not grey.any():
        return False
    extent = max(np.ptp(axis) + 1 for axis in np.nonzero(grey))
    off_centre = abs(np.subtract(ndimage.center_of_mass(grey), SIDE // 2)).max()
    return bool(BOX - 3 <= extent <= BOX and off_centre < 0.6)


def to_mnist_form(digit: np.ndarray) -> np.ndarray:
    """Scale, thicken and centre a tightly cropped digit. Values run from 0 to 1."""
    fine = _fit(digit, BOX * _FINE, Image.Resampling.BICUBIC)
    # Shrinking fades a hairline, which has to survive all the same.
    nearby = ndimage.maximum_filter(fine, 2 * _FINE + 1)
    inked = fine > np.maximum(0.5 * nearby, 0.08)
    growth = (_STROKE * _FINE - _stroke_width(inked)) / 2
    if growth > 0:
        distance = ndimage.distance_transform_edt(~np.pad(inked, int(growth) + 1))
        fine = (growth + 1 - distance).clip(0, 1)
    box = _fit(fine, BOX, Image.Resampling.HAMMING)
    corner = np.rint(SIDE // 2 - np.array(ndimage.center_of_mass(box))).astype(int)
    top, left = corner.clip(0, SIDE - np.array(box.shape))
    canvas = np.zeros((SIDE, SIDE), dtype=np.float32)
    canvas[top : top + box.shape[0], left : left + box.shape[1]] = box / box.max()
    return canvas


def _fit(ink: np.ndarray, length: int, method: Image.Resampling) -> np.ndarray:
    """Resize so that the longer side has ``length`` pixels."""
    height, width = (max(1, round(n * length / max(ink.shape))) for n in ink.shape)
    image = Image.fromarray(ink.astype(np.float32)).resize((width, height), method)
    return np.asarray(image).clip(0, 1)


def _stroke_width(inked: np.ndarray) -> float:
    """Measure a long stroke's width: four times its mean distance from the paper."""
    distance = ndimage.distance_transform_edt(np.pad(inked, 1))
    return 4 * (float(distance[distance > 0].mean()) - 0.5) if inked.any() else np.inf
