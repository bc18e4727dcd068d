"""A store's nights in order, with all that is found in them."""

from __future__ import annotations

from dataclasses import dataclass

from peakgate.history.findings import Finding, find_all
from peakgate.history.night import Night
from peakgate.history.repository import Commit, in_order
from peakgate.history.series import Subject, subjects_of
from peakgate.support.text import count_of


@dataclass(frozen=True)
class History:
    nights: list[Night]
    commits: dict[str, Commit]
    subjects: list[Subject]
    findings: list[Finding]
    damaged: list[str]

    @staticmethod
    def of(nights: list[Night], commits: dict[str, Commit], damaged: list[str]) -> History:
        nights = in_order(nights, commits)
        subjects = subjects_of(nights)
        return History(nights, commits, subjects, find_all(subjects), damaged)

    def extent(self) -> str:
        commits = len({night.commit for night in self.nights if night.commit})
        return f"{count_of(len(self.nights), 'night')} at {count_of(commits, 'commit')}"

    def leading(self, most_changes: int) -> list[Finding]:
        """Every failure, and the first few of the changes that follow them."""
        failures = sum(finding.kind == "failing" for finding in self.findings)
        return self.findings[: failures + most_changes]

    def by_subject(self) -> dict[Subject, list[Finding]]:
        """Every subject, even with no finding."""
        grouped: dict[Subject, list[Finding]] = {subject: [] for subject in self.subjects}
        for finding in self.findings:
            grouped[finding.subject].append(finding)
        return grouped
