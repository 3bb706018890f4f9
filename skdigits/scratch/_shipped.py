"""Networks that take one picture of any size, with weights that ship."""

from collections.abc import Mapping, Sequence
from importlib.resources.abc import Traversable

import numpy as np

from skdigits.architecture import Activation, Architecture, Convolution, Layer
from skdigits.scratch.network import Network

_BATCH = 32


def convolutions(
    blocks: Sequence[tuple[int, int, int]], n_outputs: int
) -> tuple[Layer, ...]:
    """Return convolutions of these filters, sizes and strides, and an output layer."""
    layers: list[Layer] = []
    for i, block in enumerate(blocks, 1):
        layers += [Convolution(*block, name=f"conv_{i}"), Activation(name=f"relu_{i}")]
    return *layers, Convolution(n_outputs, 1, name="output")


def with_weights(
    architecture: Architecture, weights: Mapping[str, np.ndarray]
) -> Network:
    """Return a network with a copy of these weights."""
    network = Network(architecture)
    for name, array in network.weights.items():
        array[:] = weights[name]
    return network


def load_network(architecture: Architecture, file: Traversable) -> Network:
    """Return a network with the weights in an ``.npz`` file."""
    with file.open("rb") as stream, np.load(stream) as weights:
        return with_weights(architecture, weights)


def run_on_one(network: Network, image: np.ndarray, block: int) -> np.ndarray:
    """Run convolutions on an image, filled up with zeros to whole ``block``s."""
    image = np.atleast_3d(image)
    height, width, channels = image.shape
    x = np.zeros(
        (height + -height % block, width + -width % block, channels, 1), np.float32
    )
    x[:height, :width, :, 0] = image
    return network.forward(x)[0][..., 0]


def run_on_many(
    network: Network, strips: Sequence[np.ndarray], block: int
) -> list[np.ndarray]:
    """Run convolutions on strips of one height, in batches of one width.

    Each is filled up to whole ``block``s, so no result depends on the other strips.
    """
    widths = np.array([-(-strip.shape[1] // block) * block for strip in strips], int)
    outputs: dict[int, np.ndarray] = {}
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        # A product over a batch pays only from several images on.
        size = _BATCH if len(alike) >= _BATCH // 2 else 1
        for batch in np.array_split(alike, -(-len(alike) // size)):
            x = np.zeros((len(strips[0]), width, 1, len(batch)), np.float32)
            for i, number in enumerate(batch):
                x[:, : strips[number].shape[1], 0, i] = strips[number]
            z = np.moveaxis(network.forward(x)[0], -1, 0)
            outputs.update(zip(batch.tolist(), z, strict=True))
    return [outputs[number] for number in range(len(strips))]


def unblocked(z: np.ndarray, side: int) -> np.ndarray:
    """Spread each place's channels over a square of ``side`` by ``side`` places."""
    rows, columns, _ = z.shape
    squares = z.reshape(rows, columns, side, side, -1).swapaxes(1, 2)
    return squares.reshape(rows * side, columns * side, -1)
