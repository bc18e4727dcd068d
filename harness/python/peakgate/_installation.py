"""Where the `peakgate` program and its probe are. It imports only the standard library."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

# Links are kept: in a build tree, PREFIX/python is one into the sources.
PACKAGE = Path(os.path.abspath(__file__)).parent  # noqa: PTH100


def program() -> Path:
    """Raises FileNotFoundError, with the remedy."""
    named = os.environ.get("PEAKGATE_PROGRAM")
    if named:
        found = shutil.which(named)
        if found is None:
            raise FileNotFoundError(f"PEAKGATE_PROGRAM is {named!r}, which is not a program")
        return Path(found).resolve()
    prefixes = [PACKAGE / "_prefix"]
    if PACKAGE.parent.name == "python":
        prefixes.append(PACKAGE.parent.parent)
    for prefix in prefixes:
        if (prefix / "bin/peakgate").is_file():
            return prefix / "bin/peakgate"
    found = shutil.which("peakgate")
    if found is None:
        raise FileNotFoundError(
            f"the peakgate program is neither with {PACKAGE} nor on PATH; install peakgate with "
            "pip, or name the program in PEAKGATE_PROGRAM"
        )
    return Path(found).resolve()


def probe() -> Path:
    """Raises FileNotFoundError, with the remedy."""
    library = program().parent.parent / "lib/libpeakgate_probe.so"
    if not library.is_file():
        raise FileNotFoundError(
            f"{library} is missing; install peakgate again, or name an installed bin/peakgate in "
            "PEAKGATE_PROGRAM"
        )
    return library
