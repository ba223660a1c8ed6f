"""Make os.cpu_count() return the task's CPU grant, as PYTHON_CPU_COUNT does from Python 3.13."""

import importlib.machinery
import importlib.util
import os
import sys


def _limit_cpu_count() -> None:
    count = os.environ.get("PYTHON_CPU_COUNT", "")
    if sys.version_info < (3, 13) and count.isdigit():
        os.cpu_count = lambda: int(count)


def _limit_sysconf() -> None:
    """psutil asks this on Linux."""
    count = os.environ.get("ALLOT_CPU_COUNT", "")
    if sys.platform != "win32" and count.isdigit():
        real = os.sysconf
        names = ("SC_NPROCESSORS_ONLN", os.sysconf_names["SC_NPROCESSORS_ONLN"])
        os.sysconf = lambda name: int(count) if name in names else real(name)


def _run_shadowed_module() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    elsewhere = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec is not None and spec.loader is not None:
        module = importlib.util.module_from_spec(spec)
        sys.modules["sitecustomize"] = module
        spec.loader.exec_module(module)


_limit_cpu_count()
_limit_sysconf()
_run_shadowed_module()
