"""The comparison of a card with its twin, with a second virtual GPU in the card's place."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from driver import BUILD, ENVIRONMENT, MIB, ROOT, line_of
from python_driver import CUDA_PYTHON

TWIN = ROOT / "harness/twin"
sys.path.append(str(TWIN))

import traces  # noqa: E402


def compare(folder, *words):
    """Through ci/gpu, which finds peakgate on PATH."""
    environment = {
        **ENVIRONMENT,
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PEAKGATE_LIBTORCH": str(CUDA_PYTHON),
    }
    command = [ROOT / "ci/gpu", "--twin", "--out", "out", *map(str, words)]
    reply = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    file = folder / "out/figures.json"
    return reply, file.exists() and json.loads(file.read_text())


@pytest.fixture(scope="module")
def on_h100(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h100")
    return (folder / "out", *compare(folder, "--instead", "h100", "mlp"))


def test_equal_twins_agree_and_are_not_taken_for_a_card(on_h100):
    out, reply, figures = on_h100
    assert reply.returncode == 0, reply
    device = figures["programs"]["mlp"]["devices"]["cuda:0"]
    assert device["allocated"]["card"] == device["allocated"]["twin"] > 64 * MIB
    assert (device["first_difference"], device["requests"]["card"] > 50) == (None, True)
    assert (figures["real"], "VIRTUAL NVIDIA H100" in reply.stdout) == (False, True)
    assert 'origin = "virtual"' in (out / "card.toml").read_text()


def test_a_t4_differs_first_at_the_workspace_and_a_lost_program_stops_nothing(on_h100, tmp_path):
    reply, figures = compare(tmp_path, "--recorded", on_h100[0], "--virtual", "t4", "gru", "mlp")
    assert (reply.returncode, figures["programs"]["gru"]["status"]) == (1, "not compared"), reply
    first = figures["programs"]["mlp"]["devices"]["cuda:0"]["first_difference"]
    line = line_of(TWIN / "programs.py", "# cuBLAS takes its workspace here.")
    assert first["card"] == f"takes {32 * MIB:,} bytes at programs.py:{line} in forward"
    assert first["twin"].startswith(f"takes {8 * MIB + 128 * 1024:,} bytes")
    assert first["card"] in reply.stdout


def test_any_command_is_compared_with_its_peak_from_before_a_reset(tmp_path):
    (tmp_path / "job.py").write_text("""import torch
torch.empty(torch.cuda.get_device_properties(0).multi_processor_count << 18, device="cuda")
torch.cuda.reset_peak_memory_stats()
""")
    script = f"cd / && '{CUDA_PYTHON}' '{tmp_path}/job.py' | cat"
    options = ["--instead", "t4", "--virtual", "l4", "--python", "/no/python"]
    reply, figures = compare(tmp_path, *options, "--", "sh", "-c", script)
    device = figures["programs"]["command"]["devices"]["cuda:0"]
    assert (device["allocated"]["card"], device["allocated"]["twin"]) == (40 * MIB, 58 * MIB)
    assert (reply.returncode, "bytes at job.py:2" in reply.stdout) == (1, True), reply


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "true"], "no Python process made a CUDA tensor on the card"),
        (["--", "false"], "on the card it exited with 1"),
        (["--timeout", 0.5, "--", "sleep", 100], "on the card it took over 0.5 s"),
    ],
)
def test_what_cannot_be_compared_never_passes(tmp_path, monkeypatch, words, message):
    monkeypatch.setitem(ENVIRONMENT, "CUDA_VISIBLE_DEVICES", "")
    reply, _ = compare(tmp_path, "--virtual", "t4", *words)
    assert (reply.returncode, message in reply.stdout) == (3, True), reply
    assert "there is no GPU to describe" in reply.stderr


@pytest.mark.parametrize("twin", [{"cuda:0": {"torch": "2.5"}}, {"cuda:1": {"torch": "2.4"}}])
def test_another_release_of_pytorch_or_another_device_is_not_compared(twin):
    with pytest.raises(traces.NotMeasured, match=r"the card ran PyTorch 2\.4 on cuda:0, but"):
        traces.check_same_job({"cuda:0": {"torch": "2.4"}}, twin)


def test_an_earlier_comparison_is_never_replaced(on_h100):
    reply, figures = compare(on_h100[0].parent, "--instead", "t4")
    assert (reply.returncode, "is there already" in reply.stderr, figures) == (2, True, on_h100[2])


@pytest.mark.parametrize(("twin", "gate", "code"), [(0, 0, 0), (1, 0, 1), (3, 0, 3), (3, 1, 1)])
def test_the_gpu_script_gates_whatever_the_twin_shows_and_fails_for_either(
    tmp_path, twin, gate, code
):
    for name, text in {
        "nvidia-smi": "echo GPU 0",
        "python3": f'case "$*" in *compare.py*) exit {twin}; esac',
        "scripts/peakgate": f'echo "$1"; [ "$1" != check ] || exit {gate}',
        "scripts/common.sh": f"root='{tmp_path}'; build() {{ :; }}; say() {{ :; }}",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    shutil.copytree(ROOT / "ci", tmp_path / "ci")
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    reply = subprocess.run([tmp_path / "ci/gpu"], env=environment, capture_output=True, text=True)
    assert (reply.returncode, reply.stdout.split()) == (code, ["doctor", "check"]), reply


def trace(allocated=1000, reserved=1000, events=()):
    return {"peaks": {"allocated": allocated, "reserved": reserved}, "events": events}


@pytest.mark.parametrize(
    ("allocated", "reserved", "passed"),
    [(1005, 980, True), (1006, 1000, False), (994, 1000, False), (1000, 1021, False)],
)
def test_the_goal_holds_in_both_directions(allocated, reserved, passed):
    assert traces.compare(trace(), trace(allocated, reserved))["passed"] == passed


def test_addresses_make_no_difference_but_a_segment_or_an_early_end_does():
    def events(start, segment=64):
        return [("segment_alloc", segment, start, start, ""), ("alloc", 8, start, start, "a.py:1")]

    def first(card, twin):
        return traces.first_difference(trace(events=card), trace(events=twin))

    assert first(events(100), events(200)) is None
    assert first(events(100), events(100, segment=32))["kind"] == "segment"
    assert first([*events(100), ("free_requested", 8, 100, 100, "")], events(100)) == {
        "kind": "request or free",
        "number": 2,
        "card": "frees 8 bytes on stream 1 after a.py:1",
        "twin": "has ended",
    }


def test_the_order_of_frees_hides_no_request():
    def first(*sides):
        kinds = {True: "alloc", False: "free_requested"}
        events = [[(kinds[size > 0], abs(size), 0, 0, "") for size in side] for side in sides]
        return traces.first_difference(*(trace(events=side) for side in events))

    assert first([1, 2, -1, -2], [1, 2, -2, -1]) is None
    assert first([1, -1, 2], [1, 2, -1])["twin"] == "takes 2 bytes after the start"
    assert first([1, -1, 2, 3], [1, 2, -1, 4])["twin"] == "takes 4 bytes after the start"
