"""`git bisect`, with this process giving the answers.

git only chooses the commits. So the measured program never sees git's environment, and the work
tree can be forced onto each commit.
"""

from __future__ import annotations

from typing import Callable

from peakgate.bisect.git import Git, SearchError
from peakgate.support.terminal import say_aside
from peakgate.support.text import count_of

GOOD, BAD, SKIP = "good", "bad", "skip"


def search(git: Git, good: str, bad: str, classify: Callable[[str], str]) -> list[str]:
    """The first bad commit; or several, newest first, if skipped commits hide it."""
    if git.count(good, bad) == 1 and git.count(bad, good) == 0:
        return [bad]
    answers = {good: GOOD, bad: BAD}

    def suspects() -> list[str]:
        goods = [commit for commit, answer in answers.items() if answer == GOOD]
        return git("rev-list", "--topo-order", "refs/bisect/bad", "--not", *goods, "--").split()

    git("bisect", "start", "--no-checkout", bad, good, "--")
    complaint: tuple[str, ...] = ()
    # BISECT_HEAD stays where it is once git has no more to ask.
    while (commit := git("rev-parse", "BISECT_HEAD")) not in answers:
        left = len(suspects())
        say_aside(f"{left} commits are left, so about {count_of((left - 1).bit_length(), 'run')}")
        answers[commit] = classify(commit)
        try:
            git("bisect", answers[commit], commit)
        except SearchError as error:  # It also fails when only skipped commits are left.
            complaint = error.args[1:]
    found = suspects()
    git("bisect", "reset")
    if not found:
        raise SearchError("the regression is already where the branches of GOOD and BAD part")
    if not answers.keys() >= set(found):
        raise SearchError("git bisect stopped early", *complaint[-10:])
    return found
