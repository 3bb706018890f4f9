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
from skdigits.training._callbacks import Callback, CallbackList, MedianLoss, ProgressBar
from skdigits.training._schedules import Rates

PACKAGE = Path(__file__).parents[2] / "skdigits"
BATCH, RATE = 64, 0.04
_PART = 500


def options(description, out, **numbers):
    """Parse the command line, and return it with the glyphs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("mnist", help="the folder of MNIST's IDX files")
    parser.add_argument("open", help="the folder of bhmsds.npz and omniglot.npz")
    parser.add_argument("fonts", help="the folder that fonts.py has filled")
    parser.add_argument("--out", default=PACKAGE / out)
    parser.add_argument("--cache", help="a folder that keeps the thinned glyphs")
    parser.add_argument("--start", type=Path, help="weights to go on from, more gently")
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    glyphs = joblib.Memory(arguments.cache, verbose=0).cache(_glyphs)
    return arguments, glyphs(arguments.mnist, arguments.open, arguments.fonts)


def _glyphs(*folders):
    return Glyphs(*folders)


def generate(make, source, count):
    """Return ``count`` examples, from calls of ``make(source, rng)`` on all cores.

    ``make`` returns an example, or a list of them.
    """
    with multiprocessing.Pool(joblib.cpu_count(), _start, (make, source)) as pool:
        parts = pool.map(_some, range(-(-count // _PART)), chunksize=1)
    return [example for part in parts for example in part][:count]


_JOB = []


def _start(make, source):
    cv2.setNumThreads(0)
    threadpool_limits(1)
    _JOB[:] = make, source


def _some(seed):
    (make, source), rng = _JOB, np.random.default_rng(seed)
    examples = []
    while len(examples) < _PART:
        made = make(source, rng)
        examples += made if isinstance(made, list) else [made]
    return examples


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


def train(architecture, loss, batches, arguments):
    """Train a network, and save its weights after each epoch."""
    if arguments.start:
        network, rate = load_network(architecture, arguments.start), RATE / 5
    else:
        network, rate = with_batch_norm(architecture), RATE
    rates = Rates(rate, range(arguments.epochs), len(batches), "linear", 0.03)
    optimizer = OptimizerState.fresh(Muon(0.85), network)
    with ProgressBar(rates.n_steps) as bar:
        callbacks = [MedianLoss(loss.value), bar, Checkpoint(network, arguments.out)]
        run_epochs(network, loss, optimizer, batches, rates, CallbackList(callbacks))


def with_batch_norm(architecture):
    """Return a new network that has batch norm after each hidden convolution."""
    layers = []
    for layer in architecture.layers:
        if isinstance(layer, Convolution) and layer.name != "output":
            norm = BatchNorm(0.98, name=f"norm_{layer.name}")
            layers += [replace(layer, bias=False), norm]
        else:
            layers.append(layer)
    network = Network(Architecture(architecture.input_shape, tuple(layers)))
    network.initialize(glorot, np.random.default_rng(0))
    return network


class Checkpoint(Callback):
    """Saves the weights after each epoch."""

    def __init__(self, network, path):
        self.network, self.path = network, path

    def on_epoch(self, epoch, scores):
        print(f"Epoch {epoch + 1}: median loss {scores['loss']:.3f}", flush=True)
        weights = folded(self.network)
        np.savez(self.path, **{n: w.astype(np.float16) for n, w in weights.items()})


def folded(network):
    """Return the weights, with each batch norm worked into the kernel before it."""
    weights = {}
    for layer in network.architecture.layers:
        arrays = {
            n.partition("/")[2]: w
            for n, w in network.weights.items()
            if n.startswith(f"{layer.name}/")
        }
        if isinstance(layer, Convolution):
            last = layer.name
            weights |= {f"{last}/{role}": w for role, w in arrays.items()}
        elif isinstance(layer, BatchNorm):
            scale = arrays["gamma"] / np.sqrt(arrays["moving_variance"] + layer.epsilon)
            weights[f"{last}/kernel"] = weights[f"{last}/kernel"] * scale
            weights[f"{last}/bias"] = arrays["beta"] - arrays["moving_mean"] * scale
    return weights
