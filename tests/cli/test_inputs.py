"""No command loses, leaks or scrambles its data."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skdigits import make_model, save_model


@pytest.fixture
def model(run, digits):
    save_model(model := make_model("logistic").fit(*digits), "m")
    return model


@pytest.mark.parametrize(
    "line",
    [
        "train d --out d/train/train.csv",
        "train d --out d/test/test.csv",
        "predict d --out d/test/test.csv",
        "evaluate d --report d/test/test_labels.csv",
        "predict d --out d/test/test_labels.csv",
        "train test.csv --labels train.csv --out train.csv",
        "tune d.zip --model scratch --out d.zip",
    ],
)
def test_no_file_of_a_data_set_is_overwritten(run, line):
    for part in ("train", "test"):
        Path("d", part).mkdir(parents=True)
        shutil.copy(f"{part}.csv", f"d/{part}")
    Path("d/test/test_labels.csv").write_text("1\n" * 50)
    shutil.make_archive("d", "zip", "d")
    assert "one of the inputs" in run(line)[2]


def test_an_earlier_result_beside_the_data_is_replaced(run, model):
    for _ in range(2):
        status, out, _ = run("predict . --model m --out test_answers.csv")
        assert (status, "50 predictions for test.csv" in out) == (0, True)


@pytest.mark.parametrize("name", ["train.csv", "data.csv"])
def test_training_rows_are_never_scored_as_test_rows(run, model, name):
    Path("d").mkdir()
    shutil.copy("train.csv", f"d/{name}")
    assert "no test part" in run("compare d --test d")[2]
    assert ("no test part" in run("evaluate d --model m")[2]) == (name == "train.csv")
    assert f"on d/{name}:" in run("evaluate d --model m --subset train")[1]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("id", "105 101 104"),
        ("ImageId", "0 1 2"),
        ("key", "a007 a010 b1"),
        ("Id", "07 8 9"),
    ],
)
def test_submission_keeps_the_ids_and_gives_each_row_a_class(run, model, name, ids):
    frame = pd.read_csv("test.csv")[:3]
    frame.iloc[1] = 0
    labels = model.predict(frame.to_numpy())
    frame.assign(**{name: ids.split()}).to_csv("ids.csv", index=False)
    rows = [f"{i},{label}" for i, label in zip(ids.split(), labels, strict=True)]
    assert run("predict ids.csv --model m")[1].split() == [f"{name},Label", *rows]
    assert "overlap" in run("predict ids.csv ids.csv --model m")[2]


def test_a_models_column_names_are_matched_by_name(run, digits):
    frame = pd.read_csv("train.csv").drop(columns="label")
    save_model(make_model("logistic").fit(frame.sort_index(axis=1), digits[1]), "m")
    np.savez("bare.npz", x=digits[0], y=digits[1])
    for data in ("train.csv", "bare.npz"):
        assert float(run(f"evaluate {data} --model m")[1].split()[3][:-1]) > 97
    frame.columns = [a + b for a in "abcefgjk" for b in "abcefgjk"]
    frame.to_csv("renamed.csv", index=False)
    assert "other column names" in run("predict renamed.csv --model m")[2]


def test_evaluate_notices_transposed_images(run, model, digits):
    np.savez("a.npz", x=digits[0].reshape(-1, 8, 8).mT, y=digits[1])
    assert "Read them with --transpose" in run("evaluate a.npz --model m")[1]
    out = run("evaluate a.npz --model m --transpose")[1]
    assert f"{model.score(*digits):.2%}" in out
    assert "Transposed" not in out


def test_evaluate_notices_labels_that_count_from_one(run, model, digits):
    np.savez("a.npz", x=digits[0], y=digits[1] + 1)
    said = f"With 1 taken from each label, they score {model.score(*digits):.0%}"
    assert said in run("evaluate a.npz --model m")[1]


def test_heic_photo_is_read(run, real_data):
    shutil.copy(real_data / "forms" / "three.heic", "IMG_1.HEIC")
    assert run("predict IMG_1.HEIC")[1].startswith("IMG_1.HEIC: 3 (")


@pytest.fixture
def photos(run, write):
    Path("p").mkdir()
    for name in ("3_017.png", "7_018.png"):
        write(int(name[0])).save(f"p/{name}")


@pytest.mark.parametrize("inputs", ["p", "p/3_017.png p/7_018.png"])
@pytest.mark.parametrize(
    "table",
    [
        "file,label\n3_017.png,3\n7_018.png,7\n",
        "Scans\n\nBild;Wer;Ziffer\n3_017.png;al;3\n7_018.png;bo;7\n",
        "id,digit\n3_017,3\n7_018,7\n",
        "3\n7\n",
    ],
)
def test_a_table_of_labels_is_kept_whatever_its_name(run, photos, inputs, table):
    Path("p/answers.csv").write_text(table)
    assert "Will not overwrite" in run(f"predict {inputs} --out p/answers.csv")[2]
    assert Path("p/answers.csv").read_text() == table


def test_earlier_results_of_each_kind_are_replaced(run, photos):
    for line in 2 * [
        "predict p --out p/answers.csv",
        "train train.csv --model logistic --out labels.skdigits",
        "evaluate train.csv --model labels.skdigits --report r",
        "export labels.skdigits --out graph",
    ]:
        assert run(line)[0] == 0
    assert "other than a skdigits model" in run("train train.csv --out graph")[2]


def test_the_suggested_label_pattern_works(run, photos):
    pattern = re.search(r'--label-pattern "(.*)"', run("evaluate p")[2])[1]
    assert "100.00% of 2 images" in run(f"evaluate p --label-pattern {pattern}")[1]


def test_wildcards_are_expanded(run, photos):
    assert run("predict p/*.png")[1] == run("predict p")[1] != ""


def test_a_name_that_the_console_cannot_spell_costs_no_result(photos, python):
    Path("p/3_017.png").rename("p/三.png")
    code = "from skdigits.cli import main; main(['predict', 'p'])"
    assert python(code, PYTHONIOENCODING="cp1252").endswith("%)")


def test_evaluate_notices_that_ten_means_zero(run, model, digits):
    np.savez("a.npz", x=digits[0], y=np.where(digits[1], digits[1], 10))
    out = run("evaluate a.npz --model m")[1]
    assert re.search(f"If 10 means 0.*score {model.score(*digits):.0%}", out)


@pytest.mark.parametrize("name", ["scratch_cnn_fast", "scratch", "logistic"])
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_the_stored_shape_is_used(run, digits, name, axes):
    images = np.pad(digits[0].reshape(-1, 8, 8, 1), [(0, 0), (0, 0), (1, 1), (1, 1)])
    np.savez("a.npz", x=images.transpose(axes), y=digits[1])
    assert run(f"train a.npz --model {name} --out m")[0] == 0
    out = run("evaluate a.npz --model m --report r.html")[1]
    assert float(out.split()[3][:-1]) > 90
    assert run(f"compare a.npz --models {name} --cv 2")[0] == 0


def test_a_filled_form_shows_its_fields(run, real_data):
    shutil.copy(real_data / "forms" / "filled_form.pdf", "form.pdf")
    assert run("predict form.pdf")[1].startswith("form.pdf: 4071 (")


def test_predict_writes_a_tables_probabilities(run, model, digits):
    for _ in range(2):
        assert run("predict test.csv --model m --probabilities --out p.csv")[0] == 0
    table = pd.read_csv("p.csv")
    assert list(table)[:3] == ["ImageId", "Label", "p_0"]
    assert np.allclose(
        table.iloc[:, 2:], model.predict_proba(digits[0][:50]), atol=1e-6
    )


def test_the_shipped_model_learns_letters(run, write):
    for name, digit in (("a", 2), ("b", 4)):
        Path(f"own/{name}").mkdir(parents=True)
        for width in range(2, 12):
            write(digit, width=width).rotate(180).save(f"own/{name}/{width}.png")
    assert run("train own --model pretrained --out m --quiet")[0] == 0
    assert "100.00% of 20 images" in run("evaluate own --model m")[1]
