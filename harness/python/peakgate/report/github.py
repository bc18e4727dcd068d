"""GitHub's workflow commands, which put each run's fault on the line that allocated it."""

from __future__ import annotations

import os
from pathlib import Path

from peakgate.support.result import Fault, Results, Run, as_lines
from peakgate.support.text import clipped, shown_path

MOST_SHOWN = 10  # Of each level; GitHub drops the rest of a step's without a word.
MOST_SITES = 3
LONGEST_LINE = 500
LONGEST_PATH = 4096


def annotations_of(results: Results, repository: Path) -> list[str]:
    """One line for each run that failed, could not be judged, or has a warning; worst first."""
    errors = [
        _command("error", {"title": "peakgate: unjudged"}, [f"{r.origin} has no runs".strip()])
        for r in results.results
        if not r.runs
    ]
    warnings = []
    for run in results.worst_first:
        account, status = run.account, run.account.status
        if status.needs_attention:
            fault = account.worst_fault if status.tone == "bad" else None
            place = _place(run, fault, repository) if fault else {}
            title = f"peakgate {status.name}: {run.title}"
            lines = [account.headline, *as_lines(account.main + account.commands, MOST_SITES)]
            errors.append(_command("error", {**place, "title": title}, lines))
        elif fault := account.warning:
            properties = {**_place(run, fault, repository), "title": f"peakgate: {run.title}"}
            headlines = dict.fromkeys([account.headline, fault.headline])
            lines = [*headlines, *as_lines(fault.facts, MOST_SITES)]
            warnings.append(_command("warning", properties, lines))
    return _few("error", errors) + _few("warning", warnings)


def _few(level: str, lines: list[str]) -> list[str]:
    if len(lines) <= MOST_SHOWN:
        return lines
    rest = f"{len(lines) - MOST_SHOWN + 1} more runs; see the job's summary"
    return [*lines[: MOST_SHOWN - 1], _command(level, {"title": "peakgate"}, [rest])]


def _place(run: Run, fault: Fault, repository: Path) -> dict[str, str]:
    """The first site or, if that is outside the repository, its nearest caller inside."""
    site = next((fact.site for fact in fault.facts if fact.site), None)
    for frame in [site.place, *site.stack] if site else []:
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
