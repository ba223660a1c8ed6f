"""Comparisons and waits that several test files share."""

import contextlib
import copy
import functools
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

WINDOWS = os.name == "nt"
KILL = signal.SIGTERM if WINDOWS else signal.SIGKILL  # on Windows, os.kill terminates at once
PATIENCE = 180 if WINDOWS else 60
SPARE_WORKERS = {}  # by process id; see the fixture `reused_workers`
STARTED = []  # on Windows, every Popen; see the fixture `started_processes`


def assert_same(ours, theirs):
    """Compare types, order, shapes and bits."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(ours, list | tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    elif isinstance(ours, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype == object:
            assert_same(list(ours), list(theirs))
        else:
            assert ours.tobytes() == theirs.tobytes()
    else:
        assert ours == theirs


def play_on(envs, steps):
    """Step a Gymnasium vector with actions from its own generator. Return all that it gave."""
    seen = []
    for _ in range(steps):
        *arrays, infos = envs.step(envs.action_space.sample())
        for each in (infos, infos.get("final_info", {})):
            each.get("episode", {}).pop("t", None)  # wall time
        seen.append((arrays, copy.deepcopy(infos)))
    return seen


def begin(envs, seed=5):
    envs.action_space.seed(seed)
    envs.reset(seed=seed)
    return envs


def send_signal(pid, number, *, group=False):
    """The only way in which tests signal another process, or the group that it leads."""
    # kill takes 0 for the caller's group and -1 for every process, and a failed fork gives -1.
    if pid < 2:
        raise ValueError(f"cannot signal pid {pid}: it is not a process that a test started")
    os.kill(-pid if group else pid, number)


def signal_child(process, number):
    """Signal a `Popen`, unless it has ended, as its pid may then be another's."""
    if process.poll() is None:
        send_signal(process.pid, number)


@functools.cache
def handle(pid):
    """While we hold it, Windows gives the pid to no other process."""
    return subprocess._winapi.OpenProcess(subprocess._winapi.SYNCHRONIZE, False, pid)


def alive(pid):
    if WINDOWS:
        return subprocess._winapi.WaitForSingleObject(handle(pid), 0) != 0
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def children():
    if WINDOWS:
        return {each.pid for each in STARTED if each.poll() is None} - set(SPARE_WORKERS)
    pids = set()
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it is just ending
            pids.update(map(int, (thread / "children").read_text().split()))
    return pids - set(SPARE_WORKERS)


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def own_cache(binary):
    """Return the variable that keeps a run out of the results in the user's own 'allot status'."""
    return {"XDG_CACHE_HOME": str(binary.parent / "cache")}
