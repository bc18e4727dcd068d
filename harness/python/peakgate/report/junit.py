"""junit.xml: a suite for each result and a case for each run. Nothing is ever skipped."""

from __future__ import annotations

from typing import NamedTuple

from peakgate.support.result import Results, Run, Status, as_lines

MOST_SITES = 5
_UNJUDGED = Status("unjudged", "doubt")
# As html.escape, whose module is slow to import.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"})


class _Case(NamedTuple):
    outcome: str
    xml: str


def junit_xml(results: Results) -> str:
    lines = []
    every_case = []
    for result in results.results:
        suite = f"peakgate.{result.origin}" if result.origin else "peakgate"
        cases = [_case_of(run, suite) for run in result.runs]
        cases = cases or [_case(suite, "result", _UNJUDGED, "the result has no runs", [])]
        lines.append(f'  <testsuite name="{_text(suite)}" {_totals(cases)} skipped="0">')
        lines += [*(case.xml for case in cases), "  </testsuite>"]
        every_case += cases
    opening = f'<testsuites name="peakgate" {_totals(every_case)}>'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', opening, *lines, "</testsuites>\n"])


def _case_of(run: Run, suite: str) -> _Case:
    name = run.name if run.command else f"{run.name} [{run.variant}]"
    details = list(as_lines(run.account.all_facts, MOST_SITES))
    name += " (canary)" * run.canary
    return _case(f"{suite}.{run.device}", name, run.account.status, run.account.headline, details)


def _case(group: str, name: str, status: Status, message: str, details: list[str]) -> _Case:
    message = f"{status.name}: {message}"
    outcome = {"bad": "failure", "good": "system-out"}.get(status.tone, "error")
    attributes = ""
    if status.tone != "good":
        kind = (status if status.needs_attention else _UNJUDGED).name.replace(" ", "_")
        attributes = f' type="{kind}" message="{_text(message)}"'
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
