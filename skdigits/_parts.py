"""Looking inside searches, Pipelines and ensembles."""

from typing import Any

from sklearn.pipeline import Pipeline


def steps_of(model: Any) -> list[Any]:
    """Return the steps that a model's input passes, in a search those of the best."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Pipeline):
        return [model]
    used = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in steps_of(step)]


def member_of(step: Any) -> Any:
    """Return an ensemble's first member or their pattern, or else ``step``."""
    if hasattr(step, "estimators_"):
        return step.estimators_[0]
    return (
        step.estimator
        if hasattr(step, "n_estimators") and hasattr(step, "estimator")
        else step
    )


def classifier_of(model: Any) -> Any:
    """Return the classifier at the end of a model or, of an ensemble, one member."""
    return member_of(steps_of(model)[-1])


def takes_pictures(model: Any) -> bool:
    """Whether a model starts from pictures, and so takes images in any form."""
    return getattr(steps_of(model)[0], "_takes_pictures", False)
