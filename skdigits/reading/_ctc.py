"""Connectionist temporal classification (Graves et al., 2006): text without boxes.

The network names a symbol, or a blank, at each step along a line. Dropping repeats and
then blanks turns such a path into text, and a text's probability is that of all paths
that give it. Symbol 0 is the blank, which also fills up the rows of ``Y``.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

_TINY = 1e-300
_BATCH = 128


class CTCLoss:
    """The loss for outputs ``z`` of shape ``(n, symbols, steps, 1)``."""

    def value(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return -log_probability(_probabilities(z), Y)

    def delta(self, z: np.ndarray, Y: np.ndarray) -> np.ndarray:
        p = _probabilities(z)
        states, emitted, ends = _trellis(p, Y)
        starts = np.broadcast_to(np.arange(states.shape[1]) < 2, states.shape)
        before = _sweep(emitted, states, starts)[0]
        after = _sweep(emitted[::-1, :, ::-1], states[:, ::-1], ends[:, ::-1])[0]
        # The share of the text's paths that are in each state at each step.
        through = before * emitted * after[::-1, :, ::-1]
        total = through.sum(axis=2, keepdims=True)
        by_symbol = (through / (total + _TINY)).swapaxes(0, 1) @ np.eye(p.shape[2])[
            states
        ]
        # A text that is too long for its line has no path, and teaches nothing.
        return ((p - by_symbol) * (total > 0).swapaxes(0, 1)).mT[..., None]


def log_probability(p: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return that of each text, given probabilities ``(n, steps, symbols)``."""
    states, emitted, ends = _trellis(p, Y)
    starts = np.broadcast_to(np.arange(states.shape[1]) < 2, states.shape)
    arriving, log_scale = _sweep(emitted, states, starts)
    return log_scale + np.log((arriving[-1] * emitted[-1] * ends).sum(axis=1) + _TINY)


def log_probabilities(
    ps: Sequence[np.ndarray], texts: Sequence[Sequence[int]]
) -> np.ndarray:
    """Return that of each text, given its line's probabilities ``(steps, symbols)``."""
    result = np.empty(len(ps))
    by_length = np.argsort([len(p) for p in ps])
    for start in range(0, len(ps), _BATCH):
        batch = by_length[start : start + _BATCH]
        # Steps that are surely blank make the lines equally long, and change no odds.
        p = np.zeros((len(batch), len(ps[batch[-1]]) + 1, ps[0].shape[1]))
        p[..., 0] = 1
        Y = np.zeros((len(batch), max(len(texts[i]) for i in batch)), int)
        for row, i in enumerate(batch):
            p[row, : len(ps[i])], Y[row, : len(texts[i])] = ps[i], texts[i]
        result[batch] = log_probability(p, Y)
    return result


def without_pauses(p: np.ndarray) -> np.ndarray:
    """Drop each sure blank that follows another, as it changes no text's odds."""
    is_blank = p[:, 0] > 0.9995
    is_blank[1:] &= is_blank[:-1].copy()
    is_blank[:1] = False
    return p[~is_blank]


def best_path(p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the symbols of the likeliest path, and the steps where they begin."""
    path = p.argmax(axis=1)
    steps = np.flatnonzero((path > 0) & (np.diff(path, prepend=0) != 0))
    return path[steps], steps


def _probabilities(z: np.ndarray) -> np.ndarray:
    return softmax(z[..., 0].mT.astype(float), axis=2)


def _trellis(p: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the states (symbols between blanks), their odds, and the last two."""
    states = np.zeros((len(Y), 2 * Y.shape[1] + 1), int)
    states[:, 1::2] = Y
    to_go = 2 * (Y > 0).sum(axis=1, keepdims=True) - np.arange(states.shape[1])
    emitted = np.take_along_axis(p, states[:, None], axis=2).swapaxes(0, 1) * (
        to_go >= 0
    )
    return states, emitted, (to_go == 0) | (to_go == 1)


def _sweep(
    emitted: np.ndarray, states: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of the paths that arrive in each state at each step.

    Each step is scaled to keep it from underflowing. The scales' logarithms are summed.
    """
    # A path stays, moves on, or skips the blank between two different symbols.
    may_skip = states[:, 2:] != states[:, :-2]
    arriving, scales = np.empty(emitted.shape), np.ones(emitted.shape[:2])
    arriving[0] = starts
    for t in range(1, len(emitted)):
        last = arriving[t - 1] * emitted[t - 1]
        scales[t] = last.sum(axis=1) + _TINY
        last /= scales[t, :, None]
        arriving[t] = last
        arriving[t, :, 1:] += last[:, :-1]
        arriving[t, :, 2:] += last[:, :-2] * may_skip
    return arriving, np.log(scales).sum(axis=0)
