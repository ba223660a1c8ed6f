"""The examples, mostly through the real `allot run`."""

import importlib
import json
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import own_cache, signal_child, wait_until

ROOT = Path(__file__).parents[2]


class Task:
    """A copy of an example, in a tree where its job finds the package as it does in a checkout."""

    def __init__(self, binary, tree, example, steps, env):
        self.env = env | own_cache(binary)
        self.folder = tree / "examples" / example
        self.folder.mkdir(parents=True)
        for name in ("job.toml", "train.py"):
            shutil.copy(ROOT / "examples" / example / name, self.folder)
        (tree / "python").symlink_to(ROOT / "python")
        self.command = [binary, "run", "--no-learn", "--set", f"steps={steps}", "--cpus"]

    def start(self, cpus):
        return subprocess.Popen([*self.command, str(cpus)], cwd=self.folder, env=self.env)

    def steps_done(self):
        progress = self.folder / "allot_progress"
        return int(progress.read_text().split("/")[0] or 0) if progress.exists() else 0

    def interrupt(self, cpus, more_steps, seconds):
        """Quit the task some time after it has made more steps."""
        goal = self.steps_done() + more_steps
        with self.start(cpus) as process:
            try:
                wait_until(lambda: process.poll() is not None or self.steps_done() >= goal, 300)
                time.sleep(seconds)
            finally:
                signal_child(process, signal.SIGTERM)
        assert process.returncode == 128 + signal.SIGTERM

    def finish(self, cpus):
        assert self.start(cpus).wait() == 0
        result, report = (
            json.loads((self.folder / name).read_text())
            for name in ("result.json", "allot_report.json")
        )
        return result | {"credit": report["credit"]}


@pytest.fixture(scope="module")
def runs(binary, tmp_path_factory):
    """Start every run at once: they are held to grants that leave a core idle."""
    # Copied now, since pytest and its fixtures delete variables while the threads run.
    env = {name: value for name, value in os.environ.items() if not name.startswith("ALLOT_")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["CUDA_VISIBLE_DEVICES"] = ""

    def run(example, steps, cpus, quits=()):
        task = Task(binary, next(trees), example, steps, env)
        for quit in quits:
            task.interrupt(*quit)
        return task.finish(cpus)

    moments = random.Random(1)
    quits = [(cpus, 1, moments.uniform(0, 0.4)) for cpus in (0.5, 2, 1, 0.75)]
    trees = iter([tmp_path_factory.mktemp("tree") for _ in range(4)])
    with ThreadPoolExecutor(4) as pool:
        yield {
            "ppo": [
                pool.submit(run, "ppo", 12_288, 2),
                pool.submit(run, "ppo", 12_288, 1, [(0.5, 4200, 0)]),  # in the second round
            ],
            "straight": pool.submit(run, "cartpole", 256_000, 1),
            "resumed": pool.submit(run, "cartpole", 256_000, 1.5, quits),
        }


def test_cartpole_learns_the_same_through_restarts_at_other_grants(runs):
    straight, resumed = runs["straight"].result(), runs["resumed"].result()
    assert (straight["workers"], straight["resumed"]) == (3, False)
    assert (resumed["workers"], resumed["resumed"]) == (5, True)
    assert resumed["weights_sha256"] == straight["weights_sha256"]
    assert resumed["mean_return"] > 200  # chance gives about 22
    assert resumed["credit"] == straight["credit"] == pytest.approx(2.56)


def test_ppo_learns_the_same_through_a_restart_and_at_any_grant(runs):
    straight, resumed = (run.result() for run in runs["ppo"])
    assert (straight["processes"], straight["resumed"]) == (2, False)
    assert (resumed["processes"], resumed["resumed"]) == (1, True)
    assert resumed["weights_sha256"] == straight["weights_sha256"]


def test_cartpole_goes_on_from_a_checkpoint_of_version_1(reused_workers, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    train = importlib.import_module("cartpole.train")
    state = train.State(train.Agent(4, train.np.random.default_rng(1)), steps=32, version=1)
    del state.environments
    (tmp_path / "checkpoint").write_bytes(pickle.dumps(state))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["train.py", "--steps", "64", "--workers", "1"])
    monkeypatch.setattr("allot._checkpoint.should_stop", lambda: False)
    monkeypatch.setattr("allot.should_stop", lambda: False)
    train.main()
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["resumed_from"], result["steps"]) == (32, 64)


@pytest.mark.parametrize("example", ["cartpole", "ppo"])
def test_a_quit_after_the_last_round_loses_nothing(example, reused_workers, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    train = importlib.import_module(f"{example}.train")
    result = tmp_path / "result.json"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["train.py", "--steps", "64"])
    monkeypatch.setenv("ALLOT_WORKERS", "1")
    monkeypatch.setenv("ALLOT_CHECKPOINT_PERIOD", "3600")
    monkeypatch.setattr(train, "evaluate_policy", lambda *_, **__: (0, 0), raising=False)
    monkeypatch.setattr(train, {"cartpole": "HORIZON", "ppo": "ROLLOUT"}[example], 8)
    monkeypatch.setattr("allot._checkpoint.should_stop", result.exists)
    monkeypatch.setattr("allot.should_stop", result.exists)
    train.main()
    first = json.loads(result.read_text())
    monkeypatch.setattr("allot.should_stop", lambda: False)
    train.main()
    second = json.loads(result.read_text())
    assert (first["resumed"], second["resumed"]) == (False, True)
    assert second["weights_sha256"] == first["weights_sha256"]
    assert not (tmp_path / "checkpoint").exists()
