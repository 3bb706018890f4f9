import gzip
import hashlib
import struct
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from skdigits.datasets import _mnist, fetch_mnist, read_digits, write_submission

IMAGES, Y = load_digits().images[50:80].astype(np.uint8), load_digits().target[50:80]
X = IMAGES.reshape(30, 64)


def idx(array):
    header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def assert_digits(result, pixels=X, labels=Y):
    assert_array_equal(result[0], pixels)
    assert_array_equal(result[1], labels)


@pytest.mark.parametrize(
    "images", ["t10k-images-idx3-ubyte", "t10k-images.idx3-ubyte.gz"]
)
@pytest.mark.parametrize(
    "labels", ["t10k-labels-idx1-ubyte.gz", "T10K-labels.idx1-ubyte"]
)
def test_idx_labels_are_found_under_either_spelling(tmp_path, images, labels):
    for name, array in (
        (images, IMAGES),
        (labels, Y),
        ("train-labels-idx1-ubyte", 0 * Y),
    ):
        pack = gzip.compress if name.endswith(".gz") else bytes
        (tmp_path / name).write_bytes(pack(idx(array)))
    assert_digits(read_digits(tmp_path / images))
    assert_digits(read_digits(tmp_path))
    with pytest.raises(ValueError, match="holds labels"):
        read_digits(tmp_path / labels)
    (tmp_path / labels).unlink()
    assert read_digits(tmp_path / images)[1] is None


def test_idx_inside_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "mnist.zip", "w") as archive:
        archive.writestr("m/train-images-idx3-ubyte.gz", gzip.compress(idx(IMAGES)))
        archive.writestr("m/train-labels-idx1-ubyte", idx(Y))
    assert_digits(read_digits(tmp_path / "mnist.zip"))


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (idx(IMAGES)[:-70], Y, "ends at row 29, column 59"),
        (idx(IMAGES)[:9], Y, "inside its IDX header"),
        (idx(IMAGES) + b"!", Y, "more data"),
        (struct.pack(">2xBB3I", 8, 3, *[2**32 - 1] * 3), Y, "limit"),
        (idx(IMAGES), Y[1:], "30 images, but labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faulty_idx_names_the_cause(tmp_path, images, labels, cause):
    (tmp_path / "a-images").write_bytes(images)
    (tmp_path / "a-labels").write_bytes(idx(labels))
    with pytest.raises(ValueError, match=f"a-images.*{cause}"):
        read_digits(tmp_path / "a-images")


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (X, (X, None)),
        (IMAGES[..., None] / 16, (X / 16, None)),
        (IMAGES[0], (X[:1], None)),
        (np.column_stack([X, Y]), (X, Y)),
    ],
)
def test_npy(tmp_path, array, expected):
    np.save(tmp_path / "a.npy", array)
    assert_digits(read_digits(tmp_path / "a.npy"), *expected)


def test_npz_as_keras_and_others_save_it(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x_test=IMAGES[:4], x_train=IMAGES, y_train=Y, y_test=Y[:4])
    assert_digits(read_digits(path))
    assert_digits(read_digits(path, subset="test"), X[:4], Y[:4])
    np.savez_compressed(path, X, np.eye(10)[Y])
    assert_digits(read_digits(path))
    np.savez(path, a=X, b=X)
    with pytest.raises(ValueError, match="named x and y"):
        read_digits(path)


def test_faulty_npy_names_the_cause(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="not a plain NumPy array"):
        read_digits(path)
    np.save(path, np.where(np.arange(64) == 9, np.nan, X))
    with pytest.raises(ValueError, match="row 1, column 10"):
        read_digits(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="truncated"):
        read_digits(path)
    with path.open("wb") as stream:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 784)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(ValueError, match="limit"):
        read_digits(path)


def test_folder_is_labelled_by_its_sub_folders(tmp_path, write):
    for name in ("3/a.PNG", "3/more/b.jpg", "7/c.bmp", "7/.hidden.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(int(name[0])).save(tmp_path / name)
    for name in (".DS_Store", "3/Thumbs.db", "3/._a.PNG", "notes.txt"):
        (tmp_path / name).write_text("clutter")
    rows, labels = read_digits(tmp_path)
    assert (rows.shape, labels.tolist()) == ((3, 784), [3, 3, 7])
    assert read_digits(tmp_path / "7")[1] is None
    write(1).save(tmp_path / "loose.png")
    with pytest.raises(ValueError, match=r"loose.png has no label"):
        read_digits(tmp_path)


def test_submission_is_in_kaggles_form(tmp_path):
    write_submission(np.array([2.0, 0.0]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b"ImageId,Label\n1,2\n2,0\n"
    write_submission(["=1+1", "a,b"], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'ImageId,Label\n1,\'=1+1\n2,"a,b"\n'
    with pytest.raises(ValueError, match="one label for each image"):
        write_submission(np.eye(3), tmp_path / "out.csv")


@pytest.fixture
def serve():
    """Serves a folder on the loopback address."""
    servers = []

    def start(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01]).start()
        return {
            "base_url": f"http://127.0.0.1:{servers[-1].server_port}",
            "n_retries": 0,
        }

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (folder := tmp_path / "mirror").mkdir()
    for name in _mnist.CHECKSUMS:
        content = idx(
            (IMAGES if "images" in name else Y)[: 30 if "train" in name else 4]
        )
        (folder / name).write_bytes(gzip.compress(content))
        monkeypatch.setitem(_mnist.CHECKSUMS, name, hashlib.md5(content).hexdigest())
    return folder


def test_fetch_downloads_caches_and_mends(mirror, serve, tmp_path):
    fetch = partial(fetch_mnist, data_home=tmp_path, **serve(mirror))
    assert fetch(subset="all", as_frame=True).frame.shape == (34, 65)
    assert_digits(fetch(download_if_missing=False, return_X_y=True))
    (tmp_path / "mnist" / "train-images-idx3-ubyte.gz").write_bytes(
        b"\x1f\x8bcut short"
    )
    with pytest.raises(OSError, match="missing or damaged"):
        fetch(download_if_missing=False)
    assert_array_equal(fetch().images, IMAGES)


def test_fetch_discards_a_wrong_download(mirror, serve, tmp_path):
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES + 1)))
    with pytest.raises(OSError, match="checksum"):
        fetch_mnist(data_home=tmp_path, **serve(mirror))
    assert list((tmp_path / "mnist").iterdir()) == []


def test_failed_fetch_says_where_to_put_the_file(serve, tmp_path):
    with pytest.raises(OSError, match=r"offline, copy the file into .*mnist"):
        fetch_mnist(data_home=tmp_path, **serve(tmp_path))


def test_real_mnist_passes_the_checksums(real_data, serve, tmp_path):
    bunch = fetch_mnist(subset="all", data_home=tmp_path, **serve(real_data / "mnist"))
    assert bunch.data.shape == (70_000, 784)
    assert bunch.target[[0, 1, 60_000]].tolist() == [5, 0, 7]
