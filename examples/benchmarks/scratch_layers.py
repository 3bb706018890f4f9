"""The scratch network against MLPClassifier: same layers, batches, epochs and Adam."""

import warnings

from common import SEEDS, Results, fit_and_score, load, parser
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
            for seed in SEEDS:
                for name, model in pair(layers, batch_size, epochs, seed).items():
                    scores = fit_and_score(model, train, y, test, y_test)
                    results.add(**case, model=name, **scores)
    table = results.medians("input", "layers", "model").unstack()
    time = table["seconds"]
    table["times as fast", ""] = time["MLPClassifier"] / time["ScratchNetClassifier"]
    print(table.dropna(axis="columns").to_string())


if __name__ == "__main__":
    main()
