import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from skdigits.datasets import _sources, _tables, read_digits

X, Y = (part[100:140].astype(int) for part in load_digits(return_X_y=True))
WORDS = np.array([f"sign {letter}" for letter in "ABCDEFGHIJ"])
NAMES = {
    "pixel0": [f"pixel{i}" for i in range(64)],
    "1x1": [f"{r + 1}x{c + 1}" for r, c in np.ndindex(8, 8)],
    "from 0": [str(i) for i in range(64)],
    "from 1": [str(i + 1) for i in range(64)],
}


def cells(label="first", header="pixel0", name="label", index=None, pixels=X, labels=Y):
    """Return a table as a list of rows of strings."""
    rows = [list(NAMES[header or "pixel0"]), *([str(v) for v in row] for row in pixels)]
    for i, (row, value) in enumerate(zip(rows, [name, *labels], strict=True)):
        if label:
            row.insert(0 if label == "first" else len(row), str(value))
        if index is not None:
            row.insert(0, str(i - 1) if i else index)
    return rows if header else rows[1:]


def text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "digits.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_digits(path, **options)

    return read


def assert_digits(result, pixels=X, labels=Y):
    assert_allclose(result[0], pixels, rtol=1e-12)
    assert (result[1] is None) == (labels is None)
    assert_array_equal(result[1], labels)


@settings(max_examples=250)
@given(
    label=st.sampled_from(["first", "last", None]),
    header=st.sampled_from([*NAMES, None]),
    name=st.sampled_from(["label", "Label", "CLASS", "digit", "y", "target", "Ziffer"]),
    index=st.sampled_from([None, "", "Unnamed: 0", "ImageId", "id"]),
    separator=st.sampled_from([",", ";", "\t", ", ", " ; "]),
    number=st.sampled_from(["{}", "{:.1f}", "{:.18e}", "fraction", "comma"]),
    words=st.booleans(),
    quoted=st.booleans(),
    title=st.sampled_from(
        ["", "My digits\n\n", "Digits; all, 2024\nby hand\n", "sep=;\n"]
    ),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n,,,\n"]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_any_mix_of_forms_reads_like_a_clean_file(
    read,
    label,
    header,
    name,
    index,
    separator,
    number,
    words,
    quoted,
    title,
    ending,
    bom,
):
    values = X / 16 if number in ("fraction", "comma") else X
    spell = str if number in ("fraction", "comma") else number.format
    pixels = [[spell(v) for v in row] for row in values.tolist()]
    if number == "comma":
        pixels = [[cell.replace(".", ",") for cell in row] for row in pixels]
        quoted |= "," in separator
    labels = WORDS[Y] if words else Y
    rows = cells(label, header, name, index, pixels, labels)
    rows = [[f'"{cell}"' if quoted else cell for cell in row] for row in rows]
    content = bom + (title + text(rows, separator)).replace("\n", ending)
    assert_digits(read(content), values, labels if label else None)


def test_whole_numbers_come_as_bytes_and_others_keep_their_value(read):
    assert read(text(cells(pixels=X * 15.0)))[0].dtype == np.uint8
    assert_digits(read(text(cells(pixels=X * 100 - 5))), X * 100 - 5)


def test_files_from_numpy_and_pandas(tmp_path):
    path = tmp_path / "digits.txt"
    np.savetxt(path, np.column_stack([Y, X]))
    assert_digits(read_digits(path))
    pd.DataFrame(np.column_stack([X, Y])).to_csv(path)
    assert_digits(read_digits(path))
    pd.DataFrame(X).assign(file=[f"{i}.png" for i in range(40)], label=Y).to_csv(path)
    assert_digits(read_digits(path))


def test_oddly_named_pixel_is_never_dropped(read):
    rows = cells()
    rows[0][1] = "corner"
    assert_digits(read(text(rows)))
    rows[0][1] = ""
    with pytest.raises(ValueError, match="whether column 2 holds pixels"):
        read(text(rows))


def test_empty_columns_at_the_sides_are_ignored(read):
    assert_digits(read(text([["", *row, "", ""] for row in cells()])))


def test_a_blank_first_image_is_no_header(read):
    pixels = np.vstack([0 * X[:1], X[1:]])
    assert_digits(read(text(cells(None, None, pixels=pixels))), pixels, None)


def test_changes_of_form_between_blocks_lose_nothing(read, monkeypatch):
    monkeypatch.setattr(_tables, "_CELLS_PER_BLOCK", 200)
    rows, pixels = cells(), X.astype(float)
    rows[35][21], pixels[34, 20] = "0,5", 0.5
    assert_digits(read(text(rows, ";")), pixels)


@pytest.mark.parametrize("column", [2, 30, 65])
@pytest.mark.parametrize("cell", ["", "abc", "nan", "inf", "#VALUE!"])
def test_bad_pixel_is_located(read, cell, column):
    rows = cells()
    rows[36][column - 1] = cell
    with pytest.raises(
        ValueError, match=rf"digits.csv, row 39, column {column} \('pixel"
    ):
        read("Title\n\n" + text(rows))


@pytest.mark.parametrize("cell", ["", "NA", "?", "2.5", "#DIV/0!", "about 8"])
def test_missing_label_is_located(read, cell):
    rows = cells()
    rows[5][0] = cell
    with pytest.raises(ValueError, match="row 6, column 1 "):
        read(text(rows))


@pytest.mark.parametrize("row", [0, 7, 39])
@pytest.mark.parametrize("width", [1, 20, 64, 66])
def test_ragged_row_is_located_and_never_dropped(read, row, width):
    rows = cells(header=None)
    rows[row] = [*rows[row], "3"][:width]
    with pytest.raises(
        ValueError, match=f"row {row + 1}, column {min(width, 65) + 1}:"
    ):
        read(text(rows))


def test_first_row_with_a_stray_word_is_no_header(read):
    rows = cells(header=None)
    rows[0][9] = "oops"
    with pytest.raises(ValueError, match="row 1, column 10: expected a pixel value"):
        read(text(rows))


def test_unclosed_quote_swallows_no_row(read):
    rows = cells("last", labels=WORDS[Y])
    rows[3][-1], rows[4][-1] = '"one', 'two"'
    assert len(read(text(rows))[0]) == len(X)


@pytest.mark.parametrize(
    ("rows", "column", "labels"),
    [
        (cells(header=None, pixels=X * (np.arange(64) < 60), labels=0 * Y), 0, 0 * Y),
        (cells(header=None, pixels=X[:10], labels=range(10)), 0, range(10)),
        ([[*r, r[0].replace("label", "target")] for r in cells()], "Target", Y),
    ],
    ids=["both ends blank", "labels that count", "two names"],
)
def test_ambiguous_label_asks_for_label_column(read, rows, column, labels):
    with pytest.raises(ValueError, match=r"ambiguous.*label_column"):
        read(text(rows))
    pixels, found = read(text(rows), label_column=column)
    assert pixels.shape[1] == 64
    assert_array_equal(found, labels)


def test_label_column_settles_images_that_are_not_square(read):
    content = text([row[:41] for row in cells(header=None)])
    with pytest.raises(ValueError, match="not a square image"):
        read(content)
    assert_digits(read(content, label_column=0), X[:, :40])
    assert read(content, label_column=False)[0].shape == (40, 41)
    with pytest.raises(ValueError, match="matches no single"):
        read(content, label_column="label")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n\n", "is empty"),
        (text(cells()[:1]), "no rows"),
        ("ImageId,Label\n1,2\n2,0\n", "too few"),
        (text(cells()).encode("utf-16"), "not UTF-8"),
        (text(cells(labels=["zwölf"] * 40)).encode("cp1252"), "expected UTF-8"),
        (gzip.compress(text(cells()).encode())[:-30], "truncated"),
        (
            text([["5", "0", *(f"0.{i}" for i in range(1, 64))], *cells()[1:]]),
            "pandas took",
        ),
        ("0" * 2**23, "longer than the limit"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_unusable_file_names_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=f"digits.csv.*{cause}"):
        read(content)


@given(st.text('0123456789,;\t\n" .e-x', max_size=200) | st.binary(max_size=60))
def test_junk_is_read_or_refused_by_name(read, junk):
    try:
        outcome = read(junk)[0].ndim == 2
    except ValueError as error:
        outcome = "digits.csv" in str(error)
    assert outcome


def test_gzip_and_kaggles_zip(read, tmp_path):
    assert_digits(read(gzip.compress(text(cells()).encode())))
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("train.csv", text(cells()))
        archive.writestr("test.csv", text(cells(None)))
        archive.writestr("sample_submission.csv", "ImageId,Label\n")
        archive.writestr("__MACOSX/._train.csv", "")
    assert_digits(read_digits(path))
    assert_digits(read_digits(path, subset="test"), labels=None)


def test_decompression_stops_at_the_limit(read, tmp_path, monkeypatch):
    monkeypatch.setattr(_sources, "MAX_BYTES", 10_000)
    content = b"0,0,0,0\n" * 2000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    for packed in (gzip.compress(content), (tmp_path / "a.zip").read_bytes()):
        with pytest.raises(ValueError, match="limit of 10,000 bytes"):
            read(packed)


def test_published_tables(real_data):
    facts = json.loads((real_data / "csv" / "expected.json").read_text())
    for name, expected in facts.items():
        pixels, labels = read_digits(real_data / "csv" / name)
        assert pixels.shape == (expected["rows"], expected["pixels"])
        assert pixels.sum() == expected["pixel_sum"]
        assert expected["labels"] == (
            labels if labels is None else "".join(map(str, labels))
        )
