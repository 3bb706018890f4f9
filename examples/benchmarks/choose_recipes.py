"""How the catalogue's recipes are chosen: against their neighbours, on held-out rows.

The last 10,000 of MNIST's training images are held out, and the test set is never read.
A recipe stands unless a neighbour is at least as good in both accuracy and log-loss,
and is either better by more than seeds differ or quicker by a fifth.
"""

from common import SEEDS, Results, parser, seconds
from sklearn.metrics import log_loss

from skdigits import make_model
from skdigits._parts import classifier_of
from skdigits.cli._values import setting
from skdigits.datasets import fetch_mnist, read_digits

TUNED = ["scratch", "scratch_augmented", "scratch_cnn_fast", "scratch_cnn"]
TUNED += ["cnn_fast", "cnn", "cnn_best"]
HELD_OUT = 10_000


def neighbours(network):
    """Yield changes of one setting each, up and down."""
    for factor in (2 / 3, 3 / 2):
        yield {"learning_rate": round(network.learning_rate * factor, 3)}
        yield {"batch_size": round(network.batch_size * factor / 64) * 64}
        for name in ("filters", "hidden_layer_sizes"):
            if sizes := getattr(network, name, ()):
                yield {name: tuple(round(n * factor / 8) * 8 for n in sizes)}


def main():
    options = parser(__doc__)
    options.add_argument("model", choices=TUNED)
    options.add_argument(
        "changes",
        nargs="*",
        help='candidates, such as "epochs=5 dropout=0.1" (default: the neighbours)',
    )
    options.add_argument("--seeds", type=int, default=len(SEEDS))
    arguments = options.parse_intermixed_args()
    folder, name = arguments.mnist, arguments.model
    X, y = read_digits(folder) if folder else fetch_mnist(return_X_y=True)
    network = classifier_of(make_model(name))
    # One member stands for an ensemble, and fewer rows get the epochs of all.
    fixed = {"n_estimators": 1} if name == "cnn_best" else {}
    fixed["epochs"] = round(network.auto_epochs)
    given = [dict(map(setting, text.split())) for text in arguments.changes]
    results = Results(arguments.results, f"choose_{name}")
    make_model(name, **fixed | {"epochs": 1}).fit(X, y)  # This starts the workers.
    for seed in range(arguments.seeds):
        for change in [{}, *(given or neighbours(network))]:
            model = make_model(name, random_state=seed, **fixed | change)
            time = seconds(model.fit, X[:-HELD_OUT], y[:-HELD_OUT])
            proba = model.predict_proba(X[-HELD_OUT:])
            results.add(
                change=" ".join(f"{k}={v}" for k, v in change.items()) or "none",
                seconds=time,
                accuracy=(proba.argmax(axis=1) == y[-HELD_OUT:]).mean(),
                log_loss=log_loss(y[-HELD_OUT:], proba),
            )
    print(results.table().groupby("change", sort=False).mean().to_string())


if __name__ == "__main__":
    main()
