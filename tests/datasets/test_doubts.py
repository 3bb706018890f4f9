"""Tables that invite a wrong reading."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from skdigits.datasets import read_digits

X, Y = (part[100:140].astype(int) for part in load_digits(return_X_y=True))
NAMINGS = [
    [f"pixel{i}" for i in range(64)],
    [f"pixel_{i:02}" for i in range(1, 65)],
    [f"{r + 1}x{c + 1}" for r, c in np.ndindex(8, 8)],
    [f"x{c}_y{r}" for r, c in np.ndindex(8, 8)],
    [str(i) for i in range(64)],
]
PIXELS = pd.DataFrame(X, columns=NAMINGS[0])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("doubts") / "digits.csv"

    def read(frame, *, header=True, index=False, **options):
        pd.DataFrame(frame).to_csv(path, header=header, index=index)
        return read_digits(path, **options)

    return read


def assert_digits(result, pixels=X, labels=Y):
    assert_array_equal(result[0], pixels)
    assert_array_equal(result[1], labels)


@given(st.sampled_from(NAMINGS), st.permutations(range(65)))
def test_names_decide_the_order_of_the_pixels(read, names, order):
    frame = pd.DataFrame(X, columns=names).assign(label=Y)
    assert_digits(read(frame.iloc[:, order]))


def test_label_numbered_with_the_pixels_survives_sorting_as_text(read):
    frame = pd.DataFrame(np.column_stack([X, Y])).add_prefix("V")
    assert_digits(read(frame.sort_index(axis=1)))


@pytest.mark.parametrize("names", NAMINGS)
@pytest.mark.parametrize("label", ["label", "Ziffer", None])
def test_missing_pixel_column_is_named(read, names, label):
    frame = pd.DataFrame(X, columns=names).drop(columns=names[35])
    if label:
        frame.insert(0, label, Y)
    with pytest.raises(ValueError, match=f"'{names[35]}' is missing"):
        read(frame)


@pytest.mark.parametrize("gone", [0, 35, 63])
@pytest.mark.parametrize("where", [0, 63])
def test_missing_pixel_column_never_makes_the_label_a_pixel(read, gone, where):
    wide = np.pad(X.reshape(-1, 8, 8), [(0, 0), (3, 3), (3, 3)]).reshape(40, -1)
    rows = np.insert(np.delete(wide, 3 * gone, 1), 195 * bool(where), Y, axis=1)
    with pytest.raises(ValueError, match="looks like labels, which leaves 195"):
        read(rows, header=False)
    with pytest.raises(ValueError, match=r"195 columns.*missing"):
        read(rows, header=False, label_column=-bool(where))
    assert_digits(read(rows, header=False, label_column=False), rows, None)


def test_missing_last_pixel_and_repeated_pixel_are_noticed(read):
    with pytest.raises(ValueError, match=r"63 columns.*missing"):
        read(PIXELS.iloc[:, :-1].assign(label=Y))
    with pytest.raises(ValueError, match="'pixel5' appears 2 times"):
        read(PIXELS.rename(columns={"pixel6": "pixel5"}))


def test_images_that_are_not_square_still_read(read):
    assert_digits(read(PIXELS.iloc[:, :56].assign(label=Y)), X[:, :56])
    colour = X.repeat(3, axis=1)
    assert_digits(read(pd.DataFrame(colour).assign(label=Y)), colour)


@given(st.integers(0, 1750), st.integers(1, 40), st.sampled_from([1, 15, 1 / 16]))
def test_fair_unlabelled_rows_raise_no_doubt(read, start, count, scale):
    rows = load_digits().data[start : start + count] * scale
    assert_digits(read(rows, header=False), rows, None)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    ("prefix", "dtype", "header"),
    [("label", int, True), ("is", bool, True), (None, bool, True), (None, int, False)],
)
def test_one_hot_columns_are_the_label(read, prefix, dtype, header, index, first):
    parts = [pd.DataFrame(X), pd.get_dummies(Y, prefix=prefix, dtype=dtype)]
    frame = pd.concat(parts[::-1] if first else parts, axis=1)
    assert_digits(read(frame, header=header, index=index))


def test_one_hot_columns_are_never_taken_one_by_one(read):
    rows = np.hstack([X > 7, np.eye(10)[Y]])
    assert_digits(read(rows, label_column=-1), X > 7)
    assert_digits(read(rows, label_column=False), X > 7, None)
    rows[6, -10:] = 0
    with pytest.raises(ValueError, match=r"row 8.*one-hot"):
        read(rows)


def test_one_hot_columns_name_their_classes(read):
    labels = np.where(Y > 4, 7, 3)
    assert_digits(read(PIXELS.join(pd.get_dummies(labels, prefix="y"))), X, labels)


@pytest.mark.parametrize("where", [0, 64])
@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_label_with_an_empty_header_is_no_index(read, name, where):
    frame = PIXELS.copy()
    frame.insert(where, name, Y)
    assert_digits(read(frame))
    assert_digits(read(frame, index=True))


@pytest.mark.parametrize(
    "frame",
    [PIXELS, PIXELS.sample(frac=1, random_state=0), pd.concat([PIXELS, PIXELS[:30]])],
)
def test_index_is_no_label(read, frame):
    assert_digits(read(frame, index=True), frame, None)


def test_a_few_distinct_digits_without_a_name_are_a_doubt(read):
    frame = PIXELS[:4].set_axis([7, 2, 1, 0])
    with pytest.raises(ValueError, match="label or a row number"):
        read(frame, index=True)
    assert_digits(read(frame, index=True, label_column=0), X[:4], [7, 2, 1, 0])


@pytest.mark.parametrize("name", ["file", "Bild", None])
@pytest.mark.parametrize("where", [0, 64])
@pytest.mark.parametrize("count", [3, 40])
def test_file_names_are_no_labels(read, name, where, count):
    frame = PIXELS[:count].copy()
    frame.insert(where, name, [f"scan {i}.png" for i in range(count)])
    assert_digits(read(frame, header=bool(name)), X[:count], None)


@pytest.mark.parametrize("label", ["Total", "", 3])
@pytest.mark.parametrize("how", ["sum", "mean"])
def test_row_of_totals_is_no_image(read, how, label):
    frame = PIXELS.assign(label=Y).astype(object)
    frame.loc[40] = [*PIXELS.agg(how).round(2), label]
    with pytest.raises(ValueError, match="row 42: the last row is no image"):
        read(frame)


def test_subtotal_among_the_rows_is_no_image(read):
    with pytest.raises(ValueError, match="row 21: this row is no image"):
        read(np.insert(X, 20, X[:20].sum(axis=0), axis=0), header=False)


@pytest.mark.parametrize("empty", ["", "?", np.nan])
def test_empty_label_column_means_unlabelled(read, empty):
    assert_digits(read(PIXELS.assign(label=empty)), labels=None)


@pytest.mark.parametrize("pixels", [X / 16, X * 3250, -X])
def test_fractions_and_16_bits_keep_their_values(read, pixels):
    assert_digits(read(pd.DataFrame(pixels).assign(label=Y)), pixels)


def test_one_long_label_takes_little_memory(read):
    frame = pd.concat([PIXELS.assign(label="three")] * 250, ignore_index=True)
    frame.loc[9000, "label"] = "x" * 5000
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"row 9002.*at most 200 characters"):
        read(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # As an array of text, the labels alone would take 200 MB.
