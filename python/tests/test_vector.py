"""How environments are packed, reached and refused."""

import itertools
import os
import re
import sys
import threading
import types
import weakref
from functools import partial
from multiprocessing import Pipe
from pathlib import Path

import allot
import gymnasium
import numpy as np
import pytest
from allot._placement import obstacle, split
from allot._probe import step_seconds, worthwhile_processes
from envs import IMAGE, VECTOR, Costly, Random
from gymnasium.vector import SyncVectorEnv
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, children


@given(st.integers(1, 500), st.integers(1, 500))
def test_shares_are_even_and_cover_all(first, second):
    processes, envs = sorted([first, second])
    shares = split(envs, processes)
    assert [index for share in shares for index in share] == list(range(envs))
    assert len(shares) == processes
    assert {len(share) - len(shares[0]) for share in shares} <= {0, 1}


@pytest.mark.parametrize(
    ("seconds", "limit", "expected"),
    [(10e-6, 8, 1), (300e-6, 2, 2), (300e-6, 32, 9), (float("inf"), 5, 5), (0, 4, 1)],
)
def test_each_process_gets_enough_work(seconds, limit, expected):
    assert worthwhile_processes(seconds, 32, limit) == expected


def test_a_pause_and_a_coarse_clock_do_not_make_a_cheap_environment_costly(monkeypatch):
    wall = itertools.accumulate(itertools.chain([0, 0, 0, 0, 0, 0.5], itertools.repeat(1e-5)))
    clocks = types.SimpleNamespace(
        perf_counter=wall.__next__, process_time=iter([0, 0.016]).__next__
    )
    monkeypatch.setattr("allot._probe.time", clocks)
    assert step_seconds(partial(gymnasium.make, "CartPole-v1")) < 1e-4


@pytest.mark.parametrize(
    ("packed", "planned", "shares", "started"),
    [("1", "2", [2, 3], 1), ("0", "2", [2, 3], 2), ("1", "1", [5], 0), ("0", "1", [5], 0)],
)
def test_costly_environments_follow_the_plan(
    packed, planned, shares, started, monkeypatch, closing
):
    monkeypatch.setenv("ALLOT_PACKED", packed)
    monkeypatch.setenv("ALLOT_WORKERS", planned)
    envs = closing(allot.vector.make([Costly] * 5))
    assert envs.shares == shares
    assert len(children()) == started
    assert len(set(envs.call("pid")) - {os.getpid()}) == started


def test_cheap_environments_stay_in_the_parent(monkeypatch, closing):
    monkeypatch.setenv("ALLOT_WORKERS", "4")
    assert closing(allot.vector.make([lambda: gymnasium.make("CartPole-v1")] * 4)).shares == [4]
    assert not children()


def test_timing_a_spare_copy_leaves_a_ready_made_environment_alone(monkeypatch, closing):
    def seeded():
        made = [gymnasium.make("CartPole-v1") for _ in range(2)]
        for seed, env in enumerate(made):
            env.reset(seed=seed + 7)
        return [lambda env=env: env for env in made]

    monkeypatch.setenv("ALLOT_WORKERS", "2")
    assert_same(closing(allot.vector.make(seeded())).reset(), SyncVectorEnv(seeded()).reset())


def test_an_environment_that_refuses_random_play_is_sent_out(reused_workers, monkeypatch, closing):
    class Strict(Random):
        def step(self, action):
            raise ValueError("illegal move")

    monkeypatch.setenv("ALLOT_WORKERS", "9")
    assert closing(allot.vector.make([Strict] * 2)).shares == [1, 1]


GLOBAL_LOCK = threading.Lock()


class Holder:
    def __init__(self, **things):
        self.things = things

    def make(self):
        return Costly()


def with_a_lock():
    lock = threading.Lock()
    return lambda: Costly(tag=lock.locked())


def with_a_locking_class():
    class Locking(Costly):
        def close(self):
            return GLOBAL_LOCK

    return Locking


@pytest.mark.parametrize(
    ("env_fn", "named"),
    [
        (with_a_lock(), "<lambda>.lock is a _thread.lock"),
        (lambda guard=GLOBAL_LOCK: Costly(), "<lambda>.guard is a _thread.lock"),
        (lambda: [GLOBAL_LOCK for _ in ()] or Costly(), "<lambda>.GLOBAL_LOCK is a _thread.lock"),
        (with_a_locking_class(), "Locking.close.GLOBAL_LOCK is a _thread.lock"),
        (partial(Costly, tag=[0, (n for n in ())]), "partial.tag[1] is a generator"),
        (Holder(pipe=Pipe()).make, "make.__self__.things['pipe'][0] is a multiprocessing."),
    ],
)
def test_functions_that_cannot_be_pickled(env_fn, named, monkeypatch, closing):
    message = "function of environment 1 cannot be pickled: " + re.escape(named)
    monkeypatch.setenv("ALLOT_WORKERS", "2")
    with pytest.warns(RuntimeWarning, match="stay in one process.*" + message):
        assert closing(allot.vector.make([Costly, env_fn])).shares == [2]
    with pytest.raises(allot.WorkerError, match=message):
        allot.vector.make([Costly, env_fn], processes=2)


def test_what_the_functions_share_is_checked_once():
    class Dataset:
        pickled = 0

        def __reduce__(self):
            self.pickled += 1
            return list, ()

    shared = Dataset()
    assert obstacle({index: partial(Random, tag=shared) for index in range(32)}) is None
    assert shared.pickled == 1


def test_close_lets_go_of_the_environments():
    envs = allot.vector.make([Random], processes=1)
    (env,) = envs.call("run", weakref.ref)
    envs.close()
    assert env() is None


def test_a_function_that_only_the_parent_can_import(monkeypatch, closing):
    plugin = types.ModuleType("plugin")
    exec("import envs\ndef make(): return envs.Costly()", vars(plugin))
    monkeypatch.setitem(sys.modules, "plugin", plugin)
    monkeypatch.setenv("ALLOT_WORKERS", "2")
    with pytest.warns(RuntimeWarning, match="stay in one process.*plugin.make") as caught:
        assert closing(allot.vector.make([Costly, plugin.make])).shares == [2]
    assert caught[0].filename == __file__
    with pytest.raises(allot.WorkerError, match="cannot import plugin.make in a worker"):
        allot.vector.make([plugin.make], workers=1)
    assert not children()


LEVEL = 1


def test_what_a_worker_returns_leaves_the_apps_classes_alone(reused_workers, monkeypatch, closing):
    class Note(Exception):
        count = 0

        def level(self):
            return LEVEL

    class Noting(Random):
        def reset(self, **_):
            return super().reset()[0], {"note": Note()}

        def step(self, action):
            raise Note

    envs = closing(allot.vector.make([Noting], workers=1))
    Note.count = 5
    monkeypatch.setitem(globals(), "LEVEL", 2)
    assert type(envs.reset()[1]["note"][0]) is Note
    with pytest.raises(Note):
        envs.step([0])
    assert (Note.count, Note().level()) == (5, 2)


def test_a_host_that_starts_no_worker(monkeypatch, closing):
    monkeypatch.setenv("ALLOT_WORKERS", "2")
    monkeypatch.setattr("sys.executable", os.devnull + "-missing")
    monkeypatch.setattr("sys._base_executable", sys.executable)
    with pytest.warns(RuntimeWarning, match="stay in one process: cannot start a worker"):
        assert closing(allot.vector.make([Costly] * 2)).shares == [2]


def test_a_frozen_app_is_never_started_again(monkeypatch):
    monkeypatch.setattr("sys.frozen", True, raising=False)
    with pytest.raises(allot.WorkerError, match="frozen"):
        allot.vector.make([Random] * 2, processes=2)


def test_calls_and_attributes(reused_workers, closing):
    envs = closing(allot.vector.make((partial(Random, tag=tag) for tag in range(3)), processes=2))
    assert envs.get_attr("tag") == (0, 1, 2)
    envs.set_attr("tag", [5, 6, 7])
    assert envs.call("run", function=lambda env: env.tag * 2) == (10, 12, 14)
    envs.set_attr("tag", 1)
    assert envs.get_attr("tag") == (1, 1, 1)
    large = envs.call("run", lambda env, data=bytes(5_000_000): data)
    assert [len(data) for data in large] == [5_000_000] * 3
    with pytest.raises(AttributeError):
        envs.get_attr("missing")
    assert envs.get_attr("tag") == (1, 1, 1)


def test_lambdas_classes_and_registrations_of_the_main_module(app):
    process = app("""
        import os, sys
        import allot, envs, gymnasium
        print("main runs")  # once, although it has no __name__ guard
        SCALE = 3

        class Mine(envs.Random):
            def describe(self):
                return self.tag * SCALE, sys.argv == ARGV, threads()

        def threads():
            if os.name == "nt":  # Windows adds threads of its own to every process
                return int(os.environ["OMP_NUM_THREADS"])
            return len(os.listdir("/proc/self/task"))

        ARGV = list(sys.argv)
        gymnasium.register("ByClass-v0", Mine, kwargs={"tag": 2})
        gymnasium.register("ByName-v0", "__main__:Mine", kwargs={"tag": 3})
        fns = [lambda: Mine(tag=1), lambda: gymnasium.make("ByClass-v0"),
               lambda: gymnasium.make("ByName-v0")]
        print(allot.vector.make(fns, workers=1).call("describe"))
    """, OMP_NUM_THREADS="4", OPENBLAS_NUM_THREADS="4")  # fmt: skip
    assert process.communicate()[0] == "main runs\n((3, True, 1), (6, True, 1), (9, True, 1))\n"


@pytest.mark.posix
def test_a_worker_is_born_with_one_thread(monkeypatch, closing):
    monkeypatch.setenv("MKL_NUM_THREADS", "4")
    (pid,) = closing(allot.vector.make([Random], workers=1)).call("pid")
    assert b"MKL_NUM_THREADS=1" in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    assert os.environ["MKL_NUM_THREADS"] == "4"


ONE = Random()


@pytest.mark.parametrize(
    ("env_fns", "options", "message"),
    [
        ([], {}, "no environments"),
        ([ONE], {}, "environment 0: Random is not callable"),
        ([Random, dict], {"processes": 2}, "environment 1: its function returned dict"),
        ([lambda: ONE] * 2, {"processes": 1}, "one environment twice"),
        ([Random], {"processes": 0}, "processes=0"),
        ([Random], {"workers": 1.5}, "integer"),
        ([Random], {"workers": 1, "processes": 1}, "both"),
        ([Random], {"groups": 2}, "groups=2: give 1 to 1"),
        ([Random], {"groups": 0}, "groups=0"),
        ([lambda: ONE] * 2, {"processes": 1, "groups": 2}, "one environment twice"),
        ([Random], {"autoreset_mode": "never"}, "never"),
        ([Random], {"observation_mode": "any"}, "observation_mode='any'"),
        ([Random, partial(Random, IMAGE)], {"processes": 2}, "1: its observation space"),
        ([Random, partial(Random, VECTOR, VECTOR)], {"processes": 1}, "1: its action space"),
    ],
)
def test_bad_arguments(env_fns, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        allot.vector.make(env_fns, **options)
    assert not children()


def test_bad_calls():
    envs = allot.vector.make([Random] * 2, processes=1, autoreset_mode="Disabled")
    envs.reset(seed=0)
    for call, message in [
        (lambda: envs.step(np.zeros(3, int)), "2 environments with 3 values"),
        (lambda: envs.reset(seed=[1]), "with 1 seed:"),
        (lambda: envs.reset(options={"reset_mask": np.array([0, 1])}), "give 2 booleans"),
        (lambda: envs.set_attr("tag", [1]), "to 1 value:"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(gymnasium.error.ResetNeeded):
        for _ in range(200):
            envs.step([0, 0])
    envs.close()
    with pytest.raises(ValueError, match="after close"):
        envs.reset()


def test_an_observation_of_the_wrong_shape_is_not_broadcast():
    class Short(Random):
        def reset(self, **_):
            return np.zeros(self.tag, np.float32), {}

    envs = allot.vector.make([partial(Short, tag=1), partial(Short, tag=5)], processes=1)
    with pytest.raises(ValueError, match="shape"):
        envs.reset()
