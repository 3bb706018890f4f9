from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from optuna.distributions import FloatDistribution, IntDistribution
from optuna_integration import OptunaSearchCV
from sklearn.dummy import DummyClassifier

from skdigits import Augmentation, compare_models, load_pretrained, make_model
from skdigits.comparison import make_search
from skdigits.plotting import (
    ClassCountDisplay,
    ComparisonDisplay,
    DigitGridDisplay,
    HistoryDisplay,
    PixelValueDisplay,
    ReadingDisplay,
    SearchDisplay,
    TradeoffDisplay,
)


@pytest.fixture(autouse=True)
def _draw_and_close_figures():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def texts(display):
    return [text.get_text() for text in display.ax_.texts]


def test_grid_captions_and_marks_wrong_predictions(digits):
    _, ax = pyplot.subplots()
    display = DigitGridDisplay.from_predictions(digits[0][:2], [1, 2], [1, 7], ax=ax)
    assert display.ax_ is ax
    assert texts(display) == ["1 → 1", "2 → 7"]
    assert [text.get_color() for text in ax.texts] == ["black", "crimson"]
    assert_array_equal(ax.images[1].get_array().ravel(), digits[0][1])


def test_mistakes_come_surest_first(digits):
    X, y = digits
    model = make_model("logistic", C=100).fit(X, y)
    assert texts(DigitGridDisplay.from_mistakes(model, X, y)) == ["Nothing to show"]
    assert not any(DigitGridDisplay.from_estimator(model, X, y).wrong)
    display = DigitGridDisplay.from_mistakes(
        model, X, np.where(y == 3, 8, y), n_images=5
    )
    surest = np.argsort(-model.predict_proba(X)[:, 3])[:5]
    assert_array_equal(display.images.reshape(5, 64), X[surest])


def test_augmented_copies_follow_the_original(digits):
    images = DigitGridDisplay.from_augmentation(Augmentation(), digits[0][0]).images
    assert_array_equal(images[0].ravel(), digits[0][0])
    assert len(np.unique(images, axis=0)) == 16


def test_photo_stands_beside_its_normalised_form(write):
    images = DigitGridDisplay.from_pictures([write(3).convert("L")]).images
    assert [image.shape for image in images] == [(360, 480, 3), (28, 28, 1)]


def test_first_layer_weights_and_filters(tiny_scratch, tiny_cnn, digits):
    net = tiny_scratch().fit(*digits)
    images = DigitGridDisplay.from_weights(net).images
    assert_array_equal(images[5].ravel(), net.coefs_[0][:, 5])
    cnn = tiny_cnn(epochs=1).fit(*digits)
    kernel = cnn.model_.get_layer("conv_1").kernel.numpy()
    assert_array_equal(DigitGridDisplay.from_weights(cnn).images[2], kernel[..., 2])


def test_pixel_values_and_class_counts():
    display = PixelValueDisplay.from_image([0, 255, 0.5, 16])
    assert texts(display) == ["0", "255", "0.5", "16"]
    bars = ClassCountDisplay.from_labels(["b", r"$\frac$", "b"]).ax_.patches
    assert [bar.get_height() for bar in bars] == [1, 2]


def test_history_shows_both_curves(tiny_scratch, digits):
    net = tiny_scratch(early_stopping=True).fit(*digits)
    lines = HistoryDisplay.from_estimator(net, metric="accuracy").ax_.lines
    assert list(lines[1].get_ydata()) == net.history_["val_accuracy"]
    with pytest.raises(ValueError, match="no history of 'f1'"):
        HistoryDisplay.from_estimator(net, metric="f1")


def test_comparison_plots_leave_out_failures(digits):
    models = {r"$\oops{$": DummyClassifier(), "linear": "logistic"}
    result = compare_models(models | {"bad": DummyClassifier(strategy="?")}, *digits)
    assert len(ComparisonDisplay.from_comparison(result).ax_.get_yticklabels()) == 2
    points = TradeoffDisplay.from_comparison(result).ax_.collections[0].get_offsets()
    assert_array_equal(points, result.table[["fit_time", "mean"]][:2])


@pytest.mark.parametrize("slowest", [10, 100, 2000, 50_000])
def test_time_labels_do_not_overlap(slowest):
    table = pd.DataFrame({"fit_time": [3, slowest], "mean": [0.9, 0.99]}, ["a", "b"])
    ax = TradeoffDisplay(table).plot().ax_
    ax.figure.canvas.draw()
    low, high = ax.get_xlim()
    shown = [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in shown]
    assert len(boxes) > 1
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_heat_map_puts_each_score_in_its_cell(digits):
    space = {"C": [10.0, 0.001, 2.0], "class_weight": [None, "balanced"]}
    search = make_search("logistic", space=space, cv=2).fit(*digits)
    scores = SearchDisplay.from_estimator(search).scores
    assert list(scores.columns) == ["0.001", "2", "10"]
    assert scores.loc["balanced", "0.001"] == search.cv_results_["mean_test_score"][3]


def test_reading_display_boxes_each_number(write_text):
    page = write_text("12 345\n67")
    display = ReadingDisplay.from_estimator(load_pretrained("numbers"), page)
    assert [text.get_text().split()[0] for text in display.ax_.texts] == [
        "12",
        "345",
        "67",
    ]
    assert display.ax_.patches[0].get_xy() == display.reading.numbers[0].box[:2]


@pytest.mark.parametrize("inches", [2, 4, 12])
def test_captions_never_overprint(tiny_scratch, digits, inches):
    X, y = digits
    figure = Figure((inches, inches))
    FigureCanvasAgg(figure)
    net = tiny_scratch().fit(X, y)
    ax = DigitGridDisplay.from_mistakes(net, X, 9 - y, ax=figure.subplots()).ax_
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 24
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 24


def test_explanations_are_drawn(tiny_scratch_cnn, digits):
    X, y = digits
    net = tiny_scratch_cnn().fit(X, y)
    why = DigitGridDisplay.from_attributions(net, X, 9 - y, n_images=5)
    assert (len(why.ax_.images), why.overlays.shape) == (10, (5, 8, 8))
    near = DigitGridDisplay.from_neighbours(net, X[:2], X, y)
    assert near.captions[:2] == [f"read as {y[0]}", str(y[0])]
    assert len(DigitGridDisplay.from_feature_maps(net, X[0]).images) == 8


def test_histories_in_one_plot_have_names(tiny_scratch, digits):
    ax = Figure().subplots()
    for name in ("one", "two"):
        HistoryDisplay.from_estimator(tiny_scratch().fit(*digits), name=name, ax=ax)
    assert ax.get_legend_handles_labels()[1] == ["one: training", "two: training"]


@pytest.mark.filterwarnings("ignore:.*experimental")
def test_optunas_search_is_drawn(tiny_scratch, digits):
    space = {"epochs": IntDistribution(1, 3), "dropout": FloatDistribution(0, 0.5)}
    search = OptunaSearchCV(tiny_scratch(), space, cv=2, n_trials=4).fit(*digits)
    assert (
        SearchDisplay.from_estimator(search).scores.max(axis=None) == search.best_score_
    )
