import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import map_coordinates
from sklearn.base import clone

from skdigits import load_model, load_pretrained, save_model
from skdigits.plotting import TableDisplay
from skdigits.reading import Table, _layout
from skdigits.reading._corrections import corrections
from skdigits.reading._flattening import Flattening

ROWS = [
    ["Day", "Rain", "Wind", "Sum"],
    ["4", "12.5", "7", "203"],
    ["5", "", "23", "48"],
    ["6", "0.75", "", "360"],
    ["27", "3", "54", "72"],
]
TEXT = [["?"] * 4, *ROWS[1:]]


@pytest.fixture(scope="module")
def reader():
    return load_pretrained("numbers")


def texts(reader, page):
    tables = reader.read_tables([page])[0]
    return [
        table.text.replace(",", ".", regex=True).to_numpy().tolist() for table in tables
    ]


def bent(page):
    y, x = np.indices(page.size[::-1], float)
    y, x = y + 9 * np.sin(x / 130) + 0.04 * x - 10, x + (x - 200) * (y - 150) / 2500
    return map_coordinates(np.asarray(page.convert("L")), [y, x], order=1, cval=255)


def shaded(page):
    y, x = np.indices(page.size[::-1])
    return np.asarray(page.convert("L")) * (
        0.75 + 0.25 * np.tanh((x + y / 2 - 300) / 20)
    )


def banded(page):
    pixels = np.array(page)
    pixels[96:144, 48:-48] = pixels[96:144, 48:-48] * np.array([1, 0.85, 0.3])
    pixels[48:96, 48:-48] = 255 - pixels[48:96, 48:-48] * np.array([0.9, 0.8, 0.5])
    return pixels


CHANGES = {
    "plain": lambda page: page,
    "tilted": lambda page: page.rotate(
        7, Image.Resampling.BICUBIC, True, fillcolor="white"
    ),
    "sideways": lambda page: page.rotate(90, expand=True),
    "sideways too": lambda page: page.rotate(270, expand=True),
    "upside down": lambda page: page.rotate(180),
    "cut by the edge": lambda page: page.crop(
        (54, 52, page.width - 56, page.height - 53)
    ),
    "large": lambda page: page.resize((page.width * 6, page.height * 6)),
    "bent": bent,
    "shaded": shaded,
    "banded": banded,
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_cell_is_read_at_its_place(reader, write_table, change):
    assert texts(reader, CHANGES[change](write_table(ROWS))) == [TEXT]


@pytest.mark.parametrize("rules", ["", "-", "|"])
def test_missing_rules_are_made_up_by_alignment(reader, write_table, rules):
    assert texts(reader, write_table(ROWS, rules=rules)) == [TEXT]


def test_faint_rules_keep_an_empty_row(reader, write_table):
    rows = [ROWS[1], [""] * 4, ROWS[4]]
    assert texts(reader, write_table(rows, ink="gainsboro")) == [rows]


def test_a_merged_cells_value_stands_in_its_first_place(reader, write_table):
    rows = [ROWS[1], ["5", "236", "", "48"], ROWS[4]]
    assert texts(reader, write_table(rows, merged=[(1, 1)])) == [rows]


def test_tables_come_from_the_top_down_and_from_the_left(reader, write_table):
    parts = [[[str(n), "7"], ["25", str(n)]] for n in (3, 4, 5)]
    page = Image.new("RGB", (700, 500), "white")
    for rows, corner in zip(parts, [(0, 8), (350, 0), (100, 250)], strict=True):
        page.paste(write_table(rows), corner)
    assert texts(reader, page) == parts


def test_pages_without_a_table_give_none(reader, write_text):
    prose = Image.new("L", (700, 300), 255)
    words = "The weather was fair for most\nof the week, and then came\nheavy rain."
    ImageDraw.Draw(prose).text((30, 30), words, font_size=36, spacing=24)
    squared = write_text("1967\n2360\n383")
    for at in range(0, 300, 18):
        ImageDraw.Draw(squared).line([at, 0, at, 300], "lightsteelblue")
        ImageDraw.Draw(squared).line([0, at, 300, at], "lightsteelblue")
    pages = [
        Image.new("L", (300, 200), 240),
        write_text("12\n345\n68\n7"),
        prose,
        squared,
    ]
    assert reader.read_tables(pages) == [[]] * 4
    assert reader.predict([squared]).tolist() == ["1967\n2360\n383"]


def test_predict_neither_glues_cells_nor_loses_rows(reader, write_table):
    rows = [list("3322"), ["", "", "7", ""], list("5406")]
    assert reader.predict([write_table(rows)]).tolist() == ["3 3 2 2\n7\n5 4 0 6"]


def test_boxes_confidences_and_the_display(reader, write_table):
    page = write_table(ROWS).rotate(180)
    ((table,),) = reader.read_tables([page])
    corner = page.width - 48, page.height - 48
    assert table.box.iloc[0, 0][2:] == pytest.approx(corner, abs=4)
    assert table.confidence.shape == table.box.shape == (5, 4)
    assert table.confidence.iloc[1:].median(axis=None) > 0.95
    ax = TableDisplay(page, [table]).plot().ax_
    assert [label.get_text() for label in ax.texts][-4:] == ROWS[-1]


def test_a_column_has_its_own_pattern(reader, write_table, tmp_path):
    save_model(
        load_pretrained("numbers").set_params(pattern={1: r"\d+,\d+", None: r"\d+"}),
        tmp_path / "m",
    )
    ((table,),) = load_model(tmp_path / "m").read_tables([write_table(ROWS)])
    assert table.text[1].tolist()[:4] == ["?", "12,5", "", "0,75"]
    assert table.confidence.iloc[4, 1] < 0.5 < table.confidence.iloc[4, 2]
    with pytest.raises(ValueError, match="columns from 0"):
        load_pretrained("numbers").set_params(pattern={"B": "1"}).read_tables([])


def test_too_many_cells_are_refused(reader, write_table, monkeypatch):
    monkeypatch.setattr(_layout, "MAX_CELLS", 19)
    with pytest.raises(ValueError, match=r"Picture 0.*the limit is 19"):
        reader.read_tables([write_table(ROWS)])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12", "-3.50", ".86", "11,5", "3½", "½"], [12, -3.5, 0.86, 11.5, 3.5, 0.5]),
        (["007", "14/07/45", "20:46", "4-17", "?", "1" * 16], None),
        (["3,749", "2.398"], ["3,749", 2.398]),
        (["3,749", "0,125"], [3.749, 0.125]),
    ],
)
def test_numbers_become_numbers_and_the_rest_stays_text(cells, values):
    table = Table(pd.DataFrame([[*cells, ""]]), pd.DataFrame(), np.zeros(0))
    *read, empty = table.to_frame().iloc[0]
    assert read == (values or cells)
    assert np.isnan(empty)


def test_corrections_teach_it_and_so_do_cells_alone(reader, write_table):
    rows = [
        ["32", "230", "43"],
        ["354", "3", "67"],
        ["25", "73", "46"],
        ["5", "27", "60"],
    ]
    page, taught = write_table(rows), pd.DataFrame(rows).replace("3", "8", regex=True)
    tuned = clone(reader).set_params(learning_rate=0.01, random_state=0)
    assert texts(tuned.fit([page] * 2, [taught] * 2), page) == [
        taught.to_numpy().tolist()
    ]
    assert texts(tuned.set_params(epochs=3).fit([page]), page) == [rows]
    with pytest.raises(ValueError, match="no table whose cells match"):
        tuned.fit([page], [pd.DataFrame([[1, 9]])])


@given(st.integers(0, 999), st.integers(0, 3), st.integers(0, 2), st.integers(0, 5))
def test_corrections_find_their_cells_past_titles_margins_and_a_lost_row(
    seed, above, before, lost
):
    truth = np.random.default_rng(seed).permutation(24).reshape(6, 4).astype(str)
    label = np.pad(
        truth.astype(object), [(above, 0), (before, 0)], constant_values="Title"
    )
    found = corrections(
        pd.DataFrame(label), [np.delete(truth, lost, axis=0).astype(object)]
    )
    assert [cell.read for cell in found] == [
        "" if row == lost else text for (row, _), text in np.ndenumerate(truth)
    ]


def test_corrections_get_back_the_zeros_that_a_spreadsheet_drops():
    read = np.array([["047", "8.50", ".86", "3½", "7.20"]], object)
    label = pd.DataFrame([[47, 8.5, 0.86, 3.5, 1.2]], dtype=object)
    assert [c.text for c in corrections(label, [read])] == [*read[0, :4], "1.20"]


@given(st.floats(-0.2, 0.2), st.floats(-2e-4, 2e-4), st.floats(-2e-4, 2e-4))
def test_flattening_straightens_rules_and_can_be_undone(slope, bend, spread):
    x = np.linspace(0, 800, 40)
    rules = [
        np.c_[x, y + slope * x + bend * x * (x - 800) + spread * x * y]
        for y in range(0, 600, 60)
    ]
    flattening = Flattening.around(np.vstack(rules)).fitted(1, rules, 1.0)
    flat = flattening.flat(np.array(rules))
    assert np.ptp(flat[..., 1], axis=1).max() < 2
    assert abs(flattening.bent(flat) - rules).max() < 0.5


@pytest.mark.parametrize(
    ("name", "floor"), [("marks-2", 0.9), ("class-2", 0.95), ("sudoku-1", 0.9)]
)
def test_real_tables(reader, real_data, name, floor):
    path = real_data / "tables" / "ruled" / f"{name}.jpg"
    truth = (
        pd.read_csv(path.with_suffix(".csv"), header=None, dtype=str)
        .fillna("")
        .to_numpy()
    )
    ((table,),) = reader.read_tables([ImageOps.exif_transpose(Image.open(path))])
    assert (table.text.to_numpy() == truth)[~np.isin(truth, ["", "*"])].mean() >= floor


@given(st.permutations(range(4)), st.integers(3, 4))
def test_corrections_find_columns_that_were_moved_or_deleted(order, kept):
    truth = np.arange(24).reshape(6, 4).astype(str).astype(object)
    found = list(corrections(pd.DataFrame(truth[:, order[:kept]]), [truth]))
    assert len(found) == 6 * kept
    assert all(cell.read == cell.text for cell in found)


def test_of_several_sheets_of_one_form_a_page_takes_its_own():
    sheets = np.arange(18).reshape(3, 2, 3).astype(str).astype(object)
    found = corrections([pd.DataFrame(sheet) for sheet in sheets], [sheets[1]])
    assert [cell.text for cell in found if cell.found] == sheets[1].ravel().tolist()
