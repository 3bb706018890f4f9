"""An optimiser's running sums, and its step cut into pieces that workers can share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Optimizer

# A rule makes several passes, over pieces that are small enough to stay in the cache.
_PIECE = 2**16
# Running sums decay towards subnormal numbers, which many CPUs handle very slowly.
# Cleared this often, none falls from the threshold into that range.
_FLUSH_EVERY, _FLUSH_BELOW = 128, 1e-30


@dataclass
class OptimizerState:
    """A rule, its running ``sums`` for each parameter, and the ``t`` steps so far."""

    rule: Optimizer
    sums: np.ndarray
    t: int = 0

    @classmethod
    def fresh(cls, rule: Optimizer, network: Network) -> Self:
        """Return the state before a network's first step."""
        n_sums = max(rule.n_sums, rule.for_the_rest().n_sums)
        w = network.parameters
        return cls(rule, np.zeros((n_sums, len(w)), w.dtype))


class Piece(NamedTuple):
    """A run of the parameters, with its rule, running sums and shards' gradients."""

    rule: Optimizer
    w: np.ndarray
    sums: np.ndarray
    gradients: list[np.ndarray]

    def update(self, rate: float, t: int) -> None:
        rule, w, sums, (g, *others) = self
        for other in others:
            g += other
        # This is w -= change. The other cores still hold w from the matrix products,
        # and give it up sooner to a copy than to arithmetic.
        w[:] = np.subtract(w, rule.change(g, sums, rate, t), out=g)
        if t % _FLUSH_EVERY == 0:
            sums *= np.abs(sums) > _FLUSH_BELOW

    @property
    def cost(self) -> float:
        """About the nanoseconds that an update takes."""
        side = 0 if self.rule.elementwise else self.w.shape[-1]
        return (
            2e4 + self.w.size * (1 + len(self.gradients) / 4 + side / 30) + side**3 / 6
        )


def share_out(
    network: Network, optimizer: Optimizer, sums: np.ndarray, gradients: np.ndarray
) -> list[list[Piece]]:
    """Return the pieces in a group for each shard, so that all take about as long."""
    pieces = [
        Piece(
            rule,
            network.parameters[span].reshape(shape),
            sums[: rule.n_sums, span].reshape(rule.n_sums, *shape),
            [gradient[span].reshape(shape) for gradient in gradients],
        )
        for rule, span, shape in _cut(network, optimizer, len(gradients))
    ]
    groups: list[list[Piece]] = [[] for _ in gradients]
    for piece in sorted(pieces, key=lambda piece: -piece.cost):
        min(groups, key=lambda group: sum(p.cost for p in group)).append(piece)
    return [group for group in groups if group]


def _cut(
    network: Network, optimizer: Optimizer, n_shards: int
) -> Iterator[tuple[Optimizer, slice, tuple[int, ...]]]:
    """Yield the rule, the span and the shape of each piece of the parameters."""
    spans, rest = network.spans, optimizer.for_the_rest()
    hidden = [] if rest is optimizer else network.architecture.hidden_kernels
    for rule, names in (
        (optimizer, hidden),
        (rest, [n for n in spans if n not in hidden]),
    ):
        if not rule.elementwise:
            yield from ((rule, spans[n], network.weights[n].shape) for n in names)
        elif names:
            start, stop = spans[names[0]].start, spans[names[-1]].stop
            count = math.ceil((stop - start) / _PIECE)
            count = math.ceil(count / n_shards) * n_shards if count > 1 else 1
            size = math.ceil((stop - start) / count)
            for first in range(start, stop, size):
                last = min(first + size, stop)
                yield rule, slice(first, last), (last - first,)
