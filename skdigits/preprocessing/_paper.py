"""Taking the paper away: its colour, its lighting and which way round the ink is."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

#: A picture no longer than this is a crop or a drawing, not a photo of a page.
SMALL = 48


def ink_map(picture: np.ndarray) -> np.ndarray:
    """Return how much each pixel differs from the paper around it, from 0 to 1.

    A digit that fills its picture in broad strokes comes back shrunk to ``SMALL``.
    """
    if max(picture.shape) > SMALL and _is_crop(picture.mean(axis=0)):
        picture = np.array([_shrink(plane, SMALL) for plane in picture])
    is_page = max(picture.shape) > SMALL
    grey = picture.mean(axis=0)
    if _strokes_are_light(grey) if is_page else _minority_is_light(grey):
        picture = 1 - picture
    if is_page:
        picture = _blur(picture)
    planes = np.concatenate([picture, picture.mean(axis=0, keepdims=True)])
    paper = _even_paper(planes)
    if paper is None:
        # Whatever is dark and narrow is filled in. Shadows and table tops are wide.
        paper = _closing(planes, max(max(picture.shape) // 12, 3))
    darkening = np.maximum(paper - planes, 0)
    colours, overall = darkening[:-1], darkening[-1]
    # A coloured pen may darken one channel only, but it has to darken the whole.
    depth = np.sqrt(np.einsum("chw,chw->hw", colours, colours) / len(colours))
    depth = np.minimum(depth, 2 * overall)
    # A shadow dims ink and paper alike, so their ratio stays put. What is much darker
    # than the paper is rather a table, whose marks fade out.
    light = paper.max(axis=0)
    return depth * light / light.clip(min=max(0.15, 0.55 * float(light.max()))) ** 2


def centrality(shape: tuple[int, ...]) -> np.ndarray:
    """Return weights that fall from 1 in a picture's middle to 0.1 at its sides."""
    y, x = (1 - 0.9 * np.linspace(-1, 1, n, dtype=np.float32) ** 2 for n in shape)
    return np.outer(y, x)


def _shrink(plane: np.ndarray, length: int) -> np.ndarray:
    size = [math.ceil(n * min(1, length / max(plane.shape))) for n in plane.shape[::-1]]
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BOX))


def _blur(picture: np.ndarray) -> np.ndarray:
    """Average out the grain of neighbouring pixels."""
    p = np.pad(picture, [(0, 0), (1, 1), (1, 1)], mode="edge")
    p = p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
    return (p[..., :-2] + 2 * p[..., 1:-1] + p[..., 2:]) / 16


def _sides(array: np.ndarray) -> list[np.ndarray]:
    return [array[0], array[-1], array[:, 0], array[:, -1]]


def _minority_is_light(grey: np.ndarray) -> bool:
    """Vote on a crop, where ink may fill half the area but less of edge and corners."""
    light = grey > (grey.min() + grey.max()) / 2
    edge, corners = np.concatenate(_sides(light)), light[[0, 0, -1, -1], [0, -1, 0, -1]]
    return bool(2 * light.mean() + 2 * edge.mean() + corners.mean() < 2.5)


def _is_crop(grey: np.ndarray) -> bool:
    """Whether broad strokes span the picture, rather than a shadow or a table."""
    grey = _shrink(grey, 64)
    if np.ptp(grey) < 0.2:
        return False
    if min(grey.shape) < 0.4 * max(grey.shape) and len(grey) == max(grey.shape):
        return True  # Only a 1 is cut out so narrowly.
    darkness = (grey.max() - grey) / np.ptp(grey)
    darkness = 1 - darkness if _minority_is_light(grey) else darkness
    ink = darkness > 0.5
    broad = ndimage.median_filter(ink, 5, mode="nearest")
    # A line across a digit meets several strokes; a shadow or a sheet it meets once.
    entries = [(np.diff(m * 1, prepend=0) > 0).sum(axis=1) for m in (broad, broad.T)]
    middle = broad[tuple(slice(n // 7, n - n // 7) for n in ink.shape)]
    return bool(
        max(broad.any(axis=0).sum(), broad.any(axis=1).sum()) > 0.75 * max(ink.shape)
        and max(np.mean(count > 1) for count in entries) > 0.12
        and np.mean(ink != broad) < 0.15 * ink.mean()
        and np.mean(abs(darkness - 0.5) < 0.2) < 0.25
        and middle.mean() > 0.3 * ink.mean()
        and sum(side.mean() > 0.8 for side in _sides(ink)) < 2
        and ndimage.distance_transform_edt(broad).max() < 0.24 * max(ink.shape)
    )


def _strokes_are_light(grey: np.ndarray) -> bool:
    """Vote on a page, where ink is what is narrow and unlike its surroundings."""
    grey = _shrink(grey, 160)
    radius, step = max(grey.shape) // 12, max(1, max(grey.shape) // 26)
    coarse = ndimage.median_filter(grey[::step, ::step], size=7, mode="nearest")
    median = coarse.repeat(step, 0).repeat(step, 1)[: len(grey), : grey.shape[1]]

    def darkness(image: np.ndarray, usual: np.ndarray) -> float:
        # Widening the dark areas lets them take back their corners, which are narrow.
        paper = ndimage.minimum_filter(_closing(image, radius), radius)
        depth = (np.minimum(paper, usual) - image).clip(min=0)
        return float((centrality(image.shape) * depth**3).sum())

    # Most paper is light, so light ink has to make its case.
    middle, bright, brightest = np.quantile(grey, [0.5, 0.75, 0.88]).tolist()
    outshines = median.clip(min=brightest if middle > 0.5 else bright)
    odds = 4 if bright > 0.45 else 1
    return darkness(1 - grey, 1 - outshines) > odds * darkness(grey, median) + 0.02


def _even_paper(picture: np.ndarray) -> np.ndarray | None:
    """Return the paper's one colour, if there is no lighting to speak of."""
    step = 1 + max(picture.shape) // 128
    sample = picture[:, ::step, ::step].reshape(len(picture), -1)
    paper = np.quantile(sample, 0.85, axis=1).astype(np.float32)
    grey = picture.mean(axis=0)
    level = abs(np.concatenate(_sides(grey)) - paper.mean()) <= 0.06 * np.ptp(grey)
    # In a crop, ink that reaches the edge says nothing against even light.
    if level.mean() > (0.85 if max(grey.shape) > SMALL else 0.1):
        return paper[:, None, None]
    return None


def _closing(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the morphological closing of the last two axes by a square.

    The edges are drawn outward, so a sliver of table along one counts as wide.
    Doubling the window in 16-bit steps is ten times as quick as SciPy's filter.
    """
    margin = [(0, 0)] * (image.ndim - 2) + [(2 * radius, 2 * radius)] * 2
    levels = np.pad((image * 65535).astype(np.uint16), margin, mode="edge")
    for extreme in (np.maximum, np.minimum):
        for _ in "yx":
            window = 1
            while jump := min(window, 2 * radius + 1 - window):
                levels = extreme(levels[..., jump:], levels[..., :-jump])
                window += jump
            levels = levels.swapaxes(-1, -2)
    return levels / np.float32(65535)
