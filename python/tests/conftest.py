import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from allot import _pack, _process
from hypothesis import HealthCheck, settings
from support import KILL, PATIENCE, SPARE_WORKERS, STARTED, WINDOWS, send_signal, signal_child

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


def pytest_collection_modifyitems(items):
    """Leave out the tests that are marked for the other system."""
    other = "posix" if WINDOWS else "windows"
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(autouse=True)
def no_wrapper(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ALLOT_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=WINDOWS)
def started_processes(monkeypatch):
    """Windows cannot list our children: an orphan's parent may have had the pid that we have."""
    start = subprocess.Popen.__init__

    def start_and_note(process, *args, **kwargs):
        start(process, *args, **kwargs)
        STARTED.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_and_note)


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if not shutil.which("go"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("install Go")
    path = tmp_path_factory.mktemp("bin") / "allot"
    subprocess.run(["go", "build", "-o", path, "."], cwd=TESTS.parents[1], check=True)
    return path


@pytest.fixture(scope="session")
def spare_workers():
    yield SPARE_WORKERS
    _process.dismiss(list(SPARE_WORKERS.values()))


@pytest.fixture
def reused_workers(spare_workers, monkeypatch):
    """Pass real workers on from one vector to the next, since starting them takes the most time."""

    def take():
        return spare_workers.popitem()[1] if spare_workers else _process.Worker()

    def keep(workers):
        for worker in [worker for worker in workers if not worker.busy]:
            worker.send(_process.encode("close"))
            worker.receive()
            spare_workers[worker._process.pid] = worker
            workers.remove(worker)
        _process.dismiss(workers)

    monkeypatch.setattr(_pack, "Worker", take)
    monkeypatch.setattr(_pack, "dismiss", keep)


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda envs: stack.enter_context(contextlib.closing(envs))


def obey_ctrl_c():
    """A shell starts a background job with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def app(tmp_path):
    """Start source code as the main module of a new process group."""
    started = []

    def start(source, *flags, buffered=False, **env):
        script = tmp_path / f"app{len(started)}.py"
        script.write_text(textwrap.dedent(source))
        process = subprocess.Popen(
            [sys.executable, *([] if buffered else ["-u"]), *flags, script],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": f"{TESTS.parent}{os.pathsep}{TESTS}"} | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=None if WINDOWS else obey_ctrl_c,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process, contextlib.suppress(ProcessLookupError):
            if WINDOWS:
                signal_child(process, KILL)
            else:
                send_signal(process.pid, KILL, group=True)


@pytest.fixture
def restarted(app, tmp_path):
    """Return what an expression gives in a new interpreter, which first loads `state`."""

    def run(state, imports, expression):
        (tmp_path / "state").write_bytes(pickle.dumps(state))
        process = app(f"""
            import pathlib, pickle, {imports}
            state = pickle.loads(pathlib.Path("state").read_bytes())
            pathlib.Path("result").write_bytes(pickle.dumps({expression}))
        """)
        assert process.wait(5 * PATIENCE) == 0
        return pickle.loads((tmp_path / "result").read_bytes())

    return run
