"""`allot.queue()`, with the test in Allot's place."""

import signal
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import allot
import pytest
from support import PATIENCE

DONE, FAILED = "\0allot done\n", "\0allot failed\n"
PERSISTENT = {"ALLOT_PERSISTENT": "1"}
ONE_UNIT = {"ALLOT_UNIT": "4", "ALLOT_UNITS": "1"}


@pytest.fixture
def worker(app, monkeypatch):
    """Run source code to its end with buffered output, as under Allot. Return output and status."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    def run(source, env, lines="4\n9\n"):
        process = app(source, buffered=True, **env)
        return process.communicate(lines, timeout=PATIENCE)[0], process.returncode

    return run


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (PERSISTENT, f"4,{DONE}9,{DONE}2,{DONE}end"),
        (ONE_UNIT, "4,end"),
        ({"ALLOT_UNIT": "0"}, "0,end"),
        ({"ALLOT_UNIT": "4", "ALLOT_UNITS": "2"}, "4,5,end"),
        ({}, "0,1,2,end"),
    ],
)
def test_one_script_runs_anywhere(worker, env, expected):
    source = """
        import allot
        for unit in allot.queue(default_units=3):
            print(unit, end=",")
        print(end="end")
    """
    assert worker(source, env, "4\n9\tligands/a 1.pdbqt\n2\r\n") == (expected, 0)


def test_each_unit_is_answered_before_the_next_is_sent(app):
    process = app("import allot\nfor unit in allot.queue(): pass", buffered=True, **PERSISTENT)
    for unit in range(3):
        print(unit, file=process.stdin, flush=True)
        assert process.stdout.readline() == DONE
    process.stdin.close()
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("leave", ["break", "sys.exit()", "raise KeyError"])
def test_a_unit_that_is_left_is_not_done(worker, leave):
    source = f"""
        import allot, sys
        for unit in allot.queue():
            print(unit)
            {leave}
    """
    assert worker(source, PERSISTENT)[0] == "4\n"
    assert worker(source, ONE_UNIT) == ("4\n", 1)


def test_a_crash_still_runs_the_other_exit_handlers(worker):
    source = """
        import allot, atexit
        atexit.register(print, "cleaned")
        for unit in allot.queue():
            raise KeyError
    """
    assert worker(source, ONE_UNIT) == ("cleaned\n", 1)


@pytest.mark.parametrize("again", ["units", "allot.queue()"])
def test_a_second_loop_fails_the_unit_that_the_first_left(worker, again):
    source = f"""
        import allot
        units = allot.queue()
        for unit in units:
            break
        for unit in {again}:
            print(unit)
    """
    assert worker(source, PERSISTENT) == (f"{FAILED}9\n{DONE}", 0)
    assert worker(source, ONE_UNIT) == ("", 1)


def test_an_outer_loop_cannot_finish_the_unit_of_an_inner_one(worker):
    source = """
        import allot
        for outer in allot.queue():
            for inner in allot.queue():
                break
    """
    assert worker(source, PERSISTENT) == (FAILED, 1)


@pytest.mark.parametrize("collect", [list, tuple, sorted])
def test_units_cannot_be_collected(collect):
    with pytest.raises(RuntimeError, match="cannot collect"):
        collect(allot.queue())


@pytest.mark.parametrize("units", [allot.queue, lambda: (-unit for unit in allot.queue())])
def test_a_pool_cannot_read_ahead(units):
    with ThreadPoolExecutor(1) as executor, pytest.raises(RuntimeError, match="to a pool"):
        executor.map(abs, units())
    with ThreadPool(1) as pool, pytest.raises(RuntimeError, match="to a pool"):
        next(pool.imap(abs, units()))


def test_the_loop_may_run_in_a_pools_thread():
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(lambda: sum(unit for unit in allot.queue(3))).result() == 3


def test_a_child_that_reads_its_input_takes_no_units(worker):
    source = """
        import allot, subprocess
        units = allot.queue()
        subprocess.run("cat")
        for unit in units:
            print(unit)
    """
    assert worker(source, PERSISTENT) == (f"4\n{DONE}9\n{DONE}", 0)


@pytest.mark.parametrize(("env", "answer"), [(PERSISTENT, DONE), (ONE_UNIT, "")])
@pytest.mark.parametrize(("ending", "status"), [("continue", 1), ("sys.exit(5)", 5)])
def test_a_forked_child_does_not_answer(worker, env, answer, ending, status):
    source = f"""
        import allot, os, sys
        for unit in allot.queue():
            if not os.fork():
                {ending}
            print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert worker(source, env, "4\n") == (f"{status}\n{answer}", 0)


@pytest.mark.parametrize(
    "redirect",
    [
        "sys.stdout = io.StringIO()",
        "sys.stdout = None",
        "sys.stdout.close()",
        "sys.stdout.flush(); os.dup2(os.open(os.devnull, os.O_WRONLY), 1)",
    ],
)
def test_the_answer_outlasts_a_redirected_stdout(worker, redirect):
    source = f"""
        import allot, io, os, sys
        for unit in allot.queue():
            print(unit)
            {redirect}
    """
    assert worker(source, PERSISTENT, "4\n") == (f"4\n{DONE}", 0)


def test_what_c_printed_comes_before_the_answer(worker):
    source = """
        import allot, ctypes
        for unit in allot.queue():
            ctypes.CDLL(None).printf(b"%d", unit)
    """
    assert worker(source, PERSISTENT) == (f"4{DONE}9{DONE}", 0)


def test_a_unit_whose_output_cannot_be_written_is_not_done(worker):
    source = """
        import allot, sys
        sys.stdout = open("/dev/full", "w")
        for unit in allot.queue():
            print(unit)
    """
    output, status = worker(source, PERSISTENT)
    assert output == ""
    assert status != 0


@pytest.mark.parametrize("env", [PERSISTENT, ONE_UNIT, {}])
@pytest.mark.parametrize(
    ("listen", "status"), [("pass", -signal.SIGTERM), ("allot.should_stop()", 143)]
)
def test_sigterm_leaves_the_unit_undone(worker, env, listen, status):
    source = f"""
        import allot, signal
        {listen}
        for unit in allot.queue():
            signal.raise_signal(signal.SIGTERM)
        print("all done")
    """
    assert worker(source, env) == ("", status)
