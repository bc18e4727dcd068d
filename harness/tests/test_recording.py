"""The recording in --out, and judging it again with --from."""

import gzip
import json
import shutil

import pytest

from driver import TOY, Driver, growth

LEAK = "step:keep_tensor=4096"
NAME = "recording.json.gz"


@pytest.fixture
def failed(recorded):
    """With the live reply to a leak, whose program is gone."""
    copy = shutil.copy(TOY, recorded.folder)
    recorded.live = recorded("check", "--name", "toy", "--stacks", "--", copy, LEAK)
    assert recorded.live.code == 1, recorded.live
    (recorded.folder / "toy").unlink()
    return recorded


def edit(folder, change):
    document = json.loads(gzip.decompress((folder / NAME).read_bytes()))
    change(document)
    (folder / NAME).write_bytes(gzip.compress(json.dumps(document).encode()))


def test_a_moved_recording_gives_the_live_result(failed, tmp_path_factory):
    elsewhere = Driver(tmp_path_factory.mktemp("elsewhere"))
    shutil.move(failed.folder / "baselines", elsewhere.folder)
    shutil.move(failed.out, elsewhere.folder / "moved")
    reply = elsewhere("check", "--from", "moved", "--stacks")
    assert (reply.code, reply.out) == (1, failed.live.out)
    assert reply.result == failed.live.result
    assert reply.run["regressions"][0]["sites"][0]["stack"]


def test_it_is_judged_against_another_baseline_and_stays_in_its_folder(failed):
    kept = (failed.out / NAME).read_bytes()
    assert failed("update", "--from", failed.out, "--baselines", "accepting").code == 0
    assert failed("check", "--from", failed.out, "--baselines", "accepting").code == 0
    assert failed("check", "--from", failed.out / NAME, "--baselines", "none").code == 3
    for choice in (("--name", "other"), ("--virtual-gpu", "t4")):
        reply = failed("check", "--from", failed.out, *choice)
        assert (reply.code, "it has: toy, fixed, on cpu" in reply.err) == (2, True)
    assert (failed.out / NAME).read_bytes() == kept


def test_update_takes_a_result_of_any_name_and_no_recording(failed):
    reply = failed("update", "--from", failed.out / NAME, "--baselines", "refused")
    assert (reply.code, f"{NAME}: is a recording, not a result" in reply.err) == (2, True)
    shutil.copy(failed.out / "result.json", failed.folder / "download")
    assert failed("update", "--from", "download", "--baselines", "downloaded").code == 0


def test_it_is_judged_by_the_tolerances_of_today(recorded):
    assert recorded.toy("check", "step:flash_tensor=3000000").code == 1
    (recorded.folder / "peakgate.toml").write_text(
        'format = 1\n[tolerances]\ncpu = { floor = "16 MiB" }\n'
    )
    assert recorded("check", "--from", recorded.out).code == 0


def test_run_describes_it_and_forecasts_for_another_capacity(failed):
    reply = failed("run", "--from", failed.out, "--out", failed.out, "--memory-capacity", "1GiB")
    assert (reply.code, growth(reply.run)["cpu", "leak"]) == (0, 4096)
    assert reply.run["forecasts"][0]["capacity"] == 1 << 30


def test_a_failure_stands_if_the_recording_has_no_run_to_confirm_it(recorded):
    assert recorded.toy("check", "step:keep_heap=400", "--no-rerun").code == 1
    reply = recorded("check", "--from", recorded.out)
    assert reply.code == 1
    assert "the recording has no further run" in reply.out


def test_a_crash_is_no_pass_when_judged_again(recorded):
    assert recorded.toy("check", "step@25:signal=9").code == 3
    assert recorded("check", "--from", recorded.out).code == 3


def test_the_next_call_leaves_no_stale_recording(failed):
    assert failed("check", "--name", "toy", "--", "./absent").code == 2
    assert not (failed.out / NAME).exists()


def test_an_unpacked_recording_is_read(failed):
    (failed.folder / "plain.json").write_bytes(gzip.decompress((failed.out / NAME).read_bytes()))
    assert failed("check", "--from", "plain.json").run["regressions"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "is cut short"),
        (lambda data: data[:-8] + bytes(4) + data[-4:], "is damaged"),
        (lambda data: b"", "is empty"),
        (lambda data: b'{"format": 1, "runs": []}', "the file is not a recording"),
    ],
)
def test_a_damaged_file_is_bad_input_by_name(failed, damage, cause):
    file = failed.folder / "copy.gz"
    file.write_bytes(damage((failed.out / NAME).read_bytes()))
    reply = failed("check", "--from", file)
    assert (reply.code, reply.result) == (2, False)
    assert f"copy.gz: {cause}" in reply.err


def trace_of(document):
    return document["runs"][0]["measurement"]["processes"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(format=2), "has the newer format 2"),
        (lambda d: d["runs"][0]["frames"].clear(), "origins[0] names a frame that is not there"),
        (lambda d: trace_of(d)["stretches"].pop(), "intervals do not fit"),
        (lambda d: trace_of(d)["pools"]["cpu"]["end"].pop(), "pools.cpu.end must be as long"),
    ],
)
def test_a_recording_that_contradicts_itself_is_bad_input(failed, change, cause):
    edit(failed.out, change)
    reply = failed("check", "--from", failed.out)
    assert (reply.code, cause in reply.err) == (2, True), reply


@pytest.mark.parametrize("extra", [["--", "true"], ["--repeat", 2], ["--timeout", "9s"]])
def test_options_of_a_run_are_refused(peakgate, extra):
    reply = peakgate("check", "--from", "anywhere", *extra)
    assert (reply.code, "--from runs nothing" in reply.err) == (2, True)
