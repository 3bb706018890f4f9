"""What reading gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skdigits.datasets._header import Header
from skdigits.datasets._naming import listing


@dataclass(frozen=True)
class Dataset:
    """Images, with all that their file says about them.

    ``source`` names what was read. ``ids`` are a table's own, or the names of
    pictures. ``pixel_names`` are those of the columns of ``X``, and ``shape`` is that
    in which the file stores an image, if it has one.
    """

    source: str
    X: np.ndarray
    y: np.ndarray | None = None
    ids: pd.Series | None = None
    pixel_names: Sequence[str] | None = None
    shape: tuple[int, ...] = (-1,)

    @property
    def images(self) -> np.ndarray:
        """``X``, with each image in its stored shape."""
        return self.X.reshape(len(self.X), *self.shape)

    def as_frame(self, wanted: Sequence[str]) -> pd.DataFrame:
        """Return the pixels under the column names that a model was fitted on.

        Columns are matched by name or, where names are numbered, by their place in
        the image: OpenML's pixel1 is Kaggle's pixel0.
        """
        given, columns = self.pixel_names, range(len(wanted))
        if given is not None and sorted(given) == sorted(wanted):
            return pd.DataFrame(self.X, columns=given)[list(wanted)]
        header = Header(wanted, len(wanted))
        if given is not None and not (
            header.is_numbered(columns)
            and Header(given, len(given)).is_numbered(columns)
        ):
            raise ValueError(
                f"{self.source} has other column names than the model was fitted on: "
                f"it lacks {listing([name for name in wanted if name not in given])}."
            )
        names = [wanted[i] for i in header.in_order(columns)]
        return pd.DataFrame(self.X, columns=names)[list(wanted)]
