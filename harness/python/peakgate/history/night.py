"""What the store keeps of one result, and its form in a file.

The annotations are evaluated, so they are those of Python 3.8.
"""

import json
import re
from datetime import datetime, timezone
from typing import Dict, List, Optional

import msgspec
from msgspec import Struct

from peakgate.support.errors import InputError
from peakgate.support.pools import Pool, add_pools

FORMAT = 1
COMMIT_ID = re.compile("[0-9a-f]{7,64}")
LARGEST_FIGURE = 2**63


def _require_64_bits(*figures: Optional[int]) -> None:
    if any(abs(figure or 0) > LARGEST_FIGURE for figure in figures):
        raise InputError("has a figure that does not fit 64 bits")


def _in_utc(time: datetime) -> datetime:
    try:
        return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    except OverflowError:
        raise InputError("has a time that is out of range") from None


class Peak(Struct, frozen=True):
    """A pool's highest figure in a run, as it is gated. With no baseline the last two are None."""

    process: str
    pool: str
    peak: int
    baseline: Optional[int]
    allowed: Optional[int]

    def __post_init__(self) -> None:
        _require_64_bits(self.peak, self.baseline, self.allowed)


class Failure(Struct, frozen=True, omit_defaults=True):
    """A run's first regression. `measure` is `out_of_memory` where that is what happened."""

    process: str
    pool: str
    phase: str
    measure: str
    shape: str
    baseline: int
    measured: int
    site: str
    kind: str = ""  # What grew most in a tensor pool's peak.
    module: str = ""

    def __post_init__(self) -> None:
        _require_64_bits(self.baseline, self.measured)


class Run(Struct, rename={"is_scenario": "scenario"}):
    """`peaks` is empty if the run did not do all its work; its verdict still counts."""

    name: str
    device: str
    is_scenario: bool
    verdict: str
    failure: Optional[Failure]
    environment: Dict[str, str]
    peaks: List[Peak]


class Night(Struct, omit_defaults=True):
    result: str  # A digest of the result.json.
    time: datetime
    commit: Optional[str]
    commit_time: Optional[datetime]
    dirty: bool
    runs: List[Run]
    pools: Dict[str, Pool] = {}  # Those that the first release lacked.

    def __post_init__(self) -> None:
        if self.commit is not None and not COMMIT_ID.fullmatch(self.commit):
            raise InputError("'commit' is not a commit id")
        self.time = _in_utc(self.time)
        self.commit_time = self.commit_time and _in_utc(self.commit_time)
        self.pools = add_pools(self.pools)


class _Head(Struct):
    format: int


def night_to_text(night: Night) -> str:
    """A line for each run keeps the file both small and readable in a diff."""
    head = {"format": FORMAT, **msgspec.to_builtins(night)}
    runs = ",\n".join(f"    {json.dumps(run)}" for run in head.pop("runs"))
    lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
    return f'{{\n{lines}  "runs": [\n{runs}\n  ]\n}}\n'


def night_from_text(text: str) -> Night:
    try:
        number = msgspec.json.decode(text, type=_Head).format
        if number > FORMAT:
            raise InputError(
                f"has the newer format {number}, and this peakgate reads format {FORMAT}; "
                "upgrade peakgate"
            )
        return msgspec.json.decode(text, type=Night)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"is damaged: {error}") from None
