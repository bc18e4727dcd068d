"""summary.md, for a job summary or a comment on a pull request.

Backslashes do not stop GitHub's mentions, links and emoji, and code spans do. So every word that
is more than letters and digits is put in one.
"""

from __future__ import annotations

import re
from typing import Iterable

from peakgate.support.pools import labelled
from peakgate.support.result import Fact, Fit, Results, Run, with_first_sites
from peakgate.support.text import clipped, code_span, count_of

# Together they stay under the 65,536 characters of a GitHub comment.
ANSWERS_BYTES, DETAILS_BYTES, TABLE_BYTES = 8_000, 30_000, 25_000
MOST_DETAILED_RUNS, MOST_SITES = 5, 3
LONGEST_NAME, LONGEST_TEXT = 120, 1000

_WORD = re.compile(r"(?<!\S)`([^`]+)`([.,;:]?)(?!\S)|(\S+?)([.,;:]?)(?!\S)")
_PLAIN = re.compile(r"→|\(?(?!www\.|gh-)[a-z0-9]+([.,'/-][a-z0-9]+)*%?\)?", re.ASCII | re.I)


def summary_markdown(results: Results) -> str:
    status, runs = results.status, results.worst_first
    blocks = [f"## {status.sign} peakgate: {status.name}", _prose(results.tally) + "."]
    headrooms = (
        f"- **Headroom** of {_prose(clipped(run.title, LONGEST_NAME))}: "
        + _prose(run.account.headroom)
        for run in runs
        if run.account.headroom
    )
    answers = [*map(_answer, results.fits), "\n".join(_within(ANSWERS_BYTES // 2, headrooms))]
    blocks += _within(ANSWERS_BYTES, filter(None, answers))
    blocks += _within(DETAILS_BYTES, map(_details, results.noteworthy[:MOST_DETAILED_RUNS]))
    if runs:
        blocks.append(_table(runs, is_open=len(runs) == 1))
    return "\n\n".join(blocks) + "\n"


def _answer(fit: Fit) -> str:
    first, *others = map(_prose, fit.account.lines)
    rows = [_cells(map(_prose, row)) for row in fit.account.table]
    if rows:
        rows.insert(1, _cells(["---"] * len(fit.account.table[0])))
    return "\n\n".join(
        filter(None, [first, "\n".join(_within(ANSWERS_BYTES * 3 // 4, rows)), *others[:3]])
    )


def _details(run: Run) -> str:
    account, status = run.account, run.account.status
    heading = f"### {status.sign} {_prose(clipped(run.title, 3 * LONGEST_NAME))}"
    items = _within(DETAILS_BYTES // 2, map(_item, with_first_sites(account.all_facts, MOST_SITES)))
    lead = f"**{status.name.capitalize()}:** {_prose(account.headline)}"
    return "\n\n".join(filter(None, [heading, lead, "\n".join(items)]))


def _item(fact: Fact) -> str:
    item = f"- **{fact.label}:** {_code(fact.text) if fact.is_code else _prose(fact.text)}"
    if fact.site and fact.site.source.strip():
        item += f"\n  - {_code(fact.site.source.strip())}"
    return item


def _table(runs: list[Run], *, is_open: bool) -> str:
    rows = _within(TABLE_BYTES, map(_row, runs))
    lines = [
        f"<details{' open' * is_open}><summary>{count_of(len(runs), 'run')}</summary>",
        "",
        "| result | run | device | device peak | cpu peak | heap peak |",
        "| --- | --- | --- | --: | --: | --: |",
        *rows,
        "",
    ]
    if len(rows) < len(runs):
        lines += [f"And {len(runs) - len(rows)} more in `junit.xml`.", ""]
    return "\n".join([*lines, "</details>"])


def _row(run: Run) -> str:
    status, peaks = run.account.status, run.account.peaks
    name = _code(clipped(run.name, LONGEST_NAME))
    if not run.command:
        name += " " + _prose(clipped(run.variant, LONGEST_NAME))
    if run.origin:
        name += " in " + _code(clipped(run.origin, LONGEST_NAME))
    device = _prose(clipped(labelled(run.device), LONGEST_NAME))
    cells = [f"{status.sign} {status.name}", name, device]
    return _cells(cells + [peaks.get(kind, "") for kind in ("device", "cpu", "heap")])


def _cells(cells: Iterable[str]) -> str:
    # A bar ends a cell even inside a code span, and a backslash before it would undo its escape.
    escaped = (cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _prose(text: str) -> str:
    def protect(match: re.Match[str]) -> str:
        quoted, after_quoted, word, after_word = match.groups()
        if quoted:
            return _code(quoted) + after_quoted
        return match[0] if _PLAIN.fullmatch(word) else _code(word) + after_word

    return _WORD.sub(protect, clipped(text.strip(), LONGEST_TEXT))


def _code(text: str) -> str:
    return code_span(clipped(text, LONGEST_TEXT))


def _within(budget: int, blocks: Iterable[str]) -> list[str]:
    kept = []
    for block in blocks:
        budget -= len(block.encode()) + 2
        if budget < 0:
            break
        kept.append(block)
    return kept
