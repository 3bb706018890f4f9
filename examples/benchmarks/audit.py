"""The audit on planted faults, attributions, and transfer. cleanlab is the peer.

All of it runs on MNIST's and Fashion-MNIST's training images from row 20,000 on. The
methods were developed on the first 20,000.
"""

import resource
import warnings
from pathlib import Path

import numpy as np
from common import SEEDS, Results, load, parser, seconds
from peers import default_mlp
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict

from skdigits import audit_data, make_model
from skdigits.datasets import read_digits
from skdigits.inspection import attributions

ROWS = slice(20_000, 40_000)


def spoil(y, rng, pair=None):
    """Change 2% of the labels: at random, or between a pair of classes."""
    y, count = y.copy(), round(0.02 * len(y))
    rows = rng.choice(np.flatnonzero(np.isin(y, pair or y)), count, replace=False)
    y[rows] = (
        sum(pair) - y[rows] if pair else (y[rows] + rng.integers(1, 10, count)) % 10
    )
    return y, rows


def found(ranking, planted, first=None):
    return np.isin(planted, ranking[: first or len(planted)]).mean()


def labels(results, arguments):
    mnist, fashion = (
        [part[ROWS] for part in load(folder)[:2]]
        for folder in (arguments.mnist, arguments.fashion)
    )
    for name, (X, y), pair, seeds in (
        ("MNIST, at random", mnist, None, SEEDS),
        ("MNIST, 4 and 9", mnist, (4, 9), SEEDS[:1]),
        ("Fashion-MNIST", fashion, None, SEEDS[:1]),
        ("photos", read_digits(arguments.photos), None, SEEDS),
    ):
        for seed in seeds:
            spoilt, planted = spoil(y, np.random.default_rng(seed), pair)
            table = audit_data(X, spoilt, random_state=seed).labels
            share, believed = found(table.index, planted), int(table["suspect"].sum())
            results.add(data=name, found=share, planted=len(planted), believed=believed)


def peer(results, arguments):
    from cleanlab.rank import get_label_quality_scores

    X, y = (part[ROWS] for part in load(arguments.mnist)[:2])
    spoilt, planted = spoil(y, np.random.default_rng(0))
    for early_stopping in (False, True):
        model = default_mlp(0).set_params(mlpclassifier__early_stopping=early_stopping)
        proba = cross_val_predict(model, X, spoilt, method="predict_proba", n_jobs=-1)
        for method in ("self_confidence", "normalized_margin"):
            scores = get_label_quality_scores(spoilt, proba, method=method)
            share = found(np.argsort(scores), planted)
            results.add(method=method, early_stopping=early_stopping, found=share)


def copies_and_strangers(results, arguments):
    rng, (X, y) = np.random.default_rng(0), load(arguments.mnist)[:2]
    X, y, X_test = X[ROWS][:6000], y[ROWS][:6000], X[50_000:52_000]
    strangers, sources, copies = np.split(rng.permutation(6000)[:330], [30, 230])
    X[strangers] = load(arguments.fashion)[0][ROWS][:30]
    shifts = rng.integers(-1, 2, (200, 2))
    moved = [
        np.roll(X[row].reshape(28, 28), shift, (0, 1)).ravel()
        for row, shift in zip(sources, shifts, strict=True)
    ]
    X[copies], y[copies], X_test[:100] = moved[:100], y[sources[:100]], moved[100:]
    audit = audit_data(X, y, X_test)
    planted = {(*sorted(pair), False) for pair in zip(sources, copies, strict=False)}
    planted |= {(row, i, True) for i, row in enumerate(sources[100:])}
    pairs = set(audit.duplicates[["row", "other", "in_test"]].itertuples(False, None))
    results.add(
        data="copies", found=len(pairs & planted) / 200, false=len(pairs - planted)
    )
    results.add(data="strangers", found=found(audit.outliers.index, strangers, 40))


def size(results, arguments):
    X, y = load(arguments.mnist)[:2]
    for times in (1, 10):
        # Each repeat has a dot of its own, so that the rows are no copies.
        rows, audits = np.tile(X, (times, 1)), []
        rows[:, 2 * 28 + 2] += np.arange(times, dtype=np.uint8).repeat(len(X))
        time = seconds(lambda: audits.append(audit_data(rows, np.tile(y, times))))  # noqa: B023
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        results.add(
            rows=len(rows), seconds=time, megabytes=megabytes, said=repr(audits[0])
        )


def explanations(results, arguments):
    X, y = load(arguments.mnist)[:2]
    rows, true = X[50_000:50_500], y[50_000:50_500]
    for name in ("scratch_cnn_fast", "scratch", "logistic"):
        model = make_model(name, random_state=0).fit(X[ROWS], y[ROWS])
        by_chance = (rows > 0) * np.random.default_rng(0).random(rows.shape)
        scores = {}
        for way, values in (
            ("highest", attributions(model, rows)),
            ("random", by_chance),
        ):
            erased = rows.copy()
            np.put_along_axis(erased, np.argsort(-values)[:, :30], 0, axis=1)
            scores[way] = model.score(erased, true)
        results.add(model=name, **scores, seconds=seconds(attributions, model, rows))


def transfer(results, arguments):
    X, y, X_test, y_test = load(arguments.mnist)
    source = make_model("scratch_cnn", random_state=0).fit(X[y < 5], y[y < 5])
    for seed in SEEDS:
        rows = np.random.default_rng(seed).choice(
            np.flatnonzero(y[ROWS] > 4), 100, False
        )
        for start in (None, FrozenEstimator(source)):
            model = make_model("scratch_cnn", start_from=start, random_state=seed)
            model.fit(X[ROWS][rows], y[ROWS][rows])
            accuracy = model.score(X_test[y_test > 4], y_test[y_test > 4])
            results.add(transferred=start is not None, accuracy=accuracy)


def main():
    parts = (labels, peer, copies_and_strangers, explanations, transfer, size)
    parts = {part.__name__: part for part in parts}
    options = parser(__doc__)
    options.add_argument("fashion", help="folder of Fashion-MNIST's IDX files")
    options.add_argument("photos", type=Path, help="a folder with one for each digit")
    options.add_argument("parts", nargs="*", help=f"only these anew, of {list(parts)}")
    arguments = options.parse_args()
    warnings.simplefilter("ignore")
    results = Results(arguments.results, "audit", resume=True)
    for name in arguments.parts or parts:
        results.start(part=name)
        parts[name](results, arguments)


if __name__ == "__main__":
    main()
