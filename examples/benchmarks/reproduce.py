"""The ten reference models at full length. Run it again to resume.

Each trains on the first 42,000 training images (the two baselines on the first
29,400) and is scored on the official test set. Delete results/reproduce.json to
start afresh.
"""

import joblib
from common import Results, fit_and_score, load, parser, seconds, tuned_and_peers

from skdigits import make_model
from skdigits._files import atomic_write
from skdigits.comparison._statistics import accuracy_interval
from skdigits.estimators._keras import load_keras_for

# The score that each recipe's author reported, in per cent.
REPORTED = {
    "logistic": 92,
    "scratch_classic": 95,
    "dense": 96.385,
    "cnn_small": 98.671,
    "cnn_augmented": 98.885,
    "cnn_batchnorm16": None,
    "cnn_batchnorm32": 99.542,
    "cnn_l2": 99.342,
    "cnn_full_data": None,
    "cnn_two_stage": None,
    # The author's rate of 0.01 for the second stage never took effect.
    "cnn_two_stage at 0.001": 99.185,
}


def fit_two_stages(model, saved, X, y, X_test, y_test):
    """Do what ``fit`` does in two calls, so that both rates share one first stage."""
    network = model["classifier"]
    epochs, rate = network.final_epochs, network.final_learning_rate
    if not saved.exists():
        first = seconds(network.set_params(final_epochs=0).fit, X, y)
        with atomic_write(saved) as stream:
            joblib.dump((network, first), stream)
    network, first = joblib.load(saved)
    before = network.score(X_test, y_test)
    network.set_params(warm_start=True, epochs=epochs, learning_rate=rate)
    network.set_params(augmentation=None, early_stopping=False, validation_fraction=0)
    scores = fit_and_score(network, X, y, X_test, y_test)
    return scores | {"seconds": first + scores["seconds"], "after_first_stage": before}


def main():
    options = parser(__doc__)
    options.add_argument("models", nargs="*", help="only these (default: all)")
    arguments = options.parse_args()
    X, y, X_test, y_test = load(arguments.mnist)
    results = Results(arguments.results, "reproduce", resume=True)
    first_stage = arguments.results / "first_stage.joblib"
    if not results.rows:
        first_stage.unlink(missing_ok=True)
    for run in arguments.models or REPORTED:
        if any(row["model"] == run for row in results.rows):
            continue
        name, _, rate = run.partition(" at ")
        changes = {"final_learning_rate": float(rate)} if rate else {}
        model = make_model(name, random_state=0, **changes)
        load_keras_for(model)
        n_rows = 29_400 if name in ("logistic", "scratch_classic") else 42_000
        data = X[:n_rows], y[:n_rows], X_test, y_test
        if name == "cnn_two_stage":
            scores = fit_two_stages(model, first_stage, *data)
        else:
            scores = fit_and_score(model, *data)
        if rate:  # Another rate is the same work, so it has no time of its own.
            del scores["seconds"]
        results.add(model=run, **scores)
    tuned = tuned_and_peers(arguments.results).reset_index().to_dict("records")
    print_table(results.rows + tuned, len(y_test))


def print_table(rows, n_test):
    print("| Model | Reported | Ours | 95% interval | Fit |\n|---|---|---|---|---|")
    for row in rows:
        low, high = accuracy_interval(round(row["accuracy"] * n_test), n_test)
        reported = REPORTED.get(row["model"])
        fit = f"{row['seconds']:,.0f} s" if "seconds" in row else "-"
        print(
            f"| `{row['model']}` | {f'{reported}%' if reported else '-'} "
            f"| {row['accuracy']:.2%} | {low:.2%} to {high:.2%} | {fit} |"
        )


if __name__ == "__main__":
    main()
