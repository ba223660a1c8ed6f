import errno
import os
import signal
import time

import allot
import pytest
from support import PATIENCE


@pytest.fixture(autouse=True)
def leave_signals_to_pytest(monkeypatch, tmp_path):
    monkeypatch.setattr("allot._checkpoint.should_stop", lambda: False)
    monkeypatch.chdir(tmp_path)


def read(file):
    return file.read()


def test_the_wrapper_sets_the_file_and_the_period(monkeypatch, tmp_path):
    now = [0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setenv("ALLOT_CHECKPOINT_FILE", str(tmp_path / "new" / "state"))
    monkeypatch.setenv("ALLOT_CHECKPOINT_PERIOD", "300")
    checkpoint = allot.Checkpoint()
    for now[0], saved in [(299, None), (300, b"300"), (599, b"300"), (601, b"601")]:
        assert checkpoint.keep_going(lambda file: file.write(b"%d" % now[0]))
        assert checkpoint.load(read) == saved
    assert os.listdir(tmp_path / "new") == ["state"]


def test_defaults_and_arguments(tmp_path):
    assert (allot.Checkpoint().path, allot.Checkpoint().period) == (tmp_path / "checkpoint", 60)
    assert allot.Checkpoint("other", period=0).due()
    with pytest.raises(ValueError, match="give 0 or more"):
        allot.Checkpoint(period=-1)


@pytest.mark.posix
def test_it_writes_then_syncs_then_renames(monkeypatch, tmp_path):
    synced = []

    def fsync(descriptor):
        synced.append((os.readlink(f"/proc/self/fd/{descriptor}"), os.listdir()))

    monkeypatch.setattr(os, "fsync", fsync)
    allot.Checkpoint("c").save(lambda file: (file.write(b"x"), file.close()))
    assert synced == [(f"{tmp_path}/c.tmp", ["c.tmp"]), (str(tmp_path), ["c"])]


def test_a_folder_that_cannot_be_synced_is_no_failure(monkeypatch):
    def fsync(descriptor):
        if os.path.isdir(descriptor):
            raise OSError(errno.EINVAL, "not on this file system")

    monkeypatch.setattr(os, "fsync", fsync)
    allot.Checkpoint().save(lambda file: file.write(b"x"))
    assert allot.Checkpoint().load(read) == b"x"


@pytest.mark.windows
def test_a_save_waits_for_a_reader_of_the_old_checkpoint(monkeypatch):
    checkpoint = allot.Checkpoint()
    checkpoint.save(lambda file: file.write(b"old"))
    with checkpoint.path.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        checkpoint.save(lambda file: file.write(b"new"))
        assert reader.closed
    assert checkpoint.load(read) == b"new"


def test_a_failed_save_keeps_the_old_checkpoint():
    checkpoint = allot.Checkpoint()
    checkpoint.save(lambda file: file.write(b"old"))
    with pytest.raises(ZeroDivisionError):
        checkpoint.save(lambda file: file.write(b"new") / 0)
    assert checkpoint.load(read) == b"old"
    assert os.listdir() == ["checkpoint"]


@pytest.mark.posix
def test_a_kill_in_mid_save_keeps_the_old_checkpoint(app):
    process = app("""
        import allot, signal
        checkpoint = allot.Checkpoint()
        checkpoint.save(lambda file: file.write(b"old"))
        checkpoint.save(lambda file: (file.write(bytes(10**6)), signal.raise_signal(9)))
    """)
    assert process.wait(PATIENCE) == -signal.SIGKILL
    assert allot.Checkpoint().load(read) == b"old"


def test_a_signal_during_a_save_leads_to_one_more(app):
    process = app("""
        import allot, signal
        checkpoint, step = allot.Checkpoint(period=0), 1

        def write(file):
            file.write(b"%d" % step)
            signal.raise_signal(signal.SIGTERM)

        while checkpoint.keep_going(write):
            step += 1
        print(step)
    """)
    assert process.communicate(timeout=PATIENCE)[0] == "2\n"
    assert allot.Checkpoint().load(read) == b"2"
