"""Shows the gate green on each good release or setting, and red with its shape on the bad one.

ci/lightning and ci/models run this. The exit code is 0 if every case went as expected, 3 if one
could not be judged, and otherwise 1.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "scripts"


class Case(NamedTuple):
    script: str
    good: str  # An environment, and then the script's arguments.
    bad: str  # Empty where the release no longer has the bug.
    shape: str = ""
    pool: str = ""

    @property
    def name(self) -> str:
        return "-".join([self.script, *self.good.split()])

    @property
    def environments(self) -> set[str]:
        return {setting.split()[0] for setting in (self.good, self.bad) if setting}


GROUPS = {
    "lightning": [
        Case("profiler_leak", "1.5.8", "1.5.8 reported", "leak", "heap"),
        Case("profiler_leak", "2.6.6", "2.6.6 reported", "leak", "heap"),
        Case("cached_eval_outputs", "1.2.6", "1.1.6", "carry_over", "cpu"),
        Case("training_epoch_end_oom", "1.7.7", "1.7.7 reported", "accumulation", "cpu"),
        Case("epoch_end_metric_spike", "1.3.8", "1.2.6", "accumulation", "cpu"),
        Case("logged_value_retention", "1.5.8", "1.3.8", "accumulation", "cpu"),
        Case("cached_eval_outputs", "2.6.6", ""),
        Case("training_epoch_end_oom", "2.6.6", ""),
        Case("epoch_end_metric_spike", "2.6.6", ""),
        Case("logged_value_retention", "2.6.6", ""),
        Case("profiler_leak", "cuda gpu", "cuda gpu reported", "leak", "heap"),
        Case("cached_eval_outputs", "cuda gpu", "cuda gpu kept", "carry_over", "cuda:0"),
        Case("training_epoch_end_oom", "cuda gpu", "cuda gpu kept", "accumulation", "cuda:0"),
        Case("epoch_end_metric_spike", "cuda gpu", ""),
        Case("logged_value_retention", "cuda gpu", "cuda gpu kept", "accumulation", "cuda:0"),
    ],
    "models": [
        Case("distilgpt2", "models", "models bug", "leak", "cpu"),
        Case("resnet18", "models", "models bug", "leak", "cpu"),
        Case("distilgpt2", "models compile", "models compile bug", "leak", "cpu"),
        Case("resnet18", "models compile", "models compile bug", "leak", "cpu"),
    ],
}


class UnjudgedError(Exception):
    pass


def gate(case: Case, verb: str, setting: str, out: Path, *options: str) -> dict[str, Any]:
    """Returns the run from the result. Its output goes to `out`.log."""
    environment, *arguments = setting.split()
    made = subprocess.run([SCRIPTS / "python-environment", environment], stdout=subprocess.PIPE)
    if made.returncode != 0:
        raise UnjudgedError(f"the environment {environment} could not be made")
    command = [made.stdout.rstrip(b"\n"), HERE / f"{case.script}.py", *arguments]
    places = ["--name", case.name, "--out", out, "--baselines", out.parent]
    if "gpu" in arguments:
        places += ["--virtual-gpu", "h100"]
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.with_suffix(".log").open("w") as log:
        words: list[Any] = [SCRIPTS / "peakgate", verb, *places, *options, "--", *command]
        code = subprocess.run(words, stdout=log, stderr=log).returncode
    if code not in (0, 1):
        raise UnjudgedError(f"exit {code}; see {log.name}")
    run: dict[str, Any] = json.loads((out / "result.json").read_text())["runs"][0]
    return run


def surprise_in(case: Case, out: Path, options: argparse.Namespace) -> str:
    """What did not go as expected; empty if all did."""
    quiet = "--no-report"
    gate(case, "update", case.good, out / "update", quiet, "--repeat", options.updates)
    good = gate(case, "check", case.good, out / "good", quiet, "--repeat", options.checks)
    alarms = [f for f in good["findings"] if f["shape"] in ("leak", "accumulation")]
    if good["verdict"] != "pass" or alarms:
        return f"{case.good} is not green; see {out / 'good.log'}"
    print(f"  {case.good}: green", flush=True)
    if not case.bad:
        return ""
    bad = gate(case, "check", case.bad, out / "bad", "--no-rerun", *options.explain)
    expected = (case.shape, case.pool)
    found = [f for f in bad["findings"] if (f["shape"], f["pool"]) == expected]
    if not found or expected not in [(r["shape"], r["pool"]) for r in bad["regressions"]]:
        return f"{case.bad} is not red with {case.shape} in {case.pool}; see {out / 'bad.log'}"
    rate = found[0]["bytes_per_step"]
    size = f"{rate:,} bytes a step" if rate else f"{found[0]['bytes']:,} bytes"
    holder = f", held by {found[0]['holder']}" if found[0]["holder"] else ""
    print(f"  {case.bad}: red, {case.shape} in {case.pool}, {size}{holder}", flush=True)
    return ""


def main() -> int:
    group = sys.argv[1]
    parser = argparse.ArgumentParser(prog=f"ci/{group}", description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", metavar="NAME", help="releases or scripts [all]")
    parser.add_argument("--out", type=Path, default=Path("peakgate-out") / group, metavar="DIR")
    parser.add_argument("--updates", default="3", metavar="N", help="runs for a baseline [3]")
    parser.add_argument("--checks", default="1", metavar="N", help="runs that must pass [1]")
    parser.add_argument("--explain", action="append_const", const="--explain", default=[])
    options = parser.parse_args(sys.argv[2:])
    names = {case: {case.script, case.name, *case.environments} for case in GROUPS[group]}
    for name in options.only:
        if not any(name in known for known in names.values()):
            parser.error(f"no case has the release or script '{name}'")

    codes = {0}
    for case, known in names.items():
        if options.only and known.isdisjoint(options.only):
            continue
        print(case.script + " on a virtual H100" * ("gpu" in case.good.split()), flush=True)
        try:
            if surprise := surprise_in(case, options.out / case.name, options):
                print(f"  UNEXPECTED: {surprise}", flush=True)
                codes.add(1)
        except UnjudgedError as error:
            print(f"  UNJUDGED: {error}", flush=True)
            codes.add(3)
    return 1 if 1 in codes else max(codes)


if __name__ == "__main__":
    sys.exit(main())
