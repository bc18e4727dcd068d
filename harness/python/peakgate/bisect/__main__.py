"""peakgate bisect: checks both ends, searches between them, and says what it found."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from peakgate.bisect import creep
from peakgate.bisect.git import Git, SearchError
from peakgate.bisect.judge import SCENARIO_RUNNER, Judge
from peakgate.bisect.options import Options, out_folder_in, parse_options
from peakgate.bisect.processes import interrupt_once
from peakgate.bisect.search import BAD, GOOD, SKIP, search
from peakgate.bisect.trial import Trial
from peakgate.bisect.worktree import temporary_worktree
from peakgate.support.errors import InputError
from peakgate.support.files import remove_if_signed, write_atomically
from peakgate.support.terminal import complain, say, say_aside
from peakgate.support.text import count_of

FORMAT = 1
ANSWER_NAME = "bisect.json"
ANSWER_SIGNATURE = '"first_bad":'
TERMS = {"pass": GOOD, "regression": BAD}


@dataclass(frozen=True)
class Answer:
    suspects: list[str]  # More than one if skipped commits hide the first bad one.
    last_straw: str | None = None  # The first commit to fail, where it did so through creep.


def resolve_ends(user: Git, options: Options) -> tuple[str, str]:
    good, bad = (
        user.answer("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        for name in (options.good, options.bad)
    )
    if not good or not bad:
        name = options.bad if good else options.good
        raise InputError(f"'{name}' is not a commit here; a shallow clone may need to fetch it")
    if user.answer("merge-base", good, bad) in ("", bad):
        raise InputError(f"BAD ({options.bad}) must come after GOOD ({options.good})")
    return good, bad


def insist_on_verdict(judge: Judge, trial: Trial, end: str) -> None:
    if trial.verdict in TERMS:
        return
    raise (InputError if trial.was_refused else SearchError)(
        f"{end} could not be judged: {trial.reason}",
        *judge.log_tail(trial.commit),
        "The work tree has only what git tracks: see --build and --link.",
    )


def verify_ends(judge: Judge, good: str, bad: str) -> None:
    trial = judge.begin_at(good)
    insist_on_verdict(judge, trial, "GOOD")
    if trial.verdict != "pass":
        raise InputError(f"GOOD does not pass: {trial.reason}")
    trial = judge.trial(bad)
    insist_on_verdict(judge, trial, "BAD")
    if trial.verdict != "regression":
        raise InputError(
            "BAD passes, so there is nothing to find.",
            "The cause may be in the environment or in uncommitted changes. Or the command runs",
            "code from outside the work tree: an editable install, or a program without --build.",
        )


def find(judge: Judge, good: str, bad: str) -> Answer:
    git = judge.worktree.git
    suspects = search(git, good, bad, lambda commit: TERMS.get(judge.trial(commit).verdict, SKIP))
    if len(suspects) > 1 or not creep.is_last_straw(judge, suspects[0]):
        return Answer(suspects)
    say_aside(f"{suspects[0][:10]} fails only through creep; looking for a jump after it")
    return Answer(creep.find_jump(judge, suspects[0], bad) or suspects, suspects[0])


def report(judge: Judge, answer: Answer) -> None:
    git = judge.worktree.git
    commit = answer.suspects[0]
    if len(answer.suspects) == 1:
        say(f"First bad commit: {commit}")
        say(f"  subject  {git.subject(commit)}")
    else:
        say("Skipped commits hide the first bad one. It is one of:")
        for suspect in reversed(answer.suspects):
            say(f"  {suspect} {git.subject(suspect)}")
    say(f"  found    {judge.trial(commit).reason}")
    if answer.last_straw == commit:
        say("  creep    it adds less than the allowance itself, and no later jump was found")
    elif answer.last_straw:
        say(f"  creep    small rises had already used up the allowance at {answer.last_straw[:10]}")


def answer_to_json(judge: Judge, answer: Answer) -> str:
    trials = judge.trials.values()
    document = {
        "format": FORMAT,
        "first_bad": answer.suspects[0] if len(answer.suspects) == 1 else None,
        "suspects": answer.suspects,
        "last_straw": answer.last_straw,
        "trials": [{"commit": t.commit, "verdict": t.verdict, "reason": t.reason} for t in trials],
    }
    return json.dumps(document, indent=2) + "\n"


def bisect(options: Options) -> int:
    root = Git(Path.cwd()).answer("rev-parse", "--show-toplevel")
    if not root:
        raise InputError("this folder is not in a git work tree")
    user = Git(Path(root))
    good, bad = resolve_ends(user, options)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        if (options.out / ANSWER_NAME).exists():
            raise InputError(
                f"--out {options.out}: has a {ANSWER_NAME} that peakgate did not write"
            )
    count = user.count(good, bad)
    about = count_of((count - 1).bit_length() + 2, "check")
    say_aside(f"bisecting {count_of(count, 'commit')} in about {about}")
    has_runner = not options.command and bool(user("ls-tree", bad, SCENARIO_RUNNER))
    mark = os.environ.get("PEAKGATE_TEMPORARY_MARK", "")  # By it the keeper knows what to remove.
    with tempfile.TemporaryDirectory(prefix=f"peakgate-{mark}bisect-") as name:
        scratch = Path(name).resolve()
        with temporary_worktree(user, scratch / "tree", good, options.link) as worktree:
            judge = Judge(options, worktree, scratch, has_runner=has_runner)
            verify_ends(judge, good, bad)
            answer = find(judge, good, bad)
            report(judge, answer)
            if options.out:
                write_atomically(options.out / ANSWER_NAME, answer_to_json(judge, answer))
    return 0 if len(answer.suspects) == 1 else 3


def begin(words: list[str]) -> Options:
    """An earlier answer must not pass for this call's, even if its arguments are bad."""

    def remove_earlier_answer() -> None:
        if out := out_folder_in(words):
            remove_if_signed(out / ANSWER_NAME, ANSWER_SIGNATURE)

    try:
        options = parse_options(words)
    except InputError:
        remove_earlier_answer()
        raise
    remove_earlier_answer()
    return options


def main() -> int:
    interrupt_once()
    try:
        return bisect(begin(sys.argv[1:]))
    except (InputError, SearchError) as error:
        complain(error.args[0])
        for line in error.args[1:]:
            say_aside(f"  {line}")
        return 2 if isinstance(error, InputError) else 3
    except OSError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        complain("interrupted; the temporary work tree is removed")
        return 3


if __name__ == "__main__":
    sys.exit(main())
