"""Networks that take one picture of any size, with weights that ship."""

from collections.abc import Mapping
from importlib.resources.abc import Traversable

import numpy as np

from skdigits.architecture import Architecture
from skdigits.scratch.network import Network


def with_weights(
    architecture: Architecture, weights: Mapping[str, np.ndarray]
) -> Network:
    """Return a network with a copy of these weights."""
    network = Network(architecture)
    for name, own in network.weights.items():
        own[:] = weights[name]
    return network


def load_network(architecture: Architecture, file: Traversable) -> Network:
    """Return a network with the weights in an ``.npz`` file."""
    with file.open("rb") as stream, np.load(stream) as weights:
        return with_weights(architecture, weights)


def run_on_one(network: Network, image: np.ndarray, block: int) -> np.ndarray:
    """Run convolutions on an image, filled up with zeros to whole ``block``s."""
    x = np.zeros(
        (*(-(-side // block) * block for side in image.shape), 1, 1), np.float32
    )
    x[: image.shape[0], : image.shape[1], 0, 0] = image
    return network.forward(x)[0][..., 0]
