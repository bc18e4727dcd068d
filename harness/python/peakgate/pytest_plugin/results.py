"""Lays out a gated test's result, with the next steps in pytest's terms."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Iterator

import pytest

from .. import _installation
from ..support.result import Account, Fact, as_lines
from ..support.result_file import read_results
from .baselines import Verdict, names_of

MOST_SITES = 3


def verdict_in(out: Path, item: pytest.Item, exit_code: int) -> Verdict:
    """Raises InputError if there is no result."""
    (run,) = read_results([out]).runs
    account = run.account
    facts = [*account.main, *account.other_faults, *account.remarks]
    facts += _next_steps(account, out, item)
    text = "\n  ".join([f"{run.title}: {account.headline}", *as_lines(facts, MOST_SITES)])
    if run.verdict == "pass" and exit_code == 0:
        is_news = item.config.getoption("peakgate_update") or run.improvements or account.warning
        return Verdict(text if is_news else "", has_passed=True)
    return Verdict(text, is_regression=run.verdict == "regression")


def _next_steps(account: Account, out: Path, item: pytest.Item) -> Iterator[Fact]:
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    test = shlex.quote("::".join([path, *names_of(item)]))
    if account.status.tone == "bad":
        if account.worst_fault and account.worst_fault.lacks_holder:
            yield Fact("To name the holder", f"pytest --peakgate-explain {test}", is_code=True)
        words = [str(_installation.program()), "report", str(out)]
        yield Fact("Report", shlex.join(words), is_code=True)
    if account.record:
        yield Fact(account.record.label, f"pytest --peakgate-update {test}", is_code=True)
