"""A store's nights in order, regrouped by what was measured, with all that is found in them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator

from peakgate.history.changes import Detector
from peakgate.history.night import Failure, Night, Peak, Run
from peakgate.history.repository import Commit, in_order
from peakgate.support import pools
from peakgate.support.text import count_of


@dataclass
class Series:
    """One pool of one process. `places` are indices into its subject's nights."""

    process: str
    pool: str
    places: list[int] = field(default_factory=list)
    peaks: list[Peak] = field(default_factory=list)


@dataclass(eq=False)
class Subject:
    """A scenario or command on one device, with its run in each of the nights that had one."""

    name: str
    device: str
    nights: list[Night] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    def series(self) -> list[Series]:
        """Causes before symptoms, and `main` before other processes."""
        found: dict[tuple[str, str], Series] = {}
        for place, run in enumerate(self.runs):
            for peak in run.peaks:
                key = peak.process, peak.pool
                series = found.get(key) or found.setdefault(key, Series(*key))
                series.places.append(place)
                series.peaks.append(peak)
        return sorted(
            found.values(),
            key=lambda s: (pools.causes_first(s.pool), s.process != "main", s.process),
        )


def subjects_of(nights: list[Night]) -> list[Subject]:
    found: dict[tuple[str, str], Subject] = {}
    for night in nights:
        for run in night.runs:
            key = run.name, run.device
            subject = found.get(key) or found.setdefault(key, Subject(*key))
            subject.nights.append(night)
            subject.runs.append(run)
    return [found[key] for key in sorted(found)]


@dataclass(frozen=True)
class Finding:
    """It happened after the subject's night `first`, and by its night `last`.

    For the kind `failing`, these are the last pass, if there was one, and the failure after it.
    """

    kind: str  # failing, step or creep
    subject: Subject
    first: int | None
    last: int
    process: str = ""
    pool: str = ""
    before: int = 0
    after: int = 0
    size: int = 0
    updates: int = 0  # How often the baseline was raised meanwhile.
    is_current: bool = True
    failure: Failure | None = None

    @property
    def good(self) -> Night | None:
        return None if self.first is None else self.subject.nights[self.first]

    @property
    def bad(self) -> Night:
        return self.subject.nights[self.last]

    def environment_changes(self) -> list[tuple[str, str, str]]:
        if self.first is None:
            return []
        old, new = (self.subject.runs[place].environment for place in (self.first, self.last))
        values = ((key, old.get(key, ""), new.get(key, "")) for key in sorted({*old, *new}))
        return [(key, before, after) for key, before, after in values if before != after]


def find_all(subjects: list[Subject]) -> list[Finding]:
    """Failures first; then what still costs memory; within each, the latest and causes first."""
    findings: list[Finding] = []
    for subject in subjects:
        findings += failing_streak(subject)
        for series in subject.series():
            findings += changes_in(subject, series)
    return sorted(
        findings,
        key=lambda f: (
            f.kind != "failing",
            not (f.is_current and f.size >= 0),
            len(f.subject.nights) - f.last,
            pools.causes_first(f.pool),
        ),
    )


def failing_streak(subject: Subject) -> Iterator[Finding]:
    """An unjudged night neither starts nor ends a streak."""
    good = None
    failures: list[int] = []
    for place, run in enumerate(subject.runs):
        if run.verdict == "pass":
            good, failures = place, []
        elif run.verdict == "regression":
            failures.append(place)
    if not failures:
        return
    failure = subject.runs[failures[-1]].failure
    known = failure or Failure("", "", "", "", "", 0, 0, "")
    yield Finding(
        *("failing", subject, good, failures[0], known.process, known.pool),
        before=known.baseline,
        after=known.measured,
        size=known.measured - known.baseline,
        failure=failure,
    )


def changes_in(subject: Subject, series: Series) -> Iterator[Finding]:
    failure = subject.runs[series.places[-1]].failure
    # The gate has run a noisy failure twice, so it need not wait for a second night.
    is_confirmed = bool(failure) and series.peaks[-1].peak > (series.peaks[-1].allowed or 0) > 0
    for change in Detector(series.peaks, is_confirmed=is_confirmed).changes():
        peaks = series.peaks[change.first : change.last + 1]
        baselines = [peak.baseline for peak in peaks if peak.baseline is not None]
        yield Finding(
            *(change.kind, subject, series.places[change.first], series.places[change.last]),
            process=series.process,
            pool=series.pool,
            before=peaks[0].peak,
            after=peaks[-1].peak,
            size=change.size if change.kind == "creep" else peaks[-1].peak - peaks[0].peak,
            updates=sum(new > old for old, new in zip(baselines, baselines[1:])),
            is_current=change.is_current,
        )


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
