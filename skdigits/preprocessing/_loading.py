"""Decoding a picture into a small, upright array without transparency."""

import itertools
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from skdigits._images import white_above

#: The most pixels in one picture; a 108-megapixel phone camera stays below it.
MAX_PIXELS = 128_000_000

# Pictures are shrunk by a whole factor, to between this length and twice as much.
_WORKING_SIDE = 480
# Formats that are decoded without starting another program.
_FORMATS = "JPEG PNG BMP GIF TIFF WEBP PPM AVIF JPEG2000 PCX QOI TGA"
_SUFFIXES = (
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .bmp .dib .gif .tif .tiff .webp .pnm .pbm "
    ".pgm .ppm .pfm .avif .heic .heif .hif .jp2 .j2k .pcx .qoi .tga"
)
# Pictures in these forms are reported, and not passed over.
_UNREAD = {
    ".svg": "an SVG drawing",
    ".jxl": "a JPEG XL picture",
    ".psd": "a Photoshop file",
    **dict.fromkeys((".dng", ".cr2", ".cr3", ".nef", ".arw"), "a camera's raw file"),
}
# The TIFF tag whose lowest bit marks a thumbnail.
_SUBFILE_TYPE = 254


def is_picture(path: PurePath) -> bool:
    """Whether a file is named like a picture."""
    return path.suffix.lower() in (*_SUFFIXES.split(), *_UNREAD)


def load_picture(picture: Any, name: str) -> np.ndarray:
    """Return a path, Pillow image or array as ``(channels, h, w)`` in [0, 1]."""
    if isinstance(picture, Image.Image):
        return _from_image(picture, name)
    if not isinstance(picture, str | os.PathLike):
        return _from_array(np.asarray(picture), name)
    with open(picture, "rb") as stream:
        (_, first), *more = itertools.islice(load_pages(stream, name), 2)
    if more:
        raise ValueError(
            f"{name} has several pages, where one picture is expected. Read them all "
            "with skdigits.datasets.read_digits, or pass each as a Pillow image."
        )
    return first


def load_pages(stream: IO[bytes], name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the pixels of each page of a file. Only a TIFF has several."""
    with open_picture(stream, name) as image:
        if not isinstance(image, TiffImageFile) or image.n_frames == 1:
            # A JPEG can be decoded at an eighth of its size, in far less time.
            shrink = max(1, max(image.size) // _WORKING_SIDE)
            width, height = (max(1, side // shrink) for side in image.size)
            image.draft(None, (width, height))
            yield name, _from_image(image, "it")
            return
        for number in range(image.n_frames):
            image.seek(number)
            if not (number and image.tag_v2.get(_SUBFILE_TYPE, 0) & 1):
                yield f"{name} page {number + 1}", _from_image(image, "it")


@contextmanager
def open_picture(stream: IO[bytes], name: str) -> Iterator[Image.Image]:
    """Open a picture of a safe size. What goes wrong in the block names the file."""
    if kind := _UNREAD.get(PurePath(name).suffix.lower()):
        raise ValueError(f"{name} is {kind}, which cannot be read. Save it as PNG.")
    formats = _FORMATS.split()
    if stream.read(8)[4:] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats.append("HEIF")
    stream.seek(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(stream, formats=formats)
        with image:
            _check_size(image.size, "it")
            yield image
    except Image.UnidentifiedImageError as error:
        raise ValueError(f"{name} is not a picture in a known format.") from error
    except (
        *(OSError, EOFError, SyntaxError, ValueError, TypeError, RuntimeError),
        Image.DecompressionBombError,
    ) as error:
        raise ValueError(f"{name} cannot be read: {error}") from error


def _check_size(size: tuple[int, ...], name: str) -> None:
    if not 0 < math.prod(size) <= MAX_PIXELS:
        raise ValueError(
            f"{name} has {math.prod(size):,} pixels; the limit is 1 to {MAX_PIXELS:,}."
        )


def _shrink(image: Image.Image) -> Image.Image:
    factor = max(image.size) // _WORKING_SIDE
    return image.reduce(factor) if factor > 1 else image


def _from_image(image: Image.Image, name: str) -> np.ndarray:
    _check_size(image.size, name)
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(ImageOps.exif_transpose(image)), name)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    mode = "RGBA" if image.has_transparency_data else mode
    small = _shrink(image if image.mode == mode else image.convert(mode))
    if small is not image:
        small.info["exif"] = image.getexif().tobytes()
    return _from_array(np.asarray(ImageOps.exif_transpose(small)), name)


def _from_array(array: np.ndarray, name: str) -> np.ndarray:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} has shape {array.shape} and type {array.dtype}. Expected a path, "
            "a Pillow image, or numbers of shape (h, w) or (h, w, up to 4 channels)."
        )
    _check_size(array.shape[:2], name)
    low, high = min(float(array.min()), 0.0), float(array.max())
    if not math.isfinite(high - low):
        raise ValueError(f"{name} contains NaN or infinity.")
    planes = np.moveaxis(array, 2, 0)
    if max(array.shape) >= 2 * _WORKING_SIDE:
        kind = np.uint8 if array.dtype == np.uint8 else np.float32
        planes = np.array([_shrink(Image.fromarray(p.astype(kind))) for p in planes])
    # White is the next usual limit, so that faint grain is not stretched into ink.
    white = white_above(high)
    planes = (planes.astype(np.float32, order="C") - low) / np.float32(white - low)
    return _without_alpha(planes[:-1], planes[-1]) if len(planes) in (2, 4) else planes


def _without_alpha(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Treat what is opaque as a sheet of paper if it looks like one, else as ink."""
    opaque = alpha > alpha.max() / 2
    if opaque.all():
        return colour
    if not opaque.any():
        return np.zeros_like(alpha)[None]
    box_area = opaque.any(axis=0).sum() * opaque.any(axis=1).sum()
    solid = colour[:, alpha >= 0.9 * alpha.max()]
    if opaque.sum() < 0.6 * box_area or np.ptp(solid, axis=1).max() < 0.1:
        return alpha[None]
    paper = np.median(solid, axis=1)[:, None, None]
    return colour * alpha + paper * (1 - alpha)
