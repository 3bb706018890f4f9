"""Looking inside searches, Pipelines and ensembles."""

from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags


def steps_of(model: BaseEstimator) -> list[Any]:
    """Return the steps that a model's input passes, in a search those of the best."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [model]
    used = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in steps_of(step)]


def member_of(step: BaseEstimator) -> Any:
    """Return an ensemble's first member or their pattern, or else ``step``."""
    if hasattr(step, "estimators_"):
        return step.estimators_[0]
    return (
        step.estimator
        if hasattr(step, "n_estimators") and hasattr(step, "estimator")
        else step
    )


def classifier_of(model: BaseEstimator) -> Any:
    """Return the classifier at the end of a model or, of an ensemble, one member."""
    last = steps_of(model)[-1]
    return last if (member := member_of(last)) is last else classifier_of(member)


def first_step_of(model: BaseEstimator) -> Any:
    """Return the step that gets a model's input or, of an ensemble, one member's."""
    first = steps_of(model)[0]
    return first if (member := member_of(first)) is first else first_step_of(member)


def takes_pictures(model: BaseEstimator) -> bool:
    """Whether a model starts from pictures, and so takes images in any form."""
    return getattr(first_step_of(model), "_takes_pictures", False)


def in_form_for(model: BaseEstimator, X: Any) -> Any:
    """Return a stack of images as rows, if a step of scikit-learn's comes first."""
    if getattr(X, "ndim", 2) <= 2:
        return X
    first = first_step_of(model)
    if isinstance(first, MetaEstimatorMixin) or "sklearn." not in first.__module__:
        return X
    tags = get_tags(first)
    is_any = tags.input_tags.three_d_array or tags.no_validation
    return X if is_any else X.reshape(len(X), -1)
