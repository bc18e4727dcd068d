"""Findings as sentences. Every untrusted word goes through the medium's own `quote`."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from typing import Callable

from peakgate.history.analysis import Finding, Subject
from peakgate.history.night import Failure, Night
from peakgate.history.repository import Commit
from peakgate.support.pools import VIRTUAL_PREFIX, is_above_start, is_count, is_estimate
from peakgate.support.text import brief, count_of, format_size

Quote = Callable[[str], str]
SHORT_ID = 10
MOST_DIFFERENCES = 3


def night_label(night: Night) -> str:
    return night.commit[:SHORT_ID] if night.commit else f"{night.time:%Y-%m-%d %H:%M}"


def kind_label(finding: Finding) -> str:
    if finding.kind == "step":
        return "step up" if finding.size > 0 else "step down"
    return finding.kind


def share_or_size(finding: Finding) -> str:
    """A share of a level near the start would be huge, and mean nothing."""
    if is_above_start(finding.pool) or finding.before <= 0:
        return f"{'+' * (finding.size > 0)}{format_size(finding.size)}"
    return f"{finding.size / finding.before:+.1%}"


def pool_phrase(process: str, pool: str, quote: Quote) -> str:
    return quote(pool) + (f" of {quote(process)}" if process not in ("main", "") else "")


def failure_phrase(failure: Failure | None, quote: Quote = brief) -> str:
    if failure is None:
        return "a regression"
    pool = pool_phrase(failure.process, failure.pool, quote)
    phase = f" in {quote(failure.phase)}" if failure.phase else ""
    if failure.measure == "out_of_memory":
        return "out of memory" + f" ({pool})" * bool(failure.pool) + phase
    amount = str if is_count(failure.pool) else format_size
    rise = amount(failure.measured - failure.baseline) + " a step" * (failure.measure == "growth")
    shape = f" ({quote(failure.shape)})" if failure.shape else ""
    site = f", at {quote(failure.site)}" if failure.site else ""
    if failure.kind and failure.kind != "other":
        module = f" of {quote(failure.module)}" if failure.module else ""
        return (
            f"{quote(failure.kind)}{module} grew most as {pool} grew by {rise}{phase}{shape}{site}"
        )
    return f"{pool} grew by {rise}{phase}{shape}{site}"


def options_for_virtual_gpu(device: str) -> list[str]:
    """Empty for any other device."""
    found = re.fullmatch(rf"{VIRTUAL_PREFIX}(.+?)(?:-x([0-9]+))?", device)
    if found is None:
        return []
    return ["--virtual-gpu", found[1], *(["--gpu-count", found[2]] if found[2] else [])]


@dataclass(frozen=True)
class Phrases:
    commits: dict[str, Commit]
    quote: Quote = brief

    def title(self, subject: Subject) -> str:
        return f"{self.quote(subject.name)} on {self.quote(subject.device)}"

    def what(self, finding: Finding) -> str:
        if finding.kind == "failing":
            return failure_phrase(finding.failure, self.quote)
        pool = pool_phrase(finding.process, finding.pool, self.quote)
        text = f"{pool} {share_or_size(finding)}"
        if is_estimate(finding.pool, finding.subject.device):
            text += " (an estimate)"
        if finding.kind == "creep":
            text += f" over {count_of(finding.last - (finding.first or 0), 'night')}"
        text += f", {format_size(finding.before)} to {format_size(finding.after)}"
        if finding.after - finding.before > 1.25 * finding.size > 0:
            text += " with its steps"
        if finding.updates:
            text += f", accepted by {count_of(finding.updates, 'update')}"
        return text + ", since undone" * (not finding.is_current)

    def when(self, finding: Finding) -> str:
        good, bad = finding.good, finding.bad
        end = self.quote(night_label(bad))
        if good is None:
            text = f"since {end}, with no pass on record"
        elif not (good.commit and bad.commit):
            text = f"between {self.quote(night_label(good))} and {end}"
        elif good.commit == bad.commit:
            text = f"on {bad.time:%Y-%m-%d}, with no new commit after {end}"
        elif self.is_one_commit(finding):
            text = f"since commit {end} ({self.quote(self.commits[bad.commit].subject)})"
        else:
            span = self.quote(f"{night_label(good)}..{night_label(bad)}")
            text = f"over {span}" if finding.kind == "creep" else f"since a commit in {span}"
        remarks = [
            "{} went from {} to {}".format(*(self.quote(word or "none") for word in change))
            for change in finding.environment_changes()[:MOST_DIFFERENCES]
        ]
        if bad.dirty:
            remarks.append("the work tree had uncommitted changes")
        return "; ".join([text, *remarks])

    def is_one_commit(self, finding: Finding) -> bool:
        commit = self.commits.get(finding.bad.commit or "")
        return bool(commit and finding.good and commit.parents == [finding.good.commit])

    def bisection(self, finding: Finding) -> str:
        """The command that narrows a failure's range, if there is one to narrow."""
        good, bad, subject = finding.good, finding.bad, finding.subject
        if finding.kind != "failing" or not (good and good.commit and bad.commit):
            return ""
        if good.commit == bad.commit or self.is_one_commit(finding):
            return ""
        gpu = options_for_virtual_gpu(subject.device)
        words = [*gpu, "--name", subject.name, "--", "COMMAND"]
        if subject.runs[finding.last].is_scenario:
            device = subject.device if subject.device in ("cpu", "sim") else "cuda"
            words = [subject.name, *(gpu or ["--device", device])]
        ends = night_label(good), night_label(bad)
        return self.quote(shlex.join(["peakgate", "bisect", *ends, *words]))
