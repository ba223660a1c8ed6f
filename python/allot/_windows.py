"""Worker processes on Windows."""

import _winapi
import ctypes
import mmap
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Mapping, Sequence
from ctypes import wintypes
from multiprocessing import connection
from typing import Any, TypeAlias

assert sys.platform == "win32"

Channel: TypeAlias = "connection.PipeConnection[Any, Any]"

_MOST_WAITS = 60  # before Python 3.13; the other channels get their turn when these are read
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION."""

    _fields_ = [
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
    ]


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = [
        ("basic", _BasicLimits),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_sizes", ctypes.c_size_t * 4),
    ]


class Child:
    """A new interpreter that dies with this one. Its last argument is for `join_parent`."""

    def __init__(self, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        # A virtual environment's python.exe only starts the real one. We would hold the wrong
        # process, so we start the real one, and tell it of the environment as that launcher does.
        interpreter = getattr(sys, "_base_executable", sys.executable)
        if interpreter != sys.executable:
            env = {**env, "__PYVENV_LAUNCHER__": sys.executable}
        self.channel, channel = connection.Pipe()
        with channel:
            os.set_handle_inheritable(channel.fileno(), True)
            self.process = subprocess.Popen(
                [interpreter, *arguments, str(channel.fileno())],
                env=env,
                stdin=subprocess.DEVNULL,
                startupinfo=subprocess.STARTUPINFO(
                    lpAttributeList={"handle_list": [channel.fileno()]}
                ),
                # Ctrl-C, and a Ctrl-Break for our own group, then pass it by from its birth on.
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
            )
        # If we die before this, the child has had no request, and exits as its channel closes.
        self._job = _job_that_kills_on_close(self.process._handle)  # type: ignore[attr-defined]

    def send(self, message: bytes) -> None:
        """Not `send_bytes`, which a Ctrl-C cuts short even if the app's handler only notes it."""
        write, _ = _winapi.WriteFile(self.channel.fileno(), message, overlapped=True)
        write.GetOverlappedResult(True)

    def reserve_memory(self, size: int) -> str:
        """Return the key with which both processes can call `map_memory`."""
        return f"allot-{uuid.uuid4()}"  # Windows frees the memory with the last view of it

    def close(self) -> None:
        self.channel.close()
        self._job.Close()


def _job_that_kills_on_close(process: int) -> Any:
    """Put a process in a new job. Windows closes the job's only handle however we end."""
    job = wintypes.HANDLE(_check(_kernel.CreateJobObjectW(None, None)))
    owner = subprocess.Handle(job.value)  # type: ignore[attr-defined]
    limits = _Limits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
    _check(
        _kernel.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
    )
    _check(_kernel.AssignProcessToJobObject(job, wintypes.HANDLE(process)))
    return owner


def _check(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def map_memory(key: str, size: int) -> mmap.mmap:
    return mmap.mmap(-1, size, tagname=key)


def readable(channels: Sequence[Channel], seconds: float) -> list[Channel]:
    """Sleep until some can be read."""
    try:
        return connection.wait(channels[:_MOST_WAITS], seconds)  # type: ignore[arg-type, return-value]
    except InterruptedError:  # Ctrl-C ends the wait even if the app's handler only notes it
        return []


def join_parent(argument: str) -> Channel:
    """In a child: return the channel to the parent, which alone decides when we end."""
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, signal.SIG_IGN)
    os.set_handle_inheritable(int(argument), False)
    return connection.PipeConnection(int(argument))
