"""junit.xml: a suite for each result and a case for each run. Nothing is ever skipped."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from peakgate.report.facts import all_facts, as_lines
from peakgate.report.model import Result, Run
from peakgate.report.phrases import headline
from peakgate.report.status import Status, status_of

MOST_SITES = 5
# As html.escape, whose module is slow to import.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"})


class _Case(NamedTuple):
    outcome: str
    xml: str


def junit_xml(results: Sequence[Result]) -> str:
    lines = []
    every_case = []
    for result in results:
        suite = f"peakgate.{result.origin}" if result.origin else "peakgate"
        cases = [_case_of(run, suite) for run in result.runs]
        cases = cases or [_case(suite, "result", Status.UNJUDGED, "the result has no runs", [])]
        lines.append(f'  <testsuite name="{_text(suite)}" {_totals(cases)} skipped="0">')
        lines += [*(case.xml for case in cases), "  </testsuite>"]
        every_case += cases
    opening = f'<testsuites name="peakgate" {_totals(every_case)}>'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', opening, *lines, "</testsuites>\n"])


def _case_of(run: Run, suite: str) -> _Case:
    name = run.name if run.command else f"{run.name} [{run.variant}]"
    details = as_lines(all_facts(run, MOST_SITES))
    name += " (canary)" * run.canary
    return _case(f"{suite}.{run.device}", name, status_of(run), headline(run), details)


def _case(group: str, name: str, status: Status, message: str, details: list[str]) -> _Case:
    message = f"{status.value}: {message}"
    outcome = "system-out"
    attributes = ""
    if status.needs_attention or status is Status.MEASURED:
        outcome = "failure" if status.is_failure else "error"
        kind = Status.UNJUDGED if status is Status.MEASURED else status
        attributes = f' type="{kind.name.lower()}" message="{_text(message)}"'
    body = _text("\n".join([message, *details]))
    return _Case(
        outcome,
        f'    <testcase classname="{_text(group)}" name="{_text(name)}" time="0">\n'
        f"      <{outcome}{attributes}>{body}</{outcome}>\n"
        "    </testcase>",
    )


def _totals(cases: list[_Case]) -> str:
    outcomes = [case.outcome for case in cases]
    failures, errors = outcomes.count("failure"), outcomes.count("error")
    return f'tests="{len(cases)}" failures="{failures}" errors="{errors}"'


def _text(text: str) -> str:
    # Jenkins and GitLab would publish the file that such a mark names.
    return text.replace("[[ATTACHMENT|", "[[ATTACHMENT |").translate(_ENTITIES)
