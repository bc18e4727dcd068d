"""Draws the plots, and puts them in the page as images, where nothing in them can run."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, List, Union
from urllib.parse import quote

from peakgate.plots.picture import Picture, not_drawn, remove_earlier_plots
from peakgate.plots.sheets import Sheet
from peakgate.support.result import Fit, Run

PLOTS_FOLDER = "plots"
EMBEDDED_BYTES = 25_000_000  # A phone cannot open much more.
MOST_PROCESSES = 32  # Of one name and device. Thousands would take many minutes to draw.

Draw = Callable[[List[Sheet]], List[Union[Picture, str]]]  # For each, its picture or why not.


class Gallery:
    """The plots of one page. Ask for the most telling first: those past the budget are links."""

    def __init__(self, sheets: list[Sheet], draw: Draw) -> None:
        self._groups: dict[tuple[str, str, str], list[Sheet]] = {}
        for sheet in sheets:
            self._groups.setdefault((sheet.origin, sheet.name, sheet.device), []).append(sheet)
        sheets = [sheet for group in self._groups.values() for sheet in _most_telling(group)]
        self._budget = EMBEDDED_BYTES
        self.drawings = dict(zip((sheet.stem for sheet in sheets), draw(sheets)))
        failures = (drawing for drawing in self.drawings.values() if isinstance(drawing, str))
        self.problems = list(dict.fromkeys(failures))

    def sheets_beside(self, run: Run) -> tuple[list[Sheet], int]:
        """Those of its name and device, the one to blame first, and how many were left out."""
        group = self._groups.get((run.origin, run.name, run.device), [])
        sheets = [sheet for sheet in group if sheet.stem in self.drawings]
        if fault := run.account.worst_fault:
            sheets.sort(key=lambda sheet: sheet.role != fault.process)
        return sheets, len(group) - len(sheets)

    def take_room_for(self, picture: Picture) -> bool:
        self._budget -= len(picture.svg)
        return self._budget >= 0

    @staticmethod
    def address_of(picture: Picture) -> str:
        """Escaping only what must be is smaller than Base64."""
        return "data:image/svg+xml," + quote(picture.svg.replace("\n", " "), safe=" =:;/,()!")

    def focus(self, run: Run) -> Picture | None:
        """The curve of the run's worst fault, if it has one."""
        fault = run.account.worst_fault
        if fault is None:
            return None
        for sheet in self.sheets_beside(run)[0]:
            columns = [c for c in sheet.columns if fault.pool in c.process.curve.pools]
            own = next((c for c in columns if c.run is run), None)
            is_drawn = isinstance(self.drawings[sheet.stem], Picture)
            if own is None or sheet.role != fault.process or not is_drawn:
                continue
            fixed = next((c for c in columns if c.run.variant == "fixed" and c is not own), None)
            try:
                from peakgate.plots.focus import draw_focus

                is_on_curve = fault.level and fault.level.phase != "imports"
                return draw_focus(own, fixed, fault.pool, fault.level if is_on_curve else None)
            except Exception as error:
                self.problems.append(not_drawn("the first plot", error))
        return None


def _most_telling(sheets: list[Sheet]) -> list[Sheet]:
    """Of too many, the first process, those with the worst faults, and then the next in order."""
    if len(sheets) <= MOST_PROCESSES:
        return sheets
    accounts = {c.run.account.rank: c.run.account for sheet in sheets for c in sheet.columns}
    by_role = {sheet.role: sheet for sheet in sheets}
    faults = (fault for rank in sorted(accounts) for fault in accounts[rank].faults)
    blamed = (fault.process for fault in faults if fault.process in by_role)
    roles = list(dict.fromkeys([sheets[0].role, *blamed, *by_role]))
    return [by_role[role] for role in roles[:MOST_PROCESSES]]


def draw_into(out: Path, sheets: list[Sheet]) -> list[Picture | str]:
    """The page is worth having without its plots, so even a missing matplotlib is survived."""
    try:
        remove_earlier_plots(out / PLOTS_FOLDER)
        from peakgate.plots.folder import draw_sheets

        return draw_sheets(sheets, out / PLOTS_FOLDER)
    except Exception as error:
        return [not_drawn("the plots", error)] * len(sheets)


def draw_fit_into(out: Path, fit: Fit, number: int) -> Picture | str:
    """Call it after draw_into, which clears the folder."""
    try:
        from peakgate.plots.fit import lay_out_fit
        from peakgate.plots.folder import draw_files
    except Exception as error:
        return not_drawn("the plots", error)
    stem = f"fit-{number + 1}" if number else "fit"
    return draw_files(lambda: lay_out_fit(fit), out / PLOTS_FOLDER, stem, "the plot of the trials")
