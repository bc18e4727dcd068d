"""What the caching allocator saw in one run, and how two runs differ."""

from __future__ import annotations

import itertools
import json
from typing import Any, Dict, NamedTuple

MARK = "peakgate-twin-trace "
ALLOWED = {"allocated": 0.005, "reserved": 0.02}
FREES, GIVES_BACK = "frees", "gives back"
REQUESTS = {"alloc": "takes", "oom": "is refused"}
STAGES = {
    "request": REQUESTS,
    "request or free": {**REQUESTS, "free_requested": FREES},
    "segment": {"segment_alloc": "reserves", "segment_free": GIVES_BACK},
}

Trace = Dict[str, Any]  # Of one process on one device, as hook/sitecustomize.py writes it.


class NotMeasured(Exception):
    """The message says why."""


class Event(NamedTuple):
    verb: str
    size: int
    stream: int  # In the order of first use, since a stream's own number is an address.
    place: str

    def __str__(self) -> str:
        stream = f" on stream {self.stream}" if self.stream else ""
        return f"{self.verb} {self.size:,} bytes{stream} {self.place}"


def read_traces(output: str) -> dict[str, Trace]:
    """From a program's output, under names that are the same in each run of it."""
    lines = [line[len(MARK) :] for line in output.splitlines() if line.startswith(MARK)]
    traces: dict[str, Trace] = {}
    for trace in sorted(map(json.loads, lines), key=lambda trace: int(trace["pid"])):
        name = f"cuda:{trace['device']}" + (f" of rank {trace['rank']}" if trace["rank"] else "")
        names = (f"{name} #{n}" if n > 1 else name for n in itertools.count(1))
        traces[next(free for free in names if free not in traces)] = trace
    return traces


def check_same_job(card: dict[str, Trace], twin: dict[str, Trace]) -> None:
    ours, theirs = (
        ", ".join(f"PyTorch {side[name]['torch']} on {name}" for name in sorted(side))
        for side in (card, twin)
    )
    if ours != theirs:
        raise NotMeasured(f"the card ran {ours}, but the twin ran {theirs}")


def events_of(trace: Trace, verbs: dict[str, str]) -> list[Event]:
    """The backward pass has no Python frames, so its requests are placed by the last that had."""
    events, streams, last = [], {0: 0}, "the start"
    for action, size, _, stream, place in trace["events"]:
        last = place if place and action == "alloc" else last
        if action in verbs:
            verb = verbs[action]
            at = "that were taken at" if verb in (FREES, GIVES_BACK) else "at"
            where = f"{at} {place}" if place else f"after {last}"
            events.append(Event(verb, size, streams.setdefault(stream, len(streams)), where))
    # Autocast, for one, frees its tensors in the order of their addresses on the host.
    runs = itertools.groupby(events, lambda event: event.verb == FREES)
    return [event for are_frees, run in runs for event in (sorted(run) if are_frees else run)]


def first_difference(card: Trace, twin: Trace) -> dict[str, Any] | None:
    """A free can wait for another thread and a segment depends on addresses, so neither may hide a
    request that differs."""
    for kind, verbs in STAGES.items():
        pairs = itertools.zip_longest(events_of(card, verbs), events_of(twin, verbs))
        for number, (ours, theirs) in enumerate(pairs, 1):
            if ours is None or theirs is None or ours[:3] != theirs[:3]:
                return {
                    "kind": kind,
                    "number": number,
                    "card": str(ours or "has ended"),
                    "twin": str(theirs or "has ended"),
                }
    return None


def falling_addresses(trace: Trace) -> float | None:
    """The share of segments that lie below the one before. The allocator breaks ties by address."""
    addresses = [event[2] for event in trace["events"] if event[0] == "segment_alloc"]
    falls = [later < earlier for earlier, later in zip(addresses, addresses[1:])]
    return round(sum(falls) / len(falls), 2) if falls else None


def compare(card: Trace, twin: Trace) -> dict[str, Any]:
    peaks = {}
    for pool in ALLOWED:
        true, virtual = card["peaks"][pool], twin["peaks"][pool]
        peaks[pool] = {"card": true, "twin": virtual, "error": (virtual - true) / max(true, 1)}
    sides = {"card": card, "twin": twin}
    return {
        "passed": all(abs(peaks[pool]["error"]) <= most for pool, most in ALLOWED.items()),
        **peaks,
        "requests": {side: len(events_of(trace, REQUESTS)) for side, trace in sides.items()},
        "first_difference": first_difference(card, twin),
        "falling_addresses": {side: falling_addresses(trace) for side, trace in sides.items()},
    }


def describe(figures: dict[str, Any]) -> list[str]:
    lines = [
        "{:<9}  card {card:>14,}  twin {twin:>14,}  {error:+.3%}".format(pool, **figures[pool])
        + (f"  over {most:.1%}" if abs(figures[pool]["error"]) > most else "")
        for pool, most in ALLOWED.items()
    ]
    difference = figures["first_difference"]
    if difference is None or difference["kind"] != "request":
        lines.append(f"all {figures['requests']['card']:,} requests are equal")
    if difference is None:
        return lines
    return [
        *lines,
        "{kind} {number:,} is the first that differs".format(**difference),
        *(f"  the {side} {difference[side]}" for side in ("card", "twin")),
    ]
