"""The one suite file that every commit is held to, since a commit may have changed its own."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

from peakgate.bisect.options import Options
from peakgate.bisect.worktree import Worktree

SUITE_NAME = "peakgate.toml"
COPY_NAME = ".peakgate-bisect.toml"


class PinnedSuite:
    """A copy in the work tree, where the original would be: a command's folder is found from it."""

    def __init__(self, original: Path, folder: Path) -> None:
        self._content = original.read_bytes()
        self.path = folder / COPY_NAME

    def put_in_place(self) -> None:
        """At each commit, since a build may clean the work tree."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self._content)


def candidates(options: Options, worktree: Worktree) -> Iterator[PinnedSuite]:
    """With GOOD checked out: that of --suite, or else GOOD's own and then the caller's."""
    if options.suite:
        inside = worktree.inside(Path(os.path.realpath(options.suite.parent)))
        if inside is not None:
            yield PinnedSuite(options.suite, worktree.root / inside)
        return
    here = worktree.folder.relative_to(worktree.root)
    for root in (worktree.root, worktree.user.folder):
        for folder in (here, *here.parents):
            if (root / folder / SUITE_NAME).is_file():
                yield PinnedSuite(root / folder / SUITE_NAME, worktree.root / folder)
                break
