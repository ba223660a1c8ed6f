"""What an app needs to run well under Allot. All of it also works without the wrapper.

`allot.vector` and `allot.sb3` load on first use; the rest needs only the standard library.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._checkpoint import Checkpoint
from ._errors import StateError, WorkerError
from ._progress import progress
from ._queue import queue, unit_input
from ._sizing import workers
from ._stop import should_stop

__all__ = [
    "Checkpoint",
    "StateError",
    "WorkerError",
    "progress",
    "queue",
    "should_stop",
    "unit_input",
    "workers",
]

if TYPE_CHECKING:
    from . import sb3 as sb3
    from . import vector as vector
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("vector", "sb3"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
