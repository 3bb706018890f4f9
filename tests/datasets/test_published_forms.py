import bz2
import io
import json
import lzma
import pickle
import shutil
import tarfile
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_digits

from skdigits.datasets import _sources, read_digits

X, Y = (part[100:140].astype(np.uint8) for part in load_digits(return_X_y=True))
IMAGES = X.reshape(-1, 8, 8)
FRAME = pd.DataFrame(X).add_prefix("pixel").assign(label=Y)
CSV = FRAME.to_csv(index=False).encode()


def assert_digits(result, pixels=X, labels=Y):
    assert_array_equal(result[0], pixels)
    assert_array_equal(result[1], labels)


def png(array):
    Image.fromarray(array).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def write_workbook(path, **sheets):
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def relations(targets, kind):
        listed = "".join(
            f'<Relationship Id="r{i}" Type="{links}/{kind}" Target="{target}"/>'
            for i, target in enumerate(targets)
        )
        return f"<Relationships>{listed}</Relationships>"

    with zipfile.ZipFile(path, "w") as book:
        for name, rows in sheets.items():
            numbered = rows.items() if isinstance(rows, dict) else enumerate(rows, 1)
            body = "".join(
                f'<row r="{number}">{"".join(map(cell, row))}</row>'
                for number, row in numbered
            )
            sheet = (
                f'<worksheet xmlns="{main}"><sheetData>{body}</sheetData></worksheet>'
            )
            book.writestr(f"xl/worksheets/{name}.xml", sheet)
        listed = "".join(
            f'<sheet name="{name}" sheetId="{i + 1}" r:id="r{i}" '
            f'state="{"hidden" if name == "hidden" else "visible"}"/>'
            for i, name in enumerate(sheets)
        )
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{links}"><sheets>{listed}</sheets></workbook>',
        )
        book.writestr("_rels/.rels", relations(["xl/workbook.xml"], "officeDocument"))
        targets = [f"worksheets/{name}.xml" for name in sheets]
        book.writestr("xl/_rels/workbook.xml.rels", relations(targets, "worksheet"))


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_compressed_table(tmp_path, monkeypatch, pack):
    (path := tmp_path / "digits.csv.x").write_bytes(pack(CSV))
    assert_digits(read_digits(path))
    monkeypatch.setattr(_sources, "MAX_BYTES", len(CSV) - 1)
    with pytest.raises(ValueError, match="limit"):
        read_digits(path)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_archive_with_both_parts(tmp_path, kind):
    (tmp_path / "d" / "mnist").mkdir(parents=True)
    FRAME.to_csv(tmp_path / "d" / "mnist" / "train.csv.zip")
    FRAME[:7].to_csv(tmp_path / "d" / "mnist" / "test.csv.gz")
    path = shutil.make_archive(tmp_path / "all", kind, tmp_path / "d")
    assert_digits(read_digits(path))
    assert_digits(read_digits(path, subset="test"), X[:7], Y[:7])


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.sort_index(axis=1).set_axis(range(500, 540)),
        FRAME.astype({"label": "category", "pixel9": float}),
        pd.DataFrame({"image": [{"bytes": png(i), "path": None} for i in IMAGES]}),
        pd.DataFrame({"img": list(map(png, IMAGES[..., None].repeat(3, 3)))}),
        pd.DataFrame({"image": IMAGES.tolist()}),
    ],
    ids=["columns", "shuffled", "types", "hugging face", "rgb", "lists"],
)
def test_parquet(tmp_path, frame):
    (frame if "label" in frame else frame.assign(label=Y)).to_parquet(tmp_path / "a")
    assert_digits(read_digits(tmp_path / "a"))


def test_parquet_of_photos_is_normalised(tmp_path, write):
    photos = [{"bytes": png(np.asarray(write(d))), "path": "a"} for d in (3, 7)]
    pd.DataFrame({"image": photos, "label": -1}).to_parquet(tmp_path / "a.parquet")
    rows, labels = read_digits(tmp_path / "a.parquet")
    assert (rows.shape, rows.max(), labels) == ((2, 784), 255, None)


def test_all_shards_are_read(tmp_path):
    for i in range(2):
        FRAME[20 * i :][:20].to_parquet(tmp_path / f"train-0000{i}-of-00002.parquet")
    assert_digits(read_digits(tmp_path))
    (tmp_path / "train-00001-of-00002.parquet").unlink()
    with pytest.raises(ValueError, match="1 of the 2 files"):
        read_digits(tmp_path)


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "y": Y[:, None]},
        {"data": X.T, "label": Y[None], "mldata_descr_ordering": ["label", "data"]},
        {"fea": sparse.csc_array(X * 1.0), "gnd": Y},
        {"images": IMAGES.transpose(1, 2, 0), "labels": np.eye(10)[Y].T},
        {"trainX": X, "trainY": Y, "testX": X[:4], "testY": Y[:4]},
        {"dataset": {"train": {"images": X, "labels": Y, "writers": Y}, "mapping": Y}},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_matlab(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables, do_compression=True)
    assert_digits(read_digits(tmp_path / "a.mat"))


def test_matlab_file_without_plain_images_names_its_arrays(tmp_path):
    savemat(tmp_path / "a.mat", {"train_ones": X, "train_twos": X})
    with pytest.raises(ValueError, match="train_ones, train_twos, and none is plainly"):
        read_digits(tmp_path / "a.mat")


def test_transposed_images_are_turned_back(tmp_path):
    savemat(tmp_path / "a.mat", {"X": IMAGES.mT.reshape(40, 64), "y": Y})
    assert_digits(read_digits(tmp_path / "a.mat", transpose=True))


def test_arff(tmp_path):
    names = "".join(f"@ATTRIBUTE 'pixel{i + 1}' real\n" for i in range(64))
    head = f"% Digits\n\n@RELATION d\n{names}@ATTRIBUTE class {{0,1,2,3,4,5,6,7,8,9}}\n"
    for frame, labels in ((FRAME, Y), (FRAME.assign(label="?"), None)):
        rows = frame.to_csv(index=False, header=False)
        (tmp_path / "a.arff").write_text(f"{head}@DATA\n{rows}")
        assert_digits(read_digits(tmp_path / "a.arff"), X, labels)


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("margin", [0, 4])
def test_libsvm_gets_its_blank_margins_back(tmp_path, zero_based, margin):
    rows = np.pad(IMAGES, [(0, 0), (margin,) * 2, (margin,) * 2]).reshape(40, -1)
    dump_svmlight_file(rows * 1.0, Y, str(tmp_path / "a.t"), zero_based=zero_based)
    assert_digits(read_digits(tmp_path / "a.t"), rows)


def test_workbook(tmp_path):
    rows = [["My digits, 2024"], list(FRAME), *FRAME.to_numpy().tolist()]
    write_workbook(
        path := tmp_path / "a.xlsx", notes=[["a"]], train=rows, test=rows[:6]
    )
    assert_digits(read_digits(path))
    assert_digits(read_digits(path, subset="test"), X[:4], Y[:4])
    rows[5][9] = "oops"
    write_workbook(path, digits=rows)
    with pytest.raises(ValueError, match=r"row 6, column 10 .*'oops'"):
        read_digits(path)
    write_workbook(path, anna=rows, ben=rows)
    with pytest.raises(ValueError, match=r"several tables \(anna, ben\)"):
        read_digits(path)


WRITERS = {
    "parquet": lambda path, frame: frame.to_parquet(path),
    "mat": lambda path, frame: savemat(
        path, {"d": {"x": frame.to_numpy()}}, do_compression=True
    ),
    "xlsx": lambda path, frame: write_workbook(path, a=frame.to_numpy().tolist()),
    "svm": lambda path, frame: path.write_text("1 1:1 900000:1\n"),
    "tar.gz": lambda path, frame: frame.to_csv(path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_size_limit_holds_for_every_form(tmp_path, monkeypatch, ending):
    WRITERS[ending](path := tmp_path / f"a.{ending}", pd.concat([FRAME] * 100))
    monkeypatch.setattr(_sources, "MAX_BYTES", 200_000)
    with pytest.raises(ValueError, match="limit of 200,000 bytes"):
        read_digits(path)


@pytest.mark.parametrize("ending", ["parquet", "mat", "xlsx", "tar.gz"])
def test_truncated_file_is_named(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"a.{ending}", FRAME)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match=f"a.{ending}.* truncated"):
        read_digits(path)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pickle.dumps(X), "a pickle"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        (b"7z\xbc\xaf\x27\x1c\0", "7-Zip"),
        (FRAME.to_json().encode(), "JSON"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_form_that_is_not_read_is_named(tmp_path, content, name):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.csv is .*{name}"):
        read_digits(tmp_path / "a.csv")


def test_published_files(real_data):
    causes = {
        "digits.mat": "train_threes, train_fives",
        "pixel400-missing-no-header.csv": "looks like labels, which leaves 783",
        "pixel400-missing.csv": "'pixel400' is missing",
        "totals-row.csv": "the last row is no image",
    }
    facts = json.loads((real_data / "forms" / "expected.json").read_text())
    for name, expected in facts.items():
        if "error" in expected:
            with pytest.raises(ValueError, match=causes[name]):
                read_digits(real_data / "forms" / name)
            continue
        pixels, labels = read_digits(real_data / "forms" / name)
        assert pixels.shape == (expected["rows"], expected["pixels"])
        sums = [pixels.sum(), (pixels * np.arange(pixels.shape[1])).sum()]
        assert_allclose(
            sums, [expected["pixel_sum"], expected["placed_sum"]], atol=0.01
        )
        spelt = labels if labels is None else " ".join(map(str, labels))
        assert spelt == expected["labels"]


def write_hugging_face(path, indices, names):
    table = pa.table({"image": [{"bytes": png(i)} for i in IMAGES], "label": indices})
    features = {"label": {"_type": "ClassLabel", "names": names}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(table.replace_schema_metadata(metadata), path)


@pytest.mark.parametrize("names", [list(range(1, 11)), list("jihgfedcba")])
def test_class_labels_are_their_names(tmp_path, names):
    path, spelt = tmp_path / "a.parquet", list(map(str, names))
    write_hugging_face(path, Y, spelt)
    assert_digits(read_digits(path), X, np.array(names)[Y])
    write_hugging_face(path, [-1] * 40, spelt)
    assert read_digits(path)[1] is None
    write_hugging_face(path, [0, 1, -1, 2] * 10, spelt)
    with pytest.raises(ValueError, match=r"row 3.*expected a label"):
        read_digits(path)
    assert read_digits(path, label_column=False)[1] is None


def test_parquet_with_an_index_of_two_levels(tmp_path):
    index = pd.MultiIndex.from_product(
        [["al", "bo"], range(20)], names=["writer", "no"]
    )
    FRAME.set_axis(index).to_parquet(tmp_path / "a.parquet")
    assert_digits(read_digits(tmp_path / "a.parquet"))


def test_shards_are_joined_in_the_order_of_their_numbers(tmp_path):
    for i in range(20):
        FRAME[2 * i :][:2].to_parquet(tmp_path / f"part.{i}.parquet")
    assert_digits(read_digits(tmp_path))


@pytest.mark.parametrize("cell", ["0,", ","])
def test_arff_row_with_a_spare_cell_is_named(tmp_path, cell):
    names = "".join(f"@attribute {name} real\n" for name in FRAME)
    first, *rows = FRAME.to_csv(index=False, header=False).splitlines(keepends=True)
    text = f"@relation d\n{names}@data\n{first}{cell}{''.join(rows)}"
    (tmp_path / "a.arff").write_text(text)
    with pytest.raises(ValueError, match="row 69 has 66 cells"):
        read_digits(tmp_path / "a.arff")


@pytest.mark.parametrize("kept", [0, 100, 600])
def test_plain_tar_that_is_cut_short_is_named(tmp_path, kept):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        for i in range(3):
            end, member = archive.offset, tarfile.TarInfo(f"{i}/a.png")
            member.size = len(content := png(np.kron(IMAGES[i], np.eye(9, dtype="B"))))
            archive.addfile(member, io.BytesIO(content))
    path.write_bytes(path.read_bytes()[: end + kept])
    with pytest.raises(ValueError, match="truncated"):
        read_digits(path)


def test_libsvm_that_is_cut_short_is_named(tmp_path):
    dump_svmlight_file(X * 1.0, Y, str(path := tmp_path / "a.svm"))
    path.write_bytes(path.read_bytes().rpartition(b" ")[0])
    with pytest.raises(ValueError, match="truncated: it ends within row 40"):
        read_digits(path)


@pytest.mark.parametrize("blocks", [(3, 2), (2, 3), (4, 1)])
def test_libsvm_of_oblong_images_is_refused(tmp_path, blocks):
    rows = np.kron(IMAGES, np.ones(blocks)).reshape(40, -1)
    dump_svmlight_file(rows, Y, str(tmp_path / "a.svm"))
    with pytest.raises(ValueError, match="no square image"):
        read_digits(tmp_path / "a.svm")


def test_matlab_arrays_of_other_names_can_be_chosen(tmp_path):
    arrays = {"training": X.T, "trainingd": Y, "testdata": X[:9].T, "testdatad": Y[:9]}
    savemat(path := tmp_path / "a.mat", arrays)
    with pytest.raises(ValueError, match=r"testdata \(64, 9\).*='trainingd'"):
        read_digits(path)
    assert_digits(read_digits(path, label_column="trainingd"))
    assert_digits(
        read_digits(path, subset="test", label_column="testdatad"), X[:9], Y[:9]
    )
    savemat(path, {"X": X, "ids": np.arange(40)})
    assert read_digits(path)[1] is None


def test_matlab_4(tmp_path):
    savemat(tmp_path / "a.mat", {"X": X * 1.0, "y": Y}, format="4")
    assert_digits(read_digits(tmp_path / "a.mat"))


def test_hidden_sheet_is_named_and_no_rival(tmp_path):
    rows = [list(FRAME), *FRAME.to_numpy().tolist()]
    write_workbook(tmp_path / "a.xlsx", hidden=rows[:9], digits=rows)
    with pytest.warns(UserWarning, match="left out hidden"):
        assert_digits(read_digits(tmp_path / "a.xlsx"))


def test_a_stray_cell_far_below_a_table_takes_no_memory(tmp_path):
    # As a whole grid, this sheet would have more cells than the limit.
    wide = pd.DataFrame(X.repeat(4, axis=1)).add_prefix("p").assign(label=Y)
    rows = dict(enumerate([list(wide), *wide.to_numpy().tolist()], 2))
    write_workbook(path := tmp_path / "a.xlsx", a=rows | {1_000_000: [" "]})
    assert_digits(read_digits(path), X.repeat(4, axis=1))
    write_workbook(path, a=rows | {1_000_000: ["x"]})
    with pytest.raises(ValueError, match="row 1000000,"):
        read_digits(path)
