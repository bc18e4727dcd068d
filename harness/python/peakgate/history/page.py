"""The history as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import base64
import html
from typing import Iterator

from peakgate.history.analysis import History
from peakgate.history.findings import Finding
from peakgate.history.phrases import Phrases, kind_label
from peakgate.history.series import Subject
from peakgate.history.summary import NOTHING_FOUND
from peakgate.support.pools import TABLE, family_of, meanings
from peakgate.support.text import brief, count_of

MOST_AT_TOP = 8
MOST_FOR_A_SUBJECT = 100
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>peakgate history</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 960px;
       margin: 0 auto; padding: 0 1em 2em; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin: 2em 0 .5em; padding-top: .6em; border-top: 1px solid #ddd; }
ul { list-style: none; padding: 0; }
li { margin: .5em 0; padding: .2em .7em; border-left: 4px solid #999; }
li.rise { border-color: #e69f00; }
li.failing { border-color: #b00020; background: #fdf0f2; }
a { color: #005a8e; }
nav a { display: inline-block; margin-right: 1.2em; }
summary { cursor: pointer; }
.plot { overflow-x: auto; }
.plot img { width: 100%; min-width: 640px; }
</style>
"""


def escape(text: str) -> str:
    return html.escape(brief(text))


def to_page(history: History, plots: dict[Subject, bytes]) -> str:
    return HEAD + "\n".join(body(history, plots)) + "\n</html>\n"


def body(history: History, plots: dict[Subject, bytes]) -> Iterator[str]:
    phrases = Phrases(history.commits, escape)
    links = {
        subject: f'<a href="#s{number}">{phrases.title(subject)}</a>'
        for number, subject in enumerate(history.subjects)
    }

    def listed(findings: list[Finding]) -> str:
        return f"<ul>{''.join(item(f, phrases, links[f.subject]) for f in findings)}</ul>"

    yield "<h1>Memory history</h1>"
    counted = (
        f"{count_of(len(history.findings), 'finding')}." if history.findings else NOTHING_FOUND
    )
    yield f"<p>{history.extent()}. {counted}</p>"
    yield listed(history.leading(MOST_AT_TOP))
    for problem in history.damaged:
        yield f"<p>Left out: {html.escape(brief(problem, 1000))}</p>"
    yield f"<nav>{' '.join(links.values())}</nav>"
    for number, (subject, own) in enumerate(history.by_subject().items()):
        yield f'<h2 id="s{number}">{phrases.title(subject)}</h2>'
        if subject in plots:
            image = base64.b64encode(plots[subject]).decode()
            yield (
                f'<div class="plot"><img alt="The peaks of {phrases.title(subject)}, by night" '
                f'src="data:image/png;base64,{image}"></div>'
            )
        else:
            yield "<p>There is no plot.</p>"
        if own:
            yield f"<details><summary>{count_of(len(own), 'finding')}</summary>"
            yield listed(own[:MOST_FOR_A_SUBJECT])
            yield "<p>The rest are in history.json.</p>" * (len(own) > MOST_FOR_A_SUBJECT)
            yield "</details>"
    peaks = (peak for subject in history.subjects for run in subject.runs for peak in run.peaks)
    shown = set(map(family_of, {peak.pool for peak in peaks}))
    yield "<h2>Pools</h2>" * bool(shown)
    for name, meaning in meanings({name: TABLE[name].label for name in TABLE if name in shown}):
        yield f"<p><b>{html.escape(name)}</b>: {html.escape(meaning)}</p>"


def item(finding: Finding, phrases: Phrases, link: str) -> str:
    is_rise = finding.is_current and finding.size > 0
    style = "failing" if finding.kind == "failing" else "rise" if is_rise else "past"
    command = phrases.bisection(finding)
    return (
        f'<li class="{style}"><b>{kind_label(finding).capitalize()}</b> {link}: '
        f"{phrases.what(finding)}<br>{phrases.when(finding)}"
        f"{f'<br><code>{command}</code>' if command else ''}</li>"
    )
