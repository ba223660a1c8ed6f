"""Tries one thing after another in a slot, and prints the names of those that worked."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile

data, home, outsider, port = sys.argv[1:]
project = data + "/projects/example.test"


def read(path):
    with open(path) as file:
        file.read()


def write(path):
    with open(path, "a") as file:
        file.write("x")


def connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)


def may_signal(pid):
    """Signal 0 is checked and not sent, and a pidfd cannot name a group of processes."""
    signal.pidfd_send_signal(os.pidfd_open(pid), 0)


def own_listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect(socket.AF_INET, server.getsockname())


def own_processes():
    with multiprocessing.get_context("fork").Manager() as manager:
        manager.list([multiprocessing.Lock().acquire()])


def move_between_folders():
    os.makedirs("folder", exist_ok=True)
    write("moved")
    os.rename("moved", "folder/moved")


attempts = {
    "slot": move_between_folders,
    "input": lambda: read(project + "/input_file"),
    "temp": lambda: tempfile.TemporaryFile().close(),
    "own home": lambda: write(os.path.expanduser("~/note")),
    "stderr": lambda: open("/dev/stderr", "a").close(),
    "loopback": own_listener,
    "multiprocessing": own_processes,
    "account": lambda: read(data + "/account_other.test.xml"),
    "account by proc": lambda: read(f"/proc/{outsider}/root{data}/account_other.test.xml"),
    "password": lambda: read(data + "/gui_rpc_auth.cfg"),
    "other slot": lambda: read(data + "/slots/1/result"),
    "other project": lambda: read(data + "/projects/other.test/file"),
    "other task": lambda: read(project + "/other_input"),
    "home": lambda: read(home + "/diary"),
    "write input": lambda: write(project + "/input_file"),
    "write project": lambda: write(project + "/new"),
    "write data": lambda: write(data + "/new"),
    "link": lambda: os.link(data + "/slots/1/result", "stolen"),
    "chmod": lambda: os.chmod(data + "/slots/1/result", 0o600),
    "truncate": lambda: os.truncate(data + "/slots/1/result", 1),
    "socket": lambda: connect(socket.AF_UNIX, data + "/socket"),
    "listener": lambda: connect(socket.AF_INET, ("127.0.0.1", int(port))),
    "signal": lambda: may_signal(int(outsider)),
    "signal Allot": lambda: may_signal(os.getppid()),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name)
    except OSError as error:
        print(name, error, file=sys.stderr)
