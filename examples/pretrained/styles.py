"""Redraws MNIST's digits as other hands, pens and scanners would have left them.

MNIST's writers were American, so it has few ones with a flag, crossed sevens or
nines with a curled tail. In much of the world those are the usual forms.
"""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

ZOOM = 4


def restyle(row: np.ndarray, label: int, rng: np.random.Generator):
    """Return a digit's new ink, enlarged and tightly cropped, and its label."""
    image = Image.fromarray(row.reshape(28, 28))
    image = image.resize((28 * ZOOM, 28 * ZOOM), Image.Resampling.BICUBIC)
    if label == 6 and rng.random() < 0.3:
        image, label = image.rotate(180), 9
    # MNIST leans to the right more than most writing does.
    y, x = np.nonzero(np.asarray(image) > 100)
    lean = rng.uniform(0.3, 1) * np.polyfit(y, x, 1)[0] + rng.normal(0.03, 0.07)
    shear = (1, lean, -lean * image.height / 2, 0, 1, 0)
    image = image.transform(image.size, Image.Transform.AFFINE, shear, resample=2)
    pixels = np.asarray(image)
    ink = pixels > rng.uniform(0.4, 0.8) * pixels.max()
    return cropped(add_strokes(ink, label, rng)), label


def cropped(ink: np.ndarray) -> np.ndarray:
    (box,) = ndimage.find_objects(ink.astype(np.uint8))
    return ink[box].astype(np.float32)


def add_strokes(ink: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    """Give a plain 1 a flag or a foot, a 7 a bar, or a 9 a hook."""
    y, x = np.nonzero(ink)
    height = np.ptp(y) + 1
    image = Image.fromarray(ink)
    pen = max(2, round(4 * ndimage.distance_transform_edt(ink)[ink].mean() - 2))

    def at(share):
        """Return the middle of the ink at this share of the height."""
        level = y[np.abs(y - (y.min() + share * height)).argmin()]
        return np.array([x[y == level].mean(), level])

    def draw(start, control, end):
        t = np.linspace(0, 1, 8)[:, None]
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
        ImageDraw.Draw(image).line(curve.ravel().tolist(), 1, pen, joint="curve")

    def bar(middle, length):
        half = length / 2 * np.array([1, rng.uniform(-0.2, 0.1)])
        middle = middle + half * rng.uniform(-0.25, 0.25)
        draw(middle - half, middle + rng.normal(0, 1.5, 2), middle + half)

    top, bottom = at(0.04), at(0.96)
    if label == 1 and ink.sum(axis=1).max() < 2.2 * pen and rng.random() < 0.8:
        stem = np.arctan2(*(bottom - top))
        angle = min(stem - np.radians(rng.uniform(22, 58)), -np.radians(20))
        angle = max(angle, -np.radians(68))
        flag = (
            height * rng.uniform(0.2, 0.65) * np.array([np.sin(angle), np.cos(angle)])
        )
        draw(top, top + flag / 2 + rng.uniform(0, 0.05) * height, top + flag)
        if rng.random() < 0.4:
            bar(bottom, height * rng.uniform(0.35, 0.95))
    elif label == 7 and rng.random() < 0.5:
        bar(at(rng.uniform(0.48, 0.62)), height * rng.uniform(0.3, 0.75))
    elif label == 9 and rng.random() < 0.5:
        tail = ink[y.max() - height // 5 :]
        if tail.sum(axis=1).max() < 2 * pen:
            reach, drop = (
                height * rng.uniform(0.25, 0.5),
                height * rng.uniform(0.05, 0.2),
            )
            end = bottom + np.array([-reach, rng.uniform(-1, 0.7) * drop])
            draw(bottom, bottom + np.array([-0.3 * reach, drop]), end)
    return np.asarray(image)


def stretched(digit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the proportions, and sometimes break a stroke."""
    height, width = digit.shape
    size = (max(1, round(width * np.exp(rng.uniform(-0.35, 0.25)))), height)
    new = np.array(Image.fromarray(digit).resize(size, Image.Resampling.BILINEAR))
    if rng.random() < 0.15:
        # The pen skips, or a ruled line is taken out across the digit.
        start = rng.integers(height)
        new[start : start + rng.integers(3, 9)] = 0
    return new if new.max() > 0.5 else digit


def scanned(digit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Imitate a coarse scan, in which a digit with broad strokes fills the height."""
    side, frame = rng.choice([8, 8, 8, 12, 16, 16, 16, 16]), 48
    own = digit.shape[1] / digit.shape[0]
    # Scanners' software keeps a digit's proportions, or gives all the same.
    aspect = rng.choice(
        [own, rng.uniform(0.5, 0.78), 1],
        p=[0.2, 0.75, 0.05] if side == 8 else [0.5, 0.2, 0.3],
    )
    width = int(np.clip(frame * min(aspect, rng.uniform(1.5, 4) * own), 2, frame))
    growth = min(int(rng.integers(0, 4 if side == 8 else 3)), (width - 1) // 2)
    size = width - 2 * growth, frame - 2 * growth
    fitted = np.asarray(Image.fromarray(digit).resize(size, Image.Resampling.BOX))
    inked = np.pad(fitted > 0.4 * fitted.max(), growth)
    left = np.clip((frame - width) // 2 + rng.integers(-3, 4), 0, frame - width)
    page = np.zeros((frame, frame), np.float32)
    page[:, left : left + width] = ndimage.distance_transform_edt(~inked) <= growth
    small = np.asarray(Image.fromarray(page).reduce(frame // side))
    if side == 16 and rng.random() < 0.25:
        return (small > 0.4 * small.max()).astype(np.float32)
    if side == 16:  # Some scanners' software smooths as it shrinks.
        return ndimage.gaussian_filter(small, rng.uniform(0, 0.7), mode="constant")
    return small
