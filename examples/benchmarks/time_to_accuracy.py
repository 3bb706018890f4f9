"""The tuned models of a family against its usual peer, on MNIST's test set."""

from common import SEEDS, Results, fit_and_score, load, parser
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdigits import make_model
from skdigits.keras_nets import start_tensorflow_for


class TutorialConvnet:
    """The small convnet that Keras tutorials start with, in plain Keras."""

    def __init__(self, seed):
        self.seed = seed

    def fit(self, X, y):
        import keras

        keras.utils.set_random_seed(self.seed)
        layers = [keras.Input((28, 28, 1))]
        for filters in (32, 64):
            layers += [keras.layers.Conv2D(filters, 3, activation="relu")]
            layers += [keras.layers.MaxPooling2D()]
        layers += [keras.layers.Flatten(), keras.layers.Dropout(0.5)]
        layers += [keras.layers.Dense(10, activation="softmax")]
        self.model = keras.Sequential(layers)
        self.model.compile(
            "adam", "sparse_categorical_crossentropy", metrics=["accuracy"]
        )
        self.model.fit(
            self.images(X),
            y,
            batch_size=128,
            epochs=15,
            validation_split=0.1,
            verbose=0,
        )

    def score(self, X, y):
        return self.model.evaluate(self.images(X), y, verbose=0)[1]

    def images(self, X):
        return X.reshape(-1, 28, 28, 1).astype("float32") / 255


def default_mlp(seed):
    return make_pipeline(MinMaxScaler(), MLPClassifier(random_state=seed))


FAMILIES = {
    "scratch": ("MLPClassifier()", default_mlp, ["scratch", "scratch_augmented"]),
    "cnn": ("tutorial convnet", TutorialConvnet, ["cnn_fast", "cnn"]),
    "best": ("tutorial convnet", TutorialConvnet, ["cnn_best"]),
}


def main():
    options = parser(__doc__)
    options.add_argument("family", choices=FAMILIES)
    arguments = options.parse_args()
    data = load(arguments.mnist)
    peer, make_peer, names = FAMILIES[arguments.family]
    # Importing TensorFlow is not part of a fit, and both sides share its settings.
    start_tensorflow_for(make_model(names[0]))
    results = Results(arguments.results, f"time_to_accuracy_{arguments.family}")
    # The ensemble is scored once, and averages over its members' seeds by itself.
    for seed in SEEDS[:1] if arguments.family == "best" else SEEDS:
        results.add(model=peer, seed=seed, **fit_and_score(make_peer(seed), *data))
        for name in names:
            model = make_model(name, random_state=seed)
            results.add(model=name, seed=seed, **fit_and_score(model, *data))
    table = results.medians("model")
    table["share of peer's time"] = table["seconds"] / table["seconds"][peer]
    print(table.to_string())


if __name__ == "__main__":
    main()
