"""Decoding a picture into a small, upright array without transparency."""

import inspect
import io
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from skdigits._images import is_channels_first, white_above

#: The most pixels in one picture; a 108-megapixel phone camera stays below it.
MAX_PIXELS = 128_000_000
#: Pictures are shrunk by a whole factor, to between this area and four times as much.
DIGIT_AREA, PAGE_AREA = 150_000, 1_200_000

# Formats that are decoded without starting another program.
_FORMATS = "JPEG PNG BMP DIB GIF TIFF WEBP PPM AVIF JPEG2000 PCX QOI TGA"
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
_PDF = b"%PDF-"
# The pixels of a PDF's page, and those for its small writing: A4 at 300 dots an inch.
_PDF_AREA, _PDF_DETAIL = 3 * PAGE_AREA, 8_700_000
# The TIFF tag whose lowest bit marks a thumbnail.
_SUBFILE_TYPE = 254
# Neither PDFium nor the filters of warnings may be used by two threads at once.
_lock = threading.Lock()


class Detail:
    """A shrunk picture's original, which is decoded only if small writing needs it.

    It has ``zoom`` pixels for each of the shrunk picture's.
    """

    def __init__(self, load: Callable[[], Image.Image | np.ndarray], zoom: float):
        self._load, self.zoom = cache(load), zoom

    def grey(self, box: tuple[int, int, int, int]) -> np.ndarray:
        """Return a part of the original, as :meth:`Picture.grey` does."""
        original, (left, top, right, bottom) = self._load(), box
        if isinstance(original, np.ndarray):
            return _from_array(
                original[top:bottom, left:right], "It", MAX_PIXELS
            ).grey()
        box = left, top, min(right, original.width), min(bottom, original.height)
        return _from_image(original.crop(box), "It", MAX_PIXELS).grey()


@dataclass(frozen=True)
class Picture:
    """``planes`` are ``(channels, h, w)`` in [0, 1], shrunk by ``scale``."""

    name: str
    planes: np.ndarray
    scale: float = 1.0
    detail: Detail | None = None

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


def is_file(picture: Any) -> bool:
    """Whether something is a file: as a path, as its bytes, or opened."""
    kinds = str | os.PathLike | bytes | bytearray | memoryview
    return isinstance(picture, kinds) or hasattr(picture, "read")


def content_of(file: Any) -> bytes:
    """Return all bytes of a file. An open one stays where it was, if it can seek."""
    if isinstance(file, str | os.PathLike):
        return Path(file).read_bytes()
    if not hasattr(file, "read"):
        return bytes(file)
    if isinstance(file, io.TextIOBase):
        raise ValueError(
            'A picture\'s file is open for text. Open it with the mode "rb".'
        )
    if inspect.iscoroutinefunction(file.read):
        raise ValueError(
            "A picture's file is asynchronous. Pass its bytes: await file.read()."
        )
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    position = file.tell()
    try:
        file.seek(0)
        return file.read()
    finally:
        file.seek(position)


def name_of(picture: Any, number: int) -> str:
    """Return what to call a picture: its file's name, or else its number."""
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    names = (getattr(picture, attribute, None) for attribute in ("filename", "name"))
    return next((n for n in names if n and isinstance(n, str)), f"Picture {number}")


def load_picture(picture: Any, name: str, area: int) -> Picture:
    """Load a path, a file's bytes, a file object, a Pillow image or an array."""
    if isinstance(picture, Picture):
        return picture
    if isinstance(picture, Page):
        return picture.load(area)
    if isinstance(picture, Image.Image):
        return _from_image(picture, name, area)
    if not is_file(picture):
        return _from_array(np.asarray(picture), name, area)
    first, *more = pages_in(content_of(picture), name)
    if more:
        raise ValueError(
            f"{name} has several pages, where one picture is expected. Pass "
            "skdigits.preprocessing.read_pages(path), which lists them."
        )
    return first.load(area)


def read_pages(
    path: str | os.PathLike[str] | bytes | IO[bytes],
) -> Sequence[Image.Image]:
    """Return each page of a PDF or a TIFF, or the one picture of any other file.

    Parameters
    ----------
    path : str, path, bytes or file object
        The file.

    Returns
    -------
    sequence of PIL.Image.Image
        Upright, and shrunk to a few megapixels if they were larger. A page is decoded
        when it is asked for, so that a long file takes little memory.
    """
    return _Pages(pages_in(content_of(path), name_of(path, 0)))


class Page(NamedTuple):
    """A picture that is yet to be decoded: a frame or page of a file's bytes."""

    name: str
    content: bytes
    number: int = 0

    def load(self, area: int) -> Picture:
        """Decode the page, shrunk towards ``area``."""
        if self.content.startswith(_PDF):
            picture = _from_image(self._drawn(_PDF_AREA), self.name, area)
            zoom = picture.scale * math.sqrt(_PDF_DETAIL / _PDF_AREA)
            return replace(
                picture, detail=Detail(partial(self._drawn, _PDF_DETAIL), zoom)
            )
        with open_picture(io.BytesIO(self.content), self.name) as image:
            if self.number:
                image.seek(self.number)
            # A JPEG can be decoded at an eighth of its size, in far less time.
            longest, shrink = max(image.size), _factor(image.size, area)
            image.draft(
                None, (max(1, image.width // shrink), max(1, image.height // shrink))
            )
            planes = _from_image(image, "it", area).planes
        scale = longest / max(planes.shape[1:])
        return Picture(self.name, planes, scale, _detail(self._decoded, scale))

    def _drawn(self, area: int) -> Image.Image:
        """Draw a PDF's page with so many pixels, whatever size it claims."""
        with _open_pdf(self.content, self.name) as document:
            page = document[self.number]
            zoom = math.sqrt(area / math.prod(page.get_size()))
            with closing(page.render(zoom)) as bitmap:
                return bitmap.to_pil().copy()

    def _decoded(self) -> Image.Image:
        with open_picture(io.BytesIO(self.content), self.name) as image:
            if self.number:
                image.seek(self.number)
            return ImageOps.exif_transpose(image)


def _detail(load: Callable[[], Any], scale: float) -> Detail | None:
    return Detail(load, scale) if scale > 1 else None


def pages_in(content: bytes, name: str) -> list[Page]:
    """List a file's pages. Only a PDF or a TIFF has several."""
    numbers: Sequence[int] = [0]
    if content.startswith(_PDF):
        with _open_pdf(content, name) as document:
            numbers = range(len(document))
    elif content.startswith((b"II", b"MM")):
        with open_picture(io.BytesIO(content), name) as image:
            numbers = [
                number
                for number, frame in enumerate(ImageSequence.Iterator(image))
                if not (number and frame.getexif().get(_SUBFILE_TYPE, 0) & 1)
            ]
    if len(numbers) == 1:
        return [Page(name, content)]
    return [Page(f"{name} page {number + 1}", content, number) for number in numbers]


class _Pages(Sequence[Image.Image]):
    def __init__(self, pages: list[Page]) -> None:
        self.pages = pages

    def __len__(self) -> int:
        return len(self.pages)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Pages(self.pages[index])
        colours = self.pages[index].load(PAGE_AREA).colours()
        return Image.fromarray(np.rint(255 * colours).astype(np.uint8))

    def __add__(self, other: Sequence[Any]) -> Sequence[Any]:
        if isinstance(other, _Pages):
            return _Pages(self.pages + other.pages)
        return [*self, *other]

    def __radd__(self, other: Sequence[Any]) -> Sequence[Any]:
        return [*other, *self]


def undecoded(pictures: Any) -> Any:
    """Return what :func:`read_pages` gave as its pages, and anything else as it is."""
    return pictures.pages if isinstance(pictures, _Pages) else pictures


@contextmanager
def _open_pdf(content: bytes, name: str) -> Iterator[Any]:
    """Open a PDF with its form's fields filled in. Closing it closes its pages."""
    import pypdfium2

    try:
        with _lock, closing(pypdfium2.PdfDocument(content)) as document:
            document.init_forms()
            yield document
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
    scale = max(image.size) / max(picture.planes.shape[1:])
    detail = _detail(partial(ImageOps.exif_transpose, image), scale)
    return replace(picture, scale=scale, detail=detail)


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
    scale = array.shape[1] / planes.shape[2]
    return Picture(name, planes, scale, _detail(partial(np.asarray, array), scale))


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
