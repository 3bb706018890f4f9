"""What the training scripts share: their options, generated data and the loop."""

import argparse
import multiprocessing
from dataclasses import replace
from pathlib import Path

import cv2
import joblib
import numpy as np
from glyphs import Glyphs
from threadpoolctl import threadpool_limits

from skdigits.architecture import Architecture, BatchNorm, Convolution
from skdigits.reading._lines import by_width, padded
from skdigits.scratch._shipped import load_network
from skdigits.scratch._updates import OptimizerState
from skdigits.scratch.initializers import glorot
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.scratch.training import train as run_epochs
from skdigits.training._batches import Rows, ShuffledBatches
from skdigits.training._callbacks import CallbackList, MedianLoss, ProgressBar
from skdigits.training._schedules import Rates

PACKAGE = Path(__file__).parents[2] / "skdigits"
BATCH, RATE = 64, 0.04


def options(description, out, **numbers):
    """Parse the command line, and return it with the glyphs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("mnist", help="the folder of MNIST's IDX files")
    parser.add_argument("open", help="the folder of bhmsds.npz and omniglot.npz")
    parser.add_argument("--out", default=PACKAGE / out)
    parser.add_argument("--cache", help="a folder that keeps the thinned glyphs")
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    glyphs = joblib.Memory(arguments.cache, verbose=0).cache(_glyphs)
    return arguments, glyphs(arguments.mnist, arguments.open)


def _glyphs(mnist, open_folder):
    return Glyphs(mnist, open_folder)


def generate(make, source, count):
    """Return ``count`` results of ``make(source, rng)``, made on all cores."""
    with multiprocessing.Pool(initializer=_start, initargs=(make, source)) as pool:
        parts = pool.map(_some, range(count // 500), chunksize=1)
    return [example for part in parts for example in part]


_JOB = []


def _start(make, source):
    cv2.setNumThreads(0)
    threadpool_limits(1)
    _JOB[:] = make, source


def _some(seed):
    (make, source), rng = _JOB, np.random.default_rng(seed)
    return [make(source, rng) for _ in range(500)]


def in_batches(examples):
    """Return pairs of an input and its targets as batches."""
    X, Y = map(np.array, zip(*examples, strict=True))
    return ShuffledBatches(Rows(X, Y, np.ones(len(X), np.float32)), BATCH, seed=0)


class LineBatches:
    """Pairs of a strip and its text."""

    seed, distort = 0, None

    def __init__(self, examples):
        self.strips, self.texts = zip(*examples, strict=True)
        self.n_rows = len(examples)
        self.widths = np.array([strip.shape[1] for strip in self.strips])

    def __len__(self):
        return -(-len(self.texts) // BATCH)

    def of_epoch(self, epoch):
        numbers = np.arange(len(self.texts))
        for batch in by_width(numbers, self.texts, self.widths, BATCH, [epoch]):
            yield batch._replace(X=padded([self.strips[i] for i in batch.X]))


def train(architecture, loss, examples, arguments, batches=in_batches):
    """Train with batch norm after each convolution, and save the weights without it."""
    layers = []
    for layer in architecture.layers:
        if isinstance(layer, Convolution) and layer.name != "output":
            norm = BatchNorm(0.98, name=f"norm_{layer.name}")
            layers += [replace(layer, bias=False), norm]
        else:
            layers.append(layer)
    network = Network(Architecture(architecture.input_shape, tuple(layers)))
    network.initialize(glorot, np.random.default_rng(0))
    learn(network, loss, batches(examples), arguments.epochs, RATE)
    save(folded(network), arguments.out)


def learn(network, loss, batches, epochs, rate):
    """Run Muon over the batches, at a rate that falls to 0."""
    rates = Rates(rate, range(epochs), len(batches), "linear", 0.03)
    optimizer = OptimizerState.fresh(Muon(0.85), network)
    with ProgressBar(rates.n_steps) as bar:
        callbacks = CallbackList([MedianLoss(loss.value), bar])
        run_epochs(network, loss, optimizer, batches, rates, callbacks)


def finish(architecture, loss, examples, path, batches=in_batches):
    """Continue gently from the saved weights, on examples that stress what is rare."""
    network = load_network(architecture, Path(path))
    learn(network, loss, batches(examples), 1, RATE / 10)
    save(network.weights, path)


def save(weights, path):
    np.savez(path, **{name: w.astype(np.float16) for name, w in weights.items()})


def folded(network):
    """Return the weights, with each batch norm worked into the kernel before it."""
    weights = {}
    for layer in network.architecture.layers:
        own = {
            n.partition("/")[2]: w
            for n, w in network.weights.items()
            if n.startswith(f"{layer.name}/")
        }
        if isinstance(layer, Convolution):
            last = layer.name
            weights |= {f"{last}/{role}": w for role, w in own.items()}
        elif isinstance(layer, BatchNorm):
            scale = own["gamma"] / np.sqrt(own["moving_variance"] + layer.epsilon)
            weights[f"{last}/kernel"] = weights[f"{last}/kernel"] * scale
            weights[f"{last}/bias"] = own["beta"] - own["moving_mean"] * scale
    return weights
