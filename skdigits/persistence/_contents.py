"""What a model file can hold: the only classes that it can name."""

from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

_INPUT = ("n_features_in_", "feature_names_in_")
_NETWORK = (
    *_INPUT,
    "classes_",
    "history_",
    "best_epoch_",
    "image_shape_",
    "channels_first_",
    "annealed_",
)
_RANGE = ("data_min_", "data_max_", "data_range_", "n_samples_seen_")
_VARIANCES = ("explained_variance_", "explained_variance_ratio_", "noise_variance_")
_MEMBERS = (*_INPUT, "classes_", "n_classes_", "estimator_", "estimators_")

#: Each estimator's module, which loads only when it is needed, and its documented
#: fitted attributes.
ESTIMATORS: dict[str, tuple[str, tuple[str, ...]]] = {
    "ScratchNetClassifier": ("skdigits", _NETWORK),
    "ScratchCNNClassifier": ("skdigits", _NETWORK),
    "KerasMLPClassifier": ("skdigits", _NETWORK),
    "KerasCNNClassifier": ("skdigits", _NETWORK),
    "RefusingCNNClassifier": ("skdigits.estimators", (*_NETWORK, "refuses_")),
    "NumberReader": (
        "skdigits.reading",
        ("layers_", "weights_", "temperature_", "history_", "n_pictures_"),
    ),
    "AveragingClassifier": ("skdigits", ("estimators_",)),
    "Augmentation": ("skdigits", ()),
    "DigitNormalizer": ("skdigits.preprocessing", ()),
    "Pipeline": ("sklearn.pipeline", ()),
    "FrozenEstimator": ("sklearn.frozen", ()),
    "MinMaxScaler": ("sklearn.preprocessing", (*_INPUT, *_RANGE, "min_", "scale_")),
    "StandardScaler": (
        "sklearn.preprocessing",
        (*_INPUT, "mean_", "var_", "scale_", "n_samples_seen_"),
    ),
    "LabelEncoder": ("sklearn.preprocessing", ("classes_",)),
    "PCA": (
        "sklearn.decomposition",
        (
            *_INPUT,
            *_VARIANCES,
            "components_",
            "mean_",
            "singular_values_",
            "n_components_",
            "n_samples_",
        ),
    ),
    "LogisticRegression": (
        "sklearn.linear_model",
        (*_INPUT, "classes_", "coef_", "intercept_", "n_iter_"),
    ),
    "VotingClassifier": (
        "sklearn.ensemble",
        ("feature_names_in_", "classes_", "le_", "estimators_"),
    ),
    "StackingClassifier": (
        "sklearn.ensemble",
        (
            "feature_names_in_",
            "classes_",
            "estimators_",
            "final_estimator_",
            "stack_method_",
        ),
    ),
    "CalibratedClassifierCV": ("sklearn.calibration", (*_INPUT, "classes_")),
    "BaggingClassifier": (
        "sklearn.ensemble",
        (*_MEMBERS, "estimators_features_", "oob_score_", "oob_decision_function_"),
    ),
}


def estimator_class(name: str) -> Any:
    """Return the class of this name, if a file may hold it."""
    return getattr(import_module(ESTIMATORS[name][0]), name)


def can_hold(estimator: BaseEstimator) -> bool:
    """Whether an estimator is of exactly one of these classes."""
    name = type(estimator).__name__
    return name in ESTIMATORS and estimator_class(name) is type(estimator)
