"""The command line of peakgate bisect."""

from __future__ import annotations

import argparse
from pathlib import Path

from peakgate.support.errors import InputError
from peakgate.support.terminal import Parser

USAGE = "%(prog)s GOOD BAD [options] (NAME... | --name NAME -- COMMAND...)"
DESCRIPTION = "Find the first commit that fails the gate, in a work tree of its own."
EPILOG = """Examples:
  peakgate bisect v1.4 HEAD train         # a command of peakgate.toml
  peakgate bisect v1.4 HEAD profiler_leak --device cpu
  peakgate bisect v1.4 HEAD --link data --name train -- python train.py
  peakgate bisect v1.4 HEAD --build 'make train' --name train -- ./train

Exit codes: 0 one commit was named; 2 bad input, as when GOOD fails or BAD passes;
3 an end could not be judged, skipped commits hide the answer, or it was interrupted."""
PASSED_ON = {
    "--variant": "V",
    "--device": "D",
    "--gpu-count": "N",
    "--writable": "DIR",
    "--set": "NAME=VALUE",
    "--timeout": "TIME",
    "--memory-limit": "SIZE",
    "--device-limit": "SIZE",
    "--max-steps": "N",
    "--repeat": "N",
}


class Options(argparse.Namespace):
    """What parse_options makes of the command line."""

    good: str
    bad: str
    names: list[str]  # Of the suite's commands or scenarios.
    command: list[str]  # Empty if there are names.
    gate_arguments: list[str]  # For both update and check.
    build: str | None
    link: list[str]
    baselines: Path | None
    suite: Path | None
    out: Path | None


def absolute_path(text: str) -> Path:
    return Path(text).absolute()


def card_from_anywhere(model: str) -> str:
    """A card's file is the caller's, and the same for every commit."""
    is_path = "/" in model or model.endswith(".toml")
    return str(absolute_path(model)) if is_path else model


def make_parser() -> Parser:
    parser = Parser("bisect", DESCRIPTION, EPILOG, USAGE)
    add = parser.add_argument
    add("good", metavar="GOOD", help="a commit without the regression")
    add("bad", metavar="BAD", help="a commit with it")
    add("names", nargs="*", default=[], metavar="NAME", help="the suite's commands or scenarios")
    add("--name", help="names the command after --")
    add("--build", metavar="SHELL", help="run before each commit is gated; a failure skips it")
    add("--link", action="append", default=[], metavar="PATH", help="lend these untracked files")
    add("--baselines", type=absolute_path, metavar="DIR", help="[recorded at GOOD]")
    add("--suite", type=absolute_path, metavar="FILE", help="[GOOD's; for scenarios, their own]")
    add("--out", type=absolute_path, metavar="DIR", help="keep each result and log [keep nothing]")
    group = parser.add_argument_group("as for check")
    group.add_argument("--virtual-gpu", type=card_from_anywhere, metavar="MODEL")
    for option, placeholder in PASSED_ON.items():
        group.add_argument(option, dest=option, action="append", default=[], metavar=placeholder)
    group.add_argument("--no-rerun", action="store_true")
    return parser


def out_folder_in(words: list[str]) -> Path | None:
    """Even where the other words are bad."""
    parser = Parser("bisect", "", "", add_help=False)
    parser.add_argument("--out", type=absolute_path)
    own = words[: words.index("--")] if "--" in words else words
    out: Path | None = parser.parse_known_args(own)[0].out
    return out


def parse_options(words: list[str]) -> Options:
    split = words.index("--") if "--" in words else len(words)
    command = words[split + 1 :]
    parser = make_parser()
    given = parser.parse_intermixed_args(words[:split], Options())
    names = [] if command else [*given.names, *filter(None, [given.name])]
    if not (names or (command and given.name and not given.names)):
        parser.error(
            "give either names from the suite, or a command as in: --name train -- ./train"
        )
    if given.baselines and not given.baselines.is_dir():
        raise InputError(f"--baselines {given.baselines}: is not a folder")
    if given.suite and not given.suite.is_file():
        raise InputError(f"--suite {given.suite}: is not a file")
    arguments = [f"--name={given.name}"] if command else list(names)
    arguments += [f"{option}={value}" for option in PASSED_ON for value in vars(given)[option]]
    if given.virtual_gpu is not None:
        arguments.append(f"--virtual-gpu={given.virtual_gpu}")
    given.names, given.command = names, command
    given.gate_arguments = arguments + ["--no-rerun"] * given.no_rerun
    return given
