"""Files as a release wrote them, which every later one must open. Add to stored/; never edit it."""

import json
import shutil

import pytest

from driver import ROOT
from peakgate.history.night import night_to_text
from peakgate.history.store import read_entry

STORED = ROOT / "harness/tests/stored"
HEALTHY = "epochs=2 steps=12"  # The toy's baseline. The result also has step:keep_tensor=4096.


def for_each_release_with(name):
    """A release adds only the files that it writes in a new way."""
    folders = sorted(file.parent for file in STORED.glob(f"*/{name}"))
    return pytest.mark.parametrize("stored", folders, ids=lambda folder: folder.name)


@for_each_release_with("baseline.json")
def test_a_baseline_still_judges(peakgate, stored):
    peakgate.baseline.parent.mkdir(parents=True)
    shutil.copy(stored / "baseline.json", peakgate.baseline)
    assert peakgate.toy("check", HEALTHY).code == 0
    first = peakgate.toy("check", f"{HEALTHY} step:keep_tensor=4096").run["regressions"][0]
    assert (first["pool"], first["shape"], first["sites"][0]["module"]) == ("cpu", "leak", "toy")


@for_each_release_with("result.json")
def test_a_result_is_compared_drawn_and_kept_in_a_history(peakgate, stored):
    result = stored / "result.json"
    assert "+96.0 KiB" in peakgate("diff", stored / "baseline.json", result).out
    assert peakgate("report", "--out", "page", result).code == 0
    assert "leak in cpu" in (peakgate.folder / "page/report.html").read_text()
    reply = peakgate("history", "--no-report", "--commit", "a" * 40, result)
    assert reply.code == 0, reply
    (entry,) = (peakgate.folder / "peakgate-history").rglob("*.json")
    assert [run["name"] for run in json.loads(entry.read_text())["runs"]] == ["toy"]


@for_each_release_with("recording.json.gz")
def test_a_recording_is_judged_again(peakgate, stored):
    peakgate.baseline.parent.mkdir(parents=True)
    shutil.copy(stored / "baseline.json", peakgate.baseline)
    first = peakgate("check", "--from", stored).run["regressions"][0]
    assert (first["pool"], first["shape"], first["sites"][0]["module"]) == ("cpu", "leak", "toy")


@for_each_release_with("history")
def test_a_history_opens_whole(peakgate, stored):
    entries = sorted(stored.glob("history/*/*.json"))
    reply = peakgate("history", "--no-report", "--store", stored / "history")
    assert (reply.code, reply.err) == (0, "")
    assert "cpu grew by 96.0 KiB in epoch_end (leak)" in reply.out
    assert "cpu +4.7%, 2.00 MiB to 2.09 MiB" in reply.out
    for entry in entries:
        assert json.loads(night_to_text(read_entry(entry))) == json.loads(entry.read_text())


@for_each_release_with("peakgate.toml")
def test_a_suite_file_is_listed(peakgate, stored):
    reply = peakgate("list", "--suite", stored / "peakgate.toml", "profiler_leak")
    assert (reply.code, "150" in reply.out) == (0, True)


@for_each_release_with("card.toml")
def test_a_card_is_read_with_the_usual_values(peakgate, stored):
    lines = peakgate("card", "--show", stored / "card.toml").out.splitlines()
    assert "context = 209715200  # 200 MiB" in lines
    assert {"multiprocessor_count = 46", "ecc_enabled = 0", "warp_size = 32"} <= set(lines)
