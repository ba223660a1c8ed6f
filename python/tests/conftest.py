import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from allot import _pack, _process
from hypothesis import HealthCheck, settings
from support import SPARE_WORKERS, send_signal

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def no_wrapper(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ALLOT_"):
            monkeypatch.delenv(name)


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
            # A shell starts a background job with SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process, contextlib.suppress(ProcessLookupError):
            send_signal(process.pid, signal.SIGKILL, group=True)
