import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import cirl
from cirl import CirlError
from cirl.cli import main
from cirl.jobs import cluster as cluster_module
from cirl.jobs import run_jobs, stop_if_cancelled
from cirl.workflow import ModelSettings, build

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FAST = ModelSettings(views=("level",))


@contextmanager
def dask(folder, *arguments):
    """Each process has a folder of its own, as it would on another machine."""
    folder.mkdir()
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def started(folder, workers):
    with ExitStack() as stack:
        file = folder / "scheduler.json"
        scheduler = stack.enter_context(dask(folder / "s", "scheduler", "--port", "0", "--scheduler-file", str(file)))
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        options = ["worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", "."]
        processes = [stack.enter_context(dask(folder / f"w{number}", *options)) for number in range(workers)]
        if workers:
            with distributed.Client(address) as client:
                client.wait_for_workers(workers, timeout=120)
                client.run(exec, "import cirl.tuning")  # or the first to be ready would take every task
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=processes)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), 2) as running:
        yield running


def test_local_jobs_keep_to_their_cores():
    def where(shared, task):
        time.sleep(0.01)
        inner = run_jobs(lambda shared, task: threading.get_ident(), None, [0, 1])
        return task, {threading.get_ident(), *inner}, {pool["num_threads"] for pool in threadpool_info()}

    for jobs in (1, 2, 1000):
        tasks, threads, pools = zip(*run_jobs(where, None, range(8), jobs=jobs), strict=True)
        assert tasks == tuple(range(8))
        assert all(len(each) == 1 for each in threads)
        assert len(set.union(*threads)) <= min(jobs, os.cpu_count())
        assert set.union(*pools) == {1}


@pytest.mark.parametrize("error", [KeyboardInterrupt, CirlError])
def test_a_failure_leaves_no_job_running(error):
    running, started = set(), threading.Event()

    def work(shared, task):
        if task == 0:
            started.wait(1)
            raise error
        try:
            running.add(task)
            started.set()
            while True:
                time.sleep(0.01)
                stop_if_cancelled()
        finally:
            running.discard(task)

    with pytest.raises(error):
        run_jobs(work, None, range(6), jobs=2)
    assert not running


def test_both_workers_work_and_the_data_leaves_once(cluster):
    sent = []

    class Counted:
        def __reduce__(self):
            sent.append(1)
            return str, ("data",)

    def where(shared, task):
        time.sleep(0.2)
        return shared, task, os.getpid()

    data, tasks = Counted(), [(len, "a task that looks like a call")] * 6
    with cirl.on_cluster(cluster.address):
        results = run_jobs(where, data, tasks) + run_jobs(where, data, tasks)
    assert set(results) == {("data", tasks[0], worker.pid) for worker in cluster.workers}
    assert len(sent) == 1


def test_a_mistake_on_a_worker_reaches_the_user_as_it_is(cluster):
    def refuse(shared, task):
        raise CirlError("Record more.")

    with pytest.raises(CirlError, match=r"^Record more"), cirl.on_cluster(cluster.address):
        run_jobs(refuse, None, [0])


def test_a_worker_with_another_cirl_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "version", lambda name: "99")
    with pytest.raises(CirlError, match="Install cirl 99"), cirl.on_cluster(cluster.address):
        run_jobs(max, 0, [1])


def test_a_search_is_the_same_as_a_local_one(cluster, tiny):
    with cirl.on_cluster(cluster.address):
        remote = cirl.tune(tiny, FAST, trials=6)
    assert remote.results == cirl.tune(tiny, FAST, trials=6).results


def test_an_evaluation_is_the_same_as_a_local_one_though_a_worker_is_killed(cluster, tiny):
    def kill(done, total):
        if done == 2:
            cluster.workers[0].kill()

    with cirl.on_cluster(cluster.address):
        remote = cirl.evaluate(tiny, build(tiny, FAST), folds=2, progress=kill)
    local = cirl.evaluate(tiny, build(tiny, FAST), folds=2)
    assert cluster.workers[0].wait(10) != 0
    assert remote.results == local.results
    pd.testing.assert_frame_equal(remote.predictions, local.predictions, check_exact=True)


def test_no_worker_and_a_lost_scheduler_are_explained(tmp_path, monkeypatch):
    with started(tmp_path, 0) as empty, cirl.on_cluster(empty.address):
        monkeypatch.setattr(cluster_module, "WORKERLESS_SECONDS", 0.5)
        with pytest.raises(CirlError, match="no worker"):
            run_jobs(max, 0, [1])
        monkeypatch.undo()
        threading.Timer(0.3, empty.scheduler.kill).start()
        with pytest.raises(CirlError, match="connection was lost"):
            run_jobs(max, 0, [1])


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{closed}", "127.0.0.1", "tcp://127.0.0.1:port", ""])
def test_an_unreachable_cluster_is_explained(address, tiny_files, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.format(closed=closed.getsockname()[1])
        for command in ("evaluate", "tune", "reproduce"):
            assert main([command, *tiny_files, "--out", str(tmp_path), "--cluster", address]) == 2
            assert "no Dask scheduler answers there" in capsys.readouterr().err


def test_ctrl_c_stops_the_papers_network_within_an_epoch(tiny):
    epochs, training = [], threading.Event()

    def work(shared, task):
        if task == 0:
            training.wait(60)
            raise KeyboardInterrupt
        model = build(tiny, ModelSettings(preset="paper", invariant=False, max_epochs=5000, patience=None))
        model.fit(tiny.X, tiny.y, on_epoch=lambda *_: (epochs.append(1), training.set()))

    with pytest.raises(KeyboardInterrupt):
        run_jobs(work, None, [1, 0], jobs=2)
    assert 0 < len(epochs) < 500
