"""The top of the page: the verdict, and the run that most needs a reader."""

from __future__ import annotations

from typing import Sequence

from peakgate.report.facts import main_facts, remarks
from peakgate.report.model import Result, Run
from peakgate.report.page.markup import Html, tag
from peakgate.report.page.parts import command_list, fact_list
from peakgate.report.page.pictures import Gallery
from peakgate.report.phrases import headline, title_of
from peakgate.report.status import Status, overall_status, status_of, tally

MOST_SITES = 1


def banner(results: Sequence[Result]) -> Html:
    status = overall_status(results)
    sign = tag("span.sign", status.sign, aria_hidden="true")
    extent = f" ({len(results)} results)" if len(results) > 1 else ""
    return tag(
        f"header.{status.tone}",
        tag(
            "div.column",
            tag("h1", sign, status.value.capitalize()),
            tag("p", tally(results), extent),
        ),
    )


def lead_section(run: Run, anchor: str, gallery: Gallery) -> Html:
    status = status_of(run)
    kind = "Worst regression" if status is Status.REGRESSION else status.value.capitalize()
    if status in (Status.MEASURED, Status.PASS):
        kind = "Warning"
    facts = list(main_facts(run, MOST_SITES))
    if status in (Status.UNJUDGED, Status.PASS):
        facts += remarks(run)  # They say what could not be measured, or what nearly failed.
    focus = None if status.is_error else gallery.focus(run)
    return tag(
        f"section.lead.{status.tone}",
        tag("p.kicker", tag("b", kind), ": ", tag("a", title_of(run), href=f"#{anchor}")),
        tag("h2", headline(run)),
        tag("div.evidence", fact_list(facts), focus),
        command_list(run),
        id="lead",
    )
