"""Runs git, without the user's hooks: they are meant for the user's own work tree."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from peakgate.bisect.processes import callers_environment, started

GIT = ["git", "-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false"]


class SearchError(Exception):
    """No commit can be named: exit code 3. Each argument is a line of the message."""


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = callers_environment()

    def __call__(self, *arguments: str) -> str:
        command = [*GIT, "-C", str(self.folder), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with started(command, env=self.environment, **pipes) as child:
            out, err = map(os.fsdecode, child.communicate())
        if child.returncode != 0:
            raise SearchError(f"git {arguments[0]} failed", *err.splitlines())
        return out.rstrip("\n")

    def answer(self, *arguments: str) -> str:
        """Empty where git fails."""
        try:
            return self(*arguments)
        except SearchError:
            return ""

    def paths(self, verb: str, *arguments: str) -> list[str]:
        return self(verb, "-z", *arguments).split("\0")[:-1]

    def count(self, old: str, new: str) -> int:
        return int(self("rev-list", "--count", f"{old}..{new}", "--"))

    def subject(self, commit: str) -> str:
        return self("rev-list", "--max-count=1", "--format=%s", commit, "--").partition("\n")[2]

    def label(self, commit: str) -> str:
        return f"{commit[:10]} ({self.subject(commit)[:72]})"
