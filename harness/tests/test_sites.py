"""Native sites, `diff`, and what `update` says and takes."""

import json
import shutil
import subprocess

import pytest

from driver import MIB, ROOT, TOY, line_of, place, program

SOURCE = ROOT / "harness/tests/programs/sites.cpp"
LOOP = ROOT / "scenarios/common/training_loop.cpp"
ALLOCATING_LINES = {
    "profiler_leak": (LOOP, "optimizer_.step();"),
    "cached_eval_outputs": (LOOP, "relu() : input);"),
    "training_epoch_end_oom": (LOOP, "relu() : input);"),
    "epoch_end_metric_spike": (ROOT / "scenarios/epoch_end_metric_spike.cpp", "of the epoch."),
    "logged_value_retention": (LOOP, "square().mean();"),
}


@pytest.mark.parametrize("scenario", ALLOCATING_LINES)
def test_each_reported_scenario_points_at_its_line(peakgate, scenario):
    reply = peakgate("check", scenario, "--variant", "reported", "--device", "sim", "--no-rerun")
    file, ending = ALLOCATING_LINES[scenario]
    first = reply.run["regressions"][0]
    assert (file.name, line_of(file, ending)) in map(place, first["sites"][:2])
    assert ("schedule" in first["advice"]) == (scenario == "profiler_leak")


def test_a_native_holder_is_its_lifetime(peakgate):
    words = ["cached_eval_outputs", "--variant", "reported", "--device", "sim", "--explain"]
    first = peakgate("check", *words).run["regressions"][0]
    assert first["sites"][0]["bytes"] - first["sites"][0]["baseline"] == 32 * MIB
    assert "born in validation, released in validation of the next epoch" in first["holder"]


def test_what_backward_keeps_on_its_thread_ranks_above_what_is_larger(peakgate):
    assert peakgate("update", "--name", "job", "--repeat", 1, "--", program("sites")).code == 0
    first = peakgate("check", "--name", "job", "--", program("sites"), "leak").run["regressions"][0]
    assert [place(site) for site in first["sites"]] == [("sites.cpp", line_of(SOURCE, "BACKWARD"))]
    assert first["sites"][0]["function"] == "main"


def test_stripped_code_has_its_module(peakgate, tmp_path):
    subprocess.run(
        ["strip", "--strip-debug", "-o", tmp_path / "bare", program("sites")], check=True
    )
    site = peakgate("run", "--", "./bare", "leak").run["findings"][0]["sites"][0]
    assert (site["file"], site["module"], site["function"]) == ("", "bare", "main")


def test_a_killed_program_still_has_its_site(peakgate):
    reply = peakgate.toy(
        "run",
        f"epochs=1 steps=400 step:keep_tensor={MIB} step:keep_pages={MIB}",
        "--memory-limit",
        "200M",
    )
    assert reply.run["outcome"] == "out_of_memory"
    leak = reply.run["findings"][0]
    assert leak["sites"][0]["module"] == "toy"
    assert leak["sites"][0]["bytes"] * 3 > leak["bytes"]


def test_resident_growth_with_no_live_bytes_is_not_called_a_leak_of_objects(recorded):
    first = recorded.toy("check", f"step:keep_pages={MIB}").run["regressions"][0]
    assert (first["shape"], first["sites"]) == ("leak", [])
    assert "not a leak of objects" in first["advice"]
    live = recorded.toy("check", f"step:keep_tensor={MIB}").run["regressions"]
    assert {regression["advice"] for regression in live} == {""}


def test_diff_shows_both_directions_and_no_noise(recorded):
    recorded.toy("run", "", "--out", "same")
    recorded.toy("run", f"setup:keep_tensor={MIB}", "--out", "more")
    assert recorded("diff", recorded.baseline, "same").out == "toy on cpu\n  no change\n"
    more = recorded("diff", "same", "more/result.json")
    assert more.code == 0
    row = next(
        line.split()
        for line in more.out.splitlines()
        if line.split()[:3] == ["cpu", "train", "peak"]
    )
    assert row == ["cpu", "train", "peak", "0-3", "2.00", "MiB", "3.00", "MiB", "+1.00", "MiB"]
    assert "-1.00 MiB" in recorded("diff", "more", recorded.baseline).out


@pytest.mark.parametrize(
    "text", [None, "", "[1]", '{"a": 1}', '{"format": 1, "runs": [{}]', '{"format": 9, "runs": []}']
)
def test_diff_names_a_missing_foreign_or_damaged_file(recorded, text):
    if text is not None:
        (recorded.folder / "bad.json").write_text(text)
    for pair in (["bad.json", recorded.baseline], [recorded.baseline, "bad.json"]):
        reply = recorded("diff", *pair)
        assert (reply.code, "bad.json" in reply.err) == (2, True)


def test_update_shows_old_beside_new_and_warns_of_new_growth(recorded):
    reply = recorded.toy("update", "step:keep_tensor=4096")
    assert "now accepts new growth: leak in cpu of main, 4.00 KiB/step" in reply.out
    assert "0 B/step  4.00 KiB/step" in reply.out
    assert "accepts" not in recorded.toy("update", "step:keep_tensor=4096").out


def test_update_takes_its_figures_from_a_result_of_another_machine(recorded):
    larger = f"setup:keep_tensor={MIB}"
    assert recorded.toy("check", larger).code == 1
    download = shutil.copytree(recorded.out, recorded.folder / "download")
    assert recorded("update", "--from", download).code == 0
    assert recorded.toy("check", larger).code == 0

    result = json.loads((download / "result.json").read_text())
    crashed = {"measured": False, "verdict": "unjudged"}
    for change, code in [({"device": "GPU 1"}, 0), ({"name": "../x"}, 2), (crashed, 3)]:
        edited = {**result, "runs": [{**result["runs"][0], "device": "new", **change}]}
        (download / "result.json").write_text(json.dumps(edited))
        assert recorded("update", "--from", download).code == code
    written = sorted(path.parent.name for path in recorded.folder.glob("baselines/**/*.json"))
    assert written == ["GPU-1", "cpu"]


def test_max_steps_ends_a_native_program(peakgate):
    reply = peakgate("run", "--max-steps", 45, "--", TOY)
    assert reply.code == 0
    assert [epoch["phases"]["train"]["steps"] for epoch in reply.epochs] == [30, 15]
