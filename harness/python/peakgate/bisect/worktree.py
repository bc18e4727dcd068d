"""A temporary git work tree. HEAD, the index and a bisection's state all belong to a work tree."""

from __future__ import annotations

import glob
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from peakgate.bisect.git import Git
from peakgate.bisect.processes import ignore_interrupts
from peakgate.support.errors import InputError


class Worktree:
    """`folder` is the twin of the caller's folder, which need not be the repository's root."""

    def __init__(self, user: Git, root: Path, links: list[str]) -> None:
        self.user = user
        self.root = root
        self.git = Git(root)
        self.folder = root / Path.cwd().relative_to(user.folder)
        self._links = [path for link in links for path in self._untracked_in(link)]
        self._commit: str | None = None

    def check_out(self, commit: str) -> None:
        """Untracked files stay, so that builds are incremental."""
        self.git("checkout", "--quiet", "--force", "--detach", commit, "--")
        # Python trusts cached bytecode whose source has the same size and second.
        for name in self.git.paths("diff", "--name-only", self._commit or commit, commit, "--"):
            source = self.root / name
            if source.suffix == ".py":
                for cached in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
                    cached.unlink()
        self._commit = commit
        for path in self._links:
            if not os.path.lexists(self.root / path):
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).symlink_to(self.user.folder / path)

    def is_tracked(self, path: Path) -> bool:
        inside = self.inside(path)
        return inside is not None and bool(self.user.paths("ls-files", "--", f":(literal){inside}"))

    def twin_of(self, word: str) -> str:
        """An absolute path to tracked files would give every commit the user's own code."""
        path = Path(word)
        if path.is_absolute() and self.is_tracked(path):
            return str(self.root / str(self.inside(path)))
        return word

    def inside(self, path: Path) -> Path | None:
        """Relative to the user's root. A last part that is a link is not followed."""
        path = Path(os.path.normpath(path.absolute()))
        for real in (Path(os.path.realpath(path.parent)) / path.name, Path(os.path.realpath(path))):
            if self.user.folder in (real, *real.parents):
                return real.relative_to(self.user.folder)
        return None

    def _untracked_in(self, link: str) -> list[Path]:
        inside = self.inside(Path(link))
        if inside is None or not os.path.lexists(link):
            raise InputError(f"--link {link}: there is no such path in this work tree")
        if not self.is_tracked(Path(link)):
            return [inside]
        found = self.user.paths("ls-files", "--others", "--directory", "--", f":(literal){inside}")
        if not found:
            raise InputError(f"--link {link}: git tracks all of it, so each commit has its own")
        return [Path(name) for name in found]


@contextmanager
def temporary_worktree(user: Git, root: Path, commit: str, links: list[str]) -> Iterator[Worktree]:
    worktree = Worktree(user, root, links)
    try:
        user("worktree", "add", "--detach", "--no-checkout", str(root), commit)
        yield worktree
    finally:
        ignore_interrupts()
        shutil.rmtree(root, ignore_errors=True)
        # Not `prune`, which would also forget the user's work trees on a drive that is unplugged.
        user.answer("worktree", "remove", "--force", "--force", str(root))
