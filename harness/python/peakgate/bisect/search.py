"""`git bisect run`, with this process giving the answers.

The script that git runs only passes each question and answer through a pipe. So the measured
program never sees git's environment, and the work tree can be forced onto each commit.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from typing import Callable

from peakgate.bisect.git import GIT, Git, SearchError
from peakgate.bisect.processes import started
from peakgate.support.terminal import say_aside
from peakgate.support.text import count_of

GOOD, BAD, SKIP = 0, 1, 125
RELAY = 'echo >"$1" && read -r code <"$2" && exit "$code"; exit 255'


def search(git: Git, good: str, bad: str, classify: Callable[[str], int]) -> list[str]:
    """The first bad commit; or several, newest first, if skipped commits hide it."""
    if git.count(good, bad) == 1 and git.count(bad, good) == 0:
        return [bad]
    answers = {good: GOOD, bad: BAD}

    def suspects() -> list[str]:
        goods = [commit for commit, code in answers.items() if code == GOOD]
        return git("rev-list", "--topo-order", "refs/bisect/bad", "--not", *goods, "--").split()

    def answer() -> int:
        commit = git("rev-parse", "BISECT_HEAD")
        if commit not in answers:
            left = len(suspects())
            say_aside(
                f"{left} commits are left, so about {count_of((left - 1).bit_length(), 'run')}"
            )
            answers[commit] = classify(commit)
        return answers[commit]

    git("bisect", "start", "--no-checkout", bad, good, "--")
    output = run_relay(git, answer)
    found = suspects()
    git("bisect", "reset")
    if not found:
        raise SearchError("the regression is already where the branches of GOOD and BAD part")
    if not answers.keys() >= set(found):
        raise SearchError("git bisect stopped early", *output.splitlines()[-10:])
    return found


def run_relay(git: Git, answer: Callable[[], int]) -> str:
    """Returns git's output. Its exit code tells less than the references that it leaves."""
    (from_git, asking), (waiting, to_git) = os.pipe(), os.pipe()
    command = [*GIT, "bisect", "run", "sh", "-c", RELAY, "relay"]
    command += [f"/dev/fd/{asking}", f"/dev/fd/{waiting}"]
    with os.fdopen(from_git) as questions, os.fdopen(to_git, "w", buffering=1) as replies:  # noqa: SIM117
        with tempfile.TemporaryFile() as log, started(
            command,
            cwd=git.folder,
            env=git.environment,
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=(asking, waiting),
        ) as child:
            os.close(asking)
            os.close(waiting)
            for _ in questions:
                replies.write(f"{answer()}\n")
            child.wait()
            log.seek(0)
            return log.read().decode("utf-8", "replace")
