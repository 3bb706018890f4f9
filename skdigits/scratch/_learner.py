"""The training loop: forward, backward and a step, for each batch."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skdigits._images import VECTOR, even_cuts
from skdigits.scratch._team import Share, Team
from skdigits.scratch.layers import Context
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Optimizer
from skdigits.training._rows import Rows

# A rule makes several passes, over pieces that are small enough to stay in the cache.
_PIECE = 2**16
# Running sums decay towards subnormal numbers, which many CPUs handle very slowly.
# Cleared this often, none falls from the threshold into that range.
_FLUSH_EVERY, _FLUSH_BELOW = 128, 1e-30


class _Piece(NamedTuple):
    """A run of the parameters, with its rule and its running sums."""

    rule: Optimizer
    span: slice
    w: np.ndarray
    sums: np.ndarray


class Learner:
    """A network with its loss, its optimiser and the optimiser's running sums."""

    def __init__(self, network: Network, loss: Any, optimizer: Optimizer) -> None:
        self.network, self.loss = network, loss
        self.t = 0
        self.pieces = [
            _Piece(
                rule,
                span,
                network.parameters[span].reshape(shape),
                np.zeros((rule.n_sums, *shape), network.dtype),
            )
            for rule, span, shape in _cut(network, optimizer)
        ]
        # The threads finish together if the longest tasks go first.
        self.pieces.sort(key=lambda piece: (piece.rule.elementwise, -piece.w.size))

    def learn(
        self, batches: Iterator[Rows], rates: Sequence[float], team: Team, seed: Any
    ) -> Iterator[tuple[Rows, list[np.ndarray]]]:
        """Take a step on each batch, and yield it with the outputs of its shares."""
        network = self.network
        gradients: np.ndarray = np.empty(
            (team.size, len(network.parameters)), network.dtype
        )
        rngs = np.random.default_rng(seed).spawn(team.size)
        shares = [Share(rng, team, member) for member, rng in enumerate(rngs)]
        members = [
            partial(
                self._backpropagate, share, network.contexts(gradient, share), gradient
            )
            for share, gradient in zip(shares, gradients, strict=True)
        ]
        steps = [
            partial(
                self._step,
                piece,
                [g[piece.span].reshape(piece.w.shape) for g in gradients],
            )
            for piece in self.pieces
        ]
        # The next batch is gathered and distorted while the weights are updated.
        steps.insert(0, partial(next, batches, None))
        batch = next(batches)
        for rate in rates:
            outputs = team.run([partial(member, batch) for member in members])
            self.t, self._rate = self.t + 1, rate
            following = team.run(steps)[0]
            yield batch, outputs
            batch = following

    def _backpropagate(
        self, share: Share, contexts: list[Context], gradient: np.ndarray, batch: Rows
    ) -> np.ndarray:
        """Fill ``gradient`` from one share of the batch, and return its outputs."""
        n, size = len(batch.Y), share.team.size
        if size > 1:
            batch = batch.take(slice(*even_cuts(n, size, VECTOR)[share.member :][:2]))
        X, Y, weights = batch
        share.fraction = len(Y) / n
        z, tape = self.network.forward(self.network.input(X), contexts)
        delta = self.loss.delta(z.T, Y).T.astype(z.dtype, order="C", copy=False)
        self.network.backward(delta * (weights / n), tape, gradient, share.fraction)
        return z

    def _step(self, piece: _Piece, gradients: list[np.ndarray]) -> None:
        rule, _, w, sums = piece
        g = gradients[0]
        for other in gradients[1:]:
            g += other
        # This is w -= change. The other cores still hold w from the matrix products,
        # and give it up sooner to a copy than to arithmetic.
        w[:] = np.subtract(w, rule.change(g, sums, self._rate, self.t), out=g)
        if self.t % _FLUSH_EVERY == 0:
            sums *= np.abs(sums) > _FLUSH_BELOW


def _cut(
    network: Network, optimizer: Optimizer
) -> Iterator[tuple[Optimizer, slice, Any]]:
    """Yield the rule, the span and the shape of each piece of the parameters."""
    hidden, rest = network.architecture.hidden_kernels, optimizer.for_the_rest()
    groups = [
        (optimizer, hidden),
        (rest, [n for n in network.spans if n not in hidden]),
    ]
    for rule, names in [(rest, list(network.spans))] if rest is optimizer else groups:
        if not rule.elementwise:
            yield from (
                (rule, network.spans[n], network.weights[n].shape) for n in names
            )
        elif names:
            start, stop = network.spans[names[0]].start, network.spans[names[-1]].stop
            size = math.ceil((stop - start) / math.ceil((stop - start) / _PIECE))
            for first in range(start, stop, size):
                last = min(first + size, stop)
                yield rule, slice(first, last), (last - first,)
