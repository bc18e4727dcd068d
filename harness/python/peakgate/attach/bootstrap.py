"""Run by the probe. Loads the hooks and leaves no trace of them in `sys.modules`."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

# The program may have its own, different, `peakgate`.
NAME = "_peakgate_attach"


def load(package: str, module: str) -> ModuleType:
    """One module of the hooks, with those that it imports."""
    parent = sys.modules[NAME] = ModuleType(NAME)
    parent.__path__ = [f"{package}/attach"]
    parent.__spec__ = ModuleSpec(NAME, None, is_package=True)
    # A first run that compiled and later ones that did not would differ in their heaps.
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return import_module(f"{NAME}.{module}")
    finally:
        sys.dont_write_bytecode = writes_none
        for name in [name for name in sys.modules if name.partition(".")[0] == NAME]:
            del sys.modules[name]


def attach(package: str, functions: dict[str, Any]) -> None:
    probe = SimpleNamespace(**functions)
    try:
        load(package, "install").install(probe, package, lambda module: load(package, module))
    except Exception as error:
        probe.note("failure", ascii(error))
