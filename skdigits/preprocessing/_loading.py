"""Decoding a picture into a small, upright array without transparency."""

import itertools
import math
import os
import threading
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from skdigits._images import is_channels_first, white_above

#: The most pixels in one picture; a 108-megapixel phone camera stays below it.
MAX_PIXELS = 128_000_000
#: Pictures are shrunk by a whole factor, to between this area and four times as much.
DIGIT_AREA, PAGE_AREA = 150_000, 1_200_000

# Formats that are decoded without starting another program.
_FORMATS = "JPEG PNG BMP GIF TIFF WEBP PPM AVIF JPEG2000 PCX QOI TGA"
_SUFFIXES = (
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .bmp .dib .gif .tif .tiff .webp .pnm .pbm "
    ".pgm .ppm .pfm .avif .heic .heif .hif .jp2 .j2k .pcx .qoi .tga .pdf"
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
# Neither PDFium nor the filters of warnings may be used by two threads at once.
_lock = threading.Lock()


@dataclass(frozen=True)
class Picture:
    """``planes`` are ``(channels, h, w)`` in [0, 1], shrunk by ``scale``."""

    name: str
    planes: np.ndarray
    scale: float = 1.0

    def grey(self) -> np.ndarray:
        """Return a grey in which a pen of any colour is dark."""
        return (
            self.planes.mean(axis=0, dtype=np.float32) + self.planes.min(axis=0)
        ) / 2

    def colours(self) -> np.ndarray:
        """Return ``(h, w, 3)``, for showing."""
        return np.moveaxis(
            np.broadcast_to(self.planes, (3, *self.planes.shape[1:])), 0, 2
        )


def is_picture(path: PurePath) -> bool:
    """Whether a file is named like a picture."""
    return path.suffix.lower() in (*_SUFFIXES.split(), *_UNREAD)


def load_picture(picture: Any, name: str, area: int) -> Picture:
    """Load a path, a Pillow image or an array."""
    if isinstance(picture, Picture):
        return picture
    if isinstance(picture, Image.Image):
        return _from_image(picture, name, area)
    if not isinstance(picture, str | os.PathLike):
        return _from_array(np.asarray(picture), name, area)
    with open(picture, "rb") as stream:
        pages = load_pages(stream, name, area)
        first, *more = itertools.islice(pages, 2)
        pages.close()
    if more:
        raise ValueError(
            f"{name} has several pages, where one picture is expected. Pass "
            "skdigits.preprocessing.read_pages(path), which lists them."
        )
    return first


def read_pages(path: str | os.PathLike[str]) -> list[Image.Image]:
    """Return each page of a PDF or a TIFF, or the one picture of any other file.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    list of PIL.Image.Image
        Upright, and shrunk to a few megapixels if they were larger.
    """
    with open(path, "rb") as stream:
        pages = load_pages(stream, os.fspath(path), PAGE_AREA)
        return [
            Image.fromarray(np.rint(255 * p.colours()).astype(np.uint8)) for p in pages
        ]


def load_pages(stream: IO[bytes], name: str, area: int) -> Generator[Picture]:
    """Yield each page of a file. Only a PDF or a TIFF has several."""
    if stream.read(5) == b"%PDF-":
        yield from _pdf_pages(stream, name, area)
        return
    with open_picture(stream, name) as image:
        if not isinstance(image, TiffImageFile) or image.n_frames == 1:
            # A JPEG can be decoded at an eighth of its size, in far less time.
            longest, shrink = max(image.size), _factor(image.size, area)
            image.draft(
                None, (max(1, image.width // shrink), max(1, image.height // shrink))
            )
            planes = _from_image(image, "it", area).planes
            yield Picture(name, planes, longest / max(planes.shape[1:]))
            return
        for number in range(image.n_frames):
            image.seek(number)
            if not (number and image.tag_v2.get(_SUBFILE_TYPE, 0) & 1):
                yield replace(
                    _from_image(image, "it", area), name=f"{name} page {number + 1}"
                )


def _pdf_pages(stream: IO[bytes], name: str, area: int) -> Iterator[Picture]:
    import pypdfium2

    try:
        with _lock:
            document = pypdfium2.PdfDocument(stream)
            count = len(document)
        for number in range(count):
            with _lock:
                page = document[number]
                # Whatever size the page claims, it is drawn with this many pixels.
                zoom = math.sqrt(3 * PAGE_AREA / math.prod(page.get_size()))
                image = page.render(zoom).to_pil().copy()
                page.close()
            own = f"{name} page {number + 1}" if count > 1 else name
            yield _from_image(image, own, area)
    except pypdfium2.PdfiumError as error:
        raise ValueError(f"{name} cannot be read: {error}") from error


@contextmanager
def open_picture(stream: IO[bytes], name: str) -> Iterator[Image.Image]:
    """Open a picture of a safe size. What goes wrong in the block names the file."""
    if kind := _UNREAD.get(PurePath(name).suffix.lower()):
        raise ValueError(f"{name} is {kind}, which cannot be read. Save it as PNG.")
    formats = _FORMATS.split()
    stream.seek(4)
    if stream.read(4) == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats.append("HEIF")
    stream.seek(0)
    try:
        with _lock, warnings.catch_warnings():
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


def _factor(size: tuple[int, ...], area: int) -> int:
    return max(1, math.isqrt(math.prod(size) // area))


def _shrink(image: Image.Image, area: int) -> Image.Image:
    factor = _factor(image.size, area)
    return image.reduce(factor) if factor > 1 else image


def _from_image(image: Image.Image, name: str, area: int) -> Picture:
    _check_size(image.size, name)
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(ImageOps.exif_transpose(image)), name, area)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    mode = "RGBA" if image.has_transparency_data else mode
    small = _shrink(image if image.mode == mode else image.convert(mode), area)
    if small is not image:
        small.info["exif"] = image.getexif().tobytes()
    picture = _from_array(np.asarray(ImageOps.exif_transpose(small)), name, area)
    return replace(picture, scale=max(image.size) / max(picture.planes.shape[1:]))


def _from_array(array: np.ndarray, name: str, area: int) -> Picture:
    if array.ndim == 2:
        array = array[..., None]
    elif is_channels_first((1, *array.shape)):
        array = np.moveaxis(array, 0, 2)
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
    if _factor(array.shape[:2], area) > 1:
        kind = np.uint8 if array.dtype == np.uint8 else np.float32
        planes = np.array(
            [_shrink(Image.fromarray(p.astype(kind)), area) for p in planes]
        )
    # White is the next usual limit, so that faint grain is not stretched into ink.
    white = white_above(high)
    planes = (planes.astype(np.float32, order="C") - low) / np.float32(white - low)
    planes = (
        _without_alpha(planes[:-1], planes[-1]) if len(planes) in (2, 4) else planes
    )
    return Picture(name, planes, array.shape[1] / planes.shape[2])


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
