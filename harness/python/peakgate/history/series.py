"""Regroups the nights by what was measured."""

from __future__ import annotations

from dataclasses import dataclass, field

from peakgate.history.night import Night, Peak, Run
from peakgate.support import pools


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
