"""Bad arguments and files: exit 2, the cause, and nothing lost."""

import json
import resource

import pytest

from driver import ROOT, TOY_IN_SHELL

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9000\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check profiler_lake", ["did you mean 'profiler_leak'", "logged_value_retention"]),
        ("check profiler_leak --variant detached", ["'detached'", "reported, fixed, off"]),
        ("run --variant nope", ["'nope'", "moved_to_cpu"]),
        ("run --device tpu", ["'tpu'", "cpu, sim, cuda"]),
        ("run --device cuda:x", ["'cuda:x'", "cpu, sim, cuda"]),
        ("run --device cuda:99", ["'cuda:99' is not there"]),
        ("run profiler_leak --set epoch=1", ["did you mean 'epochs'"]),
        ("run profiler_leak --set epochs=0", ["at least 1"]),
        ("run --timeout soon", ["--timeout", "'soon'"]),
        ("run --memory-limit 0", ["--memory-limit", "zero"]),
        ("run --memory-limit -1G", ["--memory-limit", "negative"]),
        ("run --device-limit 3parsecs", ["--device-limit", "unknown unit"]),
        ("run --repeat 0", ["--repeat"]),
        ("run --frobnicate", ["--frobnicate"]),
        ("run --suite missing.toml", ["missing.toml", "No such file"]),
        ("run --out /proc/nowhere -- true", ["/proc/nowhere"]),
        ("run -- no-such-program", ["'no-such-program'", "not found"]),
        ("run --", ["no command"]),
        ("run profiler_leak -- true", ["do not go with a command"]),
        ("check -- true", ["--name"]),
        ("update --name ../up -- true", ["'../up'"]),
        ("chek", ["did you mean 'check'"]),
        ("", ["no verb"]),
    ],
)
def test_a_bad_argument_is_named(peakgate, arguments, words):
    reply = peakgate(*arguments.split())
    assert reply.code == 2
    assert [word for word in words if word not in reply.err] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("format = 1\n[tolerance]", ["suite.toml:2", "did you mean 'tolerances'"]),
        ("format = 1\n[tolerances]\ngpu = {}", [":3", "'gpu'", "heap"]),
        ("format = 1\n[tolerances]\ncpu = { shar = '1%' }", [":3", "floor"]),
        ("format = 1\n[tolerances]\ncpu = { share = 1 }", [":3", "percentage"]),
        ("format = 1\n[tolerances]\ncpu = 1", [":3", "must be a table"]),
        ("format = 1\n[scenarios.nope]", [":2", "profiler_leak"]),
        ("format = 1\n[scenarios.profiler_leak]\nsteps = 1", [":3", "settings, tolerances"]),
        ("format = 1\n[scenarios.profiler_leak.settings]\nstep = 1", [":3", "'steps'"]),
        ("format = 1\n[scenarios.profiler_leak.settings]\nsteps = 1.5", [":3", "whole number"]),
        ("format = 2\nnovelty = true", ["newer format"]),
        ("format = 1\n[scenarios", ["suite.toml:2"]),
        ("format = 1\n[\n", ["suite.toml:2"]),
        ("format = 1\nrépète = 1", [":2", "'é', which is not ASCII"]),
        ("format = 1", ["no scenarios"]),
        ("", ["format = 1"]),
    ],
)
def test_a_bad_suite_is_named_with_its_line(peakgate, text, words):
    (peakgate.folder / "suite.toml").write_text(text)
    reply = peakgate("check", "--suite", "suite.toml")
    assert reply.code == 2
    assert [word for word in words if word not in reply.err] == []


def as_windows_saves(text):
    return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()


def test_a_suite_saved_on_windows_reads_the_same(peakgate):
    (peakgate.folder / "a.toml").write_bytes(as_windows_saves((ROOT / "peakgate.toml").read_text()))
    reply = peakgate("list", "profiler_leak", "--suite", "a.toml")
    assert (reply.code, reply.out) == (0, peakgate("list", "profiler_leak").out)


def test_a_baseline_saved_on_windows_reads_the_same(recorded):
    recorded.baseline.write_bytes(as_windows_saves(recorded.baseline.read_text()))
    assert recorded.toy("check").code == 0
    assert recorded.toy("check", "step:keep_tensor=4").code == 1


def edited(change):
    def damage(text):
        baseline = json.loads(text)
        change(baseline, baseline["processes"][0]["epochs"])
        return json.dumps(baseline)

    return damage


def phase_pools(epochs):
    return epochs[1]["phases"]["train"]["pools"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text[:-3], "cut short"),
        (lambda text: "", "empty"),
        (lambda text: LFS_POINTER, "is a Git LFS pointer"),
        (lambda text: "{}", "no 'format'"),
        (lambda text: "[" * 10000, "nested"),
        (lambda text: text + "x", "not valid JSON"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge-conflict"),
        (lambda text: text.replace('"end"', '"peak"', 1), "twice"),
        (edited(lambda b, _: b.update(format=3)), "newer format"),
        (edited(lambda b, _: b.update(processes=[])), "processes is empty"),
        (edited(lambda _, epochs: epochs.clear()), "epochs is empty"),
        (edited(lambda _, epochs: epochs.pop(1)), "an epoch is missing"),
        (edited(lambda _, epochs: epochs[1]["pools"].pop("cpu")), "has no 'cpu'"),
        (edited(lambda _, epochs: phase_pools(epochs).pop("cpu")), "has no 'cpu'"),
        (edited(lambda _, epochs: phase_pools(epochs)["cpu"].update(peak=-1)), "cpu.peak must be"),
        (edited(lambda _, epochs: phase_pools(epochs)["cpu"].update(end="9")), "cpu.end must be"),
    ],
)
def test_a_bad_baseline_is_named_with_its_cause(recorded, damage, cause):
    recorded.baseline.write_text(damage(recorded.baseline.read_text()))
    reply = recorded.toy("check")
    assert reply.code == 2
    assert "baselines/cpu/toy.json" in reply.err
    assert cause in reply.err


def test_a_git_lfs_pointer_in_place_of_a_result_is_named(peakgate):
    (peakgate.folder / "result.json").write_text(LFS_POINTER)
    for words in (["report"], ["history"], ["update", "--from"]):
        reply = peakgate(*words, "result.json")
        assert (reply.code, "result.json: is a Git LFS pointer" in reply.err) == (2, True), reply


def test_unknown_keys_in_a_baseline_are_tolerated(recorded):
    add = edited(lambda baseline, epochs: (baseline.update(later=[1]), epochs[0].update(more={})))
    recorded.baseline.write_text(add(recorded.baseline.read_text()))
    assert recorded.toy("check").code == 0


def test_update_mends_a_damaged_baseline_but_leaves_a_newer_one(recorded):
    recorded.baseline.write_text("<<<<<<< HEAD")
    assert recorded.toy("update").code == 0
    assert recorded.toy("check").code == 0
    recorded.baseline.write_text('{"format": 3}')
    assert recorded.toy("update").code == 2
    assert recorded.baseline.read_text() == '{"format": 3}'


def test_a_failed_update_leaves_the_old_file_whole(recorded):
    before = recorded.baseline.read_bytes()
    third_run_crashes = (
        f"echo >>runs; test $(wc -l <runs) = 3 && exit 1; exec {TOY_IN_SHELL} epochs=9"
    )
    assert recorded("update", "--name", "toy", "--", "sh", "-c", third_run_crashes).code == 3
    assert recorded("update", "--name", "toy", "--", "true").code == 3

    def fill_the_disk():  # For peakgate alone: the program lifts the limit again.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))

    unlimited = f"ulimit -S -f unlimited; exec {TOY_IN_SHELL} epochs=9"
    reply = recorded(
        "update", "--name", "toy", "--", "sh", "-c", unlimited, preexec_fn=fill_the_disk
    )
    assert reply.code == 2
    assert "toy.json: cannot be written" in reply.err
    assert [file.read_bytes() for file in recorded.baseline.parent.iterdir()] == [before]
