"""The program of a test's own process: pytest with its parent's options, for that one test.

Its argument is a folder with `request.json`. It adds a line to `answers.jsonl` there, and exits
with 0 only if the test passed, so that a failed one is never recorded as a baseline. It imports
nothing of peakgate's: pytest warns of a plugin that was imported before it.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, Generator, Iterator

# These options would start more processes, wait for a person, or write the parent's files.
OVERRIDES: dict[str, object] = {
    "cacheclear": False,
    "dist": "no",
    "distload": False,
    "failedfirst": False,
    "forked": False,
    "htmlpath": None,
    "lf": False,
    "log_file": os.devnull,
    "looponfail": False,
    "newfirst": False,
    "numprocesses": None,
    "pastebin": None,
    "pyargs": False,
    "report_log": None,
    "stepwise": False,
    "stepwise_reset": False,
    "stepwise_skip": False,
    "trace": False,
    "tx": [],
    "usepdb": False,
    "xmlpath": None,
}


def make_plugin(request: dict[str, Any], folder: Path) -> Any:
    import pytest  # From the parent's path.

    class Child:
        def __init__(self) -> None:
            self.__name__ = request["plugin"]
            self.is_gated = request["is_gated"]
            self.has_measured = False
            self.faults: list[pytest.TestReport] = []
            self.answer: dict[str, Any] = {}

        @pytest.hookimpl(hookwrapper=True)
        def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
            vars(config.option).update(OVERRIDES, basetemp=str(folder / "tmp"))
            yield

        def pytest_sessionstart(self, session: pytest.Session) -> None:
            for name in ("lfplugin", "nfplugin"):
                session.config.pluginmanager.set_blocked(name)
            session.config.args = [os.path.relpath(request["file"])]

        def pytest_itemcollected(self, item: pytest.Item) -> None:
            nodes = item.listchain()[-len(request["names"]) - 1 :]
            is_in_file = isinstance(nodes[0], pytest.File) and str(item.path) == request["file"]
            if is_in_file and [node.name for node in nodes[1:]] == request["names"]:
                self.item = item

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self) -> bool:
            if hasattr(self, "item"):
                self.item.ihook.pytest_runtest_protocol(item=self.item, nextitem=None)
            else:
                print("The test was not collected again; its id must be the same in each process.")
            return True

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_makereport(
            self, item: pytest.Item, call: pytest.CallInfo[None]
        ) -> Generator[None, Any, None]:
            report = (yield).get_result()
            if call.excinfo is not None:
                self.faults.append(report)
            if report.when == "teardown":
                self.answer = {
                    "fault": self.serialised_fault(item.config),
                    "has_measured": self.has_measured,
                    "sections": report.sections,
                    "properties": item.user_properties,
                }

        def serialised_fault(self, config: pytest.Config) -> Any:
            """A failure comes before a skip, and a subtest's skip is not the test's."""
            faults = [report for report in self.faults if report.failed]
            faults += [r for r in self.faults if hasattr(r, "wasxfail") or not self.has_measured]
            if not faults:
                return None
            return config.hook.pytest_report_to_serializable(config=config, report=faults[0])

    return Child()


def main(folder: Path) -> int:
    request = json.loads((folder / "request.json").read_text())
    with (folder / "log.txt").open("wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.chdir(request["folder"])
    sys.path[:] = request["path"]
    arguments = request["arguments"]
    end_of_options = arguments.index("--") if "--" in arguments else len(arguments)
    own = ["--capture=fd", *(["--no-cov"] if request["has_coverage"] else [])]
    arguments[end_of_options:end_of_options] = own
    sys.argv = ["pytest", *arguments]
    import pytest

    child = make_plugin(request, folder)
    pytest.main(arguments, plugins=[child])
    if not child.answer:
        return 1
    with (folder / "answers.jsonl").open("a") as answers:
        print(json.dumps(child.answer, default=repr), file=answers)
    return 0 if child.has_measured and child.answer["fault"] is None else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
