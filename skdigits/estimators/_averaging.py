"""Several fits of one network, whose probabilities are averaged."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from skdigits import _rules
from skdigits._parts import classifier_of, first_step_of, steps_of
from skdigits._rules import draw_seed
from skdigits._workers import available_cores, parallel_map, using_cores
from skdigits.estimators._base import as_decisions
from skdigits.estimators._scratch import ScratchClassifier

# With this many rows, a member's fit takes longer than a worker's start.
_MANY_ROWS = 1000


@dataclass(eq=False, repr=False)
class AveragingClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Average the probabilities of fits that differ only in their seeds.

    Each member gets the images, labels and weights just as they were given.

    Parameters
    ----------
    estimator : classifier
        A classifier or a Pipeline, with ``predict_proba`` and a ``random_state``.
    n_estimators : int, default=5
        Number of members.
    n_jobs : int, default=None
        Members to fit at once, through joblib. With ``None``, NumPy networks share the
        cores out among themselves, and other members are fitted one by one.
    random_state : int, RandomState or Generator, default=None
        Seed of the members' seeds.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        Number of values in an image.
    feature_names_in_ : ndarray of str
        Column names, if ``X`` had names that are all strings.
    """

    estimator: BaseEstimator
    n_estimators: int = 5
    _: KW_ONLY
    n_jobs: int | None = None
    random_state: Any = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Fit each member.

        Parameters
        ----------
        X, y, sample_weight, X_val, y_val : array-like
            As for :meth:`skdigits.ScratchNetClassifier.fit`.
        **params : dict
            Further arguments of the members' ``fit``.

        Returns
        -------
        self
        """
        _rules.check_parameters(self, {"n_estimators": _rules.COUNT})
        given = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
        given = {name: value for name, value in given.items() if value is not None}
        given = self._routed("fit", given | params)
        rng = np.random.default_rng(draw_seed(self.random_state))
        members = [self._member(number, rng) for number in range(self.n_estimators)]
        fit = partial(_fit_member, X, y, given, get_config())
        if self.n_jobs is not None or not isinstance(
            classifier_of(self.estimator), ScratchClassifier
        ):
            calls = (delayed(member.fit)(X, y, **given) for member in members)
            self.estimators_ = Parallel(self.n_jobs)(calls)
            return self
        # Whole rounds give each member one core. The last round shares them all out.
        cores, is_long = available_cores(), np.asarray(y).size >= _MANY_ROWS
        n_last = len(members) % cores
        shares = [1] * (len(members) - n_last) + [cores // max(n_last, 1)] * n_last
        jobs = list(zip(members, shares, strict=True))
        rounds = jobs[: len(jobs) - n_last], jobs[len(jobs) - n_last :]
        self.estimators_ = [
            member
            for batch in rounds
            for member in parallel_map(fit, batch, is_long=is_long)
        ]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Average the members' probabilities.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        check_is_fitted(self)
        return np.mean([member.predict_proba(X) for member in self.estimators_], axis=0)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the logarithm of :meth:`predict_proba`.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        proba = self.predict_proba(X)
        return np.log(proba.clip(min=np.finfo(proba.dtype).tiny))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return logits whose softmax is :meth:`predict_proba`.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n, n_classes), or (n,) for two classes
        """
        return as_decisions(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the label of the highest mean probability.

        Parameters
        ----------
        X : array-like
            Images, on the pixel scale of the training images.

        Returns
        -------
        ndarray of shape (n,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def get_metadata_routing(self) -> Any:
        """Ask for what the members ask for, unless the ensemble has its own requests.

        Returns
        -------
        MetadataRouter
        """
        requests, mapping = deepcopy(super().get_metadata_routing()), MethodMapping()
        for method in ("fit", "score"):
            request = getattr(requests, method)
            if all(alias is None for alias in request.requests.values()):
                mapping.add(caller=method, callee=method)
                for name in list(request.requests):
                    request.add_request(param=name, alias=False)
        router = MetadataRouter(owner=self).add_self_request(requests)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def _routed(self, method: str, given: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments under the names by which a member takes them."""
        if not get_config()["enable_metadata_routing"]:
            step, prefix = self.estimator, ""
            while isinstance(step, Pipeline):
                name, step = step.steps[-1]
                prefix += f"{name}__"
            return {k if "__" in k else prefix + k: v for k, v in given.items()}
        routed = process_routing(self, method, **given)["estimator"]
        asks_itself = any(
            getattr(super().get_metadata_routing(), method).requests.values()
        )
        return given if asks_itself else dict(routed[method])

    def _member(self, number: int, rng: np.random.Generator) -> Any:
        """Return a clone with seeds of its own, and its part of a frozen ensemble."""
        member, seed = clone(self.estimator), draw_seed(rng)
        params = member.get_params()
        seeds = {name: seed for name in params if name.endswith("random_state")}
        if not seeds:
            raise ValueError(
                f"{member} has no random_state, so its fits would all be the same."
            )
        for name, start in params.items():
            if name.endswith("start_from") and start is not None:
                sources = getattr(steps_of(start)[-1], "estimators_", None)
                if sources:
                    seeds[name] = FrozenEstimator(sources[number % len(sources)])
        return member.set_params(**seeds)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimators_[0].classes_

    @property
    def n_features_in_(self) -> int:
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimators_[0].feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(first_step_of(self.estimator)).input_tags
        return tags


def _fit_member(
    X: ArrayLike,
    y: ArrayLike,
    given: dict[str, Any],
    config: dict[str, Any],
    job: tuple[Any, int],
) -> Any:
    member, cores = job
    with config_context(**config), using_cores(cores):
        return member.fit(X, y, **given)
