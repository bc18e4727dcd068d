"""What the current folder's git repository knows about commits. There need not be one."""

from __future__ import annotations

import heapq
import subprocess
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Iterable

from peakgate.history.night import COMMIT_ID, Night
from peakgate.support.errors import InputError


@dataclass(frozen=True)
class Commit:
    position: int  # After all its ancestors.
    parents: list[str]
    subject: str


def ask_git(*arguments: str, lines: Iterable[str] = ()) -> str:
    """Empty if git is missing or has no answer."""
    question = "".join(f"{line}\n" for line in lines).encode()
    try:
        reply = subprocess.run(["git", *arguments], input=question, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return reply.stdout.decode("utf-8", "replace").strip()


def resolve(revision: str) -> tuple[str, datetime | None]:
    """The id and time of a commit. An id is taken as it is where no repository has it."""
    commit = ask_git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if commit:
        seconds = ask_git("rev-list", "--timestamp", "--max-count=1", commit, "--").split()[0]
        return commit, datetime.fromtimestamp(int(seconds), timezone.utc)
    if COMMIT_ID.fullmatch(revision):
        return revision, None
    raise InputError(f"--commit: '{revision}' is not a commit of this folder's repository")


def known_commits(nights: list[Night]) -> dict[str, Commit]:
    wanted = {night.commit for night in nights if night.commit}
    kinds = ask_git("cat-file", "--batch-check=%(objectname) %(objecttype)", lines=sorted(wanted))
    present = [line.split()[0] for line in kinds.splitlines() if line.endswith(" commit")]
    if not present:
        return {}
    log = ask_git(
        *("rev-list", "--stdin", "--date-order", "--reverse", "--format=%H:%P:%s"), lines=present
    )
    # Each commit has a header line before its formatted one.
    rows = (line.split(":", 2) for line in log.split("\n")[1::2])
    return {
        commit: Commit(position, parents.split(), subject)
        for position, (commit, parents, subject) in enumerate(rows)
        if commit in wanted
    }


def in_order(nights: list[Night], commits: dict[str, Commit]) -> list[Night]:
    """By ancestry. Nights of commits that are not at hand are fitted in by their dates."""

    def date(night: Night) -> tuple[datetime, datetime]:
        return night.commit_time or night.time, night.time

    known = [night for night in nights if night.commit in commits]
    known.sort(key=lambda night: (commits[str(night.commit)].position, night.time))
    others = sorted((night for night in nights if night.commit not in commits), key=date)
    return list(heapq.merge(known, others, key=date))
