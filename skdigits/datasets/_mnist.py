"""Downloading MNIST."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_file, get_data_home
from sklearn.utils import Bunch

from skdigits._files import StrPath
from skdigits.datasets._idx import read_idx
from skdigits.datasets._sources import File

MIRROR = "https://storage.googleapis.com/cvdf-datasets/mnist"

# The published MD5 sums of the contents. Mirrors compress them differently.
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte.gz": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte.gz": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte.gz": "27ae3e4e09519cfbb04c329615203637",
}
_PARTS = {"train": ["train"], "test": ["t10k"], "all": ["train", "t10k"]}
_DESCRIPTION = (
    "MNIST: 60,000 training and 10,000 test images of handwritten digits, 28 by 28 "
    "pixels from 0 (paper) to 255 (ink). Made by Yann LeCun, Corinna Cortes and "
    "Christopher Burges from NIST's data. Licence: CC BY-SA 3.0."
)


def fetch_mnist(
    *,
    subset: Literal["train", "test", "all"] = "train",
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
    as_frame: bool = False,
    base_url: str = MIRROR,
    n_retries: int = 3,
    delay: float = 1.0,
) -> Any:
    """Load MNIST, downloading its 12 MB the first time.

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        The 60,000 training images, the 10,000 test images, or both in that order.
    data_home : str or path, default=None
        The files are cached in its ``mnist`` folder. ``None`` means scikit-learn's
        data folder.
    download_if_missing : bool, default=True
        If false, raise an ``OSError`` instead of downloading.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.
    as_frame : bool, default=False
        Return ``data`` and ``target`` as pandas objects, and both in ``frame``.
    base_url : str
        A server that has the four gzipped IDX files.
    n_retries : int, default=3
        Further attempts after a failed download.
    delay : float, default=1.0
        Seconds between attempts.

    Returns
    -------
    Bunch or tuple
        ``data`` (n, 784), ``target``, ``images`` (n, 28, 28), ``frame``,
        ``feature_names``, ``target_names`` and ``DESCR``. Pixels are uint8.
    """
    if subset not in _PARTS:
        raise ValueError(f"subset must be 'train', 'test' or 'all', not {subset!r}.")
    folder = Path(get_data_home(data_home)) / "mnist"

    def load(name: str) -> np.ndarray:
        path = folder / name
        if not _is_intact(path):
            if not download_if_missing:
                raise OSError(f"{path} is missing or damaged, and downloads are off.")
            _download(f"{base_url.rstrip('/')}/{name}", path, n_retries, delay)
        return read_idx(File.at(path))

    parts = _PARTS[subset]
    images = np.concatenate([load(f"{part}-images-idx3-ubyte.gz") for part in parts])
    labels = np.concatenate([load(f"{part}-labels-idx1-ubyte.gz") for part in parts])
    data: Any = images.reshape(len(images), -1)
    target: Any = labels.astype(np.int64)
    names = [f"pixel{i}" for i in range(data.shape[1])]
    frame = None
    if as_frame:
        data, target = (
            pd.DataFrame(data, columns=names),
            pd.Series(target, name="label"),
        )
        frame = pd.concat([data, target], axis=1)
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        images=images,
        frame=frame,
        feature_names=names,
        target_names=np.arange(10),
        DESCR=_DESCRIPTION,
    )


def _is_intact(path: Path) -> bool:
    try:
        with File.at(path).open() as stream:
            digest = hashlib.md5(stream.read(), usedforsecurity=False)
    except (FileNotFoundError, ValueError):
        return False
    return digest.hexdigest() == CHECKSUMS[path.name]


def _download(url: str, path: Path, n_retries: int, delay: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        fetch_file(url, path.parent, path.name, n_retries=n_retries, delay=delay)
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Could not download {url} ({error}). If this machine is offline, copy "
            f"the file into {path.parent}."
        ) from error
    if not _is_intact(path):
        path.unlink()
        raise OSError(f"{url} does not have MNIST's checksum, and was discarded.")
