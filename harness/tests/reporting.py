"""Runs the Python side of `peakgate report` and `peakgate history`."""

import os
import re
import resource
import subprocess
import sys
from urllib.parse import unquote

from driver import ROOT


def start(verb, *arguments, python=(sys.executable,), limits=(), **options):
    """`limits` maps each of the `resource.RLIMIT_*` to its cap."""

    def set_limits():
        for kind, cap in dict(limits).items():
            resource.setrlimit(kind, (cap, cap))

    settings = {
        "PYTHONPATH": str(ROOT / "harness/python"),
        "GITHUB_WORKSPACE": "/repository",
        "PYTHONDONTWRITEBYTECODE": "1",  # Under a cap on file size, Python would leave half a .pyc.
    }
    return subprocess.Popen(
        [*python, "-m", f"peakgate.{verb}", *map(str, arguments)],
        env={**os.environ, **settings},
        encoding="utf-8",
        preexec_fn=set_limits,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )


def finish(process):
    with process:
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def report(*arguments, **options):
    return finish(start("report", *arguments, **options))


def history(*arguments, **options):
    return finish(start("history", *arguments, **options))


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
