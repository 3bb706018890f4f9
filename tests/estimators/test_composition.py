"""Each classifier inside scikit-learn's pipelines, searches and ensembles."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_predict,
    cross_val_score,
    learning_curve,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdigits import Augmentation


@pytest.fixture
def pipeline(tiny):
    return make_pipeline(MinMaxScaler(), tiny())


@pytest.fixture
def step(pipeline):
    return pipeline.steps[-1][0]


def test_parallel_grid_search_finds_the_rate_that_learns(pipeline, step, digits):
    grid = {f"{step}__learning_rate": [1e-7, 0.02]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(*digits)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.8


def test_grid_search_swaps_the_classifier(pipeline, step, digits):
    grid = {step: [pipeline[-1], LogisticRegression()]}
    search = GridSearchCV(pipeline, grid, cv=2, refit=False).fit(*digits)
    assert search.cv_results_["mean_test_score"].min() > 0.8


def test_augmentation_is_searchable(tiny, digits):
    model = Pipeline([("classifier", tiny(augmentation=Augmentation(shift=0)))])
    grid = {"classifier__augmentation__rotation": [180, 2]}
    search = GridSearchCV(model, grid, cv=2, refit=False).fit(*digits)
    assert search.best_index_ == 1


def test_halving_search_finds_the_rate_that_learns(pipeline, step, digits):
    grid = {f"{step}__learning_rate": [1e-7, 0.02]}
    search = HalvingGridSearchCV(pipeline, grid, cv=2, factor=2, random_state=0)
    assert search.fit(*digits).best_params_ == {f"{step}__learning_rate": 0.02}


def test_integer_cv_is_stratified_on_sorted_labels(pipeline, digits):
    X, y = digits
    order = np.argsort(y)
    assert cross_val_score(pipeline, X[order], y[order], cv=3).min() > 0.8


def test_cross_val_predict_gives_probabilities(pipeline, digits):
    proba = cross_val_predict(pipeline, *digits, cv=2, method="predict_proba")
    assert np.mean(proba.argmax(axis=1) == digits[1]) > 0.8


def test_learning_curve_rises(pipeline, digits):
    scores = learning_curve(pipeline, *digits, cv=2, train_sizes=[0.1, 1.0])[2]
    assert scores[1].mean() > scores[0].mean() + 0.1


def test_binary_roc_auc(pipeline, digits):
    X, y = digits
    assert cross_val_score(pipeline, X, y == 0, cv=2, scoring="roc_auc").min() > 0.95


ENSEMBLES = {
    "voting": lambda m: VotingClassifier([("a", m), ("b", m)], voting="soft"),
    "stacking": lambda m: StackingClassifier([("a", m)], cv=2),
    "bagging": lambda m: BaggingClassifier(m, n_estimators=2, random_state=0),
    "one_vs_rest": OneVsRestClassifier,
    "calibration": lambda m: CalibratedClassifierCV(m, cv=2),
}


@pytest.mark.parametrize(
    ("kind", "n_classes"), [*((kind, 3) for kind in ENSEMBLES), ("calibration", 2)]
)
def test_ensembles_learn_and_answer_for_one_row(pipeline, digits, kind, n_classes):
    X, y = (part[digits[1] < n_classes] for part in digits)
    model = ENSEMBLES[kind](pipeline).fit(X[20:], y[20:])
    assert model.score(X[:20], y[:20]) >= 0.85
    assert model.predict_proba(X[:1]).shape == (1, n_classes)


def test_sample_weight_is_routed_through_a_search(tiny, digits):
    X, y = digits
    with config_context(enable_metadata_routing=True):
        net = tiny().set_fit_request(sample_weight=True)
        net.set_score_request(sample_weight=True)
        model = Pipeline([("scaler", MinMaxScaler()), ("classifier", net)])
        search = GridSearchCV(model, {"classifier__epochs": [5]}, cv=2)
        search.fit(X, y, sample_weight=y != 3)
    assert search.best_score_ > 0.8
    assert set(search.predict(X)) == set(range(10)) - {3}


def test_validation_set_is_encoded_and_passes_the_scaler(tiny, digits):
    X, y = digits[0], np.array(list("jihgfedcba"))[digits[1]]
    with config_context(enable_metadata_routing=True):
        net = tiny(label_smoothing=0).set_fit_request(X_val=True, y_val=True)
        model = make_pipeline(MinMaxScaler(), net, transform_input=["X_val"])
        model.fit(X[100:], y[100:], X_val=X[:100], y_val=y[:100])
        true = model.predict_proba(X[:100])[y[:100, None] == model.classes_]
    assert net.history_["val_accuracy"][-1] == np.mean(
        model.predict(X[:100]) == y[:100]
    )
    assert net.history_["val_loss"][-1] == pytest.approx(-np.log(true).mean(), rel=1e-4)
