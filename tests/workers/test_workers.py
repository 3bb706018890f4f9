"""Worker processes change no result, and leave nothing behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from skdigits import (
    Augmentation,
    AveragingClassifier,
    ScratchCNNClassifier,
    load_pretrained,
)
from skdigits._workers import _cores, _pool, available_cores, parallel_map, using_cores
from skdigits.scratch import training
from skdigits.scratch.activations import ReLU

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


class Witness(ReLU):
    """Leaves a file for each process that it runs in, and may fail in a worker."""

    def __init__(self, folder, in_worker=None):
        self.folder, self.parent, self.in_worker = folder, os.getpid(), in_worker

    def slope(self, z, a):
        (self.folder / str(os.getpid())).touch()
        if self.in_worker and os.getpid() != self.parent:
            self.in_worker()
        return super().slope(z, a)


def start_workers(count):
    workers = _pool.Worker.borrow(count, count, "skdigits.scratch.training")
    for worker in workers:
        worker.has_started.wait()
        worker.give_back(is_sound=True)


@pytest.fixture(autouse=True)
def _any_work_is_shared(monkeypatch):
    for name in ("_WORK_PER_SHARD", "_WORK_PER_FIT", "_WORK_PER_WEIGHT"):
        monkeypatch.setattr(training, name, 1)
    yield
    _pool.end_idle_workers()


@pytest.fixture
def fit(digits):
    X, y = digits[0][:448], digits[1][:448]

    def fit(cores, **params):
        usual = {"dropout": 0.1, "augmentation": Augmentation(), "optimizer": "muon"}
        usual |= {"filters": (4, 4), "batch_size": 448, "epochs": 12, "random_state": 0}
        with using_cores(cores):
            return ScratchCNNClassifier(**usual | params).fit(X, y).predict_proba(X)

    return fit


@pytest.mark.parametrize("cores", [2, 3, 8])
def test_the_model_is_the_same_whoever_computes_the_shards(
    fit, cores, tmp_path, monkeypatch
):
    start_workers(cores - 1)
    shared = fit(cores, activation=Witness(tmp_path))
    assert len(list(tmp_path.iterdir())) == cores
    monkeypatch.setattr(_pool.Worker, "can_start", False)
    assert_array_equal(fit(cores), shared)


def test_shards_add_up_to_the_whole_batchs_gradient(fit):
    plain = {"batch_norm": None, "dropout": 0, "augmentation": None, "alpha": 0.01}
    start_workers(2)
    assert_allclose(*(fit(n, **plain, optimizer="sgd") for n in (1, 3)), atol=1e-4)


def test_a_part_that_cannot_be_pickled_trains_in_this_process(fit):
    (locked := ReLU()).lock = threading.Lock()
    assert_array_equal(fit(2, activation=locked), fit(2))


def test_a_worker_gets_the_users_code_as_it_is_now(fit, tmp_path, monkeypatch):
    start_workers(1)
    for slope in (lambda self, z, a: a > 0, lambda self, z, a: 0.5 * (a > 0)):
        monkeypatch.setattr(Witness, "slope", slope)
        shared = fit(2, activation=Witness(tmp_path), optimizer="sgd")
    monkeypatch.setattr(_pool.Worker, "can_start", False)
    assert_array_equal(fit(2, activation=Witness(tmp_path), optimizer="sgd"), shared)


@pytest.mark.parametrize(
    ("in_worker", "kind"),
    [(lambda: 1 / 0, ZeroDivisionError), (partial(os._exit, 9), _pool.WorkerDied)],
)
def test_a_failing_worker_leaves_the_estimator_as_it_was(
    digits, tmp_path, in_worker, kind
):
    witness, others = Witness(tmp_path), set(psutil.Process().children())
    net = ScratchCNNClassifier(4, activation=witness, batch_size=225, epochs=2)
    before = net.fit(*digits).predict_proba(digits[0])
    witness.in_worker = in_worker
    start_workers(2)
    with using_cores(3), pytest.raises(kind):
        net.partial_fit(*digits)
    assert_array_equal(net.predict_proba(digits[0]), before)
    assert (net.n_iter_, set(psutil.Process().children()) - others) == (2, set())


def test_overlapping_fits_give_their_own_models_and_put_blas_back(fit):
    limit = threading.Thread(target=threadpool_limits, args=[2, "blas"])
    limit.start(), limit.join()
    before = threadpool_info()
    jobs = [partial(fit, 2, epochs=n, random_state=n) for n in (3, 20, 9)]
    alone = [job() for job in jobs]
    with ThreadPoolExecutor(3) as threads:
        assert_array_equal(list(threads.map(lambda job: job(), jobs)), alone)
    assert threadpool_info() == before


def test_limits_on_threads_are_limits_on_cores(python):
    code = """
import skdigits.scratch.training, threadpoolctl
from skdigits._workers import _cores, available_cores
_cores.machine_cores = lambda: 8
_cores._thread_counts = lambda _: []  # As with Apple's Accelerate.
print(available_cores())
"""
    assert python(code, OMP_NUM_THREADS="3") == "3"
    assert python(code, OMP_NUM_THREADS="64") == "8"
    assert python(code, OMP_NUM_THREADS="", VECLIB_MAXIMUM_THREADS="2") == "2"


def test_threadpool_limits_and_joblibs_share_are_honoured(monkeypatch):
    monkeypatch.setattr(_cores, "machine_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    for limit in (1, 3):
        with threadpool_limits(limit):
            assert available_cores() == limit
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(available_cores)()]) == [1]


def slowly(number):
    time.sleep(0.01)
    if number == 13:
        warnings.warn("thirteen", stacklevel=1)
    return 1 / (number + 5), os.getpid()


def test_a_map_keeps_the_order_the_warnings_and_the_first_error():
    start_workers(2)
    with using_cores(3), pytest.warns(UserWarning, match="thirteen"):
        values, processes = zip(*parallel_map(slowly, range(150)), strict=True)
    assert (values, len(set(processes))) == (tuple(1 / np.arange(5, 155)), 3)
    with using_cores(3), pytest.raises(ZeroDivisionError):
        parallel_map(slowly, [*range(20, 60), -5, None])


@pytest.mark.parametrize("n_members", [3, 4])
def test_members_and_pictures_are_the_same_on_workers(
    digits, write_text, monkeypatch, n_members
):
    X, y = (np.concatenate([part] * 3) for part in digits)
    pictures, reader = (
        [write_text(str(n)) for n in range(30)],
        load_pretrained("numbers"),
    )
    model = AveragingClassifier(
        ScratchCNNClassifier(4, epochs=1), n_members, random_state=0
    )

    def results():
        with using_cores(3):
            return model.fit(X, y).predict_proba(X).tobytes(), reader.read(pictures)

    start_workers(2)
    shared = results()
    monkeypatch.setattr(_pool.Worker, "can_start", False)
    assert results() == shared


def test_small_work_starts_no_process_and_leaves_malloc_alone(python, write, tmp_path):
    write(3).save(tmp_path / "a.png")
    code = """
import sys
from sklearn.datasets import load_digits
import skdigits
from skdigits._workers import using_cores
events = []
sys.addaudithook(lambda event, arguments: events.append(event + repr(arguments[-1:]))
    if event in ("subprocess.Popen", "ctypes.dlsym") else None)
X, y = load_digits(return_X_y=True)
with using_cores(8):
    skdigits.make_model("scratch_cnn_fast").fit(X, y).predict(X)
    skdigits.load_pretrained().predict([sys.argv[1]] * 2)
print([event for event in events if "Popen" in event or "mallopt" in event])
"""
    assert python(code, tmp_path / "a.png") == "[]"


UNGUARDED = """
import os, signal, sys
from dataclasses import dataclass
import numpy as np
from skdigits import AveragingClassifier, ScratchCNNClassifier
from skdigits._workers import using_cores
from skdigits.architecture import Convolution, Layer

signal.signal(signal.SIGINT, signal.default_int_handler)
parent, folder = os.getpid(), sys.argv[1]
print("started", flush=True)

@dataclass(frozen=True)
class Tells(Layer):
    def forward(self, x, context):
        if os.getpid() != parent:
            open(os.path.join(folder, "working"), "w").close()
        return x, lambda delta: delta

net = ScratchCNNClassifier(layers=[Convolution(16), Tells()], epochs=99999)
model = AveragingClassifier(net, 2) if sys.argv[2] == "members" else net
with using_cores(2):
    model.fit(np.random.default_rng(0).random((4000, 784)), np.arange(4000) % 2)
"""


@posix
@pytest.mark.parametrize("work", ["shards", "members"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_unguarded_script_that_is_ended_leaves_nothing(tmp_path, name, work):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    line = [sys.executable, script, tmp_path, work]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        while not (tmp_path / "working").exists() and run.poll() is None:
            time.sleep(0.02)
        (worker,) = psutil.Process(run.pid).children()
        if sys.platform == "linux":
            assert "/dev/shm" not in Path(f"/proc/{worker.pid}/maps").read_text()
        run.send_signal(getattr(signal, name))
        # The pipes stay open for as long as any worker lives.
        out, err = run.communicate(timeout=20)
    assert (out, err.count(b"Traceback")) == (b"started\n", name == "SIGINT")


def test_a_daemon_keeps_to_one_core(monkeypatch):
    monkeypatch.setitem(
        _cores.multiprocessing.current_process()._config, "daemon", True
    )
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with threadpool_limits(2):
        assert available_cores() == 1
