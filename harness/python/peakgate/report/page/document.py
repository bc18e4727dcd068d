"""Gathers what page.html lays out, and writes the page with its plots."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Callable, Iterator

from peakgate.plots.picture import Picture
from peakgate.plots.sheets import sheets_of, variant_order
from peakgate.report.page import PAGE_NAME, PAGE_SIGNATURE
from peakgate.report.page.peak import view_of
from peakgate.report.page.pictures import Draw, Gallery, draw_fit_into, draw_into
from peakgate.support.files import write_atomically
from peakgate.support.pages import render
from peakgate.support.pools import in_reading_order, is_virtual, labelled, meanings
from peakgate.support.result import Fact, Fit, Results, Run, with_first_sites
from peakgate.support.text import LONGEST_REPEATED_NAME, clipped, format_size

HERE = Path(__file__).parent
# peakgate's own sentences quote code in backticks. Inside a word, one is part of a name.
_QUOTED_CODE = re.compile(r"(?<!\S)`([^`]+)`(?![^\s.,;:)])")


def write_page(results: Results, out: Path) -> list[str]:
    """Returns why plots are missing, if any are."""
    page, problems = make_page(results, partial(draw_into, out), partial(draw_fit_into, out))
    write_atomically(out / PAGE_NAME, page)
    return problems


def make_page(
    results: Results, draw: Draw, draw_fit: Callable[[Fit, int], Picture | str] | None = None
) -> tuple[str, list[str]]:
    """The page, and why plots are missing from it."""
    gallery = Gallery(sheets_of(results.runs), draw)
    fits = [
        (fit, draw_fit(fit, number) if draw_fit and fit.range.name else None)
        for number, fit in enumerate(results.fits)
    ]
    gallery.problems += [
        why for _, why in fits if isinstance(why, str) and why not in gallery.problems
    ]
    groups: dict[tuple[str, str, str], list[Run]] = {}
    for run in results.worst_first:
        groups.setdefault((run.origin, run.name, run.device), []).append(run)
    style, script = ((HERE / name).read_text("utf-8") for name in ("page.css", "page.js"))
    labels = {name: row.label for result in results.results for name, row in result.pools.items()}
    page = render(
        HERE / "page.html",
        results=results,
        groups=list(groups.values()),
        gallery=gallery,
        fits=fits,
        signature=PAGE_SIGNATURE,
        style=style,
        script=script,
        pools=meanings(labels),
        digest=_digest,
        labelled=labelled,
        peak_view=view_of,
        by_label=_by_label,
        by_variant=partial(sorted, key=variant_order),
        split_at_code=_QUOTED_CODE.split,
        peak_rows=lambda run: list(_peak_rows(run)),
    )
    return page, gallery.problems


def _by_label(facts: list[Fact], most_sites: int) -> list[list[Fact]]:
    shown = with_first_sites(facts, most_sites)
    return [list(alike) for _, alike in groupby(shown, key=lambda fact: fact.label)]


def _peak_rows(run: Run) -> Iterator[list[str]]:
    for process in run.processes:
        highest: dict[str, tuple[int, int]] = {}
        for epoch in process.epochs:
            for pool, levels in epoch.pools.items():
                peak = (levels.peak, epoch.index)
                highest[pool] = max(peak, highest.get(pool, peak))
        for pool in in_reading_order(highest):
            if gated := process.epoch_peaks.get(pool):
                top = max(gated, key=lambda peak: peak.measured)
                when = "all" if process.has_one_peak_for_all_epochs(pool) else str(top.epoch)
                cells = [when, *map(format_size, (top.measured, top.baseline, top.allowed))]
            else:
                size, index = highest[pool]
                cells = [str(index), format_size(size), "", ""]
            name = labelled(pool, run.device) if is_virtual(run.device) else pool
            yield [clipped(process.role, LONGEST_REPEATED_NAME), name, *cells]


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
