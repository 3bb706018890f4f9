"""What a classifier's parameters come to: an engine, and its learning rate."""

from abc import ABCMeta, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from skdigits.architecture import Architecture
from skdigits.architecture._architecture import ImageScaling
from skdigits.architecture._layers import Shape
from skdigits.architecture._stacks import stack
from skdigits.estimators._parameters import AUTO_RATES, Parameters, changed, values_of
from skdigits.training._engine import Engine, EngineConfig


class Recipe(Parameters, metaclass=ABCMeta):
    """All that a fit asks of a classifier. Nothing here depends on an earlier fit."""

    _auto_rates: ClassVar[dict[str, tuple[float, float]]] = AUTO_RATES
    _auto_batch_size: ClassVar[int] = 128
    _needs_images: ClassVar[bool] = False

    @abstractmethod
    def _make_engine(self, config: EngineConfig) -> Engine:
        """Build an untrained network."""

    def _config(
        self,
        shape: Shape,
        n_classes: int,
        scaling: tuple[float, float] | ImageScaling,
        seed: int,
    ) -> EngineConfig:
        described = values_of(self, "layers")
        if self.layers is None:
            architecture = stack(described, shape, n_classes)
        else:
            self._refuse(changed(self, described), "layers", "the layers themselves")
            architecture = Architecture.of(shape, self.layers, n_classes)
        return EngineConfig(
            replace(architecture, scaling=scaling), values_of(self, "engine"), seed
        )

    def _prepare(self, engine: Engine) -> None:
        """Ready the engine for a run of epochs."""

    def _auto_rate(self, engine: Engine, at_peak: bool) -> float:
        return self._auto_rates[self.optimizer][at_peak]

    def _calibrates(self, engine: Engine) -> bool:
        return self.label_smoothing > 0

    def _classes_among(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes that the distinct labels of a new fit make."""
        return labels

    def _outputs_for(self, classes: np.ndarray) -> np.ndarray:
        """Return the label of each of the network's outputs."""
        return classes

    def _refuse(self, names: list[str], rival: str, place: str) -> None:
        """Raise if parameters are set that cannot apply."""
        if names:
            listed = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
            raise ValueError(
                f"{listed} cannot apply together with {rival}, and would be ignored. "
                f"Leave {'it' if len(names) == 1 else 'them'} at the default, and say "
                f"the same in {place}."
            )
