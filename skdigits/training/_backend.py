"""What the shared estimator asks of a network, be it NumPy's or Keras's."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from skdigits.training._images import ImageShape
from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

if TYPE_CHECKING:
    from skdigits.training._monitor import Monitor


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a network: ``settings`` are estimator parameters."""

    settings: dict[str, Any]
    n_features: int
    n_classes: int
    image_shape: ImageShape | None
    scaling: tuple[float, float]
    seed: int


class Backend(ABC):
    """A network with its optimiser. It takes pixels on the caller's own scale."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither views into a shared array nor traced functions survive pickling,
        # so a copy is built anew and given the numbers.
        return type(self), (self.blueprint,), self.get_state()

    def __setstate__(self, state: list[np.ndarray]) -> None:
        self.set_state(state)

    def smooth(self, Y: np.ndarray) -> np.ndarray:
        """Apply label smoothing to one-hot targets."""
        share = np.float32(self.blueprint.settings["label_smoothing"])
        return (1 - share) * Y + share / Y.shape[1]

    @abstractmethod
    def train(
        self, rows: Rows, stage: Stage, monitor: "Monitor", **extras: Any
    ) -> None:
        """Run the stage's epochs, reporting to ``monitor`` until it says to stop."""

    @abstractmethod
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the class probabilities of a chunk of float32 rows."""

    @abstractmethod
    def evaluate(self, X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's loss, without the penalty, and its likeliest class."""

    @abstractmethod
    def penalty(self) -> float:
        """Return the L2 penalty of the present weights."""

    @abstractmethod
    def weight_names(self) -> list[str]:
        """Name the arrays of :meth:`get_weights`, as ``layer/role``."""

    @abstractmethod
    def get_weights(self) -> list[np.ndarray]:
        """Return copies of the arrays that predictions depend on."""

    @abstractmethod
    def set_weights(self, weights: list[np.ndarray]) -> None:
        """Take over what :meth:`get_weights` returned."""

    @abstractmethod
    def get_state(self) -> list[np.ndarray]:
        """Return copies of the weights and of all else that training changes."""

    @abstractmethod
    def set_state(self, state: list[np.ndarray]) -> None:
        """Take over what :meth:`get_state` returned."""

    @abstractmethod
    def layers(self) -> list[tuple[str, tuple[int, ...], int]]:
        """Return each layer's name, output shape and number of parameters."""
