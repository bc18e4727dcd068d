"""pytest's markers `peakgate_limit` and `peakgate_no_growth`, and the fixture `peakgate_baseline`.

Every pytest session loads this module, so the rest of the plugin is imported only when a test or an
option asks for it.
"""

from __future__ import annotations

import sys
from typing import Any, Generator, Iterator

import pytest

LIMIT = "peakgate_limit"
NO_GROWTH = "peakgate_no_growth"
BASELINE = "peakgate_baseline"
CHILD = "peakgate_child"  # The plugin of child_main.py.

# Attributes of an item, and no stash keys, since an older pytest must be able to load this module.
FAULT = "peakgate_fault"  # The report of the test's own process, if the test did not pass there.
NOTE = "peakgate_note"  # For the session's summary.


def has_probe() -> bool:
    return hasattr(sys, "_peakgate_mark_v1")


def has_baseline(item: pytest.Item) -> bool:
    return BASELINE in getattr(item, "fixturenames", ())


def marker_names(item: pytest.Item) -> set[str]:
    """Misspelt ones too, which must fail. Those that the project itself registers are its own."""
    names = {mark.name for mark in item.iter_markers() if mark.name.startswith("peakgate_")}
    for line in item.config.getini("markers") if names else ():
        names -= {line.partition(":")[0].partition("(")[0].strip()} - {LIMIT, NO_GROWTH}
    return names


def is_measured(item: pytest.Item) -> bool:
    return has_baseline(item) or bool(marker_names(item))


def needs_own_process(item: pytest.Item) -> bool:
    is_child = item.config.pluginmanager.has_plugin(CHILD)
    return is_measured(item) and not is_child and (has_baseline(item) or not has_probe())


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("peakgate", "memory checks")
    for option, text in {
        "--peakgate": "Run pytest under the probe, so that marked tests need no process each",
        "--peakgate-update": "Record the baselines of the tests that use peakgate_baseline",
        "--peakgate-explain": "Name who holds the memory when a baseline is exceeded",
    }.items():
        group.addoption(option, action="store_true", help=text)


# Outside pytest's own wrapper, which redirects the standard streams.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    if getattr(early_config.known_args_namespace, "peakgate", False) and not has_probe():
        from .preload import start_again_under_probe

        start_again_under_probe(early_config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    for line in (
        f"{LIMIT}(size, pool=None): fail if tensors, or the pool, peak more than size above "
        "their level at the test's start.",
        f"{NO_GROWTH}(repetitions=10, pool=None, allow=None): call the test repeatedly, and fail "
        "if memory piles up in the second half.",
    ):
        config.addinivalue_line("markers", line)


@pytest.fixture
def peakgate_baseline(request: pytest.FixtureRequest) -> None:
    """Gates the test's memory against its baseline, which --peakgate-update records."""
    child = request.config.pluginmanager.get_plugin(CHILD)
    if not (child and child.is_gated):
        pytest.fail(
            f"{BASELINE} was asked for too late to measure the test; make it an argument of the "
            "test or of a fixture, or name it in usefixtures",
            pytrace=False,
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Iterator[None]:
    # Its fixtures are that process's business. The rest of pytest's protocol stays as it is.
    if needs_own_process(item):
        vars(item).update(setup=lambda: None, teardown=lambda: None)
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    if not is_measured(item):
        yield
        return
    if not hasattr(item, "stash"):
        pytest.fail("peakgate needs pytest 7 or later", pytrace=False)
    from .measuring import run_measured
    from .own_process import run_in_own_process

    run_test = item.runtest
    vars(item)["runtest"] = lambda: (
        run_in_own_process(item) if needs_own_process(item) else run_measured(item, run_test)
    )
    yield
    vars(item)["runtest"] = run_test


# Outside the wrapper that applies xfail, which the test's own process has done for its report.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if NOTE in vars(item):
        setattr(report, NOTE, vars(item).pop(NOTE))
    if FAULT in vars(item):
        fault = vars(item).pop(FAULT)
        report.outcome, report.longrepr = fault.outcome, fault.longrepr
        vars(report).pop("wasxfail", None)
        if hasattr(fault, "wasxfail"):
            report.wasxfail = fault.wasxfail


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = terminalreporter.stats.get("passed", ())
    notes = sorted(getattr(report, NOTE) for report in reports if hasattr(report, NOTE))
    if notes:
        terminalreporter.section("peakgate")
        terminalreporter.line("\n".join(notes))
