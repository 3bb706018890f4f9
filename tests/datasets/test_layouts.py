"""Folders and archives: which files are read, and where their labels lie."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from skdigits.datasets import read_digits
from skdigits.preprocessing import DigitNormalizer

X, Y = (part[100:140].astype(int) for part in load_digits(return_X_y=True))
PIXELS = pd.DataFrame(X).add_prefix("pixel")


@pytest.fixture
def lay_out(tmp_path, write):
    """Writes the named pictures and tables, each table a row longer than the last."""

    def lay_out(names):
        for i, name in enumerate(names.split()):
            (path := tmp_path / "d" / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".csv"):
                PIXELS.assign(label=Y)[: i + 1].to_csv(path, index=False)
            else:
                write(3, size=(80, 60), width=2).save(path)
        return tmp_path / "d"

    return lay_out


@pytest.fixture(params=["folder", "zip"])
def packed(request):
    def pack(folder):
        if request.param == "folder":
            return folder
        return shutil.make_archive(folder, "zip", folder.parent, folder.name)

    return pack


@pytest.mark.parametrize(
    "names",
    [
        "train.csv test.csv plot.png",
        "train/train.csv test/test.csv figures/a.png",
        "train_latest.csv mnistTest.csv",
        "data.csv test.csv",
        "Training/a.csv Testing/a.csv val/a.csv",
    ],
)
def test_subset_picks_the_table(lay_out, packed, names):
    path = packed(lay_out(names))
    assert len(read_digits(path)[0]) == 1
    assert len(read_digits(path, subset="test")[0]) == 2


@pytest.mark.parametrize(
    "names",
    [
        "train.csv",
        "train_latest.csv",
        "train.csv contest.csv",
        "train/data.csv val/data.csv",
        "train/3/a.png",
        "trainingSet/3/a.png fastest/3/b.png",
    ],
)
def test_training_rows_are_never_the_test_part(lay_out, packed, names):
    with pytest.raises(ValueError, match=r'no test part.*subset="train"'):
        read_digits(path := packed(lay_out(names)), subset="test")
    assert len(read_digits(path, subset="train")[0]) == 1


def test_arrays_for_training_are_never_the_test_part(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=X, y_train=Y)
    with pytest.raises(ValueError, match="no test part"):
        read_digits(tmp_path / "a.npz", subset="test")


@pytest.mark.parametrize(
    ("names", "train", "test"),
    [
        ("trainingSet/3/a.jpg trainingSet/7/a.jpg testSet/4/b.jpg", [3, 7], [4]),
        ("trainingSet/trainingSet/3/a.jpg testSet/testSet/b.jpg", [3], None),
        ("anna/3/a.png ben/3/a.png ben/7/a.pnm", [3, 3, 7], [3, 3, 7]),
        ("3/anna/a.png 7/anna/a.png", [3, 7], [3, 7]),
        ("anna/3/a.png ben/plus/a.png", ["3", "plus"], ["3", "plus"]),
        ("minus/a.png plus/old/a.png", ["minus", "plus"], ["minus", "plus"]),
        ("3/train/a.png 3/test/a.png 7/train/a.png val/7/a.png", [3, 7], [3]),
    ],
)
def test_digit_folders_are_the_labels(lay_out, packed, names, train, test):
    path = packed(lay_out(names))
    assert_array_equal(read_digits(path)[1], train)
    assert_array_equal(read_digits(path, subset="test")[1], test)


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        ("1/3/a.png 2/3/a.png 2/7/a.png", "could each be the classes"),
        ("al/six/a.png al/two/a.png bo/six/a.png", "could each be the classes"),
        ("trainingSet/3/a.png trainingSample/3/a.png", "may overlap"),
        ("a.csv b.csv", "several data files"),
        ("a.csv " + " ".join(f"{i}.png" for i in range(10)), "both 10 pictures"),
    ],
)
def test_doubtful_layout_is_named(lay_out, names, doubt):
    with pytest.raises(ValueError, match=doubt):
        read_digits(lay_out(names))


def test_every_page_of_a_tiff_is_read(tmp_path, write):
    first, *rest = pages = [write(digit) for digit in (2, 3, 4)]
    (tmp_path / "3").mkdir()
    first.save(path := tmp_path / "3" / "a.tif", save_all=True, append_images=rest)
    rows, labels = read_digits(tmp_path)
    assert_array_equal(rows, DigitNormalizer().transform(pages))
    assert labels.tolist() == [3, 3, 3]
    assert read_digits(path, labels=[2, 3, 4])[1].tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="several pages"):
        DigitNormalizer().transform([path])


@pytest.mark.parametrize(
    "table",
    [
        "file,label\nsub/b.png,7\na.png,3\nelsewhere.png,1",
        "My scans\n\nLabel;Filename\n7;B.PNG\n3;a.png\n",
        "C:\\scans\\a.png\t3\nC:\\scans\\b.png\t7",
        ",id,digit\n0,b,7\n1,a,3\n",
    ],
)
def test_labels_csv_in_a_picture_folder_is_used_unasked(lay_out, packed, table):
    folder = lay_out("a.png b.png" if "C:" in table else "a.png sub/b.png")
    (folder / "labels.csv").write_text(table)
    assert read_digits(packed(folder))[1].tolist() == [3, 7]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,label\n1.png,3\n", "no label for '10.png'"),
        ("1.png,3\n1.png,4\n2.png,3\n10.png,3", "two different labels"),
        ("1\n2\n3\n", "order .* is in doubt"),
    ],
)
def test_faulty_labels_of_pictures_are_named(lay_out, tmp_path, table, cause):
    (tmp_path / "answers.csv").write_text(table)
    with pytest.raises(ValueError, match=cause):
        read_digits(lay_out("1.png 2.png 10.png"), labels=tmp_path / "answers.csv")


@pytest.mark.parametrize(
    ("images", "labels"),
    [("X", "y"), ("x_test", "Y_test"), ("trainimages", "trainlabels")],
)
def test_labels_are_found_beside_an_array(tmp_path, images, labels):
    np.save(tmp_path / images, X)
    np.save(tmp_path / labels, Y[:, None])
    for path in (tmp_path, tmp_path / f"{images}.npy"):
        assert_array_equal(read_digits(path)[1], Y)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savetxt(path, Y),
        lambda path: np.savetxt(path, np.eye(10)[Y], "%d", ","),
        lambda path: np.savetxt(path, Y[None], "%d", ","),
        lambda path: pd.Series(Y).to_csv(path),
        lambda path: pd.Series(Y).to_csv(path, index=False),
        lambda path: pd.Series(Y, name="Ziffer").to_csv(path, index=False),
        lambda path: pd.DataFrame(np.eye(10)[Y]).to_csv(path, index=False),
        lambda path: pd.DataFrame({"label": Y}).to_parquet(path),
        lambda path: pd.DataFrame({"Id": range(1, 41), "y": Y})[::-1].to_csv(path),
    ],
)
def test_labels_in_a_file_of_their_own(tmp_path, save):
    PIXELS.to_csv(tmp_path / "a.csv", index=False)
    save(tmp_path / "answers")
    rows, labels = read_digits(tmp_path / "a.csv", labels=tmp_path / "answers")
    assert_array_equal(rows, X)
    assert_array_equal(labels, Y)


def test_labels_are_matched_by_id_or_counted(tmp_path):
    ids = np.random.default_rng(0).permutation(40) + 100
    PIXELS.assign(id=ids).to_csv(path := tmp_path / "a.csv", index=False)
    answers = pd.DataFrame({"id": ids, "label": Y}).sort_values("id")
    assert_array_equal(read_digits(path, labels=answers)[1], Y)
    assert_array_equal(read_digits(path, labels=list(Y))[1], Y)
    with pytest.raises(ValueError, match="40 images, but labels for 39"):
        read_digits(path, labels=Y[1:])


def test_labels_of_one_part_never_reach_the_other(lay_out):
    folder = lay_out("train/1.png test/1.png")
    (folder / "labels.csv").write_text("file,label\n1.png,3\n")
    with pytest.raises(ValueError, match="Write the sub-folder"):
        read_digits(folder, subset="test")
    (folder / "labels.csv").write_text("file,label\ntrain/1.png,3\n")
    assert read_digits(folder)[1].tolist() == [3]
    assert read_digits(folder, subset="test")[1] is None


def test_list_of_class_names_does_not_overrule_the_folders(lay_out):
    folder = lay_out("3/a.png 7/a.png")
    (folder / "labels.txt").write_text("seven\nthree\n")
    assert read_digits(folder)[1].tolist() == [3, 7]


@pytest.mark.parametrize("above", ["", "train/"])
def test_classes_that_sound_like_parts_are_classes(lay_out, packed, above):
    classes = ["character_35_tra", "dev", "ka", "te", "va"]
    path = packed(lay_out(" ".join(f"{above}{name}/a.png" for name in classes)))
    assert read_digits(path)[1].tolist() == classes


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("car/a.png plane/a.png train/a.png", "could be a part of the data set, or a"),
        ("a.csv more/b.csv", "several data files"),
        ("a.csv more/a.csv", "several data files"),
        ("part.0.csv part.2.csv", "2 of the 3 files"),
    ],
)
def test_nothing_is_dropped_to_settle_a_doubt(lay_out, packed, names, cause):
    with pytest.raises(ValueError, match=cause):
        read_digits(packed(lay_out(names)))


def test_a_copy_of_a_file_is_no_rival(lay_out):
    folder = lay_out("a.csv")
    shutil.make_archive(folder.parent / "a.csv", "zip", folder)
    shutil.move(folder.parent / "a.csv.zip", folder)
    assert len(read_digits(folder)[0]) == 1


@pytest.mark.parametrize(
    ("names", "left_out"),
    [
        ("train.csv extra.csv", "extra.csv"),
        ("a.csv logo.png", "logo.png"),
        ("train/3/a.png extra/3/b.png", "extra/3"),
        ("3/a.png 7/a.png more.csv", "more.csv"),
    ],
)
def test_what_is_left_out_is_named(lay_out, names, left_out):
    with pytest.warns(UserWarning, match=f"left out {left_out}"):
        read_digits(lay_out(names))


def test_labels_in_file_names(lay_out):
    folder = lay_out("3_017.png 7_3.png")
    assert read_digits(folder, label_pattern=r"^(\d)_")[1].tolist() == [3, 7]
    assert read_digits(folder, label_pattern=r"\d+(?=\.)")[1].tolist() == [17, 3]
    for pattern, cause in ((r"^(3)", r"name of .*7_3.png"), ("(", "no regular")):
        with pytest.raises(ValueError, match=cause):
            read_digits(folder, label_pattern=pattern)
