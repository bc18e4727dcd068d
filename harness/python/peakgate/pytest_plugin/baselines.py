"""Gates a test's process with the peakgate program, against a baseline that is named for it."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple

import pytest

from .. import _installation
from ..support.errors import InputError
from ..support.result import Account, Fact, as_lines
from ..support.result_file import read_results

LONGEST_NAME = 100  # As for --name.
DIGEST_LENGTH = 12
MOST_SITES = 3


class Verdict(NamedTuple):
    text: str = ""
    has_passed: bool = False
    is_regression: bool = False


def names_of(item: pytest.Item) -> list[str]:
    """The test's classes and its own name. Unlike its id, they do not depend on the root folder."""
    nodes = item.listchain()
    files = [number for number, node in enumerate(nodes) if isinstance(node, pytest.File)]
    return [node.name for node in nodes[files[-1] + 1 if files else -1 :]]


def baseline_name(module: str, names: list[str]) -> str:
    """Different for each test of a folder. Stored baselines depend on it, so it never changes."""
    parts = [module, *names]
    name = ".".join(parts)
    if len(name) <= LONGEST_NAME and all(re.fullmatch(r"\w+", part, re.ASCII) for part in parts):
        return name
    digest = hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()
    readable = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII).strip(".-") or "test"
    return f"{readable[: LONGEST_NAME - DIGEST_LENGTH - 1]}-{digest[:DIGEST_LENGTH]}"


def run_under_gate(item: pytest.Item, command: list[str]) -> Verdict:
    """Raises FileNotFoundError if peakgate is not there."""
    config = item.config
    program = str(_installation.program())
    updates = config.getoption("peakgate_update")
    out = _folder_for_result(config)
    baselines = os.path.relpath(item.path.parent.resolve() / "baselines", config.rootpath.resolve())
    words = [
        *(program, "update" if updates else "check", "--no-report", f"--out={out}"),
        f"--name={baseline_name(item.path.stem, names_of(item))}",
        f"--baselines={baselines}",
        *(["--explain"] if config.getoption("peakgate_explain") and not updates else []),
    ]
    done = subprocess.run(
        [*words, "--", *command],
        cwd=config.rootpath,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    try:
        (run,) = read_results([out]).runs
    except InputError as error:  # After bad input there is only the program's message.
        return Verdict(done.stderr.strip() or str(error))
    account = run.account
    facts = [*account.main, *account.other_faults, *account.remarks, *_next_steps(item, account)]
    if run.verdict == "regression":
        facts.append(Fact("Report", shlex.join([program, "report", str(out)]), is_code=True))
    text = "\n  ".join([f"{run.title}: {account.headline}", *as_lines(facts, MOST_SITES)])
    if run.verdict == "pass" and done.returncode == 0:
        is_news = updates or run.improvements or account.warning
        return Verdict(text if is_news else "", has_passed=True)
    return Verdict(text, is_regression=run.verdict == "regression")


def _folder_for_result(config: pytest.Config) -> Path:
    """Among pytest's own temporary folders, which it keeps for a few sessions."""
    factory = getattr(config, "_tmp_path_factory", None)
    return Path(factory.mktemp("peakgate") if factory else tempfile.mkdtemp(prefix="peakgate-"))


def _next_steps(item: pytest.Item, account: Account) -> Iterator[Fact]:
    """In pytest's terms."""
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    test = shlex.quote("::".join([path, *names_of(item)]))
    fault = account.worst_fault
    if account.status.tone == "bad" and fault and fault.lacks_holder:
        yield Fact("To name the holder", f"pytest --peakgate-explain {test}", is_code=True)
    if account.record:
        yield Fact(account.record.label, f"pytest --peakgate-update {test}", is_code=True)
