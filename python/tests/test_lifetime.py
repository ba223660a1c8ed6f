"""Workers that fail, parents that die, and signals."""

import ctypes
import gc
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import allot
import pytest
from envs import Faulty, Random
from gymnasium.vector import SyncVectorEnv
from support import (
    KILL,
    PATIENCE,
    alive,
    assert_same,
    children,
    send_signal,
    signal_child,
    wait_until,
)


def faulty(closing, *faults):
    envs = closing(allot.vector.make([Faulty] * len(faults), processes=len(faults)))
    envs.reset(seed=0)
    envs.set_attr("fault", faults)
    return envs


def test_an_exception_keeps_its_type_and_traceback_and_does_not_wait_for_others(closing):
    envs = faulty(closing, None, "hang", "raise")
    with pytest.raises(ZeroDivisionError, match="the pole fell over") as caught:
        envs.step([0, 0, 0])
    assert isinstance(caught.value.__cause__, allot.WorkerError)
    assert "environments 2 to 2" in str(caught.value.__cause__)
    assert 'envs.py", line' in str(caught.value.__cause__)
    envs.close()
    assert not children()


@pytest.mark.parametrize("faults", [("raise", None), (None, "raise")])
def test_no_stale_answer_follows_an_exception(faults, reused_workers, closing):
    envs = faulty(closing, *faults)
    with pytest.raises(ZeroDivisionError):
        envs.step([0, 0])
    envs.set_attr("fault", None)
    theirs = SyncVectorEnv([Faulty] * 2)
    assert_same(envs.reset(seed=3), theirs.reset(seed=3))
    assert_same(envs.step([1, 2]), theirs.step([1, 2]))


def test_an_exception_that_cannot_travel_still_shows_its_traceback(closing):
    with pytest.raises(allot.WorkerError, match=r"(?s)in step.*Stubborn: this and that"):
        faulty(closing, None, "stubborn").step([0, 0])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("exit", "status 7"),
        pytest.param("kill", "SIGKILL", marks=pytest.mark.posix),
        pytest.param("crash", "crashed with code 0xC0000005", marks=pytest.mark.windows),
    ],
)
def test_a_dead_worker_is_an_error_at_every_call(fault, message, closing):
    envs = faulty(closing, None, fault)
    for _ in range(2):
        with pytest.raises(allot.WorkerError, match=message):
            envs.step([0, 0])


@pytest.mark.posix
def test_a_death_is_seen_although_a_forked_child_holds_the_channel(closing):
    envs = closing(allot.vector.make([Faulty], workers=1))
    (holder,) = envs.call("run", lambda _: ctypes.PyDLL(None).fork() or time.sleep(600))
    try:
        envs.set_attr("fault", "exit")
        with pytest.raises(allot.WorkerError, match="status 7"):
            envs.step([0])
        assert alive(holder)
    finally:
        send_signal(holder, signal.SIGKILL)


@pytest.mark.posix
def test_a_large_request_to_a_dead_worker_with_a_forked_child_does_not_block(closing):
    envs = closing(allot.vector.make([Random], workers=1))
    ((worker, child),) = envs.call("run", lambda _: (os.getpid(), os.fork() or time.sleep(600)))
    with ThreadPoolExecutor(1) as pool:
        try:
            send_signal(worker, signal.SIGKILL)
            with pytest.raises(allot.WorkerError, match="SIGKILL"):
                pool.submit(envs.set_attr, "weights", bytes(5_000_000)).result(PATIENCE)
        finally:
            send_signal(child, signal.SIGKILL)


def test_workers_that_hang_in_close_share_one_deadline(monkeypatch):
    class Lingering(Random):
        def close(self):
            time.sleep(600)

    envs = allot.vector.make([Lingering] * 2, workers=2)
    timeouts, wait = [], subprocess.Popen.wait
    monkeypatch.setattr("allot._process._CLOSE_TICKS", 2)
    monkeypatch.setattr(
        "subprocess.Popen.wait", lambda self, *limit: timeouts.extend(limit) or wait(self, *limit)
    )
    envs.close()
    assert len(timeouts) == 2
    assert not children()


def test_an_error_in_the_parent_does_not_cut_a_workers_close_short(tmp_path):
    class Filming(Faulty):
        def close(self):
            if not self.fault:
                time.sleep(1.5)  # longer than a step may take
                (tmp_path / "video").touch()

    envs = allot.vector.make([Filming] * 2, processes=2)
    envs.reset(seed=0)
    envs.set_attr("fault", ["raise", None])
    with pytest.raises(ZeroDivisionError):
        envs.step([0, 0])
    assert envs._pack._workers[0].channel.poll(PATIENCE)  # its step is over
    envs.close()
    assert (tmp_path / "video").exists()


def test_a_failed_build_leaves_no_worker():
    with pytest.raises(ZeroDivisionError):
        allot.vector.make([Random, lambda: 1 / 0], processes=2)
    assert not children()


def shared_mappings():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {line for line in lines if line.split()[1] == "rw-s"}


@pytest.mark.posix
def test_close_reaches_every_environment_and_leaves_nothing_open(tmp_path):
    class Noting(Random):
        def close(self):
            (tmp_path / str(self.tag)).touch()

    gc.collect()
    descriptors, before = os.listdir("/proc/self/fd"), shared_mappings()
    envs = allot.vector.make([lambda tag=tag: Noting(tag=tag) for tag in range(4)], processes=2)
    (mapping,) = shared_mappings() - before
    assert mapping.endswith("(deleted)")  # what has no name cannot leak
    envs.close()
    envs.close()
    assert sorted(os.listdir(tmp_path)) == ["0", "1", "2", "3"]
    assert os.listdir("/proc/self/fd") == descriptors
    assert not children()


def test_workers_outlive_the_thread_that_made_them_but_not_the_vector():
    with ThreadPoolExecutor(1) as pool:
        envs = pool.submit(allot.vector.make, [Random], workers=1).result()
    assert envs.get_attr("tag") == (0,)
    del envs, pool
    gc.collect()
    assert not children()


@pytest.mark.parametrize("stopped", [False, pytest.param(True, marks=pytest.mark.posix)])
def test_a_stuck_worker_dies_with_its_killed_parent(stopped, app):
    parent = app("""
        import os, time
        import allot, envs
        made = allot.vector.make([envs.Faulty], workers=1)
        if hasattr(os, "fork") and not os.fork():  # a data loader must not keep the worker alive
            time.sleep(600)
        print(*made.call("pid"))
        made.set_attr("fault", "hang")
        made.step([0])
    """)
    worker = int(parent.stdout.readline())
    assert parent.stdout.readline() == "stuck\n"
    if stopped:
        send_signal(worker, signal.SIGSTOP)
    assert alive(worker)
    signal_child(parent, KILL)
    wait_until(lambda: not alive(worker))


@pytest.mark.posix
def test_a_forked_child_that_exits_leaves_the_workers_alone(app):
    parent = app("""
        import os, sys
        import allot, envs
        made = allot.vector.make([envs.Random], workers=1)
        if not os.fork():
            made.close()
            sys.exit()
        print(os.wait()[1], made.get_attr("tag"))
    """)
    assert parent.communicate(timeout=PATIENCE)[0] == "0 (0,)\n"


@pytest.mark.posix
def test_the_parent_saves_when_a_shutdown_signals_everyone(app, tmp_path):
    parent = app("""
        import allot, envs
        checkpoint = allot.Checkpoint()
        print("starting")
        made = allot.vector.make([envs.Random] * 2, processes=2)
        print("started")
        input()
        checkpoint.keep_going(lambda file: file.write(bytes(made.get_attr("tag"))))
    """)
    assert parent.stdout.readline() == "starting\n"
    # The loop below may find the start already over.
    send_signal(parent.pid, signal.SIGTERM, group=True)
    started = []
    reader = threading.Thread(target=lambda: started.append(parent.stdout.readline()))
    reader.start()
    while reader.is_alive():  # a worker is safe from its first instruction on
        send_signal(parent.pid, signal.SIGTERM, group=True)
        reader.join(0.005)
    assert started == ["started\n"]
    (worker,) = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        send_signal(int(worker), number)
    parent.communicate("\n", PATIENCE)
    assert (tmp_path / "checkpoint").read_bytes() == b"\0\0"
    assert not alive(worker)


@pytest.mark.posix
def test_an_environment_can_still_end_its_own_simulator(closing):
    def end_simulators(_):
        program = subprocess.Popen(["sleep", "60"])
        signal_child(program, signal.SIGTERM)
        fork = os.fork() or signal.raise_signal(signal.SIGTERM) or os._exit(0)
        return program.wait(), os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])

    envs = closing(allot.vector.make([Random], workers=1))
    assert envs.call("run", end_simulators) == ((-signal.SIGTERM, -signal.SIGTERM),)


@pytest.mark.posix
def test_throttling_changes_nothing(app):
    parent = app("""
        import select, sys
        import allot, envs, gymnasium, support
        ours = allot.vector.make([envs.Random] * 4, processes=3)
        theirs = gymnasium.vector.SyncVectorEnv([envs.Random] * 4)
        support.assert_same(ours.reset(seed=1), theirs.reset(seed=1))
        print("stepping")
        while not select.select([sys.stdin], [], [], 0)[0]:
            support.assert_same(ours.step([0, 1, 2, 0]), theirs.step([0, 1, 2, 0]))
    """)
    assert parent.stdout.readline() == "stepping\n"
    for pause in [0.002] * 50 + [1.2]:  # the last outlasts every timeout of a step
        send_signal(parent.pid, signal.SIGSTOP, group=True)
        time.sleep(pause)
        send_signal(parent.pid, signal.SIGCONT, group=True)
        time.sleep(0.005)
    parent.communicate("\n", PATIENCE)
    assert parent.returncode == 0


def test_waiting_sleeps_on_both_sides(closing):
    envs = closing(allot.vector.make([Random], workers=1))
    (before,) = envs.call("run", lambda _: time.process_time())
    time.sleep(0.5)
    start = time.thread_time()
    (after,) = envs.call("run", lambda _: time.sleep(0.5) or time.process_time())
    assert time.thread_time() - start < 0.25
    assert after - before < 0.25
