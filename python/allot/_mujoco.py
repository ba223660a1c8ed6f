"""What pickle needs to know of MuJoCo. Its model and data pickle themselves, and do so whole."""

import contextlib
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._views import Reduced


def is_structure(kind: type) -> bool:
    return kind.__name__ in ("MjData", "MjModel")


def reduce(value: Any, structures: Sequence[Any]) -> Any:
    """Say how to pickle an object that belongs to a model or data, or return None."""
    kind = type(value)
    if kind.__name__ == "MujocoRenderer":  # it opens its viewers again at the next frame
        return object.__new__, (kind,), vars(value) | {"viewer": None, "_viewers": {}}
    if match := re.fullmatch(r"_(MjData|MjModel)(\w+)Views", kind.__name__):
        element = operator.methodcaller(match[2].lower(), value.id)  # as in data.body("torso")
        for structure in structures:
            with contextlib.suppress(AttributeError, IndexError):
                if type(structure).__name__ == match[1] and element(structure) is value:
                    return element, (structure,)
    return None


def arrays(structure: Any) -> Iterator[tuple[NDArray[Any], object]]:
    """Yield each array of a model or data, with an object that unpickles as that array."""
    names = dir(structure)
    for part in ("opt", "stat"):
        if part in names:
            names += (f"{part}.{name}" for name in dir(getattr(structure, part)))
    for name in names:
        with contextlib.suppress(Exception):  # a field that this model does not have
            if isinstance(array := operator.attrgetter(name)(structure), np.ndarray):
                yield array, Reduced(operator.attrgetter(name), (structure,))
