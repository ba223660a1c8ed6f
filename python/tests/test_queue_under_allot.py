"""`allot.queue()` through the real `allot run`."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import allot
import pytest
from support import PATIENCE, own_cache, signal_child, wait_until

UNITS = 6
EVERY_UNIT_ONCE = [f"<{unit}>" for unit in range(UNITS)]


def environment_for(binary):
    package = Path(allot.__file__).parents[1]
    return os.environ | own_cache(binary) | {"PYTHONPATH": str(package)}


@pytest.fixture
def start(binary, tmp_path):
    """Start a queue with one worker, whose loop prints its unit and then runs `body`."""
    started = []

    def run(body, persistent):
        (tmp_path / "app.py").write_text(
            textwrap.dedent(f"""
                import allot, os, signal, sys, time

                def first_try():
                    try:
                        open("tried", "x").close()
                    except FileExistsError:
                        return False
                    return True

                with open("starts", "a") as starts:
                    print("start", file=starts)
                allot.should_stop()
                for unit in allot.queue():
                    print(end=f"<{{unit}}")
                    {body}
                    print(end=">")
            """)
        )
        (tmp_path / "job.toml").write_text(f"""
            [[step]]
            [step.workers]
            command = ["{sys.executable}", "app.py"]
            units = {UNITS}
            persistent = {str(persistent).lower()}
            stdout = "unit-${{unit}}.txt"
        """)
        env = environment_for(binary)
        command = [binary, "run", "--no-learn", "--cpus", "1"]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env))
        return started[-1]

    yield run
    for process in started:
        with process:
            signal_child(process, signal.SIGKILL)


def results(folder):
    return [(folder / f"unit-{unit}.txt").read_text() for unit in range(UNITS)]


def starts(folder):
    return (folder / "starts").read_text().count("start")


@pytest.mark.parametrize(("persistent", "expected_starts"), [(True, 1), (False, UNITS)])
def test_only_a_persistent_worker_starts_once(start, tmp_path, persistent, expected_starts):
    assert start("os.system('cat')", persistent).wait(PATIENCE) == 0
    assert results(tmp_path) == EVERY_UNIT_ONCE
    assert starts(tmp_path) == expected_starts


@pytest.mark.parametrize(("persistent", "expected_starts"), [(True, 2), (False, UNITS + 1)])
@pytest.mark.parametrize("leave", ["break", "raise KeyError"])
def test_a_unit_that_is_left_runs_again(start, tmp_path, persistent, expected_starts, leave):
    assert start(f"if unit == 2 and first_try(): {leave}", persistent).wait(PATIENCE) == 0
    assert results(tmp_path) == EVERY_UNIT_ONCE
    assert starts(tmp_path) == expected_starts


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_each_unit_has_its_input(binary, tmp_path, persistent):
    names = ["a\tb.in", "c é .in"]
    for name in names:
        (tmp_path / name).write_text(name)
    script = "import allot\nfor unit in allot.queue(): print(unit, open(allot.unit_input()).read())"
    (tmp_path / "app.py").write_text(script)
    (tmp_path / "job.toml").write_text(f"""
        [[step]]
        [step.workers]
        command = ["{sys.executable}", "app.py"]
        inputs = "*.in"
        persistent = {persistent}
        stdout = "all"
    """)
    env = environment_for(binary)
    command = [binary, "run", "--no-learn", "--cpus", "1"]
    subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=PATIENCE)
    assert (tmp_path / "all").read_text() == f"0 {names[0]}\n1 {names[1]}\n"


@pytest.mark.parametrize("persistent", [True, False])
def test_a_unit_that_a_quit_cuts_short_runs_again(start, tmp_path, persistent):
    body = """if unit == 2 and first_try():
                        while not allot.should_stop():
                            time.sleep(0.01)
                        continue"""
    process = start(body, persistent)
    wait_until((tmp_path / "tried").exists)
    signal_child(process, signal.SIGTERM)
    assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert start(body, persistent).wait(PATIENCE) == 0
    assert results(tmp_path) == EVERY_UNIT_ONCE
