"""What a fit learns, apart from the estimator that will hold it."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np

from skdigits._images import ImageShape
from skdigits.training._calibration import Calibration
from skdigits.training._callbacks import History
from skdigits.training._engine import Engine
from skdigits.training._pixels import PixelStatistics


class Layout(NamedTuple):
    """The form of the training images, which later ones have to share."""

    n_features_in: int
    feature_names_in: np.ndarray | None
    image_shape: ImageShape | None
    channels_first: bool

    @classmethod
    def of(cls, estimator: object) -> Self:
        """Read a fitted classifier's attributes."""
        return cls(*(getattr(estimator, f"{name}_", None) for name in cls._fields))  # type: ignore[arg-type]

    def assign_to(self, estimator: object) -> None:
        """Set the attributes. As in scikit-learn, there is none for missing names."""
        vars(estimator).update({f"{name}_": v for name, v in self._asdict().items()})
        if self.feature_names_in is None:
            del vars(estimator)["feature_names_in_"]


@dataclass(frozen=True)
class Fitted:
    """A classifier's fitted state. Most fields are attributes, less the ``_``."""

    engine: Engine
    layout: Layout
    classes: np.ndarray
    pixel_statistics: PixelStatistics
    calibration: Calibration = field(default_factory=Calibration)
    history: History = field(default_factory=dict)
    best_epoch: int | None = None
    annealed: bool = False

    @classmethod
    def of(cls, estimator: object) -> Self:
        """Read a fitted classifier's attributes."""
        values = (
            getattr(estimator, f"{attribute.name}_") for attribute in fields(cls)[2:]
        )
        return cls(vars(estimator)["_engine"], Layout.of(estimator), *values)

    def assign_to(self, estimator: object) -> None:
        """Make the classifier a fitted one."""
        self.layout.assign_to(estimator)
        values = {
            f"{attribute.name}_": getattr(self, attribute.name)
            for attribute in fields(self)[2:]
        }
        vars(estimator).update(values, _engine=self.engine)

    @property
    def n_epochs(self) -> int:
        return len(self.history.get("loss", ()))
