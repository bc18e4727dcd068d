"""Builds and gates commits, each at most once, and all against the same baseline."""

from __future__ import annotations

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Iterator

from peakgate.bisect.options import Options
from peakgate.bisect.processes import callers_environment, started
from peakgate.bisect.trial import Trial, read_trial
from peakgate.bisect.worktree import Worktree
from peakgate.support.errors import InputError
from peakgate.support.result_file import RESULT_NAME
from peakgate.support.terminal import say_aside

SUITE_NAME = "peakgate.toml"
COPY_NAME = ".peakgate-bisect.toml"

SCENARIO_RUNNER = "scripts/peakgate"
LOG_TAIL_LINES, LOG_TAIL_BYTES = 15, 1 << 14


class PinnedSuite:
    """The one suite file that every commit is held to, since a commit may have changed its own.

    It is a copy in the work tree, where the original would be: a command's folder is found from it.
    """

    def __init__(self, original: Path, folder: Path) -> None:
        self._content = original.read_bytes()
        self.path = folder / COPY_NAME

    def put_in_place(self) -> None:
        """At each commit, since a build may clean the work tree."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self._content)


def candidate_suites(options: Options, worktree: Worktree) -> Iterator[PinnedSuite]:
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


class Judge:
    def __init__(
        self, options: Options, worktree: Worktree, scratch: Path, *, has_runner: bool
    ) -> None:
        """`has_runner` if each commit is gated by the peakgate that it builds itself."""
        self.options = options
        self.worktree = worktree
        self.trials: dict[str, Trial] = {}
        self._scratch = scratch
        self._out = options.out or scratch
        self._baselines = options.baselines or scratch / "baselines"
        self._suite = options.suite
        self._has_runner = has_runner
        self._program = os.environ.get("PEAKGATE_PROGRAM", "peakgate")
        self._pinned: PinnedSuite | None = None
        self._command = self._command_in_worktree()
        self._environment = self._environment_in_worktree()

    def begin_at(self, good: str) -> Trial:
        """Fixes what every commit is held to: those in the range may have changed their own."""
        problem = self._prepare(good)
        if problem:
            return self._note(Trial(good, "unjudged", problem))
        if self._command and not self._suite:
            self._suite = self._scratch / SUITE_NAME
            own = self.worktree.folder / SUITE_NAME
            self._suite.write_bytes(own.read_bytes() if own.is_file() else b"format = 1\n")
        if not self._command and not self._has_runner:
            self._pinned = self._suite_with_names(good)
            self._suite = self._pinned.path
        if not self.options.baselines:
            say_aside(f"recording the baseline at {self.worktree.git.label(good)}")
            recording = self._gate("update", good)
            if recording.verdict != "pass":
                return self._note(recording)
        return self._note(self._gate("check", good))

    def trial(self, commit: str) -> Trial:
        if commit in self.trials:
            return self.trials[commit]
        problem = self._prepare(commit)
        return self._note(
            Trial(commit, "unjudged", problem) if problem else self._gate("check", commit)
        )

    def log_tail(self, commit: str) -> list[str]:
        with self._log(commit).open("rb") as log:
            log.seek(max(0, self._log(commit).stat().st_size - LOG_TAIL_BYTES))
            lines = log.read().decode("utf-8", "replace").splitlines()
        return [f"| {line}" for line in lines[-LOG_TAIL_LINES:]]

    def _suite_with_names(self, good: str) -> PinnedSuite:
        for suite in candidate_suites(self.options, self.worktree):
            suite.put_in_place()
            listing = [self._program, "list", "--suite", str(suite.path), *self.options.names]
            if self._run(listing, good) == 0:
                return suite
            suite.path.unlink()
        raise InputError(
            f"no suite file in this repository has the command {' '.join(self.options.names)}",
            *self.log_tail(good),
            f"Scenarios need the repository's own {SCENARIO_RUNNER}.",
            "For any other command, write: --name NAME -- COMMAND",
        )

    def _command_in_worktree(self) -> list[str]:
        command = [self.worktree.twin_of(word) for word in self.options.command]
        # An untracked program that nothing builds is a tool, such as .venv/bin/python.
        if command and "/" in command[0] and not self.options.build:
            program = Path(self.options.command[0])
            if program.exists() and not self.worktree.is_tracked(program):
                command[0] = str(program.absolute())
        return command

    def _environment_in_worktree(self) -> dict[str, str]:
        environment = {**callers_environment(), "PWD": str(self.worktree.folder)}
        if "PYTHONPATH" in environment:
            folders = environment["PYTHONPATH"].split(os.pathsep)
            environment["PYTHONPATH"] = os.pathsep.join(map(self.worktree.twin_of, folders))
        # Most commits fail by design, which is nothing to annotate in the CI job that bisects.
        for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
            environment.pop(name, None)
        return environment

    def _log(self, commit: str) -> Path:
        return self._out / commit[:12] / "output.log"

    def _prepare(self, commit: str) -> str:
        """Returns why the commit cannot be gated, if it cannot."""
        self._log(commit).parent.mkdir(parents=True, exist_ok=True)
        self._log(commit).write_bytes(b"")
        self.worktree.check_out(commit)
        if not self.worktree.folder.is_dir():
            return "it does not have the current folder"
        if self.options.build and self._run(["sh", "-c", self.options.build], commit) != 0:
            return "its build failed"
        if self._has_runner and not shutil.which(str(self.worktree.root / SCENARIO_RUNNER)):
            return f"it has no {SCENARIO_RUNNER} to build scenarios with"
        return ""

    def _run(self, command: list[str], commit: str) -> int:
        place = {"cwd": self.worktree.folder, "env": self._environment}
        try:
            with self._log(commit).open("ab") as log:  # noqa: SIM117 (brackets need Python 3.10)
                with started(command, stdout=log, stderr=subprocess.STDOUT, **place) as child:
                    return child.wait()
        finally:
            self._mask_log(commit)

    def _mask_log(self, commit: str) -> None:
        """A program may print its arguments or its environment."""
        words = [self._program, "--mask-log", str(self._log(commit)), "check"]
        words += ["--suite", str(self._suite)] if self._suite else []
        words += ["--", *self._command, "sh", "-c", self.options.build or ""]
        with suppress(FileNotFoundError):  # Scenarios can be bisected with no peakgate built yet.
            subprocess.run(words, stdin=subprocess.DEVNULL, check=False)

    def _gate(self, verb: str, commit: str) -> Trial:
        out = self._log(commit).parent
        (out / RESULT_NAME).unlink(missing_ok=True)
        if self._pinned:
            self._pinned.put_in_place()
        program = str(self.worktree.root / SCENARIO_RUNNER) if self._has_runner else self._program
        command = [program, verb, *self.options.gate_arguments, "--no-report"]
        command += ["--out", str(out), "--baselines", str(self._baselines)]
        command += ["--suite", str(self._suite)] if self._suite else []
        code = self._run(command + (["--", *self._command] if self._command else []), commit)
        # An exit code alone is no verdict: a broken build script also exits with 1.
        try:
            return read_trial(commit, out / RESULT_NAME)
        except InputError as error:
            reason = f"{verb} exited with {code} and left no result"
            if (out / RESULT_NAME).exists():
                reason += f" that can be used: {error}"
            return Trial(commit, "unjudged", reason, was_refused=code == 2)

    def _note(self, trial: Trial) -> Trial:
        self.trials[trial.commit] = trial
        reason = f": {trial.reason}" if trial.reason else ""
        say_aside(f"{trial.verdict:<10} {self.worktree.git.label(trial.commit)}{reason}")
        return trial
