"""Model files: JSON and plain arrays in a zip archive. See docs/model-files.md."""

import io
import json
import zipfile
import zlib
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skdigits._files import StrPath, atomic_write
from skdigits._version import __version__
from skdigits.persistence._values import Decoder, encode, refusal

FORMAT, FORMAT_VERSION = "skdigits-model", 3

#: The most bytes that a model file may unpack to.
MAX_BYTES = 2**31


def save_model(model: BaseEstimator, path: StrPath) -> None:
    """Write a model to a file that loads without running any code.

    Parameters
    ----------
    model : estimator
        One of our estimators, a model of the catalogue, a Pipeline of their parts,
        or a fitted search, which is saved as its best model.
    path : str or path
        Where to write. An earlier file stays whole until the new one is complete.

    Raises
    ------
    ValueError
        If a part, such as a custom builder, is more than parameters and arrays.
    """
    arrays: list[np.ndarray] = []
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"skdigits {__version__}",
        "model": encode(model, arrays),
    }
    text = json.dumps(header, indent=1)
    if len(text) + sum(array.nbytes + 256 for array in arrays) > MAX_BYTES:
        raise refusal(f"a model of more than {MAX_BYTES:,} bytes")
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        # A ZipInfo has a fixed date, so that one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"arrays/{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def load_model(path: StrPath) -> Any:
    """Read a file that :func:`save_model` wrote.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        It predicts exactly as the saved one did.

    Raises
    ------
    ValueError
        If the file is damaged, no model file, or from a newer release.
    """
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
                header = json.loads(archive.read("model.json"))
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] <= FORMAT_VERSION:
                    decode = Decoder(header["version"], partial(_read_array, archive))
                    return decode(header["model"])
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged or not a skdigits model file: {error}"
            ) from error
    raise ValueError(
        f"{path} has the newer format version {header['version']}, and this release "
        f"reads up to {FORMAT_VERSION}. Upgrade skdigits."
    )


# What malformed contents can raise, from the archive down to a constructor.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def _read_array(archive: zipfile.ZipFile, number: int) -> np.ndarray:
    # Reading a member to its end is what verifies its checksum.
    data = archive.read(f"arrays/{number}.npy")
    return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
