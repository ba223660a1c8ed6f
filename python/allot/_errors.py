"""The package's own exceptions, and the wording that its messages share."""


class WorkerError(RuntimeError):
    """A worker process died or cannot start.

    When an environment raises in a worker, the caller gets that exception, as it would in one
    process. Its `__cause__` is then a WorkerError that holds the worker's traceback.
    """

    __module__ = "allot"


class StateError(RuntimeError):
    """The state of a vector environment cannot be captured, or does not fit where it is loaded."""

    __module__ = "allot"


def _count(number: int, noun: str) -> str:
    """Return "1 seed" or "2 seeds"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
