"""Sentences about a run, in plain text, shared by all the outputs."""

from __future__ import annotations

from peakgate.report.faults import Fault, fatal_event, worst_fault
from peakgate.report.model import Comparison, Finding, Forecast, Frame, Run, Site, VirtualGpu
from peakgate.report.status import Status, status_of
from peakgate.support.pools import is_estimate, is_host_pool, is_tensor_pool, labelled
from peakgate.support.text import count_of, format_size

_HINTS = {
    "leak": "look for what is kept again and again, and never released",
    "accumulation": "look for what each step keeps until the epoch or phase ends",
    "carry_over": "look for what one phase makes, and could release before the next begins",
    "spike": "look for what that phase holds all at once",
    "plateau": "look for a new cache or lazily made state",
}
_CAPACITY_SOURCES = {
    "limit": " (the limit)",
    "device": " (the GPU's)",
    "machine": " (the machine's)",
}
_UNREMARKABLE = {
    Status.CANARY_MISSED: "the known bug passed its gate",
    Status.UNJUDGED: "could not be judged",
    Status.MEASURED: "not compared with a baseline",
    Status.PASS: "within its baseline",
    Status.RECORDED: "its baseline was recorded",
}


def title_of(run: Run) -> str:
    variant = "" if run.command else f", {run.variant},"
    origin = f" in {run.origin}" if run.origin else ""
    return f"{run.name}{variant} on {labelled(run.device)}{origin}"


def memory_of(pool: str, process: str) -> str:
    name = labelled(pool) + (" tensor memory" if is_tensor_pool(pool) else " memory")
    whose = "all processes together" if process == "tree" else process
    return name if process == "main" else f"{name} of {whose}"


def headline(run: Run) -> str:
    """What happened, in a line."""
    status = status_of(run)
    fault = worst_fault(run)
    if run.outcome == "out_of_memory":
        event = fatal_event(run)
        if event is None:
            return "ran out of memory"
        memory = "host" if is_host_pool(event.pool) else labelled(event.pool, run.device)
        return f"ran out of {memory} memory in epoch {event.epoch}, {event.phase}"
    if status is Status.UNJUDGED:
        return run.reason or _UNREMARKABLE[status]
    if fault and (run.verdict == "regression" or status is Status.MEASURED):
        return fault_headline(fault) + " (an estimate)" * is_estimate(fault.pool, run.device)
    if status is Status.PASS and run.forgiven:
        return "within its baseline, but only in a second run"
    if status is Status.PASS and run.warnings:
        return "within its baseline, with new growth that is too slow to fail"
    return _UNREMARKABLE.get(status) or run.reason or "over its baseline"


def fault_headline(fault: Fault) -> str:
    memory = memory_of(fault.pool, fault.process)
    if fault.level:
        return f"{memory} grew by {format_size(fault.size)}"
    if fault.growth:
        return f"{memory} grows by {format_size(fault.growth.measured)} a step"
    if fault.finding and fault.finding.bytes_per_step:
        return f"{memory} grows by {format_size(fault.finding.bytes_per_step)} a step"
    return f"{memory} ran out"


def amount(comparison: Comparison, size: int) -> str:
    return format_size(size) + ("/step" if comparison.measure == "growth" else "")


def describe_comparison(comparison: Comparison) -> str:
    phase = comparison.phase
    what = {"peak": f"at the peak of {phase}", "end": f"at the end of {phase}"}
    epoch = "" if phase in ("imports", "setup", "teardown") else f", epoch {comparison.epoch}"
    shift = ""
    if abs(comparison.shift) * 100 > abs(comparison.rise):
        direction = "more" if comparison.shift > 0 else "less"
        shift = f", of which {format_size(abs(comparison.shift))} {direction} is set apart"
    return (
        f"{amount(comparison, comparison.baseline)} → {amount(comparison, comparison.measured)} "
        f"{what.get(comparison.measure, f'in {phase}')}{epoch}{shift}; "
        f"up to {amount(comparison, comparison.allowed)} passes"
    )


def describe_finding(finding: Finding) -> str:
    total = format_size(finding.bytes)
    if finding.blocks > 0:
        noun = "tensor" if is_tensor_pool(finding.pool) else "block"
        total += f" in {count_of(finding.blocks, noun)}"
    rate, phase = format_size(finding.bytes_per_step), finding.phase
    details = {
        "leak": f"{rate} a step, from {phase}; {total} by the end",
        "accumulation": f"{rate} a step in {phase}, up to {total}",
        "carry_over": f"{total} from {phase}, held through {finding.held_through}",
        "spike": f"{total} above a usual step, in {phase}",
        "plateau": f"grew by {total}, most in epoch {finding.epoch}"
        + ("" if finding.open else ", and stopped"),
    }.get(finding.shape, f"{total} in {phase}")
    return f"{finding.shape} in {place_of(finding.pool, finding.process)}: {details}"


def place_of(pool: str, process: str) -> str:
    return labelled(pool) + ("" if process == "main" else f" of {process}")


def describe_forecast(forecast: Forecast) -> str:
    capacity = format_size(forecast.capacity) + _CAPACITY_SOURCES.get(forecast.capacity_source, "")
    memory = "the host" if forecast.pool == "rss" else place_of(forecast.pool, forecast.process)
    moment = forecast.runs_out
    if moment is None:
        return (
            f"{memory} never runs out of {capacity}: the epoch ends first, after "
            f"{count_of(forecast.steps, 'step')} and at {format_size(forecast.peak)}"
        )
    condition = "if the epoch is that long"
    if forecast.epoch_steps:
        condition = f"at {count_of(forecast.epoch_steps, 'step')} an epoch"
    return (
        f"{memory} runs out of {capacity} in epoch {moment.epoch}, "
        f"{moment.phase} step {moment.step:,}, {condition}"
    )


def describe_virtual_gpu(run: Run, gpu: VirtualGpu) -> str:
    text = f"{gpu.count} x {gpu.name}" if gpu.count > 1 else gpu.name
    text += ", with no GPU behind it; reserved memory is an estimate"
    if run.made_up:
        text += f", and so is every figure after {location_of(run.made_up[0])}"
    return text


def advice_for(fault: Fault) -> str:
    default = "look for what is larger, or lives longer, in that phase"
    return fault.advice or _HINTS.get(fault.shape, default)


def location_of(frame: Frame | Site) -> str:
    """Stripped code has only its module."""
    if frame.file:
        return f"{frame.file}:{frame.line}" if frame.line > 0 else frame.file
    return frame.module or "unknown code"


def describe_frame(frame: Frame | Site) -> str:
    return location_of(frame) + (f" in {frame.function}" if frame.function else "")


def describe_site_size(site: Site) -> str:
    parts = [format_size(site.bytes)]
    if site.estimated:
        parts = [f"about {parts[0]} (estimated)"]
    if site.baseline is not None:
        parts.append(f"was {format_size(site.baseline)}")
    if site.born:
        parts.append(f"born in {site.born}")
    if site.released:
        parts.append(f"released in {site.released}")
    return ", ".join(parts)


def highest_peaks(run: Run) -> dict[str, str]:
    """Over all epochs and processes, under "device", "cpu" and "heap" where they were measured."""
    peaks: dict[str, list[int]] = {"device": [], "cpu": [], "heap": []}
    epochs = (epoch for process in run.processes for epoch in process.epochs)
    figures = [(pool, levels.peak) for epoch in epochs for pool, levels in epoch.pools.items()]
    late = (r for r in run.regressions if r.phase == "teardown" and not r.process.endswith("tree"))
    figures += [(regression.pool, regression.measured) for regression in late]
    for pool, peak in figures:
        kind = "device" if is_tensor_pool(pool) and not is_host_pool(pool) else pool
        if kind in peaks:
            peaks[kind].append(peak)
    about = "about " * bool(run.made_up)
    return {kind: about + format_size(max(sizes)) for kind, sizes in peaks.items() if sizes}
