"""Networks that take one picture of any size, with weights that ship."""

from collections.abc import Mapping, Sequence
from importlib.resources.abc import Traversable

import numpy as np

from skdigits.architecture import Activation, Architecture, Convolution, Layer
from skdigits.scratch.network import Network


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


def unblocked(z: np.ndarray, side: int) -> np.ndarray:
    """Spread each place's channels over a square of ``side`` by ``side`` places."""
    rows, columns, _ = z.shape
    squares = z.reshape(rows, columns, side, side, -1).swapaxes(1, 2)
    return squares.reshape(rows * side, columns * side, -1)
