"""The list of runs: a section for each name and device, with its variants side by side."""

from __future__ import annotations

from typing import NamedTuple

from peakgate.plots.sheets import variant_order
from peakgate.report import facts, phrases
from peakgate.report.faults import worst_fault, worst_first
from peakgate.report.model import Process, Run
from peakgate.report.page.markup import Html, disclosure, join, table, tag
from peakgate.report.page.parts import badge, command_list, fact_list
from peakgate.report.page.pictures import Gallery
from peakgate.report.status import Status, status_of
from peakgate.support.pools import in_reading_order, is_virtual, labelled
from peakgate.support.text import LONGEST_REPEATED_NAME, clipped, count_of, format_size

MOST_SITES = 10
MOST_OTHER_FAULTS = 12


class Group(NamedTuple):
    anchor: str
    runs: list[Run]  # Worst first.


def groups_of(runs: list[Run]) -> list[Group]:
    """Worst first."""
    by_key: dict[tuple[str, str, str], list[Run]] = {}
    for run in worst_first(runs):
        by_key.setdefault((run.origin, run.name, run.device), []).append(run)
    return [Group(f"run-{number}", own) for number, own in enumerate(by_key.values(), 1)]


def group_section(group: Group, gallery: Gallery, lead: Run | None, *, is_open: bool) -> Html:
    worst = group.runs[0]
    runs = sorted(group.runs, key=variant_order)
    status = status_of(worst)
    place = f" on {labelled(worst.device)}" + (f" in {worst.origin}" if worst.origin else "")
    summary = tag(
        "summary",
        tag("span.name", tag("b", worst.name), tag("span.quiet", place)),
        " ",
        tag("span.badges", *(_run_badge(run) for run in runs)),
        " ",
        tag("span.gist", phrases.headline(worst) if status.needs_attention else _gist(worst)),
    )
    return tag(
        f"details.group.{status.tone}",
        summary,
        _plots(worst, gallery),
        tag("div.variants", *(_run_section(run, is_lead=run is lead) for run in runs)),
        id=group.anchor,
        open=is_open,
        data_attention=status.needs_attention,
    )


def _run_badge(run: Run) -> Html:
    status = status_of(run)
    return badge(status, "" if run.command else f"{run.variant}: {status.value}")


def _gist(run: Run) -> str:
    peaks = ", ".join(f"{kind} {size}" for kind, size in phrases.highest_peaks(run).items())
    fault = worst_fault(run) if status_of(run) is not Status.CANARY_CAUGHT else None
    warning = f"warning: {phrases.fault_headline(fault)}" if fault else ""
    return "; ".join(filter(None, [warning, peaks and f"peaks: {peaks}"]))


def _plots(worst: Run, gallery: Gallery) -> Html:
    sheets, left_out = gallery.sheets_beside(worst)
    if len(sheets) == 1:
        return gallery.sheet(sheets[0])
    fault = worst_fault(worst)
    regressed = {regression.process for regression in worst.regressions}
    sheets = sorted(sheets, key=lambda sheet: not fault or sheet.role != fault.process)
    parts = []
    for sheet in sheets:
        is_over = sheet.role in regressed and status_of(worst).is_failure
        mark = badge(Status.REGRESSION) if is_over else None
        summary = join(["Curves of ", tag("b", sheet.role), " ", mark])
        parts.append(disclosure(summary, gallery.sheet(sheet), is_open=sheet is sheets[0]))
    if left_out:
        more = f"And {left_out:,} more; "
        command = tag("code", "python -m peakgate.plots result.json plots")
        parts.append(tag("p.quiet", more, command, " draws every process."))
    return join(parts)


def _run_section(run: Run, *, is_lead: bool) -> Html:
    """The lead has told its run's main facts already, so they are folded away here."""
    main = fact_list(facts.main_facts(run, MOST_SITES))
    rest = list(facts.remarks(run))
    environment = ([key, value] for key, value in run.environment.items())
    peaks = [row for process in run.processes for row in _peak_rows(process, run.device)]
    return tag(
        "section.run",
        tag("h3", _run_badge(run), " ", phrases.headline(run)),
        disclosure("As above, with all its sites", main) if is_lead and main else main,
        *_other_faults(run),
        fact_list([*rest, *_extent(run)]),
        None if is_lead else command_list(run),
        disclosure("Highest epoch peaks", table(_PEAK_HEADER, peaks, "peaks")) if peaks else None,
        disclosure("Environment", table(["key", "value"], environment, "pairs"))
        if run.environment
        else None,
    )


def _other_faults(run: Run) -> list[Html]:
    faults = facts.other_faults(run)
    parts = []
    for fault in faults[:MOST_OTHER_FAULTS]:
        label = "Also: " if fault.level or fault.growth else "Warning: "
        summary = join([tag("b", label), phrases.fault_headline(fault)])
        parts.append(disclosure(summary, fact_list(facts.fault_facts(fault, MOST_SITES))))
    if len(faults) > len(parts):
        parts.append(tag("p.quiet", f"And {len(faults) - len(parts)} more; see result.json."))
    return parts


def _extent(run: Run) -> list[facts.Fact]:
    if not run.processes:
        return []
    first = run.processes[0]
    batches = sum(epoch.steps for epoch in first.epochs)
    steps = batches if run.training_steps is None else run.training_steps
    counts = [
        (count_of(len(first.epochs), "epoch"), first.sources.epochs),
        (count_of(steps, "step"), first.sources.steps),
    ]
    parts = [f"{count} from {source}" if source else count for count, source in counts]
    if batches > steps:
        parts.append(f"{batches - steps:,} other batch" + "es" * (batches - steps > 1))
    if len(run.processes) > 1:
        parts.append(f"{len(run.processes)} processes")
    return [facts.Fact("Length", ", ".join(parts))]


_PEAK_HEADER = ["process", "pool", "epoch", "peak", "baseline", "allowed"]


def _peak_rows(process: Process, device: str) -> list[list[str]]:
    highest: dict[str, tuple[int, int]] = {}
    for epoch in process.epochs:
        for pool, levels in epoch.pools.items():
            peak = (levels.peak, epoch.index)
            highest[pool] = max(peak, highest.get(pool, peak))
    rows = []
    for pool in in_reading_order(highest):
        if gated := process.epoch_peaks.get(pool):
            top = max(gated, key=lambda peak: peak.measured)
            when = "all" if process.has_one_peak_for_all_epochs(pool) else str(top.epoch)
            cells = [when, *map(format_size, (top.measured, top.baseline, top.allowed))]
        else:
            size, index = highest[pool]
            cells = [str(index), format_size(size), "", ""]
        name = labelled(pool, device) if is_virtual(device) else pool
        rows.append([clipped(process.role, LONGEST_REPEATED_NAME), name, *cells])
    return rows
