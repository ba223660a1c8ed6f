"""How many processes the app may run."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def workers() -> int:
    """Return the worker count that Allot planned, or else one for each CPU that we may use."""
    planned = _planned()
    if planned:
        return planned
    grant = setting("ALLOT_CPUS") or math.inf
    return math.ceil(min(grant, _affinity(), *quotas(Path("/proc/self"))))


def workers_include_parent() -> bool:
    """Tell whether `workers()` counts the main process, as it does unless a job is unpacked."""
    return not (_planned() and os.environ.get("ALLOT_PACKED") == "0")


def setting(name: str) -> float | None:
    """Return an environment variable's value if it is a finite number, 0 or more."""
    try:
        value = float(os.environ.get(name, ""))
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


def _planned() -> int:
    return int(setting("ALLOT_WORKERS") or 0)


def _affinity() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def quotas(proc: Path) -> Iterator[float]:
    """Yield infinity, then the quota in CPUs of each cgroup around the process at `proc`."""
    yield math.inf
    for folder in _cpu_cgroups(proc):
        words = _read(folder / "cpu.max").split() or [
            _read(folder / "cpu.cfs_quota_us").strip(),
            _read(folder / "cpu.cfs_period_us").strip(),
        ]
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            yield int(words[0]) / int(words[1])  # no limit reads "max" or -1


def _cpu_cgroups(proc: Path) -> Iterator[Path]:
    paths = {}
    for line in _read(proc / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            paths["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            paths["cgroup"] = PurePosixPath(path)
    for line in _read(proc / "mountinfo").splitlines():
        fields = line.split(" ")
        root, mount, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        if kind not in paths or (kind == "cgroup" and "cpu" not in options.split(",")):
            continue
        # A container's mount may show only a subtree.
        if paths[kind].is_relative_to(root):
            inside = paths[kind].relative_to(root)
            yield from (Path(mount, level) for level in (inside, *inside.parents))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
