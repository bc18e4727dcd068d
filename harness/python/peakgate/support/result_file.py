"""Reads result.json files, through the program. It refuses a bad one by name."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Sequence

import msgspec

from peakgate import _installation
from peakgate.support.errors import InputError
from peakgate.support.files import is_folder
from peakgate.support.pools import add_pools
from peakgate.support.result import Result, Results
from peakgate.support.text import printable

RESULT_NAME = "result.json"


def read_results(paths: Sequence[Path]) -> Results:
    """Each path is a result or its folder. One that is given twice is read once."""
    files: dict[str, Path] = {}
    for path in paths:
        file = path / RESULT_NAME if is_folder(path) else path
        files.setdefault(os.path.realpath(file), file)
    read = msgspec.json.decode(_ask_program(list(files.values())), type=Results)
    for result, origin in zip(read.results, _origins(list(files.values()))):
        add_pools(result.pools)
        result.origin = origin
        for run in result.runs:
            run.origin = origin
    return read


def read_result(path: Path) -> Result:
    return read_results([path]).results[0]


def _ask_program(files: list[Path]) -> bytes:
    """Raises InputError, in the program's words."""
    environment = dict(os.environ, LD_PRELOAD="")  # It is no process of a measured test's run.
    if libraries := environment.get("PEAKGATE_LIBRARY_PATH"):  # The program kept them from Python.
        environment["LD_LIBRARY_PATH"] = libraries
    try:
        words = [_installation.program(), "--read-results", *files]
        # A file may be a descriptor, as the shell's <(...) gives.
        done = subprocess.run(
            list(map(str, words)), capture_output=True, close_fds=False, env=environment
        )
    except OSError as error:
        raise InputError(str(error)) from None
    if done.returncode != 0:
        message = os.fsdecode(done.stderr).strip().partition("peakgate: ")[2]
        raise InputError(printable(message) or f"peakgate ended with status {done.returncode}")
    return done.stdout


def _origins(files: list[Path]) -> list[str]:
    """What is left of each path without the beginning and the end that all of them share."""
    paths = [list(file.absolute().parts) for file in files]
    if len(paths) == 1:
        return [""]
    for end in (-1, 0):
        while min(map(len, paths), default=0) > 1 and len({parts[end] for parts in paths}) == 1:
            for parts in paths:
                parts.pop(end)
    return [printable(str(Path(*parts))) for parts in paths]
