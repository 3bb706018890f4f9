"""What the classifiers ask of an engine, be it NumPy's or Keras's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skdigits._images import Pixels
from skdigits.architecture import Architecture, BatchNorm
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._callbacks import Callback, Weights
from skdigits.training._schedules import Rates


@dataclass(frozen=True)
class EngineConfig:
    """All that it takes to build an engine. ``settings`` are estimator parameters."""

    architecture: Architecture
    settings: dict[str, Any]
    seed: int


class Engine(ABC):
    """A network with its optimiser. It takes flat rows on the caller's own scale."""

    def __init__(self, config: EngineConfig) -> None:
        self.config = config

    @abstractmethod
    def learn(
        self,
        batches: ShuffledBatches,
        rates: Rates,
        callback: Callback,
        validation: Rows | None = None,
    ) -> None:
        """Take a step on each batch of each epoch, unless ``callback`` says to stop."""

    @abstractmethod
    def run(self, X: Pixels, *, hidden: bool = False) -> np.ndarray:
        """Return the logits or, if ``hidden``, the outputs of the layer before."""

    @abstractmethod
    def get_weights(self, *, with_state: bool = False) -> Weights:
        """Return copies of the weights and, if asked, of the optimiser's state."""

    @abstractmethod
    def set_weights(self, weights: Weights) -> None:
        """Take over what :meth:`get_weights` returned."""

    @property
    def momenta(self) -> dict[str, float]:
        """The momentum of each of batch norm's statistics that is not frozen."""
        return {
            name: layer.momentum
            for name, (layer, role, _) in self.config.architecture.weights.items()
            if isinstance(layer, BatchNorm)
            and role in layer.running
            and layer.momentum < 1
        }

    @property
    def output_weights(self) -> list[str]:
        """The names of the output layer's weights."""
        network = self.config.architecture
        return [n for n, w in network.weights.items() if w.layer is network.layers[-1]]

    @contextmanager
    def restored_on_error(self) -> Iterator[None]:
        """Undo training that fails, so that no half-trained or NaN model remains."""
        state = self.get_weights(with_state=True)
        try:
            yield
        except BaseException:
            self.set_weights(state)
            raise

    def __reduce__(self) -> tuple[type[Self], tuple[EngineConfig], Weights]:
        # Traced functions do not survive pickling, so a copy is built anew.
        return type(self), (self.config,), self.get_weights(with_state=True)

    def __setstate__(self, weights: Weights) -> None:
        self.set_weights(weights)
