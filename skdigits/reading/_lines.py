"""The network that reads one line, and the strips and symbols that it works with."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from skdigits.architecture import (
    Activation,
    Architecture,
    Convolution,
    Dropout,
    Layer,
    MaxPooling,
)
from skdigits.reading._ink import Line, Sheet, cut
from skdigits.scratch._shipped import load_network, with_weights
from skdigits.scratch.network import Network
from skdigits.training._batches import Rows

#: The network's outputs. The first is the blank of CTC.
SYMBOLS = "_0123456789.,-?/:½"
#: In pixels: a strip's height, that of its digits, its margins, and one step along it.
HEIGHT, DIGIT_HEIGHT, MARGIN, STEP = 32, 19, 12, 4


def layers() -> tuple[Layer, ...]:
    """Return the network's layers, which bring a strip down to one row of steps."""
    blocks = [
        (Convolution(24, 5, 2, name="conv_1"), None),
        (Convolution(40, 3, name="conv_2"), (2, 2)),
        (Convolution(72, 3, name="conv_3"), None),
        (Convolution(96, 3, name="conv_4"), (2, 1)),
        (Convolution(192, (4, 1), padding="valid", name="conv_5"), None),
        (Convolution(176, (1, 5), name="conv_6"), None),
        (Convolution(176, (1, 5), name="conv_7"), None),
    ]
    stack: list[Layer] = []
    for i, (convolution, window) in enumerate(blocks, 1):
        pooling = [MaxPooling(window, name=f"pool_{i}")] if window else []
        stack += [convolution, *pooling, Activation(name=f"relu_{i}")]
    return (
        *stack,
        Dropout(0.1, name="dropout"),
        Convolution(len(SYMBOLS), 1, name="output"),
    )


def architecture(own_layers: Sequence[Layer]) -> Architecture:
    """Return layers as a network for strips, which may be of any width."""
    return Architecture((HEIGHT, HEIGHT, 1), tuple(own_layers))


@cache
def shipped_network() -> Network:
    """Return the network as it was trained. Callers copy its weights."""
    return load_network(architecture(layers()), files("skdigits.reading") / "lines.npz")


def with_all_symbols(network: Network) -> Network:
    """Return a copy to learn with. An earlier release's gains the new symbols."""
    *hidden, _ = network.architecture.layers
    weights = dict(network.weights)
    missing = len(SYMBOLS) - len(weights["output/bias"])
    weights["output/kernel"] = np.pad(
        weights["output/kernel"], [(0, 0)] * 3 + [(0, missing)]
    )
    weights["output/bias"] = np.pad(
        weights["output/bias"], (0, missing), constant_values=-5
    )
    return with_weights(architecture([*hidden, layers()[-1]]), weights)


def strip_of(sheet: Sheet, line: Line) -> np.ndarray:
    """Cut a line out of a picture, as the network wants it."""
    return cut(sheet, line, DIGIT_HEIGHT, HEIGHT, MARGIN)


def shaken(line: Line, rng: np.random.Generator) -> Line:
    """Move a line about as much as the finder errs."""
    left, right, y, slope, size = rng.normal(0, [0.14, 0.14, 0.07, 0.025, 0.11])
    return line._replace(
        left=min(line.left + left * line.height, line.right - 1),
        right=max(line.right + right * line.height, line.left + 1),
        y=line.y + y * line.height,
        slope=line.slope + slope,
        height=line.height * np.exp(size),
    )


def encode(text: str) -> list[int]:
    """Return a line's symbols. A space has none, and any unknown mark is "?"."""
    marks = (m if m in SYMBOLS[1:] else "?" for m in "".join(text.split()))
    return [SYMBOLS.index(mark) for mark in marks]


def by_width(
    items: np.ndarray,
    texts: Sequence[str],
    widths: np.ndarray,
    size: int,
    seed: Sequence[int],
) -> Iterator[Rows]:
    """Yield one epoch, in batches of lines that are about equally wide."""
    rng = np.random.default_rng(seed)
    order = np.argsort(widths * np.exp(rng.normal(0, 0.08, len(widths))))
    groups = np.array_split(order, -(-len(order) // size))
    for group in (rng.permutation(groups[i]) for i in rng.permutation(len(groups))):
        codes = [encode(texts[i]) for i in group]
        Y = np.zeros((len(group), max(map(len, codes))), int)
        for row, code in enumerate(codes):
            Y[row, : len(code)] = code
        yield Rows(items[group], Y, np.ones(len(group), np.float32))


def padded(strips: Sequence[np.ndarray]) -> np.ndarray:
    """Return strips as one batch of images, filled up with bare paper."""
    width = -(-max(strip.shape[1] for strip in strips) // STEP) * STEP
    X = np.zeros((len(strips), HEIGHT, width, 1), np.float32)
    for row, strip in enumerate(strips):
        X[row, :, : strip.shape[1], 0] = strip
    return X
