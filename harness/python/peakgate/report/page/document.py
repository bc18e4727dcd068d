"""Puts the page together, and writes it with its plots."""

from __future__ import annotations

import base64
import hashlib
from functools import partial
from pathlib import Path
from typing import Sequence

from peakgate.plots.sheets import sheets_of
from peakgate.report.faults import noteworthy
from peakgate.report.model import Result
from peakgate.report.page import PAGE_NAME, PAGE_SIGNATURE
from peakgate.report.page.groups import Group, group_section, groups_of
from peakgate.report.page.lead import banner, lead_section
from peakgate.report.page.markup import Html, disclosure, join, table, tag
from peakgate.report.page.pictures import Draw, Gallery, draw_into
from peakgate.report.status import overall_status, runs_of, tally
from peakgate.support.files import write_atomically
from peakgate.support.pools import FIRST_POOLS, meanings
from peakgate.support.text import count_of

FEWEST_GROUPS_TO_FILTER = 6
TERMS = [
    ["virtual", "PyTorch's own allocator ran, with no GPU. Reserved memory is an estimate."],
    ["above start", "Less the level after the first step, so that small changes show."],
    ["set apart", "What a figure is judged without: the imports, or the level at the start."],
    ["leak", "Blocks outlive their step, and are still piling up when the run ends."],
    ["accumulation", "They pile up through an epoch and are then freed."],
    ["carry_over", "Born in one phase, and still held through the next."],
    ["spike", "A phase takes, and gives back, far more than a usual step."],
    ["plateau", "It grew and then slowed or stopped: a cache or lazy state."],
    ["allowance", "How far a figure may exceed its baseline and still pass."],
    ["canary", "A known bug that is run to prove the gate. It must be caught."],
]


def write_page(results: Sequence[Result], out: Path) -> list[str]:
    """Returns why plots are missing, if any are."""
    page, problems = make_page(results, partial(draw_into, out))
    write_atomically(out / PAGE_NAME, page)
    return problems


def make_page(results: Sequence[Result], draw: Draw) -> tuple[str, list[str]]:
    """The page, and why plots are missing from it."""
    gallery = Gallery(sheets_of(runs_of(results)), draw)
    return _document(results, gallery), gallery.problems


def _document(results: Sequence[Result], gallery: Gallery) -> str:
    style, script = (
        Path(__file__).with_name(n).read_text("utf-8") for n in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; "
        f"script-src '{_digest(script)}'; base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Html(PAGE_SIGNATURE),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"peakgate {overall_status(results).value}: {tally(results)}"),
        tag("link", rel="icon", href="data:,"),  # Else a browser asks the server for one.
        tag("style", Html(style)),
    )
    body = tag("body", banner(results), _main(results, gallery), tag("script", Html(script)))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _main(results: Sequence[Result], gallery: Gallery) -> Html:
    runs = runs_of(results)
    groups = groups_of(runs)
    lead = next(iter(noteworthy(runs)), None)
    # The lead is the worst run of all, so it is in the first group.
    top = lead_section(lead, groups[0].anchor, gallery) if lead else None
    is_short = len(groups) <= 2  # An open section would push a longer list out of sight.
    sections = [
        group_section(group, gallery, lead, is_open=group is groups[0] and is_short)
        for group in groups
    ]
    return tag(
        "main.column",
        top,
        tag("div.bar", tag("h2", count_of(len(runs), "run")), _controls(groups)),
        *sections,
        tag("p.quiet", "No run matches.", id="no-match", hidden=True),
        tag(
            "footer",
            disclosure("What the words mean", table(["word", "meaning"], _terms(results), "pairs")),
        ),
    )


def _terms(results: Sequence[Result]) -> list[list[str]]:
    labels = {name: pool.label for name, pool in FIRST_POOLS.items()}
    labels.update((name, row.label) for result in results for name, row in result.pools.items())
    return meanings(labels) + TERMS


def _controls(groups: list[Group]) -> Html | None:
    """Hidden until the script shows them, as some CI services forbid scripts."""
    if len(groups) < FEWEST_GROUPS_TO_FILTER:
        return None
    search = tag(
        "input", type="search", id="filter", placeholder="Filter", aria_label="Filter runs"
    )
    only = tag("label", tag("input", type="checkbox", id="only-problems"), " Only problems")
    unfold = tag("button", "Open all", type="button", id="unfold")
    return tag("div", join([search, only, unfold]), id="controls", hidden=True)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
