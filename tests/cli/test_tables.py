from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from skdigits import load_model
from skdigits.reading import Table, write_tables

ROWS = [
    ["Name", "Code", "Mark"],
    ["Anna", "007", "12.50"],
    ["Max", "42", ""],
    ["Eve", "3-45", "-7"],
]
CSV = "?,?,?\n?,007,12.50\n?,42,\n?,3-45,-7\n"


@pytest.fixture
def sheets(run, write_table):
    Path("sheets").mkdir()
    write_table(ROWS).save("sheets/class-2.png")
    write_table([["25", "3"], ["4", "67"]]).save("sheets/class-10.png")


def test_tables_are_printed_and_a_page_without_one_is_named(run, sheets):
    Image.new("L", (200, 200), 240).save("blank.png")
    status, out, err = run("tables sheets/class-10.png blank.png --quiet")
    assert (status, err) == (0, "blank.png shows no table.\n")
    assert out.split("\n")[:3] == [
        "sheets/class-10.png, table 1: 2 rows and 2 columns",
        "25  3",
        " 4 67",
    ]
    assert "did not write" in run("tables blank.png --out none.xlsx")[1]
    assert not Path("none.xlsx").exists()


def test_a_workbook_has_a_sheet_for_each_table_in_order(run, sheets, write_table):
    write_table([["5", "2"], ["8", "6"]]).save(
        "scan.pdf", save_all=True, append_images=[Image.open("sheets/class-10.png")]
    )
    Path("bad.png").write_text("no picture")
    status, out, err = run("tables sheets bad.png scan.pdf --out marks.xlsx")
    assert (status, "Wrote 4 tables" in out, "bad.png is not a picture" in err) == (
        1,
        True,
        True,
    )
    book = openpyxl.load_workbook("marks.xlsx")
    assert book.sheetnames == [
        "class-2",
        "class-10",
        "scan page 1",
        "scan page 2",
        "To check",
    ]
    assert [*book["class-2"].values][1:] == [
        ("?", "007", 12.5),
        ("?", 42, None),
        ("?", "3-45", -7),
    ]
    assert len(book["class-2"]._images) == 6


def test_a_csv_file_has_the_values(run, sheets):
    for _ in "12":
        assert run("tables sheets --out marks.csv")[0] == 0
    assert Path("marks.csv").read_text() == CSV + "\n25,3\n4,67\n"


def test_doubts_are_coloured_and_listed_and_nothing_is_a_formula(tmp_path):
    text = pd.DataFrame([["=1+1", "-5-3"], ["8", ""]])
    corners = np.stack(np.meshgrid([0, 50, 100], [0, 30, 60]), axis=-1).astype(float)
    table = Table(text, pd.DataFrame([[1, 1], [0.4, 0.6]]), corners)
    Image.new("L", (100, 60)).save(picture := tmp_path / f"=a[1]'{'x' * 40}.png")
    write_tables([(picture, [table, table])], tmp_path / "t.xlsx")
    first, second, review = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert (len(first.title), second.title[-4:]) == (31, " (2)")
    assert [cell.data_type for cell in first[1]] == ["s", "s"]
    assert [c.fill.fill_type for row in first for c in row] == [
        None,
        None,
        "solid",
        "solid",
    ]
    assert [*review.values][1] == (first.title, "A2", None, 8, 0.4)
    assert (len(review._images), review["B2"].hyperlink.location) == (
        4,
        f"'{first.title}'!A2",
    )
    write_tables([(picture, [table])], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=1+1,'-5-3\n8,\n"


def test_corrections_are_not_overwritten(run, sheets):
    for _ in "12":
        assert run("tables sheets --out marks.xlsx")[0] == 0
    openpyxl.load_workbook("marks.xlsx").save("marks.xlsx")
    assert "corrections" in run("tables sheets --out marks.xlsx")[2]
    Path("sheets/class-2.csv").write_text(CSV)
    assert "corrections" in run("tables sheets --out sheets/class-2.csv")[2]
    assert "Name it marks.xlsx" in run("tables sheets --out marks.html")[2]


def test_a_column_takes_a_pattern(run, sheets):
    out = run(r"tables sheets/class-2.png --column-pattern C=-?\d+(,\d+)?")[1]
    assert "12,50" in out
    assert "no regular expression" in run("tables sheets --pattern (")[2]


@pytest.mark.parametrize(
    "text",
    [
        "25,8\n4,67\n",
        "\ufeffMarks of class 10;\r\n\r\n25;8\r\n4;67\r\n;\r\n",
        "25\t8\n4\t67",
        '"25", "8"\n4.0,67\n',
    ],
)
def test_evaluate_reads_corrections_as_people_save_them(run, sheets, text):
    run("tables sheets/class-2.png --out sheets/class-2.xlsx")
    Path("sheets/class-10.CSV").write_text(text, "utf-8")
    out = run("evaluate sheets")[1]
    assert "88.89% of 9 number cells on 2 pictures" in out
    assert out.splitlines()[-1].split()[-3:-1] == ["8", "3"]


def test_train_learns_from_corrections_and_from_bare_tables(run, sheets):
    Path("sheets/class-10.png").rename("sheets/class-3.png")
    assert "surest readings" in run("train sheets --out m --set epochs=3")[1]
    Path("sheets/class-2.csv").write_text(CSV)
    assert "numbers on 2 images" in run("train sheets --out m --set epochs=3")[1]
    assert load_model("m").n_pictures_ == 2
    assert "class-3.png has no CSV file" in run("evaluate sheets --model m")[2]
