"""GitHub's workflow commands, which put each run's fault on the line that allocated it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

from peakgate.report.facts import as_lines, commands, fault_facts, main_facts
from peakgate.report.faults import Fault, cautions_of, warnings_of, worst_fault, worst_first
from peakgate.report.model import Frame, Result, Run, Site
from peakgate.report.phrases import fault_headline, headline, title_of
from peakgate.report.status import Status, runs_of, status_of
from peakgate.support.text import clipped, shown_path

MOST_SHOWN = 10  # Of each level; GitHub drops the rest of a step's without a word.
MOST_SITES = 3
LONGEST_LINE = 500
LONGEST_PATH = 4096


def annotations_of(results: Sequence[Result], repository: Path) -> list[str]:
    """One line for each run that failed, could not be judged, or has a warning; worst first."""
    errors = [
        _command("error", {"title": "peakgate: unjudged"}, [f"{r.origin} has no runs".strip()])
        for r in results
        if not r.runs
    ]
    warnings = []
    for run in worst_first(runs_of(results)):
        status, fault = status_of(run), worst_fault(run)
        if status.needs_attention:
            place = _place(run, fault, repository) if fault and status.is_failure else {}
            title = f"peakgate {status.value}: {title_of(run)}"
            facts = as_lines([*main_facts(run, MOST_SITES), *commands(run)])
            errors.append(_command("error", {**place, "title": title}, [headline(run), *facts]))
        elif status is not Status.CANARY_CAUGHT and (cautions := cautions_of(run)):
            warnings.append(_warning(run, cautions[0], repository, [headline(run)]))
        elif fault and warnings_of(run) and status is not Status.CANARY_CAUGHT:
            warnings.append(_warning(run, fault, repository, []))
    return _few("error", errors) + _few("warning", warnings)


def _warning(run: Run, fault: Fault, repository: Path, lead: list[str]) -> str:
    properties = {**_place(run, fault, repository), "title": f"peakgate: {title_of(run)}"}
    lines = [*lead, fault_headline(fault), *as_lines(list(fault_facts(fault, MOST_SITES)))]
    return _command("warning", properties, lines)


def _few(level: str, lines: list[str]) -> list[str]:
    if len(lines) <= MOST_SHOWN:
        return lines
    rest = f"{len(lines) - MOST_SHOWN + 1} more runs; see the job's summary"
    return [*lines[: MOST_SHOWN - 1], _command(level, {"title": "peakgate"}, [rest])]


def _place(run: Run, fault: Fault, repository: Path) -> dict[str, str]:
    """The first site or, if that is outside the repository, its nearest caller inside."""
    frames: list[Site | Frame] = [*fault.sites[:1], *(fault.sites[0].stack if fault.sites else ())]
    for frame in frames:
        if frame.file and (file := _inside(repository, Path(run.folder, frame.file))):
            return {"file": file, **({"line": str(frame.line)} if frame.line > 0 else {})}
    return {}


def _inside(repository: Path, file: Path) -> str:
    if len(os.fspath(file)) > LONGEST_PATH:  # To resolve it would take quadratic time.
        return ""
    try:
        return shown_path(Path(os.path.realpath(file)).relative_to(os.path.realpath(repository)))
    except ValueError:  # It is elsewhere, or no file can have that name.
        return ""


def _command(level: str, properties: dict[str, str], lines: list[str]) -> str:
    pairs = ",".join(
        f"{key}={_escaped(clipped(value, LONGEST_LINE)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    message = "%0A".join(_escaped(clipped(line, LONGEST_LINE)) for line in lines)
    return f"::{level} {pairs}::{message}"


def _escaped(text: str) -> str:
    """Line ends are already gone."""
    return text.replace("%", "%25")
