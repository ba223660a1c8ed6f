"""What only Windows does. test/wine runs these, and most of the other files, under Wine."""

import mmap
import shutil
import signal
import subprocess
import sys
import venv

import allot
import pytest
from allot import _system
from envs import Random
from support import PATIENCE, alive, children, wait_until

pytestmark = pytest.mark.windows


def test_the_stop_file_lets_the_parent_save_the_workers_state(app, tmp_path):
    stop = tmp_path / "stop"
    parent = app("""
        import pickle
        import allot, envs, support
        checkpoint = allot.Checkpoint(period=3600)
        made = support.begin(allot.vector.make([envs.Saveable] * 3, processes=3))
        print(*made.call("pid")[1:])
        while checkpoint.keep_going(lambda file: pickle.dump(made.get_state(), file)):
            made.step([0, 1, 2])
    """, ALLOT_STOP_FILE=str(stop))  # fmt: skip
    workers = list(map(int, parent.stdout.readline().split()))
    assert len(workers) == 2 and all(map(alive, workers))
    stop.touch()
    assert parent.wait(PATIENCE) == 0
    assert (tmp_path / "checkpoint").stat().st_size
    assert not any(map(alive, workers))


def test_a_worker_ignores_ctrl_c_and_ctrl_break(closing):
    envs = closing(allot.vector.make([Random], workers=1))
    for number in (signal.SIGINT, signal.SIGBREAK):
        assert envs.call("run", lambda _, number=number: signal.raise_signal(number)) == (None,)


def test_close_leaves_no_memory_and_no_simulator_that_a_worker_started(monkeypatch):
    keys, map_memory = [], _system.map_memory
    monkeypatch.setattr(
        _system, "map_memory", lambda key, size: keys.append(key) or map_memory(key, size)
    )

    def holds_results():
        with mmap.mmap(-1, 12, tagname=keys[0]) as memory:  # a new one is all zeros
            return any(memory.read())

    envs = allot.vector.make([Random], workers=1)
    envs.reset(seed=0)
    idle = [sys.executable, "-c", "import time; time.sleep(600)"]
    (simulator,) = envs.call("run", lambda _: subprocess.Popen(idle).pid)
    assert holds_results() and alive(simulator)
    envs.close()
    assert not holds_results() and not children()
    wait_until(lambda: not alive(simulator))


def test_workers_of_a_virtual_environment_are_in_it_and_are_our_own_children(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copy2", shutil.copyfile)  # Wine lacks the call that copy2 uses
    venv.create(tmp_path / "venv", system_site_packages=True)
    source = f"""if True:
        import os, sys
        sys.path[:0] = {sys.path!r}
        import allot, envs
        made = allot.vector.make([envs.Random], workers=1)
        (seen,) = made.call("run", lambda _: (sys.prefix, os.getppid()))
        assert seen == (sys.prefix, os.getpid())
        assert sys.prefix != sys.base_prefix
    """
    subprocess.run([tmp_path / "venv" / "Scripts" / "python.exe", "-c", source], check=True)
