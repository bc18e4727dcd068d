"""The command `peakgate report`.

Every run ends with it, so what only the page or the annotations need is imported when they do.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Sequence

from peakgate.report.epochs import epochs_csv
from peakgate.report.junit import junit_xml
from peakgate.report.markdown import summary_markdown
from peakgate.report.page import PAGE_NAME, PAGE_SIGNATURE
from peakgate.support.errors import InputError, writing
from peakgate.support.files import is_folder, remove_if_signed, write_atomically
from peakgate.support.result import Results
from peakgate.support.result_file import read_results
from peakgate.support.terminal import Parser, complain, say, write
from peakgate.support.text import shown_path
from peakgate.support.turns import turn_at

BAD_INPUT, NOT_DRAWN = 2, 3
DESCRIPTION = """\
Writes report.html, plots/, junit.xml, summary.md and epochs.csv for one or
more results. It judges nothing: it exits with 0 whatever their verdicts are."""
EXAMPLES = """\
examples:
  peakgate report peakgate-out
  peakgate report --out week monday/ tuesday/result.json"""


def parse_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser("report", DESCRIPTION, EXAMPLES)
    add = parser.add_argument
    add("results", metavar="DIR", type=Path, nargs="+", help="a result.json, or its folder")
    add("--out", metavar="DIR", type=Path, help="default: the one folder given, else peakgate-out")
    add("--no-pages", action="store_true", help="skip report.html and the plots")
    add("--annotations", action="store_true", help="print annotations for GitHub Actions")
    add("--quiet", action="store_true", help="do not say where the report is")
    arguments = parser.parse_args(words)
    if arguments.out is None:
        first, *others = arguments.results
        arguments.out = first if is_folder(first) and not others else Path("peakgate-out")
    return arguments


def write_ci_files(results: Results, out: Path) -> None:
    write_atomically(out / "junit.xml", junit_xml(results))
    write_atomically(out / "summary.md", summary_markdown(results))
    write_atomically(out / "epochs.csv", epochs_csv(results))


def annotate(results: Results) -> None:
    """In UTF-8, whatever the locale."""
    from peakgate.report.github import annotations_of

    lines = annotations_of(results, Path(os.environ.get("GITHUB_WORKSPACE") or "."))
    write(sys.stdout, "".join(f"{line}\n" for line in lines).encode())


def report(arguments: argparse.Namespace) -> list[str]:
    """Returns why plots are missing. Drawing comes last, as it is the likeliest to fail."""
    results = read_results(arguments.results)
    out: Path = arguments.out
    problems = []
    if arguments.annotations:
        annotate(results)
    with writing(out), turn_at(out, "report"):
        remove_if_signed(out / PAGE_NAME, PAGE_SIGNATURE)
        write_ci_files(results, out)
        if not arguments.no_pages:
            from peakgate.report.page.document import write_page

            problems = write_page(results, out)
    if not arguments.quiet:
        say(f"Report: {shown_path(out / ('summary.md' if arguments.no_pages else PAGE_NAME))}")
    return problems


def main(words: Sequence[str] | None = None) -> int:
    try:
        problems = report(parse_arguments(words))
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        problems = ["the report was interrupted"]
    for problem in problems:
        complain(problem)
    return NOT_DRAWN if problems else 0


if __name__ == "__main__":
    sys.exit(main())
