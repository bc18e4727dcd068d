"""The findings for the terminal, for a CI summary, and for programs."""

from __future__ import annotations

import json
from typing import Iterator

import msgspec

from peakgate.history.analysis import Finding, History, Subject
from peakgate.history.night import Night
from peakgate.history.phrases import Phrases, kind_label
from peakgate.support.text import brief, code_span, count_of

FINDINGS_FORMAT = 1
PAGE = "history.html"
MOST_IN_TERMINAL = 20
MOST_IN_MARKDOWN = 5
RECENT_NIGHTS = 14
NOTHING_FOUND = "No failure, step or creep."


def terminal_lines(history: History) -> Iterator[str]:
    phrases = Phrases(history.commits)
    shown = history.leading(MOST_IN_TERMINAL)
    for finding in shown:
        label = kind_label(finding).upper() if finding.kind == "failing" else kind_label(finding)
        yield f"{label:<10} {phrases.title(finding.subject)}: {phrases.what(finding)}"
        yield f"{'':<10} {phrases.when(finding)}"
        if phrases.bisection(finding):
            yield f"{'':<10} narrow it with: {phrases.bisection(finding)}"
    if len(shown) < len(history.findings):
        yield f"and {len(history.findings) - len(shown)} more; see history.json"
    yield f"{history.extent()}. {'' if shown else NOTHING_FOUND}".strip()


def news(history: History, added: list[Night]) -> list[Finding]:
    """In what the night ran: failures, and recent rises that are not just a failure over again."""
    ran = {(run.name, run.device) for night in added or history.nights for run in night.runs}
    own = [f for f in history.findings if (f.subject.name, f.subject.device) in ran]
    failures = [finding for finding in own if finding.kind == "failing"]
    told = {(failure.subject, failure.last) for failure in failures}
    rises = [
        finding
        for finding in own[len(failures) :]
        if finding.is_current
        and finding.size > 0
        and len(finding.subject.nights) - finding.last <= RECENT_NIGHTS
        and (finding.kind == "creep" or (finding.subject, finding.last) not in told)
    ]
    return failures + rises[:MOST_IN_MARKDOWN]


def _code(text: str) -> str:
    return code_span(brief(text))


def to_markdown(history: History, added: list[Night], *, has_page: bool) -> str:
    """For the top of a night's summary."""
    phrases = Phrases(history.commits, _code)
    lines = []
    for finding in news(history, added):
        lines.append(
            f"- **{kind_label(finding).capitalize()}** {phrases.title(finding.subject)} "
            f"{phrases.when(finding)}: {phrases.what(finding)}."
        )
        if phrases.bisection(finding):
            lines[-1] += f" Narrow it with {phrases.bisection(finding)}."
    closing = f"[History]({PAGE})" if has_page else "History"
    closing += f" of {history.extent()}: {count_of(len(history.findings), 'finding')}."
    if history.damaged:
        closing += f" Left out: {', '.join(map(_code, history.damaged[:MOST_IN_MARKDOWN]))}."
    return "\n".join([*lines, "", closing]).lstrip() + "\n"


def to_json(history: History, plots: dict[Subject, str]) -> str:
    document = {
        "format": FINDINGS_FORMAT,
        "nights": len(history.nights),
        "damaged": history.damaged,
        "findings": [finding_to_json(finding) for finding in history.findings],
        "subjects": [
            {"name": s.name, "device": s.device, "nights": len(s.nights), "plot": plots.get(s)}
            for s in history.subjects
        ],
    }
    return json.dumps(msgspec.to_builtins(document), indent=2) + "\n"


def finding_to_json(finding: Finding) -> dict[str, object]:
    good, bad = finding.good, finding.bad
    return {
        "kind": finding.kind,
        "name": finding.subject.name,
        "device": finding.subject.device,
        "process": finding.process,
        "pool": finding.pool,
        "from_commit": good.commit if good else None,
        "to_commit": bad.commit,
        "from_time": good.time if good else None,
        "to_time": bad.time,
        "before": finding.before,
        "after": finding.after,
        "bytes": finding.size,
        "updates": finding.updates,
        "current": finding.is_current,
        "failure": finding.failure,
        "environment_changes": [
            {"key": key, "before": before, "after": after}
            for key, before, after in finding.environment_changes()
        ],
    }
