"""The Keras CNNs in bfloat16 against float32, for two epochs each."""

from common import SEEDS, Results, fit_and_score, load, parser

from skdigits import make_model


def main():
    arguments = parser(__doc__).parse_args()
    data = load(arguments.mnist)
    results = Results(arguments.results, "precision")
    for seed in SEEDS:
        for name in ("cnn_fast", "cnn"):
            for precision in ("float32", "bfloat16"):
                model = make_model(
                    name, epochs=2, precision=precision, random_state=seed
                )
                results.add(
                    model=name, precision=precision, **fit_and_score(model, *data)
                )
    print(results.medians("model", "precision").to_string())


if __name__ == "__main__":
    main()
