from sklearn.utils.estimator_checks import parametrize_with_checks

from skdigits import (
    AveragingClassifier,
    KerasCNNClassifier,
    KerasMLPClassifier,
    ScratchCNNClassifier,
    ScratchNetClassifier,
)


@parametrize_with_checks(
    [
        ScratchNetClassifier(),
        ScratchCNNClassifier(image_shape=(1, -1)),
        AveragingClassifier(ScratchNetClassifier(), 2),
        KerasMLPClassifier(),
        KerasCNNClassifier(image_shape=(1, -1)),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": (
            "Repeating a row changes the shuffled batches, and weighting it does not."
        )
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_common_checks(estimator, check):
    check(estimator)
