"""The training loop of every network that runs on NumPy.

Each step has two halves. A batch is cut into a shard for each core, and each shard goes
forward and backward by itself. Then the optimiser updates the weights from the sum of
the shards' gradients, a few layers on each core.
"""

import hashlib
import math
from functools import cache
from itertools import pairwise

import numpy as np

from skdigits._images import VECTOR, even_cuts
from skdigits._workers import (
    WorkerPool,
    available_cores,
    one_blas_thread,
    reusing_freed_memory,
)
from skdigits.architecture import Architecture
from skdigits.scratch._updates import OptimizerState, share_out
from skdigits.scratch.losses import Loss
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Optimizer
from skdigits.training._batches import Batches, Distortion, Rows
from skdigits.training._callbacks import Callback
from skdigits.training._schedules import Rates

# In multiplications: the least work for which a shard pays, and a fit's use of workers.
_WORK_PER_SHARD, _WORK_PER_FIT = 5e6, 5e9
_WORK_PER_WEIGHT = 32
# Batch norm sees one shard, and loses accuracy on fewer rows. Speed needs a few too.
_ROWS_FOR_BATCH_NORM, _ROWS_PER_SHARD = 32, 16
_INCREMENT = np.random.PCG64(0).state["state"]["inc"]


# A callback reports a diverging fit; NumPy's warnings would only bury that.
@np.errstate(over="ignore", invalid="ignore")
def train(
    network: Network,
    loss: Loss,
    optimizer: OptimizerState,
    batches: Batches,
    rates: Rates,
    callbacks: Callback,
) -> None:
    """Train the network in place, until the rates end or the callbacks say to stop."""
    n_shards = _n_shards(network.architecture, batches, rates)
    pool = _pool(n_shards, network, loss, optimizer, batches)
    with one_blas_thread(), reusing_freed_memory(), pool:
        groups = range(len(pool.job.groups))
        for epoch in rates.epochs:
            epoch_rates = rates.peak * rates.factors(epoch)
            steps = zip(batches.of_epoch(epoch), epoch_rates.tolist(), strict=True)
            for step, (batch, rate) in enumerate(steps):
                seed, n = (batches.seed, epoch, step), len(batch.Y)
                shards = enumerate(_shards(batch, n_shards))
                outputs = pool.run("backpropagate", [(*s, n, seed) for s in shards])
                optimizer.t += 1
                pool.run("update", [(group, rate, optimizer.t) for group in groups])
                callbacks.on_batch(batch, outputs)
            pool.job.copy_to(network, optimizer)
            callbacks.on_epoch(epoch, {"learning_rate": rates.mean(epoch)})
            if callbacks.should_stop:
                break


class Trainer:
    """The two halves of a step. Each process has one, on arrays that all of them share.

    ``running`` and ``gradients`` have a row for each shard.
    """

    def __init__(
        self,
        architecture: Architecture,
        loss: Loss,
        optimizer: Optimizer,
        distort: Distortion | None,
        parameters: np.ndarray,
        sums: np.ndarray,
        running: np.ndarray,
        gradients: np.ndarray,
    ) -> None:
        self.loss, self.distort, self.rng = loss, distort, np.random.default_rng(0)
        self.sums, self.running, self.gradients = sums, running, gradients
        self.network = Network(architecture, parameters, running[0])
        self.steps = [
            Network(architecture, parameters, statistics).steps(gradient, self.rng)
            for statistics, gradient in zip(running, gradients, strict=True)
        ]
        self.groups = share_out(self.network, optimizer, sums, gradients)

    def backpropagate(
        self, shard: int, rows: Rows, batch_size: int, seed: tuple[int, ...]
    ) -> np.ndarray:
        """Fill a shard's gradient, and return the network's outputs."""
        _reseed(self.rng, (*seed, shard))
        X, Y, weights = rows
        X = X if self.distort is None else self.distort(X, self.rng)
        z, backward = self.network.forward(self.network.input(X), self.steps[shard])
        delta = self.loss.delta(z.T, Y).T.astype(z.dtype, order="C", copy=False)
        backward(delta * (weights / batch_size))
        if shard == 0:
            self.network.add_penalty(self.gradients[0])
        return z.T

    def update(self, group: int, rate: float, t: int) -> None:
        """Take step ``t`` on one group of the weights."""
        for piece in self.groups[group]:
            piece.update(rate, t)

    def copy_to(self, network: Network, optimizer: OptimizerState) -> None:
        """Bring the caller's arrays up to date."""
        self.running[:] = network.running[:] = self.running.mean(axis=0)
        network.parameters[:], optimizer.sums[:] = self.network.parameters, self.sums


def _pool(
    n_shards: int,
    network: Network,
    loss: Loss,
    optimizer: OptimizerState,
    batches: Batches,
) -> WorkerPool:
    job = network.architecture, loss, optimizer.rule, batches.distort
    running = np.tile(network.running, (n_shards, 1))
    gradients = np.zeros((n_shards, len(network.parameters)), network.parameters.dtype)
    arrays = network.parameters, optimizer.sums, running, gradients
    return WorkerPool(n_shards, Trainer, *job, *arrays)


def _n_shards(architecture: Architecture, batches: Batches, rates: Rates) -> int:
    n_rows = batches.n_rows / rates.n_batches
    # Moving a value through a layer takes about as long as ten multiplications.
    n_values = sum(math.prod(shape) for *_, shape in architecture.walk())
    work = n_rows * (architecture.multiplications + 10 * n_values)
    if work * rates.n_steps < _WORK_PER_FIT:
        return 1
    has_statistics = any(weight.is_running for weight in architecture.weights.values())
    most = n_rows / (_ROWS_FOR_BATCH_NORM if has_statistics else _ROWS_PER_SHARD) + 0.25
    # Each shard writes a whole gradient, and each of those has to be read again.
    n_weights = sum(map(math.prod, architecture.weight_shapes.values()))
    worthwhile = work / max(_WORK_PER_SHARD, _WORK_PER_WEIGHT * n_weights)
    return max(1, int(min(most, worthwhile, available_cores())))


def _shards(batch: Rows, n_shards: int) -> list[Rows]:
    if n_shards == 1:
        return [batch]
    return [batch.take(slice(*cut)) for cut in _cuts(len(batch.Y), n_shards)]


@cache
def _cuts(n_rows: int, n_shards: int) -> list[tuple[int, int]]:
    return list(pairwise(even_cuts(n_rows, n_shards, VECTOR).tolist()))


def _reseed(rng: np.random.Generator, key: tuple[int, ...]) -> None:
    """Do what a new generator for ``key`` would, in a quarter of the time."""
    start = int.from_bytes(
        hashlib.md5(b"%d %d %d %d" % key, usedforsecurity=False).digest()
    )
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": start, "inc": _INCREMENT},
        "has_uint32": 0,
        "uinteger": 0,
    }
