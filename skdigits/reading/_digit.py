"""From a picture to the strokes of what stands in it, in MNIST's form."""

import numpy as np
from scipy import ndimage

from skdigits.reading._finder import USUAL_HEIGHT, find_lines
from skdigits.reading._ink import Line, Sheet
from skdigits.reading._loading import Picture
from skdigits.reading._mnist_form import SIDE, is_mnist_form, to_mnist_form
from skdigits.reading._segmenter import refitted, strokes_of

#: A picture no longer than this may be a crop from a data set, with nothing but ink.
CROP = 32
# Such a crop's paper is even to within this share of its contrast.
_CLEAN = 0.03
# Below this difference between ink and paper, a crop is blank.
_FAINTEST = 0.05
# Ink is what has this share of the pen's strength, and a speck this share of all ink.
_INKED, _SPECK = 0.25, 0.015
# A second line is part of the picture's subject if it is this sure, and about as large.
_SURE, _ALIKE = 0.84, 0.6
# A line that is less likely than this may be a block of tiny lines.
_LIKELY = 0.75
# Below this score, a picture gets a second look, which counts if it is above.
_DOUBTFUL = 0.6
# Writing that is lower than the subject by this factor does not matter.
_DWARFED = 3.5


def named_row(picture: Picture) -> tuple[str, np.ndarray]:
    """Return a picture's name with its row."""
    return picture.name, to_row(picture)


def to_row(picture: Picture) -> np.ndarray:
    """Return a picture's row of bytes, which is all zero for a blank one."""
    grey = picture.grey()
    for ink in (grey, 1 - grey):
        if is_mnist_form(ink) and ink.max() > 0.5:
            return as_bytes(ink)
    is_crop = _is_from_a_data_set(grey) or _is_cut_to_its_ink(grey)
    return row_of(strokes_in_crop(grey) if is_crop else _strokes(Sheet(grey)))


def _is_from_a_data_set(grey: np.ndarray) -> bool:
    """Tell a small picture whose paper has been cleaned from a small photo of a box."""
    if max(grey.shape) > CROP:
        return False
    near = _CLEAN * np.ptp(grey)
    paper = max(np.mean(abs(grey - end) <= near) for end in (grey.min(), grey.max()))
    return max(grey.shape) < USUAL_HEIGHT or paper > 0.25


def _is_cut_to_its_ink(grey: np.ndarray) -> bool:
    """Tell a black and white picture of one mark that reaches all four edges."""
    if np.ptp(grey) < 0.5 or np.mean((grey > 0.15) & (grey < 0.85)) > 0.05:
        return False
    ink = strokes_in_crop(grey)
    if ink is None:
        return False
    inked = ink > 0.5
    edges = inked[0], inked[-1], inked[:, 0], inked[:, -1]
    # A box runs along the edges, and a grid cuts the paper into many pieces.
    return bool(
        all(edge.any() for edge in edges)
        and np.concatenate(edges).mean() < 0.5
        and ndimage.label(inked, np.ones((3, 3)))[1] == 1
        and ndimage.label(~inked)[1] <= 8
    )


def row_of(strokes: np.ndarray | None) -> np.ndarray:
    """Return strokes, from 0 to 1 with any margin, as a row in MNIST's form."""
    if strokes is None or strokes.max() < 0.5:
        return np.zeros(SIDE * SIDE, np.uint8)
    return as_bytes(to_mnist_form(_cropped(strokes)))


def as_bytes(image: np.ndarray) -> np.ndarray:
    return np.rint(255 * image.ravel()).astype(np.uint8)


def strokes_in_crop(grey: np.ndarray) -> np.ndarray | None:
    """Return the ink of a tight crop, where it may well outweigh the paper."""
    if np.ptp(grey) < _FAINTEST:
        return None
    # Ink may fill half of the area, but less of the edge, and least of the corners.
    light = grey > (grey.min() + grey.max()) / 2
    edge = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    corners = light[[0, 0, -1, -1], [0, -1, 0, -1]]
    ink = grey if 2 * light.mean() + 2 * edge.mean() + corners.mean() < 2.5 else -grey
    ink = (ink - np.quantile(ink, 0.15)).clip(min=0)
    parts, _ = ndimage.label(ink > _INKED * ink.max(), np.ones((3, 3)))
    masses = np.bincount(parts.ravel(), ink.ravel())
    kept = (parts > 0) & (masses > _SPECK * masses[1:].sum())[parts]
    if not kept.any():
        return None
    edges = ndimage.binary_dilation(kept, np.ones((3, 3)))
    return (ink / np.quantile(ink[kept], 0.9)).clip(max=1) * edges


def stacked(parts: list[np.ndarray]) -> np.ndarray:
    """Put the strokes of several lines above each other."""
    parts = [_cropped(part) for part in parts if part.max() > 0.5] or parts
    width = max(part.shape[1] for part in parts)
    return np.vstack(
        [np.pad(part, [(3, 3), (0, width - part.shape[1])]) for part in parts]
    )


def _strokes(sheet: Sheet) -> np.ndarray | None:
    """Return the strokes of a picture's subject: a digit, a line or several lines."""
    lines = _lines(sheet)
    if not lines:
        # The tight crop of a 1 leaves no paper to tell it by.
        is_narrow = sheet.height > 2 * sheet.width
        return strokes_in_crop(np.asarray(sheet.grey)) if is_narrow else None

    def standing(line: Line) -> float:
        off_centre = np.hypot(
            (line.left + line.right) / 2 / sheet.width - 0.5,
            line.y / sheet.height - 0.5,
        )
        return line.height * line.score**4 * (1 - off_centre)

    main, *others = sorted(lines, key=standing, reverse=True)
    rivals = [
        o for o in others if o.score > _SURE and standing(o) > _ALIKE * standing(main)
    ]
    parts = [strokes_of(sheet, refitted(sheet, line)) for line in (main, *rivals[:2])]
    # A column of three would shrink to a 1, so they stand side by side.
    return stacked(parts) if len(parts) < 3 else np.hstack(parts)


def _lines(sheet: Sheet) -> list[Line]:
    """Find the lines. If in doubt, look for a page of tiny ones, or for hairlines."""
    lines = find_lines(sheet, _DWARFED)
    if lines and lines[0].score < _LIKELY:
        tiny = [o for o in find_lines(sheet, _DWARFED, closely=True) if o.score > _SURE]
        if len(tiny) > 2:
            return tiny
    if lines and lines[0].score > _DOUBTFUL:
        return lines
    return [
        line
        for line in find_lines(sheet.hairlines(), _DWARFED)
        if line.score > _DOUBTFUL and line.height > 2 * USUAL_HEIGHT
    ] or lines


def _cropped(strokes: np.ndarray) -> np.ndarray:
    (box,) = ndimage.find_objects((strokes > _INKED).astype(np.uint8))
    return strokes[box]
