"""peakgate history: adds results to a store, then prints and plots what it holds."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from peakgate.history import page, repository, summary
from peakgate.history.fields import InputError
from peakgate.history.night import Night
from peakgate.history.results import read_night, result_files
from peakgate.history.series import Subject
from peakgate.history.store import Store, write_atomically
from peakgate.history.summary import History
from peakgate.history.text import complain, count_of, say

EXAMPLE = """Example:
  peakgate check; peakgate history peakgate-out

Exit codes: 0 done, whatever was found; 2 bad input or a damaged entry, after doing the rest."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(
        prog="peakgate history",
        description="Add results to a store, and show each step change and slow creep in it.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("results", nargs="*", type=Path, metavar="RESULT", help="a result.json, or a folder of any")
    add("--store", type=Path, default="peakgate-history", metavar="DIR", help="[./%(default)s]")
    add("--commit", metavar="REV", help="the commit that was measured [as each result says]")
    add("--out", type=Path, default="peakgate-out", metavar="DIR", help="[./%(default)s]")
    add("--no-report", action="store_true", help="skip the plots and the page")
    arguments = parser.parse_intermixed_args()
    if arguments.commit is not None and not arguments.results:
        parser.error("--commit goes with a result to add")
    return arguments


def read_results(paths: list[Path], problems: list[str]) -> list[Night]:
    nights = []
    for path in paths:
        try:
            files = result_files(path)
        except InputError as error:
            problems.append(f"{path}: {error}")
            continue
        for file in files:
            try:
                nights.append(read_night(file))
            except InputError as error:
                problems.append(f"{file}: {error}")
    return nights


def add_nights(store: Store, nights: list[Night]) -> str:
    """Returns what was done, in words."""
    usable = [night for night in nights if night.runs]
    new = sum(store.add(night) for night in usable)
    remarks = [f"Added {count_of(new, 'result')} to {store.folder}"]
    if new < len(usable):
        remarks.append(f"{len(usable) - new} already there")
    if len(usable) < len(nights):
        remarks.append(f"{len(nights) - len(usable)} with only canaries or other variants")
    return "; ".join(remarks)


def draw(history: History, folder: Path) -> dict[Subject, Path]:
    try:
        from peakgate.history.plots import draw_all

        return draw_all(history.subjects, history.findings, folder)
    except Exception as error:  # The findings matter more than their picture.
        complain(f"the plots could not be drawn: {error}; try `peakgate doctor`")
        return {}


def publish(history: History, added: list[Night], out: Path, *, has_page: bool) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / summary.PAGE).unlink(missing_ok=True)
    plots = draw(history, out / "history-plots") if has_page else {}
    names = {subject: str(path.relative_to(out)) for subject, path in plots.items()}
    files = {
        "history.json": summary.to_json(history, names),
        "history.md": summary.to_markdown(history, added, has_page=has_page),
    }
    if has_page:
        files[summary.PAGE] = page.to_page(history, plots)
    for name, text in files.items():
        write_atomically(out / name, text.encode())
    say(f"Findings: {out / 'history.json'}")
    if has_page:
        say(f"Page:     {out / summary.PAGE}")


def run(arguments: argparse.Namespace, problems: list[str]) -> None:
    added = read_results(arguments.results, problems)
    if arguments.commit is not None:
        commit, time = repository.resolve(arguments.commit)
        added = [
            night if night.commit == commit else replace(night, commit=commit, commit_time=time)
            for night in added
        ]
    store = Store(arguments.store)
    problems += [f"{problem}; the entry is left out, and kept" for problem in store.damaged]
    if added:
        say(add_nights(store, added))
    if store.nights:
        history = History.of(store)
        for line in summary.terminal_lines(history):
            say(line)
        publish(history, added, arguments.out, has_page=not arguments.no_report)
    elif not arguments.results:
        problems.append(f"{store.folder} holds no history; add some: peakgate history RESULT")


def main() -> int:
    problems: list[str] = []
    try:
        run(parse_arguments(), problems)
    except (InputError, OSError) as error:
        problems.append(str(error))
    except KeyboardInterrupt:
        complain("interrupted")
        return 3
    for problem in problems:
        complain(problem)
    return 2 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
