"""Prints what a store holds, and fills the output folder with it."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from peakgate.history import summary
from peakgate.history.analysis import History
from peakgate.history.night import Night
from peakgate.history.repository import known_commits
from peakgate.history.series import Subject
from peakgate.history.store import Store
from peakgate.support.errors import writing
from peakgate.support.files import write_atomically
from peakgate.support.terminal import complain, say
from peakgate.support.turns import turn_at

PLOTS_FOLDER = "history-plots"
OWN_PLOT = re.compile(r".*\.[0-9a-f]{8}\.png")


def publish(store: Store, added: list[Night], out: Path, *, has_page: bool) -> None:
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
    return History.of(store.nights, known_commits(store.nights), store.damaged)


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
