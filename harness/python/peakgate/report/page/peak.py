"""The shapes of a peak's timeline and flame graph. peak.html draws them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Iterator

from peakgate.support.result import Composition, Run
from peakgate.support.text import UNITS, format_size

WIDTH, HEIGHT = 1000, 1000  # Of the timeline's own coordinates.
DEEPEST, LEAST_SHARE = 10, 0.002
NO_MODULE = "(no module)"


@dataclass
class Timeline:
    bands: list[tuple[str, str]]  # Each kind that has any, with its polygon's points.
    baseline: str  # A line's points; empty if there is none.
    ticks: list[tuple[float, str]]  # In percent from the top.
    peak_at: float  # In percent from the left.


@dataclass
class Node:
    """A module with all that is inside it."""

    kinds: Counter[str] = field(default_factory=Counter)
    before: int = 0
    children: dict[str, Node] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(self.kinds.values())


@dataclass
class Bar:
    path: str
    name: str
    depth: int
    left: float  # In percent.
    width: float
    size: str
    change: str
    tone: str  # Of its change.
    parts: list[tuple[str, float, float, str]]  # Each kind's left and width in the bar, and size.


@dataclass
class PeakView:
    timeline: Timeline
    bars: list[Bar]
    has_change: bool


def view_of(run: Run) -> PeakView | None:
    shown = run.account.peak
    process = next((one for one in run.processes if shown and one.role == shown.process), None)
    if shown is None or process is None or shown.pool not in process.peaks:
        return None
    now, before = process.peaks[shown.pool], process.baseline_peaks.get(shown.pool)
    if now.bytes <= 0 or not any(now.timeline.values()):
        return None
    root = _tree_of(now, before)
    bars = list(_bars_of(root, "", "all", 0, 0, max(1, root.size), list(now.timeline)))
    has_change = before is not None and any(bar.change for bar in bars)
    return PeakView(_timeline_of(now, before), bars, has_change)


def _timeline_of(now: Composition, before: Composition | None) -> Timeline:
    earlier = before.levels if before else []
    top = 1.06 * max([now.bytes, *earlier])
    tops: list[int] = []
    bands = []
    for kind, series in now.timeline.items():
        tops = [below + own for below, own in zip(tops or [0] * len(series), series)]
        if any(series):
            bands.append((kind, f"0,{HEIGHT} {_stairs(tops, top)} {WIDTH},{HEIGHT}"))
    peak_at = 100 * (tops.index(max(tops)) + 0.5) / len(tops) if tops else 0
    # Each band is filled down to the axis, so the highest goes first.
    return Timeline(bands[::-1], _stairs(earlier, top), _ticks(top), round(peak_at, 1))


def _stairs(levels: list[int], top: float) -> str:
    corners = []
    for i, level in enumerate(levels):
        y = round(HEIGHT * (1 - level / top))
        if i == 0 or level != levels[i - 1]:
            corners.append(f"{round(WIDTH * i / len(levels))},{y}")
        if i + 1 == len(levels) or level != levels[i + 1]:
            corners.append(f"{round(WIDTH * (i + 1) / len(levels))},{y}")
    return " ".join(corners)


def _ticks(top: float) -> list[tuple[float, str]]:
    power = max(p for p in range(len(UNITS)) if p == 0 or top >= 3 * 1024**p)
    in_units = top / 1024**power
    steps = (factor * 10**digits for digits in range(19) for factor in (1, 2, 5))
    step = next(step for step in steps if in_units / step <= 6)
    values = range(0, int(in_units) + 1, step)
    return [(round(100 * (1 - v / in_units), 1), f"{v} {UNITS[power]}") for v in values]


def _tree_of(now: Composition, before: Composition | None) -> Node:
    root = Node()
    for share in now.modules:
        for node in _nodes_to(root, share.name):
            node.kinds.update(share.kinds)
    for share in (before or now).modules:
        for node in _nodes_to(root, share.name):
            node.before += sum(share.kinds.values())
    return root


def _nodes_to(node: Node, path: str) -> Iterator[Node]:
    """`layers.*` is one step of a path, since a list of layers holds nothing else."""
    yield node
    for name in (path or NO_MODULE).replace(".*", "\0*").split(".", DEEPEST):
        node = node.children.setdefault(name.replace("\0", "."), Node())
        yield node


def _bars_of(
    node: Node, path: str, name: str, depth: int, left: int, whole: int, order: list[str]
) -> Iterator[Bar]:
    if node.size <= LEAST_SHARE * whole:
        return
    parts, filled = [], 0
    for kind in filter(node.kinds.get, order):
        size = node.kinds[kind]
        shares = (round(100 * part / node.size, 2) for part in (filled, size))
        parts.append((kind, next(shares), next(shares), format_size(size)))
        filled += size
    change = node.size - node.before
    tone = "same" if change == 0 else "up" if change > 0 else "down"
    yield Bar(
        *(path or name, name, depth),
        left=round(100 * left / whole, 2),
        width=round(100 * node.size / whole, 2),
        size=format_size(node.size),
        change=f"{'+' * (change > 0)}{format_size(change)}" if change else "",
        tone=tone + "-much" * (abs(change) * 4 > node.size),
        parts=parts,
    )
    for inner, child in sorted(node.children.items(), key=lambda item: -item[1].size):
        yield from _bars_of(
            child, f"{path}.{inner}".lstrip("."), inner, depth + 1, left, whole, order
        )
        left += child.size
