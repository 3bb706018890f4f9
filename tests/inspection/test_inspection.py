from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from skdigits import AveragingClassifier, audit_data, load_pretrained, make_model
from skdigits.architecture import Activation, Convolution, Residual
from skdigits.cli import main
from skdigits.inspection import attributions, feature_maps, nearest_images
from skdigits.inspection._duplicates import duplicates


def test_an_audit_finds_what_was_planted():
    X, y = load_digits(return_X_y=True)
    rng, wrong = np.random.default_rng(0), np.arange(100, 1700, 80)
    true, y[wrong] = y[wrong].copy(), (y[wrong] + 3) % 10
    X[5], X[6], X[7] = 0, rng.integers(17, size=64), X[900]
    y[7] = y[900]
    audit = audit_data(X, y.astype(str), X_test=X[[1000]])
    assert np.isin(wrong, audit.labels.index[:25]).sum() >= 19
    assert np.mean(audit.labels["likelier"][wrong] == true.astype(str)) > 0.9
    assert 15 < audit.labels["suspect"].sum() < 30
    assert audit.outliers.index[:2].tolist() == [5, 6]
    assert audit.duplicates.to_numpy().tolist() == [[7, 900, 0, 0], [1000, 0, 1, 0]]
    assert len(audit.labels) == len(audit.outliers) == len(y)


@given(st.integers(-1, 1), st.integers(-1, 1), st.booleans(), st.integers(0, 99))
def test_a_copy_is_found_at_any_shift_and_a_changed_image_is_not(
    down, across, wraps, seed
):
    images = np.random.default_rng(seed).random((9, 6, 7, 2)).astype(np.float32)
    padded = np.pad(
        images[2], [(1, 1), (1, 1), (0, 0)], "wrap" if wraps else "constant"
    )
    images[7] = padded[1 + down :, 1 + across :][:6, :7]
    images[8] = images[3]
    images[8, 3, 3, 0] += 0.01
    found = duplicates(images, None).to_numpy().tolist()
    assert found == [[2, 7, False, bool(down or across)]]


def test_many_copies_make_as_many_pairs_and_no_more():
    assert len(duplicates(np.zeros((3000, 8, 8, 1)), np.zeros((50, 8, 8, 1)))) == 3049


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X, y: (X[:9], y[:9]), "needs 30"),
        (lambda X, y: (X, y[1:]), "inconsistent"),
        (lambda X, y: (X, y, X[:, :49]), "X_test has images of shape"),
        (lambda X, y: (np.where(X > 15, np.nan, X), y), "NaN"),
    ],
)
def test_bad_input_to_an_audit_is_named(digits, change, cause):
    with pytest.raises(ValueError, match=cause):
        audit_data(*change(*digits))


def test_the_command_names_pictures_by_their_files(write, tmp_path, capsys):
    for digit in (0, 4, 7):
        (folder := tmp_path / "d" / str(digit)).mkdir(parents=True)
        for i in range(24):
            page = write(digit, size=(120, 90), width=2 + i % 4, height=40 + i)
            page.rotate(i - 12, fillcolor="white").save(folder / f"{i}.png")
    write(0, size=(120, 90), width=3).save(tmp_path / "d" / "7" / "<b>.png")
    assert (
        main(["audit", str(tmp_path / "d"), "--report", str(tmp_path / "r.html")]) == 0
    )
    assert f"{Path('7', '<b>.png')} 7 0" in " ".join(capsys.readouterr().out.split())
    page = (tmp_path / "r.html").read_text()
    assert ("&lt;b&gt;.png" in page, "<b>" in page, "<img" in page) == (
        True,
        False,
        True,
    )


def test_attributions_of_a_linear_model_are_its_terms(digits):
    X, y = digits[0], digits[1] > 4
    model = LogisticRegression(C=0.001).fit(X, y)
    sign = np.where(model.predict(X[:5]), 1, -1)[:, None]
    assert_allclose(attributions(model, X[:5]), sign * model.coef_ * X[:5], atol=1e-4)


@pytest.mark.parametrize("kind", ["network", "ensemble", "pipeline", "svm"])
def test_erasing_the_highest_pixels_costs_more_than_erasing_any_ink(
    tiny_scratch_cnn, digits, kind
):
    X, y = digits
    model = {
        "network": tiny_scratch_cnn(),
        "ensemble": AveragingClassifier(tiny_scratch_cnn(), 2),
        "pipeline": make_pipeline(MinMaxScaler(), tiny_scratch_cnn()),
        "svm": SVC(),
    }[kind].fit(X, y)

    def accuracy_without(scores):
        erased = X.copy()
        np.put_along_axis(erased, np.argsort(-scores)[:, :6], 0, axis=1)
        return model.score(erased, y)

    by_chance = accuracy_without((X > 0) * np.random.default_rng(0).random(X.shape))
    assert accuracy_without(attributions(model, X)) < by_chance - 0.25


def test_attributions_follow_the_form_of_the_images(tiny_scratch_cnn, digits, write):
    X, y = digits
    planes = np.stack([X, X / 2], axis=1).reshape(-1, 2, 8, 8)
    net = tiny_scratch_cnn().fit(planes, y)
    expected = attributions(net, planes[:3])
    assert_allclose(
        attributions(net, planes[:3].reshape(3, -1)), expected.reshape(3, -1)
    )
    assert_allclose(attributions(net, 16 - planes[:3]), expected, atol=1e-3)
    frame = pd.DataFrame(X).add_prefix("p")
    assert attributions(make_model("logistic").fit(frame, y), frame[:2]).shape == (
        2,
        64,
    )
    assert attributions(load_pretrained(), [write(7)]).shape == (1, 784)


def test_feature_maps_are_a_layers_outputs(tiny_cnn, digits):
    X, y = digits
    net = tiny_cnn(layers=[Convolution(3), Residual([Activation()])], epochs=1).fit(
        X, y
    )
    z = feature_maps(net, X[:4])
    assert z.shape == (4, 8, 8, 3)
    assert_array_equal(feature_maps(net, X[:4], "activation_1"), z.clip(min=0))
    assert_allclose(
        feature_maps(net, X[:4], "flatten"), net.transform(X[:4]), atol=1e-4
    )
    with pytest.raises(ValueError, match="Choose from: convolution_1, activation_1"):
        feature_maps(net, X[:4], "conv")


@pytest.mark.parametrize("name", ["scratch_cnn_fast", "logistic"])
def test_nearest_images_start_with_the_image_itself(digits, name):
    X, y = digits
    nearest = nearest_images(make_model(name).fit(X, y), X[:20], X, 3)
    assert nearest[:, 0].tolist() == list(range(20))
    assert np.mean(y[nearest] == y[:20, None]) > 0.9
