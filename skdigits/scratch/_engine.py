"""The NumPy network, as the classifiers use it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from skdigits._images import Pixels, chunks, dense_rows, rows_per_chunk
from skdigits._workers import parallel_map
from skdigits.scratch._updates import OptimizerState
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import OPTIMIZERS
from skdigits.scratch.training import train
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._callbacks import Callback, CallbackList, Scores, Weights
from skdigits.training._engine import Engine, EngineConfig
from skdigits.training._schedules import Rates

# Images go through a convolution this many at a time, so that it works in the cache.
_IMAGES_AT_ONCE, _FEW = 64, 32

_Part = TypeVar("_Part")


def resolve(table: Mapping[str, _Part], part: str | _Part) -> _Part:
    """Return the part of this name, or the user's own object as it is."""
    return table[part] if isinstance(part, str) else part


class ScratchEngine(Engine):
    """Trains and runs a :class:`Network`."""

    def __init__(self, config: EngineConfig) -> None:
        super().__init__(config)
        self.network, settings = Network(config.architecture), config.settings
        rng = np.random.default_rng(config.seed)
        self.network.initialize(resolve(INITIALIZERS, settings["init"]), rng)
        self.loss = resolve(LOSSES, settings["loss"])
        rule = settings["optimizer"]
        if isinstance(rule, str):
            rule = OPTIMIZERS[rule](float(settings["momentum"]))
        self.optimizer = OptimizerState.fresh(rule, self.network)

    def learn(
        self,
        batches: ShuffledBatches,
        rates: Rates,
        callback: Callback,
        validation: Rows | None = None,
    ) -> None:
        batches = replace(batches, rows=self._smoothed(batches.rows))
        callback.on_start(self.evaluate(batches.rows.take(slice(_FEW)))["loss"])
        scorer = _Scorer(self, validation and self._smoothed(validation))
        callbacks = CallbackList([scorer, callback])
        train(self.network, self.loss, self.optimizer, batches, rates, callbacks)

    def run(self, X: Pixels, *, hidden: bool = False) -> np.ndarray:
        # In float32, a row's last bits depend on which rows come with it. Only
        # convolutions on many images gain enough to be worth that.
        dtype = np.float64 if self._is_dense or X.shape[0] <= _FEW else np.float32
        z = self._forward(X, dtype, hidden)
        return z if hidden or not hasattr(self.loss, "logits") else self.loss.logits(z)

    def evaluate(self, rows: Rows) -> Scores:
        """Return the loss and the accuracy on some rows."""
        return self.score(rows._replace(X=self._forward(rows.X, np.float32)))

    def score(self, outputs: Rows) -> Scores:
        """Return the loss and the accuracy of some outputs."""
        z, Y, weights = outputs.X, outputs.Y, outputs.weights.astype(float)
        loss = np.average(self.loss.value(z, Y), weights=weights)
        accuracy = np.average(z.argmax(axis=1) == Y.argmax(axis=1), weights=weights)
        return {
            "loss": float(loss) + self.network.penalty(),
            "accuracy": float(accuracy),
        }

    def get_weights(self, *, with_state: bool = False) -> Weights:
        state = {"sums": self.optimizer.sums, "t": np.array(self.optimizer.t)}
        arrays = self.network.weights | (state if with_state else {})
        return {name: array.copy() for name, array in arrays.items()}

    def set_weights(self, weights: Weights) -> None:
        for name, array in self.network.weights.items():
            array[...] = weights[name].reshape(array.shape)
        if "t" in weights:
            self.optimizer.sums[:], self.optimizer.t = (
                weights["sums"],
                int(weights["t"]),
            )

    @property
    def _is_dense(self) -> bool:
        return len(self.network.architecture.input_shape) == 1

    def _forward(self, X: Pixels, dtype: type, hidden: bool = False) -> np.ndarray:
        size = rows_per_chunk(X.shape[1]) if self._is_dense else _IMAGES_AT_ONCE
        forward, n_rows = partial(_forward, self.network, dtype, hidden), X.shape[0]
        if n_rows <= size:
            parts = [forward(dense_rows(X))]
        else:
            parts = parallel_map(forward, chunks(X, size), count=-(-n_rows // size))
        return np.ascontiguousarray(np.concatenate(parts), float)

    def _smoothed(self, rows: Rows) -> Rows:
        share = np.float32(self.config.settings["label_smoothing"])
        return rows._replace(Y=(1 - share) * rows.Y + share / rows.Y.shape[1])


class StandInEngine(ScratchEngine):
    """Predicts for a network of the Keras engine, where that is not installed."""

    def __init__(self, config: EngineConfig) -> None:
        plain = {
            "init": "glorot",
            "loss": "cross_entropy",
            "optimizer": "sgd",
            "momentum": 0,
        }
        super().__init__(replace(config, settings=plain))
        # Saved again, the file is still one for Keras.
        self.config = config


def _forward(network: Network, dtype: type, hidden: bool, X: np.ndarray) -> np.ndarray:
    x = network.input(X, dtype)
    return (network.hidden(x) if hidden else network.forward(x)[0]).T


class _Scorer(Callback):
    """Adds the loss and the accuracy to each epoch's scores."""

    def __init__(self, engine: ScratchEngine, validation: Rows | None) -> None:
        self.engine, self.validation = engine, validation
        self.seen: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def on_batch(self, batch: Rows, outputs: Sequence[np.ndarray]) -> None:
        z = np.concatenate(outputs) if outputs[1:] else outputs[0]
        self.seen.append((z, batch.Y, batch.weights))

    def on_epoch(self, epoch: int, scores: Scores) -> None:
        rate = scores.pop("learning_rate")
        joined = map(np.concatenate, zip(*self.seen, strict=True))
        scores |= self.engine.score(Rows(*joined))
        self.seen.clear()
        if self.validation is not None:
            held_out = self.engine.evaluate(self.validation)
            scores |= {f"val_{name}": value for name, value in held_out.items()}
        scores["learning_rate"] = rate
