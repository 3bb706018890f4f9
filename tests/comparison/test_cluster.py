"""A real scheduler and two worker processes, all on the loopback address."""

import os
import signal
import socket
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, cross_val_score

from skdigits import compare_models, load_model, make_model
from skdigits.cli import main
from skdigits.comparison.cluster import dask_cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for nanny in cluster.workers.values():
            nanny.auto_restart = False
        yield cluster


def test_scores_match_serial_ones(
    cluster, tiny_scratch, tiny_mlp, tiny_cnn, digits, tmp_path
):
    nets = {"scratch": tiny_scratch(), "mlp": tiny_mlp(), "cnn": tiny_cnn()}
    shared = {"cv": 2, "scoring": "neg_log_loss"}

    def scores():
        found = list(compare_models(nets, *digits, **shared).scores.to_numpy().T)
        for net in nets.values():
            search = GridSearchCV(net, {"epochs": [1, 2]}, refit=False, **shared)
            found.append(search.fit(*digits).cv_results_["mean_test_score"])
            found.append(cross_val_score(net, *digits, **shared))
        return found

    with dask_cluster(cluster.scheduler_address) as client:
        remote = scores()
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(done.values()) > 0
    assert_allclose(remote, scores(), rtol=1e-3)


def test_cluster_listens_on_the_loopback_address_only(cluster):
    psutil = pytest.importorskip("psutil")
    pids = [os.getpid(), *(nanny.pid for nanny in cluster.workers.values())]
    sockets = [s for pid in pids for s in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_commands_use_the_cluster(cluster, digits, tmp_path, capsys):
    np.savez(tmp_path / "data.npz", x=digits[0], y=digits[1])
    where = [str(tmp_path / "data.npz"), "--scheduler", cluster.scheduler_address]
    assert main(["compare", *where, "--models", "logistic,scratch"]) == 0
    assert (
        main(["tune", *where, "--model", "logistic", "--out", str(tmp_path / "m")]) == 0
    )
    assert load_model(tmp_path / "m").score(*digits) > 0.9
    assert cluster.scheduler.n_tasks > 2


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("n_killed", [1, 2])
def test_killed_workers_never_hang_a_run(cluster, digits, tmp_path, n_killed):
    models = {"net": make_model("scratch", epochs=60, random_state=0)}

    def run():
        return compare_models(models, *digits, cv=12, cache_dir=tmp_path)

    def kill_after_the_first_fit():
        while not list(tmp_path.glob("*.npz")):
            time.sleep(0.01)
        for nanny in list(cluster.workers.values())[:n_killed]:
            os.kill(nanny.pid, signal.SIGKILL)

    threading.Thread(target=kill_after_the_first_fit, daemon=True).start()
    try:
        with dask_cluster(cluster.scheduler_address, patience=3):
            outcome = f"finished {len(run().scores)}"
    except ConnectionError as error:
        outcome = str(error)
    assert "cluster at" in outcome or (n_killed == 1 and outcome == "finished 12")
    kept = {file: file.stat().st_ino for file in tmp_path.glob("*.npz")}
    assert run().table["mean"]["net"] > 0.9
    assert kept
    assert {file: file.stat().st_ino for file in kept} == kept


def test_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConnectionError, match="No Dask scheduler answers"):
            dask_cluster(address, connect_timeout=0.5).__enter__()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_lone_worker_runs_the_fits_on_all_its_threads(
    digits, tmp_path, capsys, threads
):
    def tensorflow_threads():
        import skdigits.keras_nets._runtime  # noqa: F401, I001
        import tensorflow as tf

        return tf.config.threading.get_intra_op_parallelism_threads()

    np.savez(data := tmp_path / "data.npz", x=digits[0], y=digits[1])
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
    ) as lone:
        line = f"tune {data} --model logistic --out {tmp_path / 'm'} --scheduler"
        assert main([*line.split(), lone.scheduler_address]) == 0
        assert "15/15" in capsys.readouterr().err
        with lone.get_client() as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
            assert min(done.values()) > 0
            assert client.submit(tensorflow_threads).result() == threads
