"""What all four classifiers promise."""

import copy
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skdigits import (
    Augmentation,
    KerasCNNClassifier,
    KerasMLPClassifier,
    ScratchCNNClassifier,
    ScratchNetClassifier,
)

RANDOM = {"dropout": 0.2, "hidden_layer_sizes": (16,), "augmentation": Augmentation()}


@pytest.mark.parametrize(
    ("cls", "floor"),
    [
        (ScratchNetClassifier, 0.975),
        (ScratchCNNClassifier, 0.985),
        (KerasMLPClassifier, 0.975),
        (KerasCNNClassifier, 0.985),
    ],
)
def test_defaults_reach_their_floor_on_the_small_digits(cls, floor):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    X, y = load_digits(return_X_y=True)
    assert cross_val_score(cls(random_state=0), X, y, cv=folds).mean() >= floor


def test_pixel_scale_does_not_matter(tiny_backend, digits):
    X, y = digits
    results = [
        tiny_backend(epochs=1).fit(X * k, y).predict_proba(X * k)
        for k in (1 / 16, 1, 16)
    ]
    assert_allclose(results[0], results[1], atol=1e-4)
    assert_allclose(results[2], results[1], atol=1e-4)


def test_reordered_columns_are_refused(tiny, digits):
    frame = pd.DataFrame(digits[0]).add_prefix("p")
    net = tiny(epochs=1).fit(frame, digits[1])
    assert list(net.feature_names_in_) == list(frame)
    with pytest.raises(ValueError, match="feature names should match"):
        net.predict(frame.iloc[:, ::-1])


def test_dtypes_may_change_between_calls(tiny, digits):
    X, y = digits[0], digits[1].astype(str)
    net = tiny().fit(X.astype(np.uint8), y)
    assert_array_equal(net.predict_proba(X), net.predict_proba(X.astype(np.float32)))
    net.partial_fit(X, pd.Series(y, dtype="string"))
    assert net.score(X, pd.Series(y)) > 0.85
    assert net.predict_proba(X[:1]).shape == (1, 10)


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-7, 40], [1.0, 2.0], ["no", "yes"], pd.Categorical(["a", "b"])],
)
def test_labels_come_back_as_they_went_in(tiny_scratch, digits, labels):
    y = pd.Series(labels).iloc[(digits[1] == 0) * 1]
    assert np.mean(tiny_scratch().fit(digits[0], y).predict(digits[0]) == y) > 0.98


def test_validation_split_keeps_every_class_when_labels_are_sorted(tiny, digits):
    X, y = (part[np.argsort(digits[1])] for part in digits)
    net = tiny(validation_fraction=0.3).fit(X, y)
    assert net.history_["val_accuracy"][-1] > 0.8
    assert set(net.predict(X)) == set(range(10))


def test_history_has_every_column_for_every_epoch(tiny_backend, digits):
    net = tiny_backend(validation_fraction=0.2, schedule="constant", final_epochs=2)
    history = pd.DataFrame(net.fit(*digits).history_)
    assert list(history) == [
        *("loss", "accuracy", "val_loss", "val_accuracy", "learning_rate", "seconds")
    ]
    assert list(history["learning_rate"]) == [0.02] * 5 + [0.001] * 2
    assert list(history["val_loss"].isna()) == [False] * 5 + [True] * 2
    assert history["loss"][4] < history["loss"][0]
    assert net.n_iter_ == 7


def test_second_stage_trains_on_the_held_out_rows(tiny_scratch):
    rng = np.random.default_rng(0)
    X, y = rng.random((80, 64)), rng.integers(2, size=80)
    net = tiny_scratch(validation_fraction=0.5, epochs=60, final_learning_rate=0.01)
    assert net.fit(X, y).score(X, y) < 0.9
    assert net.set_params(final_epochs=60).fit(X, y).score(X, y) == 1


def test_second_stage_equals_a_warm_start_from_a_pickle(tiny_backend, digits):
    first = {"early_stopping": True, "schedule": "constant", "epochs": 2}
    first |= {"hidden_layer_sizes": 16, "dropout": 0.2, "augmentation": Augmentation()}
    whole = tiny_backend(final_epochs=2, **first).fit(*digits)
    halves = pickle.loads(pickle.dumps(tiny_backend(**first).fit(*digits)))
    halves.set_params(warm_start=True, learning_rate=0.001, augmentation=None)
    halves.set_params(early_stopping=False, validation_fraction=0).fit(*digits)
    assert_allclose(
        halves.predict_proba(digits[0]), whole.predict_proba(digits[0]), atol=1e-5
    )


def test_early_stopping_goes_back_to_the_best_epoch(tiny_backend, digits):
    X, y = digits
    # Wrong labels make the validation loss rise as the network learns.
    y_val = (y[:100] + 1) % 10
    net = tiny_backend(early_stopping=True, patience=2, epochs=30, label_smoothing=0)
    net.fit(X, y, X_val=X[:100], y_val=y_val)
    losses = net.history_["val_loss"]
    assert net.best_epoch_ == np.argmin(losses) == len(losses) - 3
    assert log_loss(y_val, net.predict_proba(X[:100])) == pytest.approx(
        min(losses), 1e-4
    )


def test_validation_sees_clean_images(tiny_backend, digits):
    X, y = digits
    net = tiny_backend(augmentation=Augmentation(rotation=90), label_smoothing=0)
    net.fit(X, y, X_val=X, y_val=y)
    clean = log_loss(y, net.predict_proba(X))
    assert net.history_["val_loss"][-1] == pytest.approx(clean, 1e-4)
    assert net.history_["loss"][-1] > clean


def test_each_kind_of_seed_gives_its_own_model(tiny_backend, digits):
    seeds = [3, np.int64(3), 4, np.random.RandomState(1), np.random.RandomState(2)]
    first, same, *others = (
        tiny_backend(epochs=1, random_state=s).fit(*digits).predict_proba(digits[0])
        for s in seeds
    )
    assert_array_equal(first, same)
    assert len({p.tobytes() for p in (first, *others)}) == 4


def test_threads_give_the_serial_models_and_leave_nothing_set(tiny, digits):
    def fit(seed):
        net = tiny(epochs=2, random_state=seed, **RANDOM)
        return net.fit(*digits).predict_proba(digits[0])

    serial = [fit(0), fit(1)]
    environment = dict(os.environ)
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(fit, [0, 1])), serial)
    assert dict(os.environ) == environment


@pytest.mark.parametrize("seed", [0, None])
def test_inputs_and_global_random_state_are_untouched(tiny_backend, digits, seed):
    X, y = digits[0].astype(np.float32), digits[1]
    weights = np.ones(len(y))
    copies = X.copy(), y.copy(), weights.copy()
    net = tiny_backend(epochs=1, random_state=seed, class_weight={0: 5}, **RANDOM)
    net.summary()

    def states():
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    before = states()
    net.fit(X, y, sample_weight=weights, X_val=X, y_val=y).predict(X)
    assert states() == before
    for given, original in zip((X, y, weights), copies, strict=True):
        assert_array_equal(given, original)


def test_joblib_file_predicts_and_refits_alike_in_a_new_process(
    tiny_scratch, tiny_mlp, tiny_cnn, digits, tmp_path, python
):
    nets = [make(**RANDOM).fit(*digits) for make in (tiny_scratch, tiny_mlp, tiny_cnn)]
    expected = [net.predict_proba(digits[0]) for net in nets]
    joblib.dump((nets, digits, expected), tmp_path / "nets")
    code = """
import sys, joblib
nets, (X, y), expected = joblib.load(sys.argv[1])
for net, proba in zip(nets, expected):
    print((net.predict_proba(X) == proba).all())
    print((net.fit(X, y).predict_proba(X) == proba).all())
"""
    assert python(code, tmp_path / "nets").split() == ["True"] * 6


def test_training_continues_alike_after_copying(tiny_backend, digits):
    net = tiny_backend(epochs=1, **RANDOM).fit(*digits)
    twin = copy.deepcopy(net)
    results = [n.partial_fit(*digits).predict_proba(digits[0]) for n in (net, twin)]
    assert_array_equal(*results)


def test_partial_fit_equals_fit_at_a_constant_rate(tiny_backend, digits):
    whole = tiny_backend(epochs=3, schedule="constant").fit(*digits)
    parts = clone(whole)
    for _ in range(3):
        parts.partial_fit(*digits, classes=range(10))
    assert_array_equal(parts.predict_proba(digits[0]), whole.predict_proba(digits[0]))


def test_partial_fit_takes_batches_that_lack_classes(tiny, digits):
    X, y = digits
    net = tiny(learning_rate=0.005)
    for _ in range(15):
        net.partial_fit(X[y == 7], y[y == 7], classes=np.arange(10))
    assert set(net.predict(X[y == 7])) == {7}
    with pytest.raises(ValueError, match=r"\[11\] are not among"):
        net.partial_fit(X[:1], [11])


def test_warm_start_continues_and_takes_new_parameters(tiny, digits):
    net = tiny(warm_start=True).fit(*digits)
    net.set_params(epochs=1, optimizer="sgd", learning_rate=1e-6).fit(*digits)
    assert net.classes_.tolist() == list(range(10))
    assert net.n_iter_ == 6
    assert net.score(*digits) > 0.9
    with pytest.raises(ValueError, match="layers have changed"):
        net.set_params(hidden_layer_sizes=(5,)).fit(*digits)
    assert net.score(*digits) > 0.9


def test_clone_keeps_every_parameter(tiny):
    net = tiny(learning_rate=0.3, augmentation=Augmentation(zoom=0.3))
    twin = clone(net)
    assert (twin.learning_rate, twin.augmentation.zoom) == (0.3, 0.3)
    assert twin.augmentation is not net.augmentation


def test_weights_decide_between_contradictory_labels(tiny_backend):
    X, y = np.tile(np.arange(16.0), (40, 1)), np.arange(40) % 2
    net = tiny_backend(epochs=60, batch_size=40, label_smoothing=0, class_weight={1: 2})
    net.fit(X, y, sample_weight=1 + y)
    assert net.predict_proba(X[:1])[0, 1] == pytest.approx(0.8, abs=0.04)


def test_balanced_weights_even_out_the_classes(tiny_scratch):
    X, y = np.ones((40, 4)), np.arange(40) < 4
    net = tiny_scratch(epochs=200, batch_size=40, class_weight="balanced").fit(X, y)
    assert net.predict_proba(X[:1])[0, 1] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "bad",
    [
        {"epochs": 0},
        {"epochs": 2.5},
        {"batch_size": "big"},
        {"learning_rate": -1},
        {"optimizer": "adamant"},
        {"dropout": 1.0},
        {"alpha": float("nan")},
        {"hidden_layer_sizes": (8, 0)},
        {"image_shape": (-1, -1)},
        {"augmentation": True},
        {"class_weight": "even"},
        {"random_state": "seed"},
    ],
    ids=str,
)
def test_bad_parameter_is_named(tiny, digits, bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter"):
        tiny(**bad).fit(*digits)


def test_bad_data_is_named(tiny, digits):
    X, y = digits
    with pytest.raises(ValueError, match="NaN"):
        tiny().fit(np.where(X == 16, np.nan, X), y)
    with pytest.raises(ValueError, match="1 class"):
        tiny().fit(X, 0 * y)
    with pytest.raises(ValueError, match="65 columns, which is not a square"):
        tiny(augmentation=Augmentation()).fit(np.column_stack([y, X]), y)
    with pytest.raises(ValueError, match="X_val and y_val"):
        tiny().fit(X, y, X_val=X)
    with pytest.raises(ValueError, match="early_stopping needs"):
        tiny(early_stopping=True, validation_fraction=0).fit(X, y)
    with pytest.raises(ValueError, match="63 features"):
        tiny(epochs=1).fit(X, y).predict(X[:, 1:])


def test_divergence_names_the_rate_and_leaves_no_model(tiny, digits):
    net = tiny(optimizer="sgd", learning_rate=1e6)
    with pytest.raises(ValueError, match=r"diverged at learning_rate=1e\+06"):
        net.fit(*digits)
    with pytest.raises(NotFittedError):
        net.predict(digits[0])


def test_unstable_fit_warns(tiny_scratch, digits):
    with pytest.warns(ConvergenceWarning, match="learning_rate=2"):
        tiny_scratch(learning_rate=2.0).fit(*digits)


def test_failed_warm_start_keeps_the_earlier_model(tiny_backend, digits):
    net = tiny_backend(optimizer="sgd", warm_start=True).fit(*digits)
    before = net.predict_proba(digits[0])
    with pytest.raises(ValueError, match="diverged"):
        net.set_params(learning_rate=1e9).fit(*digits)
    assert_array_equal(net.predict_proba(digits[0]), before)
    assert net.n_iter_ == 5


def test_only_verbose_prints(tiny_backend, digits, capsys):
    tiny_backend(epochs=1).fit(*digits)
    assert tuple(capsys.readouterr()) == ("", "")
    tiny_backend(epochs=1, verbose=True).fit(*digits)
    assert "100%" in capsys.readouterr().err


def test_docstring_covers_every_parameter(tiny):
    assert [n for n in tiny().get_params() if f"{n} : " not in tiny().__doc__] == []
