"""Asks the peakgate program for what it alone reads. harness/cli/services.h has the services."""

from __future__ import annotations

import os
import subprocess

from peakgate import _installation
from peakgate.support.errors import InputError
from peakgate.support.text import printable


def ask_program(*arguments: str | os.PathLike[str]) -> bytes:
    """Raises InputError, in the program's words."""
    try:
        done = subprocess.run(
            [_installation.program(), *arguments],
            capture_output=True,
            close_fds=False,  # An argument may name a descriptor, as the shell's <(...) does.
            # Unmeasured, so that it does not count as a process of a test's run.
            env={name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
        )
    except OSError as error:
        raise InputError(str(error)) from None
    if done.returncode != 0:
        message = os.fsdecode(done.stderr).strip().partition("peakgate: ")[2]
        raise InputError(printable(message) or f"peakgate ended with status {done.returncode}")
    return done.stdout
