"""A Python failure names its line and its holder, and `diff` follows sites as they move."""

import json
import shutil

import pytest

from driver import MIB, line_of, peaks, place
from python_driver import (
    ALL_PYTHONS,
    OUTPUT_BYTES,
    PROGRAMS,
    PYTHON,
    check,
    first_regression,
    measure,
    record,
)

OUTPUT = ("small.py", line_of(PROGRAMS / "small.py", "OUTPUT"))


def test_threads_and_allocations_without_the_gil_have_their_lines(peakgate):
    for python in ALL_PYTHONS:
        leak = peakgate("run", "--", python, PROGRAMS / "threads.py").run["findings"][0]
        objects, without_gil = leak["sites"]
        assert objects["line"] == line_of(PROGRAMS / "threads.py", "OBJECTS")
        assert without_gil["line"] == line_of(PROGRAMS / "threads.py", "NO GIL")
        assert without_gil["function"] == "keep_without_gil"
        assert 11 * MIB <= without_gil["bytes"] < 11.1 * MIB


def test_dead_tuples_that_python_keeps_for_reuse_are_no_site(peakgate):
    for python in ALL_PYTHONS:
        pile = peakgate("run", "--", python, PROGRAMS / "tuples.py").run["findings"][0]
        assert (pile["pool"], pile["shape"]) == ("heap", "accumulation")
        assert [site["line"] for site in pile["sites"]] == [line_of(PROGRAMS / "tuples.py", "PILE")]


def test_a_peak_is_explained_while_it_lasts_and_the_figures_stay(peakgate):
    record(peakgate, "loops evaluating")
    plain = check(peakgate, "loops evaluating graphs", "--stacks")
    assert first_regression(plain) == ("main", "cpu", "spike")
    assert "in _call_impl" in plain.out
    assert "held by" not in plain.out

    explained = check(peakgate, "loops evaluating graphs", "--explain")
    first = explained.run["regressions"][0]
    assert place(first["sites"][0]) == ("loops.py", line_of(PROGRAMS / "loops.py", "SCORES"))
    assert "autograd graphs in scores" in first["holder"]
    assert "no_grad" in first["advice"]
    assert "running again to find who holds" in explained.err
    assert peaks(explained.epochs, "cpu") == peaks(plain.epochs, "cpu")


def test_a_sawtooths_holder_is_read_before_it_is_freed(peakgate):
    pile = measure(peakgate, "loops running_graph", "--explain").run["findings"][0]
    assert (pile["pool"], pile["shape"]) == ("heap", "accumulation")
    assert place(pile["sites"][0]) == OUTPUT
    assert "autograd graph of total" in pile["holder"]
    assert ".item()" in pile["advice"]


@pytest.mark.parametrize("pool", ["heap", "cpu"])
def test_a_workspace_from_the_leaks_own_stack_is_not_its_holder(peakgate, pool):
    program = [PYTHON, PROGRAMS / "workspace.py", pool]
    leak = peakgate("run", "--explain", "--", *program).run["findings"][0]
    assert (leak["pool"], leak["shape"], leak["holder"]) == (pool, "leak", "kept[*]")


@pytest.mark.parametrize(
    ("kind", "holder"),
    [
        ("native", "streams[*], through the native memory of Compress objects"),
        ("lost", "native code: no Python object holds it"),
        ("atexit", "atexit.<handler flush>.args[0]"),
        ("thread", "history[*] (history is a local of loop)"),
    ],
)
def test_a_leaks_holder_is_named_in_each_python(peakgate, kind, holder):
    for python in ALL_PYTHONS:
        reply = peakgate("run", "--explain", "--", python, PROGRAMS / "holders.py", kind)
        assert reply.run["findings"][0]["holder"] == holder, python


@pytest.mark.parametrize("ending", ["close", "exit"])
def test_a_worker_answers_although_its_last_batches_are_never_taken(peakgate, ending):
    findings = measure(peakgate, f"endless_worker {ending}", "--explain").run["findings"]
    leak = next(f for f in findings if (f["process"], f["pool"]) == ("worker:0", "heap"))
    assert "seen[*]" in leak["holder"]


def test_a_peak_within_backward_or_on_another_thread_has_its_holder(peakgate):
    record(peakgate, "peaks")
    deep = check(peakgate, "peaks deep", "--explain").run["regressions"][0]
    assert deep["holder"] == "tensors saved for backward, until the backward pass freed them"
    assert not deep["advice"]
    spike = check(peakgate, "peaks spike", "--explain").run["regressions"][0]
    assert spike["holder"] == "pieces[*] (pieces is a local of gather)"


def test_buffers_from_set_up_that_later_steps_replace_are_no_site(peakgate):
    for python in ALL_PYTHONS:
        pile = peakgate("run", "--", python, PROGRAMS / "buffers.py").run["findings"][0]
        assert (pile["pool"], pile["shape"]) == ("heap", "accumulation")
        assert list(map(place, pile["sites"])) == [
            ("buffers.py", line_of(PROGRAMS / "buffers.py", "PILE"))
        ]


def test_sites_are_matched_after_the_code_has_moved(peakgate, tmp_path):
    record(peakgate, "loops peeking")
    baseline = tmp_path / "baselines/cpu/job.json"
    assert str(PROGRAMS) not in baseline.read_text()
    moved = shutil.copytree(PROGRAMS, tmp_path / "elsewhere")
    (moved / "small.py").write_text("\n" * 20 + (PROGRAMS / "small.py").read_text())

    def run_moved(*words):
        job = [PYTHON, moved / "loops.py", "peeking", *words]
        return peakgate("check", "--name", "job", "--", *job)

    assert run_moved().code == 0
    assert peakgate("diff", baseline, peakgate.out).out == "job on cpu\n  no change\n"

    (site,) = run_moved("leak").run["regressions"][0]["sites"]
    assert (site["file"], site["line"]) == ("elsewhere/small.py", OUTPUT[1] + 20)
    assert not site["estimated"]
    assert site["bytes"] - site["baseline"] in (29 * OUTPUT_BYTES, 30 * OUTPUT_BYTES)
    sites = peakgate("diff", baseline, peakgate.out).out.partition("sites in cpu")[2]
    assert f"elsewhere/small.py:{OUTPUT[1] + 20} in train_on" in sites
    assert "<module>" not in sites.partition("sites in")[0]

    stored = json.loads(baseline.read_text())
    del stored["processes"][0]["sites"]
    baseline.write_text(json.dumps(stored))
    site = run_moved("leak").run["regressions"][0]["sites"][0]
    assert (site["line"], site["baseline"]) == (OUTPUT[1] + 20, None)
