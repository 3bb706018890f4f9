"""The tuned models against their usual peers, side by side, on MNIST's test set."""

from common import SEEDS, Results, fit_and_score, load, parser
from peers import TutorialConvnet, default_mlp

from skdigits import make_model

FAMILIES = {
    "dense": ("MLPClassifier()", default_mlp, ["scratch", "scratch_augmented"]),
    "cnn": (
        "tutorial convnet",
        TutorialConvnet,
        ["scratch_cnn_fast", "scratch_cnn", "cnn_fast", "cnn", "cnn_best"],
    ),
}


def main():
    options = parser(__doc__)
    options.add_argument("family", choices=FAMILIES)
    arguments = options.parse_args()
    data = load(arguments.mnist)
    peer, make_peer, names = FAMILIES[arguments.family]
    if arguments.family == "cnn":
        # Starting TensorFlow is not part of a fit, and both sides share its settings.
        make_model("cnn_fast", epochs=1).fit(data[0][:100], data[1][:100])
    results = Results(arguments.results, f"time_to_accuracy_{arguments.family}")
    for seed in SEEDS:
        results.add(model=peer, seed=seed, **fit_and_score(make_peer(seed), *data))
        # The ensemble is scored once, as it averages over its members' seeds by itself.
        for name in (name for name in names if name != "cnn_best" or seed == SEEDS[-1]):
            model = make_model(name, random_state=seed)
            results.add(model=name, seed=seed, **fit_and_score(model, *data))
    table = results.medians("model")
    table["share of peer's time"] = table["seconds"] / table["seconds"][peer]
    print(table.to_string())


if __name__ == "__main__":
    main()
