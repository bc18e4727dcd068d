"""The pieces that the lead and the runs' sections share."""

from __future__ import annotations

import re
from itertools import groupby
from typing import Iterable

from peakgate.report import phrases
from peakgate.report.facts import Fact, commands
from peakgate.report.model import Run, Site
from peakgate.report.page.markup import Html, disclosure, join, tag
from peakgate.report.status import Status
from peakgate.support.text import clipped, printable

LONGEST_SOURCE_LINE = 400


def badge(status: Status, text: str = "") -> Html:
    sign = tag("span", status.sign, aria_hidden="true")
    return tag(f"span.badge.{status.tone}", sign, " ", text or status.value)


def fact_list(facts: Iterable[Fact]) -> Html | None:
    rows = []
    for label, alike in groupby(facts, key=lambda fact: fact.label):
        rows.append(tag("div", tag("dt", label), *(tag("dd", _fact(fact)) for fact in alike)))
    return tag("dl", *rows) if rows else None


def _fact(fact: Fact) -> Html:
    if fact.site:
        return _site(fact.site)
    if fact.is_code:
        return tag("code.strong", fact.text)
    # peakgate's own sentences quote code in backticks. Inside a word, one is part of a name.
    parts = re.split(r"(?<!\S)`([^`]+)`(?![^\s.,;:)])", fact.text)
    return join(tag("code", part) if i % 2 else part for i, part in enumerate(parts))


def _site(site: Site) -> Html:
    source = clipped(site.source.strip(), LONGEST_SOURCE_LINE)
    frames = [tag("li", tag("code", phrases.describe_frame(frame))) for frame in site.stack]
    return tag(
        "div.site",
        tag("code.strong", phrases.location_of(site)),
        join([" in ", tag("code", site.function)]) if site.function else None,
        tag("pre", source) if source else None,
        tag("div.quiet", phrases.describe_site_size(site)),
        disclosure("Stack, innermost first", tag("ol", *frames)) if frames else None,
    )


def command_list(run: Run) -> Html:
    blocks: list[Html] = []
    for fact in commands(run):
        is_first = not blocks
        folder = f" in {printable(run.folder)}" if run.folder and is_first else ""
        button = tag("button.copy", "Copy", type="button", hidden=True)
        heading = tag("div", tag("b", fact.label), tag("span.quiet", folder))
        blocks.append(tag("div.command", heading, button, tag("pre", fact.text)))
    return join(blocks)
