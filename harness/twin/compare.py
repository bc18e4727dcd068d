"""Runs the same programs on this machine's GPU and on its virtual twin, and compares the requests
that PyTorch's caching allocator saw. It needs only peakgate and a Python with PyTorch.

  compare.py [NAME...]               the programs of programs.py
  compare.py -- python train.py      any other command that runs PyTorch in Python

Exit codes: 0 within the goal, 1 a peak is further off, 2 bad input, 3 could not compare.
"""

from __future__ import annotations

import argparse
import ast
import gzip
import json
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path
from typing import Any

from sides import Side
from traces import ALLOWED, NotMeasured, Trace, check_same_job, compare, describe

PROGRAMS = Path(__file__).resolve().parent / "programs.py"
FIGURES = "figures.json"


def program_names() -> list[str]:
    """Read as text, since this interpreter may have no PyTorch."""
    functions = [n for n in ast.parse(PROGRAMS.read_text()).body if isinstance(n, ast.FunctionDef)]
    return [function.name for function in functions if function.decorator_list]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(program_names())} [all]")
    add("--peakgate", default="peakgate", help="the program [the one on PATH]")
    add("--python", default=sys.executable, help="has a CUDA build of PyTorch [this one]")
    out = Path(time.strftime("peakgate-out/twin/%Y%m%d-%H%M%S"))
    add(
        "--out", type=Path, default=out, metavar="DIR", help="a new folder [peakgate-out/twin/TIME]"
    )
    add("--virtual", metavar="CARD", help="the virtual GPU [the file written from the card]")
    add("--gpu-count", type=int, default=1, metavar="N", help="on each side [1]")
    add("--timeout", type=float, default=180, metavar="SECONDS", help="for each run [180]")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead(
        "--recorded", type=Path, metavar="DIR", help="take the card's side from an earlier --out"
    )
    instead("--instead", metavar="CARD", help="put a virtual GPU in the card's place")
    dashes = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:dashes])
    command = words[dashes + 1 :]
    if "--" in words and (options.names or not command):
        parser.error("give either names of programs, or a command after --")
    for name in set(options.names) - set(program_names()):
        parser.error(f"unknown program '{name}'; valid: {', '.join(program_names())}")
    if options.gpu_count < 1 or not options.timeout > 0:
        parser.error("--gpu-count and --timeout must be more than 0")
    if not shutil.which(options.peakgate):
        parser.error(f"cannot run '{options.peakgate}'; name the program with --peakgate")
    if options.recorded and not (options.recorded / "card.toml").is_file():
        parser.error(f"{options.recorded} has no card.toml, so it was no --out")
    # Time on a card is scarce, so what one gave is never replaced.
    if options.out.exists() and (not options.out.is_dir() or any(options.out.iterdir())):
        parser.error(f"{options.out} is there already; remove it, or choose another --out")
    own = {name: [options.python, str(PROGRAMS), name] for name in options.names or program_names()}
    options.commands = {"command": command} if command else own
    return options


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.out: Path = options.out
        self.recorded: Path | None = options.recorded
        card_file = (self.recorded or self.out).resolve() / "card.toml"
        self.card, self.twin = (
            Side(name, options.peakgate, options.python, gpu, options.gpu_count, options.timeout)
            for name, gpu in (
                ("card", options.instead),
                ("twin", options.virtual or str(card_file)),
            )
        )
        self.figures: dict[str, Any] = {"format": 1, "allowed": ALLOWED, "programs": {}}

    def write_card_file(self) -> None:
        (self.out / "logs").mkdir(parents=True)
        if not self.recorded:
            (self.out / "card.toml").write_bytes(self.card.card_file(self.out / "logs/card.log"))

    def traces_on_card(self, name: str, command: list[str]) -> dict[str, Trace]:
        file = (self.recorded or self.out) / f"{name}.json.gz"
        if not self.recorded:
            traces = self.card.traces(command, self.out / f"logs/{name}.card.log")
            file.write_bytes(gzip.compress(json.dumps(traces).encode(), mtime=0))
            return traces
        try:
            return dict(json.loads(gzip.decompress(file.read_bytes())))
        except (OSError, EOFError, ValueError) as error:
            raise NotMeasured(f"cannot read {file}: {error}") from None

    def measure(self, name: str, command: list[str]) -> dict[str, dict[str, Any]]:
        card = self.traces_on_card(name, command)
        twin = self.twin.traces(command, self.out / f"logs/{name}.twin.log")
        check_same_job(card, twin)
        ours, theirs = next(iter(card.values())), next(iter(twin.values()))
        self.figures.update(
            card=ours["model"], real=not ours["virtual"], twin=theirs["model"], torch=ours["torch"]
        )
        return {device: compare(card[device], twin[device]) for device in card}

    def add(self, name: str, command: list[str]) -> None:
        """Saves the figures each time, in case the machine is taken away."""
        entry: dict[str, Any]
        try:
            devices = self.measure(name, command)
            passed = all(figures["passed"] for figures in devices.values())
            entry = {"status": "passed" if passed else "failed", "devices": devices}
            lines = [
                line
                for device, figures in devices.items()
                for line in [device, *(f"  {text}" for text in describe(figures))]
            ]
        except NotMeasured as error:
            entry = {"status": "not compared", "reason": str(error)}
            lines = str(error).splitlines()
        title = shlex.join(command) if name == "command" else name
        print(f"{title}: {entry['status']}", *lines, sep="\n  ", flush=True)
        self.figures["programs"][name] = entry
        (self.out / FIGURES).write_text(json.dumps(self.figures, indent=2) + "\n")

    def conclude(self) -> int:
        statuses = [entry["status"] for entry in self.figures["programs"].values()]
        counts = (f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        print(f"\n{', '.join(counts)}; the figures are in {self.out / FIGURES}")
        if "card" in self.figures:
            kind = "a real {card}" if self.figures["real"] else "a VIRTUAL {card}, not a real one"
            print(f"The card was {kind}; its twin was a virtual {{twin}}.".format(**self.figures))
        return 1 if "failed" in statuses else 3 if "not compared" in statuses else 0


def main() -> int:
    options = parse_arguments(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))  # So that the running program is ended.
    comparison = Comparison(options)
    try:
        comparison.write_card_file()
    except NotMeasured as error:
        print(f"peakgate: the card's file could not be written: {error}", file=sys.stderr)
        if not options.virtual:
            return 3
    for name, command in options.commands.items():
        comparison.add(name, command)
    return comparison.conclude()


if __name__ == "__main__":
    sys.exit(main())
