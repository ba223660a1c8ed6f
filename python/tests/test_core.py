"""The part that needs only the standard library."""

import math
import os
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import allot
import pytest
from allot import _progress, _sizing
from hypothesis import given
from hypothesis import strategies as st
from support import PATIENCE


def test_import_needs_no_other_package(app):
    process = app("import allot; print(allot.workers() > 0, hasattr(allot, 'other'))", "-S")
    assert process.communicate()[0] == "True False\n"


@pytest.mark.posix
def test_the_wheel_holds_the_whole_typed_package(tmp_path):
    changing = ignore_patterns(".*", "build", "__pycache__")
    source = copytree(Path(allot.__file__).parents[1], tmp_path / "source", ignore=changing)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("allot-*-py3-none-any.whl")
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("allot/")}
    assert shipped == {"allot/py.typed", *(f"allot/{f.name}" for f in source.glob("allot/*.py"))}


@pytest.mark.parametrize(
    ("planned", "cpus", "quota", "expected"),
    [
        ("21", "0.5", 1, 21),
        (" 3\r\n", "", 1, 3),
        ("0", "2.5", math.inf, 3),
        ("", "0.1", math.inf, 1),
        ("", "64", math.inf, 8),
        ("", "", 1.5, 2),
        *((bad, bad, math.inf, 8) for bad in ("", "0", "-2", "many", "nan", "inf")),
    ],
)
def test_workers(planned, cpus, quota, expected, monkeypatch):
    monkeypatch.setenv("ALLOT_WORKERS", planned)
    monkeypatch.setenv("ALLOT_CPUS", cpus)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(_sizing, "quotas", lambda _: [quota])
    assert allot.workers() == expected


@pytest.mark.posix
def test_workers_follows_real_affinity(app):
    process = app("""
        import allot, os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(allot.workers())
    """)
    assert process.communicate()[0] == "1\n"


V1 = {"a/cpu.cfs_quota_us": "50000\n", "a/cpu.cfs_period_us": "100000\n"}


@pytest.mark.posix
@pytest.mark.parametrize(
    ("membership", "root", "kind", "files", "expected"),
    [
        ("0::/a/b", "/", "cgroup2", {"a/b/cpu.max": "max 100000", "a/cpu.max": "3 2\n"}, 1.5),
        ("0::/pod/a", "/pod", "cgroup2", {"a/cpu.max": "4 1", "cpu.max": "2 1"}, 2),
        ("0::/a", "/other", "cgroup2", {"cpu.max": "2 1"}, math.inf),
        ("3:cpuset:/x\n2:cpu,cpuacct:/a/b", "/", "cgroup", V1, 0.5),
        ("2:cpu:/a", "/", "cgroup", V1 | {"a/cpu.cfs_quota_us": "-1\n"}, math.inf),
    ],
)
def test_enclosing_quotas(membership, root, kind, files, expected, tmp_path):
    mount = f"30 24 0:26 {root} {tmp_path} rw shared:4 - {kind} cgroup rw,cpu,cpuacct\n"
    for name, text in (files | {"cgroup": membership, "mountinfo": mount}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert min(_sizing.quotas(tmp_path)) == expected


@pytest.fixture
def progress_file(tmp_path, monkeypatch):
    _progress._reporter.restart()
    monkeypatch.setenv("ALLOT_PROGRESS_FILE", str(tmp_path / "progress"))
    yield tmp_path / "progress"
    _progress._reporter.restart()


def test_progress_text(progress_file):
    for args, text in [((0, 5000), "0/5000"), ((0.25,), "0.25/1"), ((26e6, 25e6), "25000000/" * 2)]:
        allot.progress(*args)
        assert progress_file.read_text() == text.rstrip("/") + "\n"
    assert os.listdir(progress_file.parent) == ["progress"]


def test_progress_reads_back_exactly(progress_file):
    @given(st.floats(0, 1e15), st.floats(1e-9, 1e15))
    def check(done, total):
        allot.progress(done, total)
        _progress.flush()
        assert list(map(float, progress_file.read_text().split("/"))) == [min(done, total), total]

    check()


@pytest.mark.posix
def test_an_inner_loop_writes_seldom_and_never_shows_half_a_file(progress_file, monkeypatch):
    seen, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda *names: (seen.append(1), replace(*names)))
    allot.progress(0, 50_000)
    with progress_file.open() as opened_earlier:
        for done in range(1, 50_001):
            allot.progress(done, 50_000)
        assert opened_earlier.read() == "0/50000\n"
    assert progress_file.read_text() == "50000/50000\n"
    assert 500 < len(seen) < 2000


def test_progress_reaches_a_file_that_a_reader_holds_open(progress_file, recwarn):
    allot.progress(123_456, 1_000_000)
    with progress_file.open():
        for done, total in [(1, 4), (750_000, 1_000_000), (1, 1)]:
            allot.progress(done, total)
            assert progress_file.read_text() == f"{done}/{total}\n"
    assert os.listdir(progress_file.parent) == ["progress"]
    assert not recwarn


def test_a_report_that_could_not_be_written_is_written_later(progress_file):
    progress_file.parent.rmdir()
    with pytest.warns(RuntimeWarning) as caught:
        allot.progress(3, 4)
    assert caught[0].filename == __file__
    progress_file.parent.mkdir()
    _progress.flush()
    assert progress_file.read_text() == "3/4\n"


def test_the_last_report_is_written_at_exit(app, tmp_path):
    source = "import allot\nfor done in range(8): allot.progress(done, 10**6)"
    app(source, ALLOT_PROGRESS_FILE="progress").communicate()
    assert (tmp_path / "progress").read_text() == "7/1000000\n"


@pytest.mark.parametrize("args", [(-1, 5), (1, 0), (math.nan, 1), (1, math.inf)])
def test_bad_progress(args):
    with pytest.raises(ValueError, match="cannot report progress"):
        allot.progress(*args)


def test_unwritable_progress_warns_once(progress_file):
    progress_file.parent.rmdir()
    with pytest.warns(RuntimeWarning, match="cannot report progress") as caught:
        allot.progress(1, 4)
        allot.progress(2, 4)
    assert len(caught) == 1


@pytest.mark.posix
def test_stop_signals(app):
    process = app("""
        import allot, os, signal
        signal.signal(signal.SIGTERM, lambda *_: print("own handler"))
        print(allot.should_stop())
        signal.raise_signal(signal.SIGINT)
        print(allot.should_stop())
        signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            print("second Ctrl-C")
    """)
    assert process.communicate()[0] == "False\nTrue\nown handler\nsecond Ctrl-C\n"


def test_stop_file_stands_in_for_sigterm(app, tmp_path):
    process = app(f"""
        import allot, os, time
        path = os.environ["ALLOT_STOP_FILE"] = {str(tmp_path / "stop")!r}
        print(allot.should_stop(), os.path.exists(path + ".watched"))
        open(path, "w").close()
        deadline = time.monotonic() + 30
        while not allot.should_stop() and time.monotonic() < deadline:
            time.sleep(0.01)
        print(allot.should_stop())
    """)
    assert process.communicate()[0] == "False True\nTrue\n"


@pytest.mark.posix
def test_sigterm_still_ends_an_app_that_never_asks_and_a_forked_child(app):
    never = app("import allot, signal; allot.progress(0); signal.raise_signal(signal.SIGTERM)")
    forks = app("""
        import allot, os, signal
        allot.should_stop()
        if not os.fork():
            signal.raise_signal(signal.SIGTERM)
        print(os.wait()[1], allot.should_stop())
    """)
    assert never.wait(PATIENCE) == -signal.SIGTERM
    assert forks.communicate()[0] == f"{signal.SIGTERM.value} False\n"


def test_asking_first_in_another_thread_warns(monkeypatch):
    monkeypatch.setattr("allot._stop._replaced", {})
    with pytest.warns(RuntimeWarning, match="main thread"):
        thread = threading.Thread(target=allot.should_stop)
        thread.start()
        thread.join()
