"""Each target takes an input from its reader to all its outputs. Only a refusal may stop it."""

from __future__ import annotations

import json
import os
import tempfile
import unicodedata
import warnings
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from seeds import STORED

from peakgate.bisect.creep import gauges_of
from peakgate.bisect.trial import read_trial
from peakgate.history import page, summary
from peakgate.history.analysis import History
from peakgate.history.night import Night, night_to_text
from peakgate.history.results import read_night
from peakgate.history.store import read_entry
from peakgate.plots.figure import lay_out
from peakgate.plots.focus import draw_focus
from peakgate.plots.saving import own_settings, to_png, to_svg
from peakgate.plots.sheets import read_sheets
from peakgate.report.epochs import epochs_csv
from peakgate.report.github import annotations_of
from peakgate.report.junit import junit_xml
from peakgate.report.markdown import summary_markdown
from peakgate.report.page.document import make_page
from peakgate.support.errors import InputError
from peakgate.support.result_file import read_results

LONGEST_COMMENT = 65_536
_INPUT = tempfile.TemporaryFile()  # noqa: SIM115 (libFuzzer exits with no clean-up)
_EARLIER_NIGHTS = [read_entry(path) for path in sorted(STORED.glob("*/history/*/*.json"))]


def report(data: bytes) -> None:
    try:
        results = read_results([_as_file(data)])
    except InputError as error:
        _check_text(str(error))
        return
    junit, markdown = junit_xml(results), summary_markdown(results)
    ElementTree.fromstring(junit.encode())
    assert len(markdown) <= LONGEST_COMMENT
    html, _ = make_page(results, lambda sheets: ["not drawn"] * len(sheets))
    annotations = annotations_of(results, Path("/repository"))
    _check_text(junit, markdown, html, *epochs_csv(results), *annotations)


def plots(data: bytes) -> None:
    """The report survives a plot that fails, but here that is a finding."""
    try:
        sheets = read_sheets(_as_file(data))
    except InputError:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for sheet in sheets[:1]:
            with own_settings():
                figure = lay_out(sheet)
                to_png(figure)
                ElementTree.fromstring(to_svg(figure).svg)
            column = sheet.columns[0]
            fault = column.run.account.worst_fault
            if fault and fault.pool in column.process.curve.pools:
                draw_focus(column, None, fault.pool, fault.level)


def history_result(data: bytes) -> None:
    try:
        night = read_night(_as_file(data))
    except InputError as error:
        _check_text(str(error))
        return
    assert read_entry(_as_file(night_to_text(night).encode())) == night
    _publish(night)


def history_entry(data: bytes) -> None:
    try:
        night = read_entry(_as_file(data))
    except InputError as error:
        _check_text(str(error))
        return
    _publish(night)


def bisect(data: bytes) -> None:
    try:
        trial = read_trial("a" * 40, _as_file(data))
    except InputError:
        return
    for gauge in gauges_of(trial):
        with suppress(LookupError):
            gauge.read(trial)


def _as_file(data: bytes) -> Path:
    os.pwrite(_INPUT.fileno(), data, 0)
    _INPUT.truncate(len(data))
    return Path(f"/proc/{os.getpid()}/fd/{_INPUT.fileno()}")


def _publish(night: Night) -> None:
    history = History.of([*_EARLIER_NIGHTS, night], commits={}, damaged=[])
    json.loads(summary.to_json(history, {}))
    markdown = summary.to_markdown(history, [night], has_page=True)
    _check_text(markdown, page.to_page(history, {}), *summary.terminal_lines(history))


def _check_text(*texts: str) -> None:
    """No control character, and nothing that cannot be encoded."""
    letters = set("".join(texts)) - {"\n"}
    assert not {unicodedata.category(letter) for letter in letters} & {"Cc", "Cs", "Zl", "Zp"}
