"""Ordinary calls give the right result, or an error that names the cause."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from skdigits import Augmentation, AveragingClassifier, ScratchNetClassifier, make_model
from skdigits.architecture import Convolution, Dense
from skdigits.datasets import read_digits
from skdigits.training._batches import Rows
from skdigits.training._calibration import Calibration, best_calibration
from skdigits.training._distortion import distortion_for
from skdigits.training._pixels import PixelStatistics


def test_logits_probabilities_and_features_agree(tiny, digits):
    X, y = digits
    net = tiny(hidden_layer_sizes=(12,)).fit(X, y)
    proba = net.predict_proba(X)
    assert_allclose(softmax(net.decision_function(X), axis=1), proba, atol=1e-6)
    assert_allclose(np.exp(net.predict_log_proba(X)), proba, atol=1e-6)
    features = net.set_output(transform="pandas").transform(X)
    assert features.shape == (450, 12)
    with_ones = np.column_stack([features, np.ones(450)])
    assert np.linalg.lstsq(with_ones, net.decision_function(X))[1].sum() < 1e-4
    assert make_pipeline(tiny(), SVC()).fit(X, y).score(X, y) > 0.95


def test_sparse_and_channels_first_input_equal_plain_rows(tiny, digits):
    X, y = digits
    net = tiny(epochs=1, augmentation=Augmentation())
    expected = net.fit(X, y).predict_proba(X)
    for same in (sparse.coo_matrix(X), X.reshape(-1, 1, 8, 8)):
        assert_allclose(net.fit(same, y).predict_proba(same), expected, atol=1e-6)
    with pytest.raises(ValueError, match="argmax"):
        net.fit(X, np.eye(10)[y])


def test_another_scale_or_polarity_is_named(tiny, digits):
    X, y = np.rint(digits[0] * 255 / 16), digits[1]
    net = tiny(epochs=1, input_scaling="standard").fit(X, y)
    for other, cause in (
        (X / 255, "scale 0-1, but the model was trained on 0-255"),
        (X[:1] / 255, "scale 0-1"),
        (X / 127.5 - 1, "scale -1 to 1"),
        (digits[0], "scale 0-16"),
        (X * 257, "scale 0-65535"),
        (255 - X, "opposite polarity"),
        (215 - 0.8 * X, "opposite polarity"),
        ((X / 255 - 0.1307) / 0.3081, "scale -0.424 to 2.82"),
        (X / 2 + 100, "scale 100 to 228"),
        (X / 3, "scale 0 to 85"),
        (np.vstack([X, X[:1] / 255, X]), "1 of 901 rows, from row 450"),
    ):
        with pytest.raises(ValueError, match=cause):
            net.predict(other)
    assert net.set_params(check_pixels=False).score(255 - X, y) < 0.3


def test_by_default_any_scale_and_polarity_is_read_alike(tiny, digits):
    X, y = digits
    net, rng = tiny().fit(X, y), np.random.default_rng(0)
    factors = rng.choice([-200, -0.8, 0.001, 0.3, 16], (len(X), 1))
    others = factors * (X + rng.uniform(-20, 20, (len(X), 1)))
    assert_allclose(net.predict_proba(others), net.predict_proba(X), atol=5e-3)
    assert net.score(X, y) > 0.9


def test_rows_that_are_no_ink_on_paper_keep_their_brightness(tiny_scratch):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).random((200, 64)) + y[:, None]
    assert tiny_scratch().fit(X, y).score(X, y) == 1


def fair_versions(X):
    rng, top = np.random.default_rng(0), X.max()
    half = np.arange(X.shape[1]) < X.shape[1] / 2
    yield from (
        X,
        0 * X,
        0 * X + top,
        X * 0.8,
        X[X.argmax() // X.shape[1]][None],
    )
    yield from (X + rng.normal(0, top / 2, X.shape), rng.uniform(0, top, X.shape))
    yield from (np.where(half, fill, X) for fill in (0, top / 2, top))
    yield np.where(rng.random(X.shape) < 0.3, top, X)


def assert_no_alarm(train, test):
    trained = PixelStatistics.of(train)
    singles = (test[i : i + 1] for i in range(min(len(test), 200)))
    assert {trained.difference(rows) for rows in (test, *singles)} == {None}


@pytest.mark.parametrize("scale", [1 / 16, 1, 255 / 16])
def test_fair_images_raise_no_alarm(digits, scale):
    X = digits[0] * scale
    for fair in fair_versions(X):
        assert_no_alarm(X, fair)
        assert_no_alarm(X.max() - X, X.max() - fair)


def test_real_images_raise_no_alarm_behind_any_scaler(real_data):
    X = read_digits(real_data / "mnist", subset="test")[0].astype(float)
    for fair in fair_versions(X[-200:]):
        assert_no_alarm(X, fair)
    for scaler in (MinMaxScaler(), StandardScaler(), PCA(64)):
        for count in (100, 5000):
            assert_no_alarm(scaler.fit_transform(X[:count]), scaler.transform(X[5000:]))


def test_tabular_data_raises_no_alarm(tiny_scratch, digits):
    rng = np.random.default_rng(0)
    normal = make_classification(600, 64, random_state=0)[0]
    counts = rng.poisson(rng.exponential(0.02, (600, 1)), (600, 400))
    for X in (
        normal,
        np.exp(2 * normal),
        normal > 0.5,
        counts,
        normal * np.logspace(-3, 4, 64),
    ):
        assert_no_alarm(X[:400] * 1.0, X[400:] * 1.0)
    net = tiny_scratch().fit(*digits)
    found = permutation_importance(net, *digits, n_repeats=1, random_state=0)
    assert found.importances_mean[0] == 0 < found.importances_mean.max()


@pytest.mark.parametrize("scaler", [MinMaxScaler(), StandardScaler()], ids=str)
def test_unscaled_validation_set_names_transform_input(tiny, digits, scaler):
    (X, y), net = digits, tiny(input_scaling="standard")
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(scaler, net.set_fit_request(X_val=True, y_val=True))
        with pytest.raises(ValueError, match=r"X_val has pixels .*transform_input"):
            model.fit(X, y, X_val=X, y_val=y)


def test_components_are_not_warped_as_an_image(tiny, digits):
    with pytest.raises(ValueError, match="these columns are no image"):
        make_pipeline(PCA(64), tiny(augmentation=Augmentation())).fit(*digits)


def test_standardised_columns_are_warped_as_the_image_that_they_were(digits):
    X = np.vstack([digits[0], np.full(64, 16)])
    scaler = StandardScaler().fit(X)
    warp = distortion_for(Augmentation(), scaler.transform(X), (8, 8, 1))
    warped = warp(scaler.transform(X), np.random.default_rng(0))
    expected = Augmentation().apply(X, random_state=0)
    assert_allclose(scaler.inverse_transform(warped), expected, atol=1e-3)


@pytest.mark.parametrize("key", ["7", 7])
def test_class_weight_finds_text_labels(tiny, digits, key):
    X, y = digits[0], digits[1].astype(str).astype(object)
    assert set(tiny(class_weight={key: 0}).fit(X, y).predict(X)) == set("012345689")
    with pytest.raises(ValueError, match=r"keys \['seven'\]"):
        tiny(class_weight={"seven": 0}).fit(X, y)


def test_ensemble_takes_weights_and_images_as_one_network_does(tiny, digits):
    X, y = digits[0].reshape(-1, 8, 8), digits[1] + 1
    model = AveragingClassifier(tiny(class_weight={3: 0}), 2, random_state=0)
    model.fit(X, y, sample_weight=y != 9)
    assert set(model.predict(X)) == set(range(1, 11)) - {3, 9}
    assert type(make_model("cnn_best")[-1]) is AveragingClassifier


def test_a_clone_starts_from_the_frozen_network_and_nothing_else(tiny, digits):
    X, y = digits
    source = tiny().fit(X, y)
    before = source.predict_proba(X)
    net = tiny(start_from=FrozenEstimator(source), warm_start=True, epochs=8)
    assert net.fit(X, 9 - y).score(X, 9 - y) > 0.7
    twin = clone(net).set_params(learning_rate=1e-9, epochs=1).fit(X[y < 9], y[y < 9])
    assert twin.score(X, y) > 0.9
    assert_array_equal(source.predict_proba(X), before)


def calibration_error(model, X, y):
    proba = model.predict_proba(X)
    sure, right = proba.max(axis=1), model.classes_[proba.argmax(axis=1)] == y
    return abs(np.bincount((sure * 14.999).astype(int), sure - right)).sum() / len(y)


def test_calibration_recovers_a_known_one_and_keeps_the_order():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 10))
    Y = rng.multinomial(1, softmax(Calibration(0.7, -1).apply(logits), axis=1))
    found = best_calibration(logits, Rows(None, Y, np.ones(20_000)), usual=0.5)
    assert found == pytest.approx((0.7, -1), rel=0.15)
    assert_array_equal(Calibration(2, -1.8).apply(logits).argsort(), logits.argsort())


def test_probabilities_are_calibrated_on_small_data(tiny):
    X, y = load_digits(return_X_y=True)
    net = tiny(epochs=8).fit(X[::2], y[::2])
    calibrated = calibration_error(net, X[1::2], y[1::2])
    net.calibration_ = Calibration()
    assert calibrated < calibration_error(net, X[1::2], y[1::2]) / 2


@pytest.mark.parametrize("hidden", [0, 14])
def test_probabilities_are_calibrated_after_5000_real_rows(real_data, hidden):
    X, y = read_digits(real_data / "mnist", subset="test")
    X[:, : 28 * hidden] = 0  # Without their upper halves, many digits are in doubt.
    net = ScratchNetClassifier(random_state=0).fit(X[::2], y[::2])
    assert calibration_error(net, X[1::2], y[1::2]) < 0.03


def test_batch_norm_predicts_as_it_trained_after_few_steps(tiny, digits):
    X, y = digits
    net = tiny(
        batch_norm="after_activation", input_scaling=None, batch_size=450, epochs=8
    )
    assert net.fit(X * 16, y).score(X * 16, y) > net.history_["accuracy"][-1] - 0.05
    with pytest.raises(ValueError, match="batches of one image"):
        net.partial_fit(X[:1] * 16, y[:1])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_flat_rows_have_the_layout_of_the_training_images(tiny, digits, form):
    X, y = digits[0].reshape(-1, 1, 8, 8), digits[1]
    planes = np.hstack([X, X / 2, X.mT])
    net, flat = tiny(epochs=1).fit(planes, y), planes.reshape(len(y), -1)
    expected = net.predict_proba(planes)
    for same in (form(flat), np.moveaxis(planes, 1, 3)):
        assert_allclose(net.predict_proba(same), expected, atol=1e-6)
    twin = tiny(epochs=1, image_shape=(3, 8, 8)).fit(form(flat), y)
    assert_allclose(twin.predict_proba(planes), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["scratch_cnn", "cnn_fast"])
def test_partial_fit_on_good_rows_does_no_harm(name):
    X, y = load_digits(return_X_y=True)
    net = make_model(name, random_state=0, epochs=10).fit(X[::2], y[::2])[-1]
    before = net.score(X[1::2], y[1::2]), net.calibration_
    for digit in range(10):
        net.partial_fit(X[::2][y[::2] == digit], y[::2][y[::2] == digit])
    assert net.score(X[1::2], y[1::2]) > before[0] - 0.005
    assert net.calibration_ == before[1]
    for _ in range(5):
        net.partial_fit(X[::2], 9 - y[::2])
    assert net.score(X[1::2], 9 - y[1::2]) > 0.8


@pytest.mark.parametrize("name", ["scratch", "scratch_classic"])
def test_ensemble_takes_a_catalogue_model(digits, name):
    X, y = digits
    model = AveragingClassifier(make_model(name, epochs=25), 2, random_state=0)
    assert 9 not in model.fit(X, y, sample_weight=y != 9).predict(X)
    first, second = (member.predict_proba(X) for member in model.estimators_)
    assert abs(first - second).max() > 0.01


@pytest.mark.parametrize("asks", ["member", "pipeline", "ensemble"])
def test_weights_are_routed_through_an_ensemble(tiny_scratch, digits, asks):
    X, y = digits
    with config_context(enable_metadata_routing=True):
        net = tiny_scratch()
        model = AveragingClassifier(
            make_pipeline(net) if asks == "pipeline" else net, 2
        )
        asker = model if asks == "ensemble" else net
        asker.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"n_estimators": [2]}, cv=2)
        assert 3 not in search.fit(X, y, sample_weight=y != 3).predict(X)
        assert search.best_score_ > 0.85


def test_a_member_can_rename_the_weights(tiny_scratch, digits):
    X, y = digits
    with config_context(enable_metadata_routing=True):
        net = tiny_scratch().set_fit_request(sample_weight="trust")
        model = AveragingClassifier(net, 2).fit(X, y, trust=y != 3)
    assert set(model.predict(X)) == set(range(10)) - {3}


@pytest.mark.parametrize("name", ["scratch_cnn_fast", "cnn_best"])
def test_start_from_takes_a_catalogue_model(digits, name):
    X, y = digits
    small = {"n_estimators": 2} if name == "cnn_best" else {}
    source = make_model(name, epochs=8, **small).fit(X, y)
    still = {"epochs": 1, "learning_rate": 1e-9, "batch_norm_momentum": 1}
    twin = make_model(name, start_from=FrozenEstimator(source), **small | still)
    assert np.mean(twin.fit(X, 9 - y).predict(X) == source.predict(X)) > 0.99


def test_start_from_gives_other_classes_a_new_output_layer(tiny, digits):
    X, y = digits
    source = tiny().fit(X[y < 5], y[y < 5])
    words = np.array(list("abcdefghij"))[y]
    net = tiny(start_from=FrozenEstimator(source)).fit(X[y > 6], words[y > 6])
    assert net.classes_.tolist() == list("hij")
    assert net.score(X[y > 6], words[y > 6]) > 0.85


@pytest.mark.parametrize("layer", [Dense, partial(Convolution, kernel_size=3)])
def test_an_activation_in_the_place_of_the_bias_is_refused(layer):
    with pytest.raises(ValueError, match=r"'bias' .* Activation"):
        layer(64, bias="relu")


def test_validation_rows_are_no_copies_of_training_rows(tiny_scratch):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((60, 64)), (5, 1)), np.tile(rng.integers(2, size=60), 5)
    history = tiny_scratch(validation_fraction=0.3, epochs=40).fit(X, y).history_
    assert history["val_accuracy"][-1] < 0.8 < history["accuracy"][-1]
