"""The tests' own guard. Signal 0 does nothing, so these are harmless if it is broken."""

import os

import pytest
from support import send_signal


@pytest.mark.parametrize("group", [False, True])
@pytest.mark.parametrize("pid", [-2, -1, 0, 1])
def test_a_pid_below_two_is_refused(pid, group):
    with pytest.raises(ValueError, match="cannot signal"):
        send_signal(pid, 0, group=group)


def test_a_real_process_is_not_refused():
    send_signal(os.getpid(), 0)
