"""The NumPy CNN against PyTorch and skorch. It needs ``pip install torch skorch``."""

import numpy as np
from common import SEEDS, Results, fit_and_score, load, matmul_rate, parser, seconds
from peers import TorchTwin, skorch_tutorial
from sklearn.model_selection import GridSearchCV

from skdigits import KerasCNNClassifier, ScratchCNNClassifier, make_model, param_grid

ADAM = {"optimizer": "adam", "learning_rate": 0.002, "schedule": "constant"}
ADAM |= {"epochs": 1, "batch_size": 128, "padding": "valid", "batch_norm": None}
ADAM |= {"input_scaling": "standard"}
# The engine was profiled on the first two of these, and not on the third.
NETWORKS = {
    "strided": {
        "filters": (32, 64),
        "kernel_size": (6, 3),
        "strides": (2, 1),
        "pool_size": (2, 1),
    },
    "tutorial": {"filters": (32, 64), "kernel_size": 3, "hidden_layer_sizes": ()},
    "LeNet": {"filters": (6, 16), "kernel_size": 5, "hidden_layer_sizes": (120, 84)},
}


def same_network(results, data):
    for name, layers in NETWORKS.items():
        for seed in SEEDS:
            ours = ScratchCNNClassifier(**ADAM | layers, random_state=seed)
            scores = fit_and_score(ours, *data)
            # Three products for each layer, but none for the derivative by the pixels.
            network = ours.architecture_
            first = np.prod(ours.coefs_[0].shape) * np.prod(network.shapes[1][:2])
            work = 2 * (3 * network.multiplications - first) * len(data[0])
            gflops = work / scores["seconds"] / 1e9
            results.add(task=name, model="ours", **scores, gflops=gflops)
            results.add(
                task=name, model="peer", **fit_and_score(TorchTwin(ours, seed), *data)
            )
    results.add(task="large matrices", model="peer", gflops=matmul_rate() / 1e9)


def prediction(results, data):
    X, y, X_test, _ = data
    ours = make_model("scratch_cnn_fast", epochs=1, input_scaling="standard").fit(X, y)
    twin = TorchTwin(ours[-1].set_params(batch_size=256), 0).fit(X[:999], y[:999])
    for _ in range(7):
        results.add(
            task="10,000 images", model="ours", seconds=seconds(ours.predict, X_test)
        )
        best = min(seconds(twin.predict, X_test, size) for size in (125, 500, 2000))
        results.add(task="10,000 images", model="peer", seconds=best)


def one_image(results, data):
    import keras
    from scikeras.wrappers import KerasClassifier

    X, y = data[0][:500], data[1][:500]
    ours = make_model("scratch_cnn_fast", epochs=1).fit(X, y)
    layers = ours[-1].architecture_.layers[:-1]
    model = KerasCNNClassifier(layers=layers, epochs=1).fit(X, y).model_
    model = keras.models.clone_model(model)
    model.compile("adam", "sparse_categorical_crossentropy")
    images = X.reshape(-1, 28, 28, 1)
    bare = KerasClassifier(model, verbose=0).fit(images, y)
    for name, own, rows in (("ours", ours, X), ("peer", bare, images)):
        times = [seconds(own.predict, rows[i : i + 1]) for i in range(50)]
        results.add(task="one image", model=name, seconds=float(np.median(times)))


def search(results, data):
    X, y, X_test, y_test = data
    grid = {"lr": [0.001, 0.002, 0.004], "module__dropout": [0.25, 0.5]}
    grid = {f"neuralnetclassifier__{name}": values for name, values in grid.items()}
    # One job is the slower for both sides, so one seed is enough to show that.
    for n_jobs, seeds in ((1, SEEDS[:1]), (2, SEEDS)):
        for seed in seeds:
            ours = make_model("scratch_cnn_fast", random_state=seed)
            for name, model, space in (
                ("ours", ours, param_grid("scratch_cnn_fast")),
                ("peer", skorch_tutorial(), grid),
            ):
                own = GridSearchCV(model, space, cv=3, n_jobs=n_jobs)
                scores = fit_and_score(own, X[:6000], y[:6000], X_test, y_test)
                results.add(task=f"search, {n_jobs} jobs", model=name, **scores)


def main():
    parts = {
        part.__name__: part for part in (same_network, prediction, search, one_image)
    }
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", help=f"only these anew, of {list(parts)}")
    arguments = options.parse_args()
    data = load(arguments.mnist)
    results = Results(arguments.results, "against_pytorch", resume=True)
    for name in arguments.parts or parts:
        results.start(part=name)
        parts[name](results, data)
    table = results.medians("task", "model").unstack()
    table["times as fast", ""] = table["seconds", "peer"] / table["seconds", "ours"]
    print(table.to_string())


if __name__ == "__main__":
    main()
