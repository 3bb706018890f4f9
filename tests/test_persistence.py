import json
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdigits import Augmentation, load_model, make_model, save_model
from skdigits.architecture import Activation, Dense, Flatten
from skdigits.datasets import write_submission
from skdigits.persistence import _files

DATA = Path(__file__).parent / "data"


@pytest.fixture
def saved(tiny_scratch, digits, tmp_path):
    save_model(tiny_scratch().fit(*digits), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("name", ["logistic", "scratch", "dense", "cnn_best"])
def test_version_1_files_keep_opening(name):
    model = load_model(DATA / f"v1_{name}.skdigits")
    expected = json.loads((DATA / "v1_probabilities.json").read_text())[name]
    assert_allclose(model.predict_proba(load_digits().data[:2]), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["scratch_cnn_fast", "cnn_fast", "odd_bias"])
def test_version_2_files_predict_as_they_did_and_train_on(name, digits):
    model = load_model(DATA / f"v2_{name}.skdigits")
    expected = json.loads((DATA / "v2_probabilities.json").read_text())[name]
    assert_allclose(model.predict_proba(load_digits().data[:2]), expected, atol=1e-5)
    with pytest.raises(ValueError, match="opposite polarity"):
        model.predict(16 - digits[0])
    before = model.score(*digits)
    assert model.partial_fit(*digits).score(*digits) > before - 0.02


def test_best_of_a_search_predicts_identically_in_a_new_process(
    digits, tmp_path, python
):
    grid = {"classifier__epochs": np.array([1]), "classifier__dropout": np.array([0.1])}
    search = GridSearchCV(make_model("cnn_fast"), grid, cv=2).fit(*digits)
    save_model(search.best_estimator_, tmp_path / "model")
    np.savez(tmp_path / "check", X=digits[0], proba=search.predict_proba(digits[0]))
    code = """
import sys, numpy, skdigits
model, check = skdigits.load_model(sys.argv[1]), numpy.load(sys.argv[2])
print((model.predict_proba(check["X"]) == check["proba"]).all())
"""
    assert python(code, tmp_path / "model", tmp_path / "check.npz") == "True"


def test_scikit_learns_steps_and_a_whole_search_round_trip(
    tiny_scratch, digits, tmp_path
):
    X, y = digits[0], digits[1].astype(str)
    reduced = make_pipeline(StandardScaler(), PCA(20, whiten=True), tiny_scratch())
    members = [("a", reduced), ("gone", "drop"), ("b", make_model("logistic"))]
    vote = VotingClassifier(members, voting="soft", weights=[2, 1, 1])
    search = GridSearchCV(vote, {"a__pca__n_components": [2, 20]}, cv=2)
    with pytest.raises(ValueError, match="best model"):
        save_model(search, tmp_path / "model")
    save_model(search.fit(X, y), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), search.predict_proba(X))
    assert_array_equal(loaded.predict(X), search.predict(X))
    assert loaded.named_estimators_["a"]["pca"].n_components_ == 20


def test_own_list_of_layers_round_trips(tiny, digits, tmp_path):
    net = tiny(layers=[Flatten(), Dense(9, alpha=0.01), Activation("tanh")], epochs=1)
    save_model(net.fit(*digits), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.layers == net.layers
    assert_array_equal(loaded.predict_proba(digits[0]), net.predict_proba(digits[0]))


@pytest.mark.parametrize("name", ["scratch", "dense"])
def test_version_1_files_train_on_and_save_anew(name, digits, tmp_path):
    model = load_model(DATA / f"v1_{name}.skdigits")
    before = model[-1].n_iter_
    model[-1].set_params(warm_start=True, epochs=1, early_stopping=False)
    save_model(model.fit(*digits), tmp_path / "model")
    assert load_model(tmp_path / "model")[-1].n_iter_ == before + 1


@pytest.mark.parametrize("seed", [np.random.RandomState(1), np.random.default_rng(1)])
def test_unusual_parameters_and_labels_round_trip(tiny_backend, digits, tmp_path, seed):
    X = pd.DataFrame(digits[0]).add_prefix("p")
    y = pd.Series(digits[1]).map("é{}".format)
    net = tiny_backend(
        hidden_layer_sizes=np.array([9, 7]),
        dropout=[0.1, 0],
        class_weight={"é1": 2.0},
        augmentation=Augmentation(elastic=np.float32(0.02)),
        image_shape=(-1, 8),
        validation_fraction=0.2,
        final_epochs=1,
        random_state=seed,
    ).fit(X, y)
    save_model(net.set_params(hidden_layer_sizes=(3,)), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), net.predict_proba(X))
    assert_array_equal(loaded.predict(X), net.predict(X))
    assert list(loaded.feature_names_in_) == list(X)
    assert pd.DataFrame(loaded.history_).equals(pd.DataFrame(net.history_))
    assert loaded.random_state.random() == seed.random()


def test_unfitted_model_round_trips(tmp_path):
    save_model(make_model("cnn_best"), tmp_path / "model")
    assert repr(load_model(tmp_path / "model")) == repr(make_model("cnn_best"))


def test_code_is_refused_at_saving_and_the_old_file_stays(saved, tiny_cnn):
    before = saved.read_bytes()
    for model in (tiny_cnn(builder=print), make_pipeline(KernelPCA(), tiny_cnn())):
        with pytest.raises(ValueError, match="joblib or skops"):
            save_model(model, saved)
    assert saved.read_bytes() == before


def test_any_damage_is_noticed_or_harmless(saved, digits):
    whole, expected = saved.read_bytes(), load_model(saved).predict_proba(digits[0])
    refused = 0
    for position in range(0, len(whole), 97):
        flipped = bytearray(whole)
        flipped[position] ^= 0x10
        for content in (whole[:position], flipped):
            saved.write_bytes(content)
            try:
                model = load_model(saved)
            except ValueError as error:
                refused += "damaged or not a skdigits model" in str(error)
            else:
                assert_array_equal(model.predict_proba(digits[0]), expected)
    assert refused > 1.8 * len(whole) / 97


def test_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, lambda header, _: header.update(version=4))
    with pytest.raises(ValueError, match="newer format version 4"):
        load_model(saved)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_loading_unpickles_nothing_and_names_no_other_class(saved, tmp_path):
    payload = MakesFolder(str(tmp_path / "ran"))
    np.save(tmp_path / "objects", np.array([payload]), allow_pickle=True)
    objects = {"arrays/0.npy": (tmp_path / "objects.npy").read_bytes()}
    for change in (
        lambda: rewrite(saved, lambda _, members: members.update(objects)),
        lambda: rewrite(
            saved, lambda h, _: h["model"]["estimator"].update({"class": "KernelPCA"})
        ),
        lambda: saved.write_bytes(pickle.dumps(payload)),
    ):
        change()
        with pytest.raises(ValueError, match="not a skdigits model"):
            load_model(saved)
    assert not (tmp_path / "ran").exists()


def test_oversized_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(_files, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="more than 1,000 bytes"):
        load_model(saved)


def test_full_disk_leaves_the_earlier_file_whole(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before, model = saved.read_bytes(), make_model("logistic")
    monkeypatch.setattr(os, "fsync", full)
    for write, content in ((save_model, model), (write_submission, [1, 2])):
        with pytest.raises(OSError, match="No space"):
            write(content, saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_kill_while_writing_leaves_the_earlier_file_whole(saved):
    before = saved.read_bytes()
    code = """
import os, sys, numpy, skdigits
model = skdigits.load_model(sys.argv[1])
numpy.save = lambda *a, **k: os.kill(os.getpid(), 9)
skdigits.save_model(model, sys.argv[1])
"""
    done = subprocess.run([sys.executable, "-c", code, saved], check=False)
    assert done.returncode == -signal.SIGKILL
    assert saved.read_bytes() == before


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kind", ["stack", "sigmoid", "isotonic", "temperature"])
def test_stacks_and_calibrations_round_trip(
    tiny_scratch, digits, tmp_path, kind, n_classes
):
    X, y = digits[0], np.array(list("dcba"))[digits[1] % n_classes]
    members = [("a", tiny_scratch()), ("gone", "drop"), ("b", make_model("logistic"))]
    model = (
        StackingClassifier(members, cv=2)
        if kind == "stack"
        else CalibratedClassifierCV(tiny_scratch(), method=kind, cv=2)
    ).fit(X, y)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_the_same_model_gives_the_same_bytes(saved, monkeypatch, tmp_path):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    save_model(load_model(saved), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()
