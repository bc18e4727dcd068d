"""Chooses what is said about a run, so that the page and the CI files say the same."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from peakgate.report import phrases
from peakgate.report.faults import Fault, faults_of, warnings_of
from peakgate.report.model import Forecast, Run, Site
from peakgate.report.status import Status, status_of
from peakgate.support.text import count_of, format_size, shell_line

MOST_OF_A_KIND = 8


class Fact(NamedTuple):
    label: str
    text: str
    is_code: bool = False
    site: Site | None = None


def fault_facts(fault: Fault, most_sites: int) -> Iterator[Fact]:
    """By how much, where to look, who holds it, and what to do."""
    if fault.level:
        yield Fact("Level", phrases.describe_comparison(fault.level))
    if fault.growth and (fault.growth.baseline or not fault.finding):  # Else the finding says it.
        yield Fact("Growth", phrases.describe_comparison(fault.growth))
    if fault.finding:
        yield Fact("Found", phrases.describe_finding(fault.finding))
    for site in fault.sites[:most_sites]:
        text = f"{phrases.describe_frame(site)}: {phrases.describe_site_size(site)}"
        yield Fact("Where", text, site=site)
    if fault.holder:
        yield Fact("Holder", fault.holder, is_code=True)
    yield Fact("Advice", phrases.advice_for(fault))


def main_facts(run: Run, most_sites: int) -> Iterator[Fact]:
    """What explains the run's headline."""
    status = status_of(run)
    faults = faults_of(run)
    if run.reason and run.reason != phrases.headline(run):
        yield Fact("Reason", run.reason)
    if status is Status.CANARY_MISSED:
        yield Fact("Advice", "check the tolerances, and record the baseline of fixed again")
    elif faults and _is_about_a_fault(run):
        yield from fault_facts(faults[0], most_sites)
    yield from _few(
        [
            Fact("Differs", f"{c.key} is {c.measured or 'none'}, and was {c.baseline or 'none'}")
            for c in run.environment_changes
        ]
    )
    if run.virtual_gpu:
        yield Fact("Virtual", phrases.describe_virtual_gpu(run, run.virtual_gpu))


def other_faults(run: Run) -> list[Fault]:
    """Those that `main_facts` leaves out."""
    return faults_of(run)[_is_about_a_fault(run) :]


def _is_about_a_fault(run: Run) -> bool:
    return run.verdict == "regression" or status_of(run) is Status.MEASURED


def other_fault_facts(run: Run) -> Iterator[Fact]:
    """A line for each."""
    facts = []
    for fault in other_faults(run):
        if fault.level or fault.growth:
            facts.append(Fact("Also", phrases.fault_headline(fault)))
        elif fault.finding:
            facts.append(Fact("Warning", phrases.describe_finding(fault.finding)))
    return _few(facts)


def shown_forecasts(run: Run) -> list[Forecast]:
    """The soonest for each kind of memory. After running out, they are no longer forecasts."""
    soonest: dict[tuple[str, str], Forecast] = {}
    for forecast in run.forecasts:
        if forecast.shown and run.outcome != "out_of_memory":
            soonest.setdefault((forecast.process, forecast.pool), forecast)
    return list(soonest.values())


def remarks(run: Run) -> Iterator[Fact]:
    yield from _few([Fact("Forecast", phrases.describe_forecast(f)) for f in shown_forecasts(run)])
    told = {fault.finding for fault in faults_of(run)}
    findings = run.findings if run.verb == "run" else warnings_of(run)
    yield from _few([Fact("Seen", phrases.describe_finding(f)) for f in findings if f not in told])
    caught = [event for event in run.out_of_memory if not event.fatal]
    if caught:
        first = caught[0]
        yield Fact(
            "Note",
            f"the program caught {count_of(len(caught), 'out-of-memory error')} and went on; the "
            f"first was a request for {format_size(first.requested or 0)} of {first.pool} "
            f"in epoch {first.epoch}, {first.phase}",
        )
    yield from (Fact("Absent", f"pool {pool}: {why}") for pool, why in run.unmeasured.items())
    yield from _few(
        [
            Fact(
                "Better",
                f"{phrases.place_of(better.pool, better.process)} {better.measure} in "
                f"{better.phase}: down by {phrases.amount(better, -better.rise)}, "
                f"to {phrases.amount(better, better.measured)}",
            )
            for better in run.improvements
        ]
    )
    yield from (Fact("Note", note) for note in run.notes)


def commands(run: Run) -> Iterator[Fact]:
    if run.reproduce:
        yield Fact("Reproduce", shell_line(run.reproduce), is_code=True)
    elif run.command:
        yield Fact("Command", shell_line(run.command), is_code=True)
    label = _reason_to_record(run)
    if label and run.record:
        yield Fact(label, shell_line(run.record), is_code=True)


def _reason_to_record(run: Run) -> str:
    lacks_ranks = run.ranks is not None and len(run.ranks.measured) < run.ranks.world_size
    if run.verb != "check" or not run.was_measured or lacks_ranks:
        return ""
    status = status_of(run)
    if status is Status.CANARY_MISSED:
        return "To record"
    if status is Status.UNJUDGED and not run.canary:
        return "If it is meant" if run.has_baseline else "To record"
    if run.variant != "fixed":  # A look at another variant should not replace the baseline.
        return ""
    if status is Status.REGRESSION:
        return "If it is meant"
    return "Keep the gain" if run.improvements else ""


def all_facts(run: Run, most_sites: int) -> list[Fact]:
    return [*main_facts(run, most_sites), *other_fault_facts(run), *remarks(run), *commands(run)]


def as_lines(facts: list[Fact]) -> list[str]:
    lines = []
    for fact in facts:
        lines.append(f"{fact.label}: {fact.text}")
        if fact.site and fact.site.source:
            lines.append(f"Source: {fact.site.source.strip()}")
    return lines


def _few(facts: list[Fact]) -> Iterator[Fact]:
    yield from facts[:MOST_OF_A_KIND]
    if len(facts) > MOST_OF_A_KIND:
        yield Fact(facts[-1].label, f"and {len(facts) - MOST_OF_A_KIND} more; see result.json")
