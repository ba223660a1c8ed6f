"""Worker processes on Linux and other POSIX systems."""

import contextlib
import fcntl
import mmap
import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any, BinaryIO, TypeAlias

assert sys.platform != "win32"

Channel: TypeAlias = "Connection[Any, Any]"

# Apart from SIGKILL, what a terminal, systemd or a batch system sends to every process at once.
_SHUTDOWN_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]


class Child:
    """A new interpreter that dies with this one. Its last argument is for `join_parent`."""

    def __init__(self, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        self.channel, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        self._memory = _memory_file()
        with channel, lifeline:
            descriptors = [channel.fileno(), lifeline.fileno(), self._memory.fileno()]
            command = [sys.executable, *arguments, ",".join(map(str, descriptors))]
            # These signals stay blocked in the child until it has set its handlers.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SHUTDOWN_SIGNALS)
            try:
                self.process = subprocess.Popen(
                    command, env=env, stdin=subprocess.DEVNULL, pass_fds=descriptors
                )
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def send(self, message: bytes) -> None:
        self.channel.send_bytes(message)

    def reserve_memory(self, size: int) -> str:
        """Return the key with which both processes can call `map_memory`."""
        # Real zeros, not a hole: a full /dev/shm is then an error here and not SIGBUS later.
        with open(self._memory.fileno(), "wb", closefd=False) as file:
            file.write(bytes(size))
        return str(self._memory.fileno())

    def close(self) -> None:
        self.channel.close()
        self._lifeline.close()
        self._memory.close()


def _memory_file() -> BinaryIO:
    """Return an empty file in RAM. It has no name, so no crash can leave it behind."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("allot"), "r+b", buffering=0)
    folder = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    return tempfile.TemporaryFile(buffering=0, dir=folder)


def map_memory(key: str, size: int) -> mmap.mmap:
    return mmap.mmap(int(key), size)


def readable(channels: Sequence[Channel], seconds: float) -> list[Channel]:
    """Sleep until some can be read. multiprocessing's `wait` builds a costly selector each time."""
    by_descriptor = {channel.fileno(): channel for channel in channels}
    poll = select.poll()
    for descriptor in by_descriptor:
        poll.register(descriptor, select.POLLIN)
    return [by_descriptor[descriptor] for descriptor, _ in poll.poll(seconds * 1000)]


def join_parent(argument: str) -> Channel:
    """In a child: tie this process to its parent's life alone, and return the channel to it."""
    channel, lifeline, memory = map(int, argument.split(","))
    _outlast_shutdown()
    _die_with_parent(lifeline)
    for descriptor in (channel, lifeline, memory):
        os.set_inheritable(descriptor, False)
    connection: Channel = Connection(channel)
    # If we died while a forked child held it, a large request would block the parent for ever.
    os.register_at_fork(after_in_child=connection.close)
    return connection


def _outlast_shutdown() -> None:
    """Keep serving through a shutdown, so that the parent can finish its step and save."""
    # Not SIG_IGN, which a simulator that an environment starts, and later ends, would inherit.
    for number in _SHUTDOWN_SIGNALS:
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SHUTDOWN_SIGNALS)
    os.register_at_fork(after_in_child=_obey_shutdown)


def _obey_shutdown() -> None:
    for number in _SHUTDOWN_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def _die_with_parent(lifeline: int) -> None:
    """End this process when the other end of `lifeline`, which is never written to, closes."""
    if sys.platform == "linux":
        # The kernel sends the signal, so it works while we are stopped or C code holds the GIL.
        # PR_SET_PDEATHSIG would also fire when the parent's calling thread ends.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):  # the parent lives
            _exit_at_end(lifeline)
    else:
        threading.Thread(target=_exit_at_end, args=(lifeline,), daemon=True).start()


def _exit_at_end(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)
