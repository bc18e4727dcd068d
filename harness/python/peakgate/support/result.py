"""Results as `peakgate --read-results` gives them: in today's form, each run with its account.

docs/formats.md says what a result's keys mean, and export/account.cpp words the account. Every text
but a run's `command` is printable. The annotations are evaluated, so they are those of Python 3.8.
"""

from typing import Any, Dict, Iterable, Iterator, List, Optional

from msgspec import Struct

from peakgate.support.pools import Pool, is_above_start


class Frame(Struct):
    file: str
    line: int
    function: str


class Comparison(Struct):
    pool: str
    process: str
    epoch: int
    phase: str
    measure: str
    shape: str
    whole: bool
    baseline: int
    measured: int
    shift: int
    allowed: int
    sites: List[Frame] = []
    kind: str = ""
    module: str = ""

    @property
    def expected(self) -> int:
        """What this run would have measured if nothing that is judged had changed."""
        return self.baseline + self.shift

    @property
    def rise(self) -> int:
        return self.measured - self.expected


class Finding(Struct):
    shape: str
    pool: str
    process: str
    bytes: int
    bytes_per_step: int


class Moment(Struct):
    epoch: int
    phase: str
    step: int


class OutOfMemory(Moment):
    pool: str
    process: str
    fatal: bool
    limit: Optional[int]


class Forecast(Struct):
    pool: str
    process: str
    shape: str
    phase: str
    capacity: int
    start: int
    bytes_per_step: int
    steps: int
    peak: int
    runs_out: Optional[Moment]


class Levels(Struct):
    peak: int
    end: int


class Phase(Struct):
    steps: int
    pools: Dict[str, Levels]


class Epoch(Phase):
    index: int
    phases: Dict[str, Phase]


class EpochPeak(Struct):
    epoch: int
    baseline: int
    measured: int
    shift: int
    allowed: int


class Series(Struct):
    peak: List[int]
    end: List[int]


class Curve(Struct):
    step: List[int]
    epoch: List[int]
    phase: List[str]
    pools: Dict[str, Series]


class Gated(Struct):
    epochs: List[Phase]


class ModuleShare(Struct):
    name: str
    kinds: Dict[str, int]


class Composition(Struct):
    bytes: int
    modules: List[ModuleShare]
    levels: List[int]
    timeline: Dict[str, List[int]] = {}  # By kind, in the order of their stacking.


class Process(Struct):
    role: str
    start: Dict[str, int]
    epochs: List[Epoch]
    epoch_peaks: Dict[str, List[EpochPeak]]
    curve: Curve
    gated: Gated
    peaks: Dict[str, Composition]
    baseline_peaks: Dict[str, Composition]

    def base(self, pool: str) -> int:
        """What to take off the pool's figures, so that they read as the gate judges them."""
        return self.start.get(pool, 0) if is_above_start(pool) else 0

    def has_one_peak_for_all_epochs(self, pool: str) -> bool:
        """Workers and helpers are gated on the highest figure of all their epochs."""
        duty = self.role.rpartition("/")[2].partition(":")[0]
        return duty not in ("main", "rank") and len(self.epoch_peaks.get(pool, ())) == 1


class Status(Struct):
    name: str
    tone: str

    @property
    def sign(self) -> str:
        """So that colour is never the only cue."""
        return {"bad": "✗", "doubt": "?", "plain": "•", "good": "✓"}[self.tone]

    @property
    def needs_attention(self) -> bool:
        return self.tone in ("bad", "doubt")


class Call(Frame):
    location: str


class Site(Struct):
    place: Call
    source: str
    size: str
    stack: List[Call]


class Fact(Struct):
    label: str
    text: str
    is_code: bool
    site: Optional[Site] = None


class Fault(Struct):
    """All that a run says about one pool of one process."""

    process: str
    pool: str
    label: str
    headline: str
    level: Optional[Comparison]
    lacks_holder: bool
    facts: List[Fact]


class ShownPeak(Struct):
    process: str
    pool: str
    sentence: str
    rows: List[List[str]]  # Of the table of kinds.
    advice: str
    explains: bool  # It is what failed.


class Account(Struct):
    status: Status
    rank: int  # Among all the runs that were read together; the worst has 0.
    is_noteworthy: bool
    title: str
    headline: str
    gist: str
    peaks: Dict[str, str]  # Under "device", "cpu" and "heap", where they were measured.
    headroom: str  # Empty if the job need not leave any.
    peak: Optional[ShownPeak]
    main: List[Fact]  # What explains the headline.
    faults: List[Fault]  # Worst first.
    faults_in_main: int
    other_faults: List[Fact]  # A line for each of the rest.
    warning: Optional[Fault]  # Of a run that did not fail.
    remarks: List[Fact]
    forecasts: List[Forecast]  # Those worth showing.
    extent: Optional[Fact]
    reproduce: Optional[Fact]
    record: Optional[Fact]

    @property
    def worst_fault(self) -> Optional[Fault]:
        return self.faults[0] if self.faults else None

    @property
    def commands(self) -> List[Fact]:
        return [fact for fact in (self.reproduce, self.record) if fact]

    @property
    def all_facts(self) -> List[Fact]:
        return [*self.main, *self.other_faults, *self.remarks, *self.commands]


class Run(Struct):
    name: str
    variant: str
    device: str
    verdict: str
    outcome: str
    reason: str
    reason_key: str
    measured: bool
    canary: bool
    command: List[str]
    folder: str
    environment: Dict[str, str]
    out_of_memory: List[OutOfMemory]
    findings: List[Finding]
    regressions: List[Comparison]
    improvements: List[Any]
    processes: List[Process]
    account: Account
    origin: str = ""  # Its result's.

    @property
    def title(self) -> str:
        return self.account.title + (f" in {self.origin}" if self.origin else "")


class Trial(Struct):
    search: int
    value: int
    outcome: str
    needed: int
    kinds: Dict[str, int]


class Search(Struct):
    memory: str
    choices: Dict[str, str]
    capacity: int
    limit: int


class Range(Struct):
    name: str  # Empty if no number was varied.


class FitAccount(Struct):
    lines: List[str]  # The first is the answer.
    table: List[List[str]]  # With its headings; empty for an only search.


class Fit(Struct):
    range: Range
    searches: List[Search]
    trials: List[Trial]
    account: FitAccount


class Result(Struct):
    verdict: str
    time: Optional[str]
    commit: Optional[str]
    commit_time: Optional[str]
    dirty: bool
    fit: Optional[Fit]
    pools: Dict[str, Pool]
    runs: List[Run]
    origin: str = ""  # Tells it from the other results that were read with it, if there are any.


class Results(Struct):
    status: Status
    tally: str
    results: List[Result]

    @property
    def runs(self) -> List[Run]:
        return [run for result in self.results for run in result.runs]

    @property
    def fits(self) -> List[Fit]:
        return [result.fit for result in self.results if result.fit and result.fit.account.lines]

    @property
    def worst_first(self) -> List[Run]:
        return sorted(self.runs, key=lambda run: run.account.rank)

    @property
    def noteworthy(self) -> List[Run]:
        return [run for run in self.worst_first if run.account.is_noteworthy]


def with_first_sites(facts: Iterable[Fact], most_sites: int) -> Iterator[Fact]:
    for fact in facts:
        most_sites -= bool(fact.site)
        if most_sites >= 0 or not fact.site:
            yield fact


def as_lines(facts: Iterable[Fact], most_sites: int) -> Iterator[str]:
    for fact in with_first_sites(facts, most_sites):
        yield f"{fact.label}: {fact.text}"
        if fact.site and fact.site.source:
            yield f"Source: {fact.site.source.strip()}"
