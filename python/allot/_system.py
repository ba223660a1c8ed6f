"""All that workers need from the operating system. `_posix` and `_windows` each provide it."""

import sys

if sys.platform == "win32":
    from ._windows import Channel, Child, join_parent, map_memory, readable
else:
    from ._posix import Channel, Child, join_parent, map_memory, readable

__all__ = ["Channel", "Child", "join_parent", "map_memory", "readable"]
