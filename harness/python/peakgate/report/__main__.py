"""The command `peakgate report`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from pathlib import Path
from typing import Sequence

from peakgate.report.epochs import epochs_csv
from peakgate.report.files import remove_if_signed, write_atomically
from peakgate.report.github import annotations_of
from peakgate.report.junit import junit_xml
from peakgate.report.markdown import summary_markdown
from peakgate.report.model import Result
from peakgate.report.page import PAGE_NAME, PAGE_SIGNATURE
from peakgate.report.results import InputError, is_folder, read_results
from peakgate.report.text import shown_path

BAD_INPUT, NOT_DRAWN = 2, 3
DESCRIPTION = """\
Writes report.html, plots/, junit.xml, summary.md and epochs.csv for one or
more results. It judges nothing: it exits with 0 whatever their verdicts are."""
EXAMPLES = """\
examples:
  peakgate report peakgate-out
  peakgate report --out week monday/ tuesday/result.json"""


def parse_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="peakgate report",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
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


def write_ci_files(results: list[Result], out: Path) -> None:
    write_atomically(out / "junit.xml", junit_xml(results))
    write_atomically(out / "summary.md", summary_markdown(results))
    write_atomically(out / "epochs.csv", epochs_csv(results))


def say(lines: list[str]) -> None:
    """In UTF-8 whatever the locale. A reader that has gone costs none of the files."""
    try:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report(arguments: argparse.Namespace) -> list[str]:
    """Returns why plots are missing. Drawing comes last, as it is the likeliest to fail."""
    gc.disable()  # Records hold no cycles, and collecting would slow their reading.
    try:
        results = read_results(arguments.results)
    finally:
        gc.freeze()
        gc.enable()
    out: Path = arguments.out
    problems = []
    if arguments.annotations:
        say(annotations_of(results, Path(os.environ.get("GITHUB_WORKSPACE") or ".")))
    try:
        out.mkdir(parents=True, exist_ok=True)
        remove_if_signed(out / PAGE_NAME, PAGE_SIGNATURE)
        write_ci_files(results, out)
        if not arguments.no_pages:
            from peakgate.report.page.document import write_page  # --no-pages must start fast.

            problems = write_page(results, out)
    except OSError as error:
        path = Path(error.filename or out)
        raise InputError(path, f"cannot be written: {error.strerror}") from None
    if not arguments.quiet:
        say([f"Report: {shown_path(out / ('summary.md' if arguments.no_pages else PAGE_NAME))}"])
    return problems


def main(words: Sequence[str] | None = None) -> int:
    try:
        problems = report(parse_arguments(words))
    except InputError as error:
        print(f"peakgate: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        problems = ["the report was interrupted"]
    for problem in problems:
        print(f"peakgate: {problem}", file=sys.stderr)
    return NOT_DRAWN if problems else 0


if __name__ == "__main__":
    sys.exit(main())
