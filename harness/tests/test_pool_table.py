"""A pool that this build has never heard of, added to a recording's table."""

import copy
import gzip
import json

import pytest

from driver import MIB, ROOT

ROW = {
    "label": "scratch tensors of a <new> kind",
    "unit": "tensors",
    "memory": "host",
    "in_total": False,
    "may_be_absent": False,
    "rounding": 1,
    "share": 0.5,
    "floor": 0,
    "growth": 0,
    "symptom_of": [],
}


def recorded(name):
    return json.loads(
        gzip.decompress((ROOT / f"harness/tests/recordings/{name}.json.gz").read_bytes())
    )


def pools_in(document):
    return document["runs"][0]["measurement"]["processes"][0]["pools"]


def judge(peakgate, verb, like=None, higher_by=0, row=ROW, **options):
    """The healthy recording, with a pool `scratch` that goes as the tensors of `like` do."""
    document = recorded("healthy")
    if like:
        document["pools"] = {"scratch": row}
        scratch = pools_in(document)["scratch"] = copy.deepcopy(pools_in(recorded(like))["cpu"])
        scratch["peak"] = [int(peak * (1 + higher_by)) for peak in scratch["peak"]]
    (peakgate.folder / "edited.json").write_text(json.dumps(document))
    return peakgate(verb, "--from", "edited.json", "--baselines", "kept", **options)


def accept(peakgate, like=None):
    assert judge(peakgate, "run", like).code == 0
    assert peakgate("update", "--from", peakgate.out, "--baselines", "kept").code == 0


def test_it_is_gated_as_its_row_says_and_shown_everywhere(peakgate):
    accept(peakgate, "healthy")
    baseline = json.loads((peakgate.folder / "kept/cpu/healthy.json").read_text())
    assert baseline["pools"]["scratch"] == ROW
    assert judge(peakgate, "check", "healthy", higher_by=0.5).code == 0
    first = judge(peakgate, "check", "healthy", higher_by=0.6).run["regressions"][0]
    assert (first["pool"], first["baseline"], first["allowed"]) == ("scratch", 2 * MIB, 3 * MIB)

    reply = judge(peakgate, "check", "leak", report=True)
    assert (reply.code, reply.result["pools"]["scratch"]) == (1, ROW)
    assert "leak in scratch: 4.00 KiB a step, from train; 144 KiB in 36 tensors" in reply.out
    label = "Scratch tensors of a &lt;new&gt; kind."
    page = (peakgate.out / "report.html").read_text()
    assert "scratch tensors grow by 4.00 KiB a step" in page
    assert label in page
    assert peakgate("history", "--no-report", "--commit", "a" * 40, peakgate.out).code == 0
    reply = peakgate("history", "--out", "trends")  # From the store alone.
    assert "scratch grew by 4.00 KiB a step" in reply.out
    assert label in (peakgate.folder / "trends/history.html").read_text()


def test_a_pool_that_the_baseline_lacks_is_a_note(peakgate):
    accept(peakgate)
    reply = judge(peakgate, "check", "healthy")
    assert (reply.code, "the baseline has no pool scratch" in reply.out) == (0, True)
    assert any("no pool scratch" in note for note in reply.run["notes"])


def test_a_pool_that_the_run_lacks_is_no_pass(peakgate):
    accept(peakgate, "healthy")
    reply = judge(peakgate, "check")
    assert (reply.code, reply.run["reason_key"]) == (3, "no_pool")


@pytest.mark.parametrize("key", ["rounding", "label"])
def test_a_damaged_row_is_bad_input(peakgate, key):
    reply = judge(peakgate, "run", "healthy", row={**ROW, key: 0})
    assert (reply.code, f"pools.scratch.{key}" in reply.err) == (2, True)
