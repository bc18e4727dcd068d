"""peakgate history: adds results to a store, then prints and plots what it holds."""

from __future__ import annotations

import argparse
import hashlib
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from peakgate.history import repository, summary
from peakgate.history.analysis import History, Subject
from peakgate.history.night import Night
from peakgate.history.results import read_night, result_files
from peakgate.history.store import Store
from peakgate.support.errors import InputError, writing
from peakgate.support.files import write_atomically
from peakgate.support.terminal import Parser, complain, say
from peakgate.support.text import count_of
from peakgate.support.turns import turn_at

DESCRIPTION = "Add results to a store, and show each step change and slow creep in it."
EXAMPLE = """Example:
  peakgate check; peakgate history peakgate-out

Exit codes: 0 done, whatever was found; 2 bad input or a damaged entry, after doing the rest."""

PLOTS_FOLDER = "history-plots"
OWN_PLOT = re.compile(r".*\.[0-9a-f]{8}\.png")


def parse_arguments() -> argparse.Namespace:
    parser = Parser("history", DESCRIPTION, EXAMPLE)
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
            problems.append(str(error))
            continue
        for file in files:
            try:
                nights.append(read_night(file))
            except InputError as error:
                problems.append(str(error))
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


def publish(store: Store, added: list[Night], out: Path, *, has_page: bool) -> None:
    """Prints what the store holds, and fills the output folder with it."""
    history = _history_of(store)
    for line in summary.terminal_lines(history):
        say(line)
    with writing(out), turn_at(out, "history"):
        store.read_new_entries()  # So the last job to write has the nights of all.
        if len(store.nights) > len(history.nights):
            history = _history_of(store)
        (out / summary.PAGE).unlink(missing_ok=True)
        plots = _draw(history, out / PLOTS_FOLDER) if has_page else {}
        names = {subject: f"{PLOTS_FOLDER}/{_plot_name(subject)}" for subject in plots}
        write_atomically(out / "history.json", summary.to_json(history, names))
        write_atomically(out / "history.md", summary.to_markdown(history, added, has_page=has_page))
        if has_page:
            from peakgate.history.page import to_page

            write_atomically(out / summary.PAGE, to_page(history, plots))
    say(f"Findings: {out / 'history.json'}")
    if has_page:
        say(f"Page:     {out / summary.PAGE}")


def _history_of(store: Store) -> History:
    return History.of(store.nights, repository.known_commits(store.nights), store.damaged)


def _draw(history: History, folder: Path) -> dict[Subject, bytes]:
    try:
        from peakgate.history.plots import draw_all

        plots = draw_all(history.by_subject())
        _replace_plots(plots, folder)
    except Exception as error:  # The findings matter more than their picture.
        complain(f"the plots could not be drawn: {error}; try `peakgate doctor`")
        return {}
    return plots


def _replace_plots(plots: dict[Subject, bytes], folder: Path) -> None:
    for path in list(folder.glob("*.png")):
        if OWN_PLOT.fullmatch(path.name):  # Another store's plot would pass for this one's.
            path.unlink(missing_ok=True)
    for subject, image in plots.items():
        folder.mkdir(exist_ok=True)
        write_atomically(folder / _plot_name(subject), image)


def _plot_name(subject: Subject) -> str:
    """The digest keeps apart names that differ only in what a file name cannot hold."""
    words = (re.sub("[^A-Za-z0-9_]+", "-", word)[:60] for word in (subject.name, subject.device))
    digest = hashlib.sha256(ascii((subject.name, subject.device)).encode()).hexdigest()[:8]
    return f"{'.'.join(words).lstrip('-.')}.{digest}.png"


def run(arguments: argparse.Namespace, problems: list[str]) -> None:
    added = read_results(arguments.results, problems)
    if arguments.commit is not None:
        commit, time = repository.resolve(arguments.commit)
        added = [
            night if night.commit == commit else replace(night, commit=commit, commit_time=time)
            for night in added
        ]
    store = Store(arguments.store)
    try:
        if added:
            say(add_nights(store, added))
        if store.nights:
            publish(store, added, arguments.out, has_page=not arguments.no_report)
    finally:
        problems += [f"{problem}; the entry is left out, and kept" for problem in store.damaged]
    if not store.nights and not arguments.results:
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
