"""What the training scripts share: their options, generated data and the loop."""

import argparse
import multiprocessing
import time
from dataclasses import replace
from pathlib import Path

import cv2
import joblib
import numpy as np
from glyphs import Glyphs
from threadpoolctl import threadpool_limits

from skdigits.architecture import Activation, Architecture, BatchNorm, Convolution
from skdigits.scratch._learner import Learner
from skdigits.scratch._shipped import load_network
from skdigits.scratch._team import team_of
from skdigits.scratch.initializers import glorot
from skdigits.scratch.network import Network
from skdigits.scratch.optimizers import Muon
from skdigits.training._rows import Rows
from skdigits.training._schedules import rate_factors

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


def in_batches(examples, rng):
    """Yield one epoch of pairs of an input and its targets."""
    for rows in np.array_split(
        rng.permutation(len(examples)), -(-len(examples) // BATCH)
    ):
        X, Y = map(np.array, zip(*(examples[i] for i in rows), strict=True))
        yield Rows(X, Y, np.ones(len(rows), np.float32))


def train(architecture, loss, examples, arguments, batches=in_batches):
    """Train with batch norm before each activation, and save the weights without it."""
    layers = []
    for layer in architecture.layers:
        if isinstance(layer, Activation):
            layers.append(BatchNorm(0.98, name=f"norm_{layer.name}"))
        is_hidden = isinstance(layer, Convolution) and layer.name != "output"
        layers.append(replace(layer, bias=False) if is_hidden else layer)
    network = Network(Architecture(architecture.input_shape, tuple(layers)))
    rng = np.random.default_rng(0)
    network.initialize(glorot, rng)
    learn(network, loss, examples, batches, arguments.epochs, RATE, rng)
    save(folded(network), arguments.out)


def learn(network, loss, examples, batches, epochs, rate, rng):
    """Run Muon over the examples, at a rate that falls to 0."""
    n_batches = -(-len(examples) // BATCH)
    learner = Learner(network, loss, Muon(0.85))
    gammas = [w for name, w in network.weights.items() if name.endswith("gamma")]
    steps = np.arange(epochs * n_batches)
    rates = rate * rate_factors("linear", 0.03, steps, len(steps)).reshape(epochs, -1)
    started, losses = time.perf_counter(), []
    with team_of(4) as team:
        for number in range(epochs):
            for batch, outputs in learner.learn(
                batches(examples, rng), rates[number].tolist(), team, number
            ):
                # Folding a scale past a pooling layer works only while it is positive.
                for gamma in gammas:
                    gamma.clip(min=0.01, out=gamma)
                if learner.t % 10 == 0:
                    losses.append(
                        loss.value(np.concatenate(outputs, -1).T, batch.Y).mean()
                    )
                if learner.t % 300 == 0:
                    seconds = time.perf_counter() - started
                    print(
                        f"{learner.t}/{len(steps)}: {np.mean(losses[-30:]):.3f}, "
                        f"{seconds:.0f} s",
                        flush=True,
                    )


def finish(architecture, loss, examples, path, batches=in_batches):
    """Continue gently from the saved weights, on examples that stress what is rare."""
    network = load_network(architecture, Path(path))
    learn(network, loss, examples, batches, 1, RATE / 10, np.random.default_rng(0))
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
