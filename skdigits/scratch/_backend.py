"""The training loop that joins the network, its loss and its optimiser."""

from typing import Any

import numpy as np

from skdigits.scratch.activations import ACTIVATIONS
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import OPTIMIZERS
from skdigits.training._backend import Backend, Blueprint
from skdigits.training._monitor import Monitor
from skdigits.training._rows import Rows
from skdigits.training._rules import as_tuple, per_layer
from skdigits.training._stage import Stage, Step


class ScratchBackend(Backend):
    """Trains and runs a :class:`Network`."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        settings = blueprint.settings
        hidden = as_tuple(settings["hidden_layer_sizes"])
        self.network = Network(
            sizes=(blueprint.n_features, *hidden, blueprint.n_classes),
            activation=ACTIVATIONS[settings["activation"]],
            dropout=per_layer(settings["dropout"], len(hidden)),
            alpha=per_layer(settings["alpha"], len(hidden) + 1),
        )
        self.network.initialize(
            INITIALIZERS[settings["init"]], np.random.default_rng(blueprint.seed)
        )
        self.loss = LOSSES[settings["loss"]]
        self.optimizer = OPTIMIZERS[settings["optimizer"]](
            self.network.parameters, self.network.gradient, float(settings["momentum"])
        )

    # The monitor reports a diverging fit; NumPy's warnings would only bury that.
    @np.errstate(over="ignore", invalid="ignore")
    def train(self, rows: Rows, stage: Stage, monitor: Monitor, **extras: Any) -> None:
        X, Y, _ = rows.take(slice(stage.batch_size))
        monitor.start_from(float(self.evaluate(X, Y)[0].mean()) + self.penalty())
        for epoch in stage.epochs:
            rng = np.random.default_rng([stage.seed, epoch, 1])
            totals = np.zeros(2)
            for block, steps in stage.blocks(rows, epoch):
                totals += self._learn(block, steps, stage.learning_rate, rng)
                monitor.advance(len(block.X))
            loss, accuracy = (totals / rows.weights.sum(dtype=float)).tolist()
            rate = stage.learning_rate * float(stage.factors(rows, epoch).mean())
            monitor.end_epoch(loss + self.penalty(), accuracy, rate)
            if monitor.should_stop:
                break

    def _learn(
        self, block: Rows, steps: list[Step], rate: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take a step on each batch; return the block's summed loss and accuracy."""
        # NumPy is slow along short rows, so Y and z are stored column by column.
        X, Y = self._scale(block.X), self.smooth(np.asfortranarray(block.Y))
        weights = block.weights[:, None]
        outputs = []
        for batch, factor in steps:
            z, a, slopes = self.network.forward(X[batch], rng)
            z = np.asfortranarray(z)
            delta = self.loss.delta(z, Y[batch])
            delta *= weights[batch] / len(z)
            self.network.backward(delta, a, slopes)
            self.optimizer.step(rate * factor)
            outputs.append(z)
        z = np.concatenate(outputs)
        correct = z.argmax(axis=1) == Y.argmax(axis=1)
        return block.weights @ self.loss.value(z, Y), block.weights @ correct

    def _scale(self, X: np.ndarray) -> np.ndarray:
        """Apply the input scaling in place."""
        factor, offset = self.blueprint.scaling
        if (factor, offset) != (1, 0):
            X *= factor
            X += offset
        return X

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        # In float64, a row's answer does not depend on which rows come with it.
        z = self.network.output(self._scale(X.astype(np.float64)))
        return self.loss.probabilities(z)

    def evaluate(self, X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = self.network.output(self._scale(X.astype(np.float32)))
        return self.loss.value(z, self.smooth(Y)), z.argmax(axis=1)

    def penalty(self) -> float:
        return self.network.penalty()

    def _weights(self) -> list[np.ndarray]:
        layers = zip(self.network.W, self.network.b, strict=True)
        return [array for layer in layers for array in layer]

    def weight_names(self) -> list[str]:
        layers = self.layers()
        return [f"{name}/{role}" for name, *_ in layers for role in ("kernel", "bias")]

    def get_weights(self) -> list[np.ndarray]:
        return [array.copy() for array in self._weights()]

    def set_weights(self, weights: list[np.ndarray]) -> None:
        for own, new in zip(self._weights(), weights, strict=True):
            own[:] = new.reshape(own.shape)

    def get_state(self) -> list[np.ndarray]:
        optimizer = self.optimizer
        return [*self.get_weights(), optimizer.sums.copy(), np.array(optimizer.t)]

    def set_state(self, state: list[np.ndarray]) -> None:
        *weights, sums, t = state
        self.set_weights(weights)
        self.optimizer.sums[:] = sums
        self.optimizer.t = int(t)

    def layers(self) -> list[tuple[str, tuple[int, ...], int]]:
        names = [f"dense_{i}" for i in range(1, len(self.network.W))] + ["output"]
        layers = zip(names, self.network.W, self.network.b, strict=True)
        return [(name, b.shape, W.size + b.size) for name, W, b in layers]
