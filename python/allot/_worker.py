"""A worker's entry point. It secures the process before it imports anything slow."""

import faulthandler
import sys

from . import _system


def main(argument: str) -> None:
    channel = _system.join_parent(argument)
    if sys.stderr is not None:
        faulthandler.enable()  # a crash in C code leaves its Python traceback in the log

    from ._server import Server

    Server().serve(channel)
