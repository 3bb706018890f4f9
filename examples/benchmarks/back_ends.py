"""The two tuned Keras models on each of Keras's back ends, which must be installed."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from common import SEEDS, Results, fit_and_score, load, parser, seconds

from skdigits import make_model

BACK_ENDS = ("tensorflow", "jax", "torch")


def measure(folder):
    X, y, X_test, y_test = load(folder)
    make_model("cnn_fast", epochs=1).fit(X[:100], y[:100])  # This starts the back end.
    rows = []
    for seed in SEEDS:
        for name in ("cnn_fast", "cnn"):
            model = make_model(name, random_state=seed)
            row = {"model": name, "seed": seed}
            row |= fit_and_score(model, X, y, X_test, y_test)
            row["predict_all"] = seconds(model.predict, X_test)
            row["predict_one"] = median(
                seconds(model.predict, image[None]) for image in X_test[:50]
            )
            rows.append(row)
    return rows


def main():
    arguments = parser(__doc__).parse_args()
    results = Results(arguments.results, "back_ends")
    for back_end in BACK_ENDS:
        # Keras reads this once, so each back end needs a process of its own.
        os.environ["KERAS_BACKEND"] = back_end
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            for row in process.submit(measure, arguments.mnist).result():
                results.add(back_end=back_end, **row)
    table = results.table().groupby(["model", "back_end"], sort=False)
    print(table.median().drop(columns="seed").to_string())


if __name__ == "__main__":
    main()
