"""The NumPy network, as the classifiers use it."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from skdigits._images import dense_rows, rows_per_chunk
from skdigits.scratch._learner import Learner
from skdigits.scratch._team import Team, team_of
from skdigits.scratch.initializers import INITIALIZERS
from skdigits.scratch.losses import LOSSES
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import OPTIMIZERS
from skdigits.training._engine import Blueprint, Engine, Weights
from skdigits.training._observers import Observer, Scores
from skdigits.training._rows import Rows
from skdigits.training._stage import Stage

# A thread pays for its upkeep from this many multiplications and rows in a batch.
_WORK_PER_THREAD, _ROWS_PER_THREAD = 5e6, 16
_SMALL_NETWORK = 400_000
# Images go through a convolution this many at a time, so that it works in the cache.
_IMAGES_AT_ONCE, _FEW = 64, 32


def resolve(table: dict[str, Any], part: Any) -> Any:
    """Return the part of this name, or the user's own object as it is."""
    return table[part] if isinstance(part, str) else part


class ScratchEngine(Engine):
    """Trains and runs a :class:`Network`."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        architecture, settings = blueprint.architecture, blueprint.settings
        self.network = Network(architecture)
        rng = np.random.default_rng(blueprint.seed)
        self.network.initialize(resolve(INITIALIZERS, settings["init"]), rng)
        self.loss = resolve(LOSSES, settings["loss"])
        optimizer = settings["optimizer"]
        if isinstance(optimizer, str):
            optimizer = OPTIMIZERS[optimizer](float(settings["momentum"]))
        self.learner = Learner(self.network, self.loss, optimizer)
        self._work = architecture.multiplications

    # An observer reports a diverging fit; NumPy's warnings would only bury that.
    @np.errstate(over="ignore", invalid="ignore")
    def learn(
        self, rows: Rows, validation: Rows | None, stage: Stage, observer: Observer
    ) -> None:
        rows = rows._replace(Y=self._smooth(rows.Y))
        with self._team_for(stage, rows) as team:
            observer.on_start(
                self._evaluate(rows.take(slice(stage.batch_size)))["loss"]
            )
            for epoch in stage.epochs:
                factors = stage.factors(rows, epoch)
                rates = stage.learning_rate * factors
                batches, seed = stage.batches(rows, epoch), [stage.seed, epoch, 1]
                z, Y, weights = [], [], []
                for batch, outputs in self.learner.learn(
                    batches, rates.tolist(), team, seed
                ):
                    z += outputs
                    Y.append(batch.Y)
                    weights.append(batch.weights)
                    observer.on_batch()
                scores = self._score(np.hstack(z).T, np.vstack(Y), np.hstack(weights))
                if validation is not None:
                    held = self._evaluate(
                        validation._replace(Y=self._smooth(validation.Y))
                    )
                    scores |= {f"val_{name}": value for name, value in held.items()}
                rate = stage.learning_rate * float(factors.mean())
                observer.on_epoch(epoch, scores | {"learning_rate": rate})
                if observer.should_stop:
                    break

    def run(self, X: Any, *, hidden: bool = False) -> np.ndarray:
        if hidden:
            return self._forward(X, -1)
        z = self._forward(X)
        return self.loss.logits(z) if hasattr(self.loss, "logits") else z

    def get_weights(self, *, with_state: bool = False) -> Weights:
        state = self._sums() | {"t": np.array(self.learner.t)} if with_state else {}
        return {name: a.copy() for name, a in (self.network.weights | state).items()}

    def set_weights(self, weights: Weights) -> None:
        state = self._sums() if "t" in weights else {}
        for name, own in (self.network.weights | state).items():
            own[:] = weights[name].reshape(own.shape)
        self.learner.t = int(weights.get("t", self.learner.t))

    def _sums(self) -> Weights:
        return {f"sums {i}": piece.sums for i, piece in enumerate(self.learner.pieces)}

    def _team_for(self, stage: Stage, rows: Rows) -> AbstractContextManager[Team]:
        # A small dense network is matrix products and little else. BLAS's own threads
        # share those at less cost than ours do.
        is_small = len(self.network.parameters) < _SMALL_NETWORK
        if self._is_dense and is_small and stage.distort is None:
            return nullcontext(Team(1))
        return team_of(
            self._threads_for(int(0.9 * len(rows.Y) / stage.n_batches(rows)))
        )

    @property
    def _is_dense(self) -> bool:
        return len(self.network.architecture.input_shape) == 1

    def _threads_for(self, n_rows: int) -> int:
        return int(
            min(n_rows * self._work / _WORK_PER_THREAD, n_rows / _ROWS_PER_THREAD)
        )

    def _forward(
        self, X: Any, stop: int | None = None, exact: bool = True
    ) -> np.ndarray:
        """Run the layers up to ``stop``. Unless ``exact``, all is in float32."""
        network, n_rows = self.network, X.shape[0]
        is_dense = self._is_dense
        size = rows_per_chunk(X.shape[1]) if is_dense else _IMAGES_AT_ONCE

        # In float32, a row's last bits depend on which rows come with it. Only
        # convolutions on many images gain enough to be worth that.
        dtype = np.float64 if exact and (is_dense or n_rows <= _FEW) else np.float32

        def forward(start: int) -> np.ndarray:
            x = network.input(dense_rows(X[start : start + size]), dtype)
            return network.forward(x, stop=stop)[0].T

        if n_rows <= size:
            return np.ascontiguousarray(forward(0), float)
        with team_of(self._threads_for(n_rows)) as team:
            parts = team.run(
                [partial(forward, start) for start in range(0, n_rows, size)]
            )
        return np.ascontiguousarray(np.concatenate(parts), float)

    def _smooth(self, Y: np.ndarray) -> np.ndarray:
        share = np.float32(self.blueprint.settings["label_smoothing"])
        return (1 - share) * Y + share / Y.shape[1]

    def _evaluate(self, rows: Rows) -> Scores:
        return self._score(self._forward(rows.X, exact=False), rows.Y, rows.weights)

    def _score(self, z: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> Scores:
        correct = z.argmax(axis=1) == Y.argmax(axis=1)
        weights = weights.astype(float)
        loss = float(np.average(self.loss.value(z, Y), weights=weights))
        accuracy = float(np.average(correct, weights=weights))
        return {"loss": loss + self.network.penalty(), "accuracy": accuracy}
