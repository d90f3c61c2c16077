"""backend=dask, against a real scheduler and worker processes on 127.0.0.1."""

import json
import os
import pickle
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import gymnasium
import psutil
import pytest
from sweeping import (
    ON_CORRIDOR,
    ended,
    group_of,
    has_begun,
    rlbench_command,
    run,
    runs_begun,
    started,
    tables,
    wait_until,
    write_corridor,
)

import rlbench
from rlbench.cli.main import main
from rlbench.configure.plan import make_plan
from rlbench.configure.request import python_request
from rlbench.engine import truth
from rlbench.run import bundles as tasks
from rlbench.sources import PACKAGE, ROOT

distributed = pytest.importorskip("distributed")

LOCAL_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"DASK_LOGGING__DISTRIBUTED": "critical"}


class Cluster:
    """Each process has an empty folder of its own, and the scheduler has no rlbench."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", folder, "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def _start(self, role, root, *options):
        home = self.folder / f"{role}{len(list(self.folder.iterdir()))}"
        home.mkdir()
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOCAL_ONLY, *options]
        return self.stack.enter_context(started(command, home, root, QUIET))

    def add(self, root=ROOT):
        options = (self.address, "--no-nanny", "--nthreads", "1")
        self.workers.append(self._start("worker", root, *options))
        return self.workers[-1]

    def remove(self, worker):
        worker.kill()
        self.workers.remove(worker)

    def resize(self, size):
        while len(self.workers) < size:
            self.add()
        while len(self.workers) > size:
            self.remove(self.workers[-1])
        wait_until(lambda: len(self.client.nthreads()) == size)

    def sweep(self, *overrides, **keys):
        return rlbench.sweep(*overrides, backend="dask", address=self.address, plot=False, **keys)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(running):
    running.resize(2)
    return running


@pytest.fixture(autouse=True)
def _beside_the_corridor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_corridor(tmp_path)
    yield
    for name in ("corridor", "paying", "rules"):
        sys.modules.pop(name, None)
    gymnasium.registry.pop("Corridor-v0", None)


def assert_as_local(cluster, *overrides, **keys):
    rlbench.sweep(*overrides, **keys, n_jobs=1, plot=False, out="local", overwrite=True)
    result = cluster.sweep(*overrides, **keys, out="remote", overwrite=True)
    assert set(result.runs.status) == {"ok"}
    assert tables("remote") == tables("local")


def test_the_same_tables_as_a_local_run(cluster):
    assert_as_local(cluster, algo=["td0", "q_learning"], alpha=[0.1, 0.5], seeds=150, episodes=30)
    wait_until(lambda: not cluster.client.who_has())


def write_chain(folder, states):
    rows = [f"s{s},go,s{s + 1},1,1,false\ns{s},quit,end,1,0,true" for s in range(states)]
    header = "state,action,next_state,probability,reward,terminated"
    (folder / "mdp.csv").write_text("\n".join([header, *rows, f"s{states},quit,end,1,0,true"]))
    rows = [f"s{s},go,0.75\ns{s},quit,0.25" for s in range(states)]
    text = "\n".join(["state,action,probability", *rows, f"s{states},quit,1"])
    (folder / "policy.csv").write_text(text)


@pytest.mark.parametrize("states", [3, 3000])
def test_input_files_reach_the_workers(cluster, tmp_path, states):
    write_chain(tmp_path, states)
    assert_as_local(cluster, env="mdp.csv", policy="policy.csv", seeds=20, episodes=10)


def test_environments_reach_the_workers_and_so_do_edits(cluster, tmp_path):
    for prize in (1, 100):
        write_corridor(tmp_path, prize)
        sys.modules.pop("corridor", None)
        assert_as_local(cluster, *ON_CORRIDOR, seeds=6)


def test_a_factory_and_the_ids_that_it_needs_reach_the_workers(cluster, monkeypatch):
    import corridor

    spec = gymnasium.envs.registration.EnvSpec("Mine-v0", lambda: corridor.Corridor())
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
    factory = eval("lambda: gymnasium.make('Mine-v0')", {"gymnasium": gymnasium})
    assert_as_local(cluster, algo="q_learning", env=factory, seeds=6, episodes=5)


HABITS = {
    "shared variable": (
        "level = 0\ndef take():\n    global level\n    taken, level = level, 0\n    return taken",
        "import rules\ndef prize():\n    rules.level = 7\n    return rules.take()",
    ),
    "lock": (
        "import threading\nLOCK = threading.Lock()",
        "from rules import LOCK\ndef prize():\n    with LOCK: return 7",
    ),
    "import in a function": (
        "LEVEL = 7",
        "import rules\ndef prize():\n    from rules import LEVEL\n    return LEVEL",
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_an_environments_modules_work_on_a_worker_as_they_do_here(cluster, tmp_path, habit):
    """None of these survives cloudpickle.register_pickle_by_value."""
    rules, top = HABITS[habit]
    (tmp_path / "rules.py").write_text(rules)
    (tmp_path / "paying.py").write_text(
        f"{top}\nfrom corridor import Corridor\nclass Paying(Corridor):\n"
        "    def step(self, action): return 1, prize(), True, False, {}"
    )
    from paying import Paying

    result = cluster.sweep(algo="td0", env=Paying, alpha=1, seeds=2, episodes=1)
    assert set(result.runs.status) == {"ok"} and result.values.value[0] == 7


def test_a_users_algorithm_reaches_the_workers_and_so_do_edits(cluster, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from targets import BONUS\n"
        "def learn(V, states, actions, rewards, terminated, alpha):\n"
        "    V[states[0]] += alpha * (rewards.sum() + BONUS - V[states[0]])\n"
    )
    learned = []
    for bonus in (0, 10):
        (tmp_path / "targets.py").write_text(f"BONUS = {bonus}")
        assert_as_local(cluster, "algo=mine.py:learn", seeds=20, episodes=100)
        learned.append(rlbench.load("remote").values.value.max())
    assert learned[1] - learned[0] == pytest.approx(10, abs=0.01)


def test_a_worker_solves_a_problem_once():
    request = python_request("sweep", ["algo=q_learning", "alpha=0.1,0.2"], (), None, {})
    packer, settings = tasks.Packer(raw=False), make_plan(request).settings
    parcels = [
        packer.pack([(index, setting.runner(), setting.seeds[start : start + 2])])
        for index, setting in enumerate(settings)
        for start in (0, 2)
    ]
    solved = truth.greedy_judge.cache_info().misses
    for parcel in parcels:
        [done] = tasks.run_packed(*pickle.loads(pickle.dumps(parcel)))
        assert list(done.results[0].status) == [0, 0]
    assert truth.greedy_judge.cache_info().misses == solved + 1


def test_a_killed_worker_changes_nothing(cluster, tmp_path):
    rlbench.sweep(*ON_CORRIDOR, seeds=12, plot=False, out="local")
    (tmp_path / "die-once-7").touch()
    cluster.sweep(*ON_CORRIDOR, seeds=12, out="remote")
    wait_until(lambda: any(worker.poll() for worker in cluster.workers))
    cluster.remove(next(worker for worker in cluster.workers if worker.poll()))
    assert tables("remote") == tables("local")


def test_a_block_that_dask_gives_up_on_costs_no_other_setting(tmp_path):
    (tmp_path / "die-0").touch()
    arguments = (*ON_CORRIDOR, "env.fragile=true,false", "seeds=2", "backend=dask", "n_jobs=1")
    impatient = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    assert run(tmp_path, *arguments, "out=out", variables=impatient)[0] == 1
    runs = rlbench.load("out").runs
    assert (runs.status[0], *runs.status[2:]) == ("failed", "ok", "ok")


def test_a_lone_worker_does_the_work_until_others_join(running, tmp_path):
    running.resize(1)
    (tmp_path / "hang-0").touch()
    with ThreadPoolExecutor() as threads:
        sweep = threads.submit(running.sweep, *ON_CORRIDOR, "env.pause=0.05", seeds=40)
        try:
            wait_until(lambda: has_begun(tmp_path, 0))
            running.resize(2)
        finally:
            (tmp_path / "hang-0").unlink()
        assert len(sweep.result().runs) == 40
    assert {pid for _, pid in runs_begun(tmp_path)} == {worker.pid for worker in running.workers}


def test_a_worker_with_different_code_is_refused_late_or_early(running, tmp_path):
    other = tmp_path / "other"
    shutil.copytree(PACKAGE, other / "rlbench")
    with (other / "rlbench/algorithms/control.py").open("a") as file:
        file.write("# edited\n")
    running.resize(1)
    (tmp_path / "hang-0").touch()
    with ThreadPoolExecutor() as threads:
        sweep = threads.submit(running.sweep, *ON_CORRIDOR, "env.pause=0.05", seeds=400)
        try:
            wait_until(lambda: has_begun(tmp_path, 0))
            stranger = running.add(other)
            running.resize(2)
        finally:
            (tmp_path / "hang-0").unlink()
        with pytest.raises(rlbench.InputError, match=r"127\.0\.0\.1.* has different code: rlbench"):
            sweep.result()
    try:
        assert stranger.pid not in {pid for _, pid in runs_begun(tmp_path)}
        with pytest.raises(rlbench.InputError, match=r"127\.0\.0\.1.* has different code"):
            running.sweep(seeds=1)
    finally:
        running.remove(stranger)


def test_a_lost_scheduler_ends_the_sweep(tmp_path):
    (tmp_path / "cluster").mkdir()
    (tmp_path / "hang-0").touch()
    with ExitStack() as stack:
        doomed = Cluster(stack, tmp_path / "cluster")
        doomed.resize(1)
        doomed.client.close()
        command = rlbench_command(*ON_CORRIDOR, "backend=dask", f"address={doomed.address}")
        with started(command, tmp_path) as process:
            wait_until(lambda: has_begun(tmp_path, 0))
            doomed.scheduler.kill()
            status, messages = ended(process)
    assert (status, "Lost the Dask scheduler" in messages) == (1, True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_local_cluster_stays_on_loopback_and_ends_with_its_command(tmp_path, how):
    (tmp_path / "hang-3").touch()
    command = rlbench_command(*ON_CORRIDOR, "backend=dask", "n_jobs=1")
    with started(command, tmp_path) as process:
        wait_until(lambda: has_begun(tmp_path, 3))
        sockets = [each for member in group_of(process) for each in member.net_connections()]
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        status, _ = ended(process)
        wait_until(lambda: not group_of(process), 30)
    assert status == (130 if how == signal.SIGINT else -9)
    assert any(each.status == psutil.CONN_LISTEN for each in sockets)
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}


def test_a_script_needs_no_main_guard_for_a_local_cluster(tmp_path):
    call = "rlbench.sweep(seeds=5, plot=False, backend='dask', n_jobs=1, out='remote')"
    (tmp_path / "script.py").write_text(f"import rlbench\n{call}\n")
    rlbench.sweep(seeds=5, plot=False, out="local")
    with started([sys.executable, "script.py"], tmp_path) as process:
        assert ended(process)[0] == 0
    assert tables("remote") == tables("local")


def test_an_unreachable_address_is_bad_input(capsys, monkeypatch):
    monkeypatch.setattr("rlbench.run.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"127.0.0.1:{port}", "nonsense://127.0.0.1:1"):
            assert main(["backend=dask", f"address={address}"]) == 2
            assert f"No Dask scheduler answers at address={address}" in capsys.readouterr().err


def test_dask_must_be_asked_for_and_installed(capsys, monkeypatch):
    assert main(["address=127.0.0.1:1"]) == 2
    assert "Add backend=dask" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["backend=dask"]) == 2
    assert "[cluster]" in capsys.readouterr().err
