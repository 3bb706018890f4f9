"""What the classifiers ask of an engine, be it NumPy's or Keras's."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from skdigits.architecture import Architecture
from skdigits.training._observers import Observer
from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build an engine. ``settings`` are estimator parameters."""

    architecture: Architecture
    settings: dict[str, Any]
    seed: int


class Engine(ABC):
    """A network with its optimiser. It takes flat rows on the caller's own scale."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint

    @abstractmethod
    def learn(
        self, rows: Rows, validation: Rows | None, stage: Stage, observer: Observer
    ) -> None:
        """Learn from the stage's batches, unless ``observer`` says to stop."""

    @abstractmethod
    def run(self, X: Any, *, hidden: bool = False) -> np.ndarray:
        """Return the logits or, if ``hidden``, the outputs of the layer before."""

    @abstractmethod
    def get_weights(self, *, with_state: bool = False) -> Weights:
        """Return copies of the weights and, if asked, of the optimiser's state."""

    @abstractmethod
    def set_weights(self, weights: Weights) -> None:
        """Take over what :meth:`get_weights` returned."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither views into a shared array nor traced functions survive pickling,
        # so a copy is built anew and given the numbers.
        return type(self), (self.blueprint,), self.get_weights(with_state=True)

    def __setstate__(self, weights: Weights) -> None:
        self.set_weights(weights)
