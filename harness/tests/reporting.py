"""Runs `peakgate report`'s Python side, which needs no build."""

import os
import re
import subprocess
import sys
from urllib.parse import unquote

from driver import ROOT


def report(*arguments, cwd=None, python=(sys.executable,)):
    settings = {"PYTHONPATH": str(ROOT / "harness/python"), "GITHUB_WORKSPACE": "/repository"}
    return subprocess.run(
        [*python, "-m", "peakgate.report", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **settings},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def annotations_in(reply):
    """Each as its level, properties and message."""
    found = []
    for line in reply.stdout.splitlines():
        if match := re.fullmatch(r"\s*::(\S+) ?(.*?)::(.*)", line):
            pairs = (pair.split("=", 1) for pair in match[2].split(","))
            found.append(
                (match[1], {key: unquote(value) for key, value in pairs}, unquote(match[3]))
            )
    return found
