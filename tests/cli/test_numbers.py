from pathlib import Path

import pytest

from skdigits import load_model
from skdigits.reading import NumberReader


@pytest.fixture
def forms(run, write_text):
    Path("forms").mkdir()
    for name, text in (("a", "007"), ("b", "25.4"), ("c", "68\n90")):
        write_text(text).save(f"forms/{name}.png")
    Path("forms/labels.csv").write_text(
        'file,label\na.png,007\nb.png,"25,4"\nc.png,68 / 99\n'
    )


def test_predict_prints_whole_numbers_and_keeps_leading_zeros(run, forms, write_text):
    write_text("1967").save("scan.pdf", save_all=True, append_images=[write_text("3")])
    lines = run("predict forms/c.png scan.pdf")[1].splitlines()
    said = [line.rpartition(" (")[0] for line in lines]
    assert said == [
        "forms/c.png: 68 / 90",
        "scan.pdf page 1: 1967",
        "scan.pdf page 2: 3",
    ]
    assert run("predict forms --out out.csv")[0] == 0
    assert (
        Path("out.csv")
        .read_text()
        .startswith("file,digit,confidence\nforms/a.png,007,")
    )


def test_evaluate_shows_the_misread_pictures(run, forms):
    out = run("evaluate forms --report r.html")[1]
    assert "66.67% of 3 pictures" in out
    assert "c.png 68 / 99 68 / 90" in out
    assert Path("r.html").read_text().count("<img") == 1


def test_train_fine_tunes_the_reader(run, forms):
    assert "Trained numbers on 3 images" in run("train forms --out m --set epochs=1")[1]
    assert isinstance(load_model("m"), NumberReader)
    assert "a.png: 007" in run("predict forms --model m")[1]
    assert "not tables" in run("predict test.csv --model m")[2]
