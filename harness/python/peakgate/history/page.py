"""The history as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import base64
from pathlib import Path

from peakgate.history.analysis import History, Subject
from peakgate.history.phrases import Phrases, kind_label
from peakgate.history.summary import NOTHING_FOUND
from peakgate.support.pages import render
from peakgate.support.pools import TABLE, family_of, meanings


def to_page(history: History, plots: dict[Subject, bytes]) -> str:
    peaks = (peak for subject in history.subjects for run in subject.runs for peak in run.peaks)
    shown = set(map(family_of, {peak.pool for peak in peaks}))
    return render(
        Path(__file__).with_name("page.html"),
        history=history,
        phrases=Phrases(history.commits),
        kind_label=kind_label,
        nothing_found=NOTHING_FOUND,
        numbers={subject: number for number, subject in enumerate(history.subjects)},
        images={subject: base64.b64encode(image).decode() for subject, image in plots.items()},
        pools=meanings({name: TABLE[name].label for name in TABLE if name in shown}),
    )
