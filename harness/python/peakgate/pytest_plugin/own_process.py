"""Runs a test in a measured pytest process of its own, and takes over that process's report."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

from . import CHILD, FAULT, NOTE, has_baseline
from .baselines import Verdict, names_of, run_under_gate
from .preload import environment_with_probe

LOG_LINES = 40


def run_in_own_process(item: pytest.Item) -> None:
    with tempfile.TemporaryDirectory(prefix="peakgate-") as name:
        problem = _run(item, Path(name))
    if problem:
        pytest.fail(problem, pytrace=False)


def _run(item: pytest.Item, folder: Path) -> str:
    """Returns why the test fails, unless its own report says so."""
    (folder / "request.json").write_text(json.dumps(_request(item)))
    command = [sys.executable, str(Path(__file__).with_name("child_main.py")), str(folder)]
    try:
        verdict = run_under_gate(item, command) if has_baseline(item) else _run_preloaded(command)
    except OSError as error:
        return f"{item.name} could not be judged: {error}"

    answers = [json.loads(line) for line in _lines(folder / "answers.jsonl")]
    if not answers:
        log = "".join(_lines(folder / "log.txt")[-LOG_LINES:])
        return f"{verdict.text or 'its process did not run the test'}\n{log}".rstrip()
    # The run that explains a regression is cut short. Otherwise the runs end at one that fails.
    answer = answers[0 if verdict.is_regression else -1]
    _relay_output(item, answer)
    if answer["fault"] is not None:
        vars(item)[FAULT] = _report_from(item.config, answer["fault"])
        return ""
    if not answer["has_measured"]:
        return f"{item.name} was not measured: its own process did not load the plugin or marker"
    if verdict.has_passed and verdict.text:
        vars(item)[NOTE] = verdict.text
    return "" if verdict.has_passed else verdict.text


def _request(item: pytest.Item) -> dict[str, Any]:
    invocation = item.config.invocation_params
    return {
        "plugin": CHILD,
        "arguments": [str(argument) for argument in invocation.args],
        "has_coverage": item.config.pluginmanager.has_plugin("pytest_cov"),
        "folder": str(invocation.dir),
        "path": [str(entry) for entry in sys.path],
        "file": str(item.path),
        "names": names_of(item),
        "is_gated": has_baseline(item),
    }


def _run_preloaded(command: list[str]) -> Verdict:
    done = subprocess.run(command, env=environment_with_probe(), stdin=subprocess.DEVNULL)
    if done.returncode == 0:
        return Verdict(has_passed=True)
    if done.returncode < 0:
        return Verdict(f"the test's process was ended: {signal.strsignal(-done.returncode)}")
    return Verdict(f"the test's process exited with {done.returncode}")


def _lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").splitlines(keepends=True) if file.exists() else []


def _relay_output(item: pytest.Item, answer: dict[str, Any]) -> None:
    for title, text in answer["sections"]:
        if title.startswith("Captured stdout"):
            sys.stdout.write(text)
        elif title.startswith("Captured stderr"):
            sys.stderr.write(text)
        elif title.startswith("Captured log") and text:
            item.add_report_section("call", "log", text)
    item.user_properties[:] = map(tuple, answer["properties"])


def _report_from(config: pytest.Config, data: dict[str, Any]) -> pytest.TestReport:
    report: pytest.TestReport = config.hook.pytest_report_from_serializable(
        config=config, data=data
    )
    if isinstance(report.longrepr, list):
        report.longrepr = tuple(report.longrepr)  # A skip's place and reason.
    return report
