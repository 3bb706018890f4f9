import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skdigits import compare_models
from skdigits.comparison import (
    _cache,
    evaluate_predictions,
    make_search,
    rank_candidates,
)

MODELS = {
    "bayes": GaussianNB(),
    "knn": KNeighborsClassifier(),
    "dummy": DummyClassifier(),
}


@pytest.mark.parametrize("scoring", ["accuracy", "neg_brier_score"])
def test_figures_and_predictions_are_scikit_learns(digits, scoring):
    X, y = pd.DataFrame(digits[0], index=range(900, 0, -2)), digits[1] > 4
    result = compare_models(MODELS, X, y, scoring=scoring, random_state=3)
    folds = StratifiedKFold(10, shuffle=True, random_state=3)
    for name, model in MODELS.items():
        own = cross_validate(
            model, X, y, cv=folds, scoring=scoring, return_train_score=True
        )
        assert_allclose(result.scores[name], own["test_score"])
        assert_allclose(result.table["train_score"][name], own["train_score"].mean())
        assert_array_equal(
            result.predictions[name], cross_val_predict(model, X, y, cv=folds)
        )
    assert result.table.index[0] == "knn"


def test_only_real_gaps_are_called_different(digits):
    X, y = digits
    models = MODELS | {"twin": KNeighborsClassifier()}
    result = compare_models(models, X[100:], y[100:], X_test=X[:100], y_test=y[:100])
    table = result.table.loc[["knn", "twin", "dummy"]]
    assert table["differs"].tolist() == table["test_differs"].tolist() == [0, 0, 1]
    assert table["test_score"]["knn"] == np.mean(
        result.test_predictions["knn"] == y[:100]
    )
    assert (table["low"] <= table["mean"]).all()


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_on_one_side(digits, cv):
    # With each class a group, no test row's class has been seen.
    result = compare_models({"knn": MODELS["knn"]}, *digits, cv=cv, groups=digits[1])
    assert result.table["mean"]["knn"] == 0


def test_repeated_and_single_splits(digits):
    repeated = RepeatedStratifiedKFold(n_splits=2, n_repeats=3)
    assert len(compare_models(MODELS, *digits, cv=repeated).predictions.loc[7]) == 3
    single = compare_models(MODELS, *digits, cv=[(np.arange(300), np.arange(300, 450))])
    assert single.table["p_value"].isna().all()


def test_a_failing_model_is_shown_and_the_rest_finish(digits):
    models = {"broken": LogisticRegression(C=-1), "linear": "logistic"}
    table = compare_models(models, *digits, cv=2, n_jobs=2).table
    assert "'C' parameter" in table["error"]["broken"]
    assert table["mean"]["linear"] > 0.85
    assert "broken" in repr(compare_models({"broken": models["broken"]}, *digits))


def test_cache_answers_only_the_very_same_question(digits, tmp_path, monkeypatch):
    X, y = digits

    def new_entries(model=MODELS["knn"], X=X, y=y, **options):
        before = {(f, f.stat().st_ino) for f in tmp_path.iterdir()}
        compare_models({"m": model}, X, y, cv=2, cache_dir=tmp_path, **options)
        return len({(f, f.stat().st_ino) for f in tmp_path.iterdir()} - before)

    def scorer(beta):
        return make_scorer(fbeta_score, beta=beta, average="macro")

    assert [new_entries(), new_entries(X=X.copy())] == [2, 0]
    assert new_entries(X=X + np.eye(*X.shape)) == new_entries(y=9 - y) == 2
    assert new_entries(KNeighborsClassifier(3)) == new_entries(random_state=1) == 2
    assert [new_entries(scoring=scorer(b)) for b in (1, 2, 1)] == [2, 2, 0]
    assert [new_entries("scratch_augmented"), new_entries("scratch_augmented")] == [
        2,
        0,
    ]
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:50])
    assert new_entries() == 2
    monkeypatch.setattr(_cache, "_environment", lambda: "another release")
    assert new_entries() == 2


def test_killed_run_resumes_from_its_finished_fits(tmp_path):
    command = [sys.executable, "-m", "skdigits", "compare", "--quiet"]
    command += ["--models", "scratch_augmented", "--cv", "4", "--cache", tmp_path]
    with subprocess.Popen(command) as run:
        while not list(tmp_path.glob("*.npz")) and run.poll() is None:
            time.sleep(0.02)
        run.kill()
    finished = {file: file.stat().st_ino for file in tmp_path.glob("*.npz")}
    assert 0 < len(finished) < 4
    subprocess.run(command, check=True, capture_output=True)
    assert len(list(tmp_path.glob("*.npz"))) == 4
    assert {file: file.stat().st_ino for file in finished} == finished
    subprocess.run([*command, "--seed", "1"], check=True, capture_output=True)
    assert len(list(tmp_path.glob("*.npz"))) == 8


@pytest.mark.parametrize("kind", ["grid", "random", "halving"])
def test_ranking_starts_with_the_searchs_choice(digits, kind):
    space = {"C": [1e-4, 1e-3, 1e-2, 1.0]}
    search = make_search("logistic", kind, space, cv=2).fit(*digits)
    table = rank_candidates(search)
    assert sorted(table["C"]) == space["C"]
    assert table["C"][1] == search.best_params_["classifier__C"] == 1.0


def test_evaluation_figures():
    result = evaluate_predictions([1, 1, 1, 10], ["1", "10", "blank", "10"])
    assert result.accuracy == 0.5
    assert result.classes["recall"].tolist() == pytest.approx([1 / 3, 1])
    assert result.confusion.to_numpy().tolist() == [[1, 1, 1], [0, 1, 0]]


SHARE = [0.25]


def share_scorer(*_):
    return sum(SHARE[i] for i in range(1))


@pytest.mark.parametrize("scoring", [share_scorer, lambda *_: SHARE[0]])
def test_code_of_ones_own_is_never_answered_from_the_cache(digits, tmp_path, scoring):
    for SHARE[0] in (0.25, 0.75):
        with pytest.warns(UserWarning, match="dummy are not cached"):
            result = compare_models(
                {"dummy": MODELS["dummy"]}, *digits, scoring=scoring, cache_dir=tmp_path
            )
        assert result.table["mean"]["dummy"] == SHARE[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X, y: (X[:, 1:], y), "images of 63 pixels"),
        (lambda X, y: (X / 16, y), "scale 0-1"),
        (lambda X, y: (X, y.astype(str)), "none of those of y"),
    ],
)
def test_unfit_test_set_is_refused_before_the_first_fit(
    digits, tmp_path, change, cause
):
    X_test, y_test = change(*digits)
    with pytest.raises(ValueError, match=cause):
        compare_models(
            "logistic", *digits, X_test=X_test, y_test=y_test, cache_dir=tmp_path
        )
    assert not list(tmp_path.iterdir())


def test_best_means_the_same_on_the_test_set(digits):
    X, y = digits
    # One neighbour is the more accurate, and has by far the worse log-loss.
    models = {
        "one": KNeighborsClassifier(1),
        "soft": LogisticRegression(C=0.003, max_iter=999),
    }
    table = compare_models(
        models, X[250:], y[250:], X_test=X[:250], y_test=y[:250], scoring="neg_log_loss"
    ).table
    assert table.index[0] == table["test_score"].idxmax() == "soft"
    assert table["test_p_value"].isna().tolist() == [True, False]
    assert not table["test_differs"]["soft"]


def test_equal_fold_scores_are_not_certainty():
    y = np.arange(200) % 2
    X = np.column_stack([y, y])
    X[[0, 100], 1] = 1
    models = {
        name: make_pipeline(
            ColumnTransformer([("own", "passthrough", [i])]), DecisionTreeClassifier()
        )
        for i, name in enumerate(["perfect", "two short"])
    }
    table = compare_models(models, X, y, cv=KFold(2)).table
    assert table["std"].tolist() == [0, 0]
    assert table["low"].tolist() == pytest.approx([0.9812, 0.9643], abs=1e-4)
    assert table["p_value"]["two short"] == 0.5


def test_default_comparison_tells_a_gap_of_two_points():
    names = ["logistic", "scratch", "scratch_cnn_fast", "cnn_fast"]
    table = compare_models(names, *load_digits(return_X_y=True)).table
    assert 0.01 < table["mean"].max() - table["mean"]["logistic"] < 0.025
    assert table["differs"]["logistic"]


@pytest.mark.parametrize(
    ("y", "groups", "n_folds"),
    [
        (np.arange(9_999) % 2, None, 10),
        (np.arange(10_000) % 2, None, 5),
        (np.arange(100) < 9, None, 5),
        (np.arange(100) % 2, np.arange(100) % 7, 5),
    ],
)
def test_default_folds_suit_the_data(y, groups, n_folds):
    result = compare_models(
        {"tree": DecisionTreeClassifier()}, y[:, None], y, groups=groups
    )
    assert len(result.scores) == n_folds


def test_halving_needs_no_seed_and_keeps_its_small_rounds_short():
    X, y = load_digits(return_X_y=True)
    space = {"hidden_layer_sizes": [2, 3, 4, 32]}
    search = make_search(
        "scratch", "halving", space, fixed={"auto_epochs": 1}, random_state=None
    )
    search.fit(X, y)
    assert search.n_candidates_ == [4, 2]
    assert search.best_estimator_[-1].epochs == 6
    assert search.best_params_ == {"classifier__hidden_layer_sizes": 32}
    assert search.estimator[-1].epochs == "auto"


@pytest.mark.parametrize("groups", [None, np.arange(600) % 7])
def test_copies_of_an_image_never_test_each_other(digits, groups):
    X, y = (np.concatenate([part[:200]] * 3) for part in digits)
    tree = {"tree": DecisionTreeClassifier(random_state=0)}
    result = compare_models(tree, X, y, cv=3, groups=groups)
    assert result.table["mean"]["tree"] < 0.85
    assert "400 of the images are copies" in repr(result)
    leaky = compare_models(tree, X, y, cv=KFold(3))
    assert leaky.table["mean"]["tree"] == 1
    assert "test on copies" in repr(leaky)


def test_copies_add_no_evidence(digits):
    X, y = digits
    models = {"bayes": GaussianNB(), "nearest": KNeighborsClassifier(1)}
    once = compare_models(models, X, y).table
    thrice = compare_models(models, np.tile(X, (3, 1)), np.tile(y, 3)).table
    columns = ["mean", "low", "high", "p_value"]
    assert_allclose(once[columns], thrice[columns], rtol=0.01)


def test_searches_keep_copies_together(digits):
    X, y = (np.concatenate([part[:100]] * 3) for part in digits)
    assert make_search("logistic", space={"C": [99]}).fit(X, y).best_score_ < 0.95


def test_training_images_are_left_out_of_the_test_score(digits):
    X, y = digits
    tree = {"tree": DecisionTreeClassifier(random_state=0)}
    test = {"X_test": X[:100].astype(np.uint8), "y_test": y[:100]}
    result = compare_models(tree, X[50:], y[50:], cv=2, **test)
    right = result.test_predictions["tree"] == y[:100]
    assert result.table["test_score"]["tree"] == right[:50].mean() < right.mean()


def test_out_of_fold_probabilities_are_kept_and_cached(digits, tmp_path):
    X, y = digits[0], digits[1].astype(str)
    models, folds = {"bayes": GaussianNB(), "svm": SVC()}, KFold(3)
    expected = cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba")
    for _ in range(2):
        result = compare_models(models, X, y, cv=folds, cache_dir=tmp_path)
        assert list(result.probabilities) == ["bayes"]
        assert_allclose(result.probabilities["bayes"], expected)
