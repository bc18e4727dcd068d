"""What the report uses of result.json. docs/formats.md says what the keys mean.

The annotations are read at run time, so they are written as Python 3.8 can evaluate them.
"""

from types import MappingProxyType
from typing import Any, Mapping, Optional, Sequence

from peakgate.report.schema import Record, SchemaError, Word
from peakgate.support.pools import is_above_start

EMPTY: Mapping[str, Any] = MappingProxyType({})


class Frame(Record):
    file: str = ""
    line: int = 0
    function: str = ""
    module: str = ""


class Site(Record):
    file: str = ""
    line: int = 0
    function: str = ""
    module: str = ""
    bytes: int = 0
    estimated: bool = False
    baseline: Optional[int] = None
    source: str = ""
    born: str = ""
    released: str = ""
    stack: Sequence[Frame] = ()


class Finding(Record):
    shape: str
    pool: str
    process: str = "main"
    epoch: int = 0
    phase: str = ""
    bytes: int = 0
    bytes_per_step: int = 0
    blocks: int = 0
    held_through: str = ""
    open: bool = False
    sites: Sequence[Site] = ()
    holder: str = ""
    advice: str = ""


class Comparison(Record):
    pool: str
    process: str = "main"
    epoch: int = 0
    phase: str = ""
    measure: str
    shape: str = ""
    whole: bool = False
    baseline: int
    measured: int
    shift: int = 0
    allowed: int
    sites: Sequence[Site] = ()
    holder: str = ""
    advice: str = ""

    @property
    def expected(self) -> int:
        """What this run would have measured if nothing that is judged had changed."""
        return self.baseline + self.shift

    @property
    def rise(self) -> int:
        return self.measured - self.expected


class Moment(Record):
    epoch: int
    phase: str
    step: int


class OutOfMemory(Record):
    pool: str
    process: str = "main"
    epoch: int = 0
    phase: str = ""
    fatal: bool = True
    requested: Optional[int] = None
    limit: Optional[int] = None


class Forecast(Record):
    pool: str
    process: str = "main"
    shape: str
    phase: str
    capacity: int
    capacity_source: str = ""
    epoch_steps: Optional[int] = None
    shown: bool = True
    start: int
    bytes_per_step: int
    steps: int
    peak: int
    runs_out: Optional[Moment] = None


class Levels(Record):
    peak: int
    end: int


class Phase(Record):
    steps: int = 0
    pools: Mapping[str, Levels] = EMPTY


class Epoch(Record):
    index: int
    steps: int = 0
    pools: Mapping[str, Levels] = EMPTY
    phases: Mapping[str, Phase] = EMPTY


class EpochPeak(Record):
    epoch: int
    baseline: int
    measured: int
    shift: int = 0
    allowed: int


class Series(Record):
    peak: Sequence[int]
    end: Sequence[int]


class Curve(Record):
    step: Sequence[int] = ()
    epoch: Sequence[int] = ()
    phase: Sequence[str] = ()
    pools: Mapping[str, Series] = EMPTY

    def check(self) -> None:
        lengths = {len(self.step), len(self.epoch), len(self.phase)}
        for series in self.pools.values():
            lengths.update((len(series.peak), len(series.end)))
        if len(lengths) > 1:
            raise SchemaError("must have arrays of equal length")
        if min(self.step, default=0) < 0:
            raise SchemaError("must have no negative step")


class Sources(Record):
    epochs: str = ""
    steps: str = ""


class Process(Record):
    role: str
    sources: Sources = Sources()
    start: Mapping[str, int] = EMPTY
    epochs: Sequence[Epoch] = ()
    epoch_peaks: Mapping[str, Sequence[EpochPeak]] = EMPTY
    curve: Curve = Curve()

    def base(self, pool: str) -> int:
        """What to take off the pool's figures, so that they read as the gate judges them."""
        return self.start.get(pool, 0) if is_above_start(pool) else 0

    def has_one_peak_for_all_epochs(self, pool: str) -> bool:
        """Workers and helpers are gated on the highest figure of all their epochs."""
        duty = self.role.rpartition("/")[2].partition(":")[0]
        return duty not in ("main", "rank") and len(self.epoch_peaks.get(pool, ())) == 1


class Ranks(Record):
    world_size: int = 0
    measured: Sequence[int] = ()


class EnvironmentChange(Record):
    key: str
    baseline: str = ""
    measured: str = ""


class VirtualGpu(Record):
    name: str = ""
    count: int = 1


class Run(Record):
    name: str
    variant: str = "fixed"
    device: str = "cpu"
    verdict: str
    outcome: str = "completed"
    reason: str = ""
    measured: Optional[bool] = None
    has_baseline: bool = False
    canary: bool = False
    command: Sequence[Word] = ()
    reproduce: Sequence[Word] = ()
    record: Sequence[Word] = ()
    folder: Word = Word("")
    training_steps: Optional[int] = None
    ranks: Optional[Ranks] = None
    virtual_gpu: Optional[VirtualGpu] = None
    made_up: Sequence[Frame] = ()
    notes: Sequence[str] = ()
    environment: Mapping[str, str] = EMPTY
    environment_changes: Sequence[EnvironmentChange] = ()
    unmeasured: Mapping[str, str] = EMPTY
    out_of_memory: Sequence[OutOfMemory] = ()
    forecasts: Sequence[Forecast] = ()
    findings: Sequence[Finding] = ()
    regressions: Sequence[Comparison] = ()
    warnings: Sequence[Comparison] = ()
    forgiven: Sequence[Comparison] = ()
    improvements: Sequence[Comparison] = ()
    processes: Sequence[Process] = ()
    # These two are its result's.
    verb: str = ""
    origin: str = ""

    @property
    def was_measured(self) -> bool:
        if self.measured is None:
            return self.outcome == "completed" and (self.verdict != "unjudged" or not self.reason)
        return self.measured


class PoolRow(Record):
    label: str = ""


class Result(Record):
    verb: str = "check"
    verdict: str
    pools: Mapping[str, PoolRow] = EMPTY
    runs: Sequence[Run]
    # Tells it from the other results of a report. It is empty if there are none.
    origin: str = ""
