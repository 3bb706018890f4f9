"""The constructors' defaults on three data sets: accuracy, and calibration."""

from common import Results, fit_and_score, load, parser
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skdigits import (
    KerasCNNClassifier,
    KerasMLPClassifier,
    ScratchCNNClassifier,
    ScratchNetClassifier,
    make_model,
)

CLASSES = [
    ScratchCNNClassifier,
    ScratchNetClassifier,
    KerasMLPClassifier,
    KerasCNNClassifier,
]
QUICK = ["scratch", "scratch_cnn_fast", "scratch_cnn", "cnn_fast"]


def main():
    options = parser(__doc__)
    options.add_argument("fashion", help="folder of Fashion-MNIST's IDX files")
    arguments = options.parse_args()
    results = Results(arguments.results, "defaults")
    X, y, *test = mnist = load(arguments.mnist)
    sets = {
        "5,000 of MNIST": (X[:5000], y[:5000], *test),
        "Fashion": load(arguments.fashion),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for cls in CLASSES:
        model = cls(random_state=0)
        scores = cross_val_score(model, *load_digits(return_X_y=True), cv=folds)
        results.add(model=cls.__name__, data="digits", accuracy=scores.mean())
        for name, data in (sets | {"MNIST": mnist}).items():
            results.add(model=cls.__name__, data=name, **fit_and_score(model, *data))
    for model in QUICK:
        for name, data in sets.items():
            scores = fit_and_score(make_model(model, random_state=0), *data)
            results.add(model=model, data=name, **scores)


if __name__ == "__main__":
    main()
