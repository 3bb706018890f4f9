"""The scratch network against MLPClassifier: same layers, batches, epochs and Adam."""

import warnings
from itertools import pairwise

import numpy as np
from common import SEEDS, Results, fit_and_score, load, parser, seconds
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler

from skdigits import ScratchNetClassifier

# Hidden layers, batch size and epochs.
CASES = [((30, 30), 10, 3), ((100,), 200, 10), ((512, 512), 128, 2)]


def pair(layers, batch_size, epochs, seed):
    shared = {"batch_size": batch_size, "alpha": 0.0, "random_state": seed}
    ours = ScratchNetClassifier(
        layers,
        epochs=epochs,
        learning_rate=0.001,
        schedule="constant",
        label_smoothing=0.0,
        input_scaling=None,
        **shared,
    )
    theirs = MLPClassifier(layers, max_iter=epochs, **shared)
    return {"MLPClassifier": theirs, "ScratchNetClassifier": ours}


def matmul_rate():
    """Return the machine's float32 operations per second on large matrices."""
    a = np.random.default_rng(0).random((2048, 2048), dtype=np.float32)
    return 2 * 2048**3 / min(seconds(np.matmul, a, a) for _ in range(5))


def products_alone(layers, batch_size, n_batches):
    """Do nothing but the matrix products of a fit, on arrays that stay in the cache."""
    shapes = list(pairwise((784, *layers, 10)))
    Ws = [np.ones(shape, np.float32) for shape in shapes]
    dWs = [np.empty_like(W) for W in Ws]
    inputs = [np.ones((batch_size, len(W)), np.float32) for W in Ws]
    for _ in range(n_batches):
        for a, W, dW in zip(inputs, Ws, dWs, strict=True):
            delta = a @ W
            np.matmul(a.T, delta, out=dW)
            if W is not Ws[0]:
                np.matmul(delta, W.T)


def main():
    arguments = parser(__doc__).parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y, X_test, y_test = load(arguments.mnist)
    scaler = MinMaxScaler(clip=True).fit(X)
    results = Results(arguments.results, "scratch_layers")
    for dtype in ("float64", "float32"):
        train, test = (scaler.transform(part).astype(dtype) for part in (X, X_test))
        for layers, batch_size, epochs in CASES:
            case = {"input": dtype, "layers": str(layers)}
            n_batches = epochs * len(X) // batch_size
            for seed in SEEDS:
                for name, model in pair(layers, batch_size, epochs, seed).items():
                    scores = fit_and_score(model, train, y, test, y_test)
                    results.add(**case, model=name, **scores)
                floor = seconds(products_alone, layers, batch_size, n_batches)
                results.add(**case, model="products alone", seconds=floor)
    table = results.medians("input", "layers", "model").unstack()
    time = table["seconds"]
    table["times as fast", ""] = time["MLPClassifier"] / time["ScratchNetClassifier"]
    print(table.dropna(axis="columns").to_string())

    layers, _, epochs = CASES[-1]
    sizes = [n_in * n_out for n_in, n_out in pairwise((784, *layers, 10))]
    # Three products for each layer, but none for the gradient of the pixels.
    work = 2 * (3 * sum(sizes) - sizes[0]) * len(X) * epochs
    rate, peak = (
        work / time["ScratchNetClassifier"]["float64", str(layers)],
        matmul_rate(),
    )
    results.add(gflops=rate / 1e9, matmul_gflops=peak / 1e9, share=rate / peak)


if __name__ == "__main__":
    main()
