"""The gate on a virtual GPU: its options, its verdicts, and that it is never taken for a card."""

import json
import re
import shutil
from pathlib import Path

import pytest

import reporting
from driver import BUILD, MIB, ROOT, TOY, Driver, growth, line_of, place
from python_driver import CUDA_PYTHON, PROGRAMS, PYTHON
from repositories import TRAIN_COMMAND, Repository, train_script

H100 = ("--virtual-gpu", "h100")
JOB = PROGRAMS / "gpu_bugs.py"
REPORTS = (CUDA_PYTHON, PROGRAMS / "reports.py")
GIB = 1024 * MIB


def gate(peakgate, verb, bug="", *options, **more):
    words = ("--name", "job", "--repeat", 1, "--no-rerun", *H100, *options)
    return peakgate(verb, *words, "--", CUDA_PYTHON, JOB, *bug.split(), **more)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    """The folder of the healthy job's baseline and result."""
    peakgate = Driver(tmp_path_factory.mktemp("healthy"))
    reply = gate(peakgate, "update")
    assert reply.code == 0, reply
    return peakgate.folder


@pytest.fixture
def gated(peakgate, healthy):
    shutil.copytree(healthy / "baselines", peakgate.folder / "baselines")
    return peakgate


def edited_result(healthy, folder, **changes):
    result = json.loads((healthy / "peakgate-out/result.json").read_text())
    result["runs"][0].update(changes)
    folder.mkdir()
    (folder / "result.json").write_text(json.dumps(result))
    return folder


def baselines_in(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.glob("baselines/*/*"))


def test_the_healthy_job_passes_a_baseline_in_a_folder_of_its_own(gated):
    assert baselines_in(gated.folder) == ["baselines/virtual-h100/job.json"]
    assert json.loads((gated.folder / "baselines/virtual-h100/job.json").read_text())["simulated"]
    reply = gate(gated, "check")
    assert (reply.code, reply.run["simulated"], reply.run["made_up"]) == (0, True, []), reply
    assert "PASS: 1 passed, on a virtual GPU" in reply.out
    assert "--virtual-gpu h100" in " ".join(reply.run["record"])


def test_a_kept_loss_fails_and_every_output_says_virtual(gated):
    reply = gate(gated, "check", "losses", report=True, env={"GITHUB_ACTIONS": "true"})
    assert (reply.code, growth(reply.run)["cuda:0", "leak"]) == (1, 512), reply
    (leak,) = (
        r for r in reply.run["regressions"] if (r["pool"], r["measure"]) == ("cuda:0", "growth")
    )
    assert place(leak["sites"][0]) == (JOB.name, line_of(JOB, "# LOSS"))
    assert "leak in cuda:0 (virtual): 512 B a step" in reply.out
    assert re.search("^::error .*job on virtual-h100", reply.out, re.MULTILINE)
    for name in ("report.html", "summary.md", "junit.xml"):
        assert "reserved memory is an estimate" in (gated.out / name).read_text(), name
    assert ",virtual-h100," in (gated.out / "epochs.csv").read_text()
    assert "VIRTUAL GPU" in (gated.out / "plots/job.virtual-h100.svg").read_text()
    assert "job on virtual-h100" in gated("diff", "baselines/virtual-h100/job.json", gated.out).out

    card = reply.run["virtual_gpu"]
    (forecast,) = (f for f in reply.run["forecasts"] if f["pool"] == "cuda:0")
    assert forecast["capacity"] == card["memory"] - card["context"] < card["memory"]


@pytest.mark.parametrize(
    ("bug", "key"), [("graphs", "graph_pools"), ("fragments", "allocator_cache")]
)
def test_growth_in_reserved_memory_alone_leads_with_its_line_as_an_estimate(gated, bug, key):
    reply = gate(gated, "check", bug)
    pools = {regression["pool"] for regression in reply.run["regressions"]}
    first = reply.run["regressions"][0]
    assert (reply.code, first["pool"], "cuda:0" in pools) == (1, "cuda:0/reserved", False), reply
    assert first["advice_key"] == key
    assert place(first["sites"][0]) == (JOB.name, line_of(JOB, f"# {bug.upper()}"))
    assert "cuda:0/reserved (virtual, an estimate)" in reply.out


def test_a_stream_for_each_step_fails(gated):
    reply = gate(gated, "check", "streams")
    assert (reply.code, reply.run["regressions"][0]["pool"]) == (1, "cuda:0"), reply


def test_a_device_limit_makes_the_card_smaller(peakgate):
    reply = gate(peakgate, "update", "hoard", "--device-limit", "10GiB")
    (event,) = reply.run["out_of_memory"]
    assert (reply.code, event["requested"], event["limit"]) == (1, 4 * GIB, 10 * GIB), reply
    assert (event["live"]["cuda:0"]["bytes"] // GIB, baselines_in(peakgate.folder)) == (8, [])


def test_the_reports_figures_for_cached_outputs_and_logged_values(peakgate):
    reply = peakgate("run", *H100, "--", *REPORTS, "cached_outputs", "logged_values")
    assert (reply.code, reply.out.splitlines()[:2]) == (0, ["cached 2048", "deleted 1024"]), reply
    phases = reply.epochs[0]["phases"]
    assert [phases[name]["pools"]["cuda:0"]["end"] for name in ("cached", "deleted")] == [
        2048,
        1024,
    ]
    assert growth(reply.run)["cuda:0", "accumulation"] == 512


def test_the_reports_outputs_fill_the_card_at_the_step_that_its_size_gives(peakgate):
    reply = peakgate("run", *H100, "--memory-limit", "4GiB", "--", *REPORTS, "epoch_outputs")
    assert (reply.code, reply.run["outcome"]) == (1, "out_of_memory"), reply
    assert "torch.OutOfMemoryError: CUDA out of memory" in reply.err
    (event,), card = reply.run["out_of_memory"], reply.run["virtual_gpu"]
    assert (event["pool"], event["requested"]) == ("cuda:0", 983_040_000)
    segment = -(-983_040_000 // (2 * MIB)) * 2 * MIB
    assert event["step"] == (card["memory"] - card["context"]) // segment


def test_a_card_with_no_kernels_of_its_own_in_the_wheel_sorts_and_selects(peakgate):
    script = "import torch; torch.rand(1 << 22, device='cuda').sort().values.gt(0.5).nonzero()"
    reply = peakgate("run", "--virtual-gpu", "l4", "--", CUDA_PYTHON, "-c", script)
    assert (reply.code, reply.run["device"]) == (0, "virtual-l4"), reply


def reporting_program(*lines):
    """Says to the runner what the stand-in would."""
    script = 'printf "%s\\n" "$@" >>"$PEAKGATE_VIRTUAL_FOLDER/report"'
    return ("sh", "-c", script, "sh", *lines)


def test_made_up_values_and_missing_memory_are_named(peakgate):
    made_up = f"made up\tthe size of nonzero\t{peakgate.folder}/src/model.py\t12\tforward"
    program = reporting_program(made_up, made_up, "missing\ta workspace")
    reply = peakgate("run", *H100, "--", *program)
    assert reply.run["made_up"] == [
        {"file": "src/model.py", "line": 12, "what": "the size of nonzero"}
    ]
    for text in (reply.out, " ".join(reply.run["notes"])):
        assert re.search(
            "at src/model.py:12, .*nonzero, so the figures after it are estimates", text
        )
        assert "a workspace" in text


def test_a_refused_call_is_no_verdict_and_no_baseline(peakgate):
    program = reporting_program("refused\tcudaOdd")
    reply = peakgate("update", "--name", "job", *H100, "--", *program)
    assert (reply.code, "cudaOdd" in reply.run["reason"]) == (3, True), reply
    assert baselines_in(peakgate.folder) == []


def test_a_job_that_leaves_the_gpu_unused_is_not_judged(gated):
    program = (CUDA_PYTHON, "-c", "import torch; torch.ones(1 << 26)")
    reply = gated("check", "--name", "job", *H100, "--", *program)
    assert (reply.code, "no tensor on the virtual GPU" in reply.run["reason"]) == (3, True), reply


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--", PYTHON, JOB], "pip install torch"),
        (["--", TOY], "build it against a CUDA LibTorch"),
        # It fails at its first tensor.
        (["--", BUILD / "bin/selftest_tensors", "cuda:0"], "build it against a CUDA LibTorch"),
        (["profiler_leak"], "ci/virtual-gpu"),
    ],
)
def test_a_cpu_build_is_refused_with_the_remedy(peakgate, arguments, remedy):
    if PYTHON not in arguments and "cuda[:N]" in peakgate("list").out:
        pytest.skip("this build's LibTorch has CUDA")
    reply = peakgate("run", *H100, *arguments)
    assert (reply.code, remedy in reply.err, reply.result) == (2, True, False), reply


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--virtual-gpu h1000", "--virtual-gpu: unknown card 'h1000'"),
        ("--virtual-gpu ./absent.toml", "absent.toml"),
        ("--gpu-count 2", "--gpu-count: counts virtual GPUs"),
        ("--virtual-gpu none --gpu-count 2", "--gpu-count: counts virtual GPUs"),
        ("--virtual-gpu h100 --gpu-count 0", "--gpu-count: '0' is not"),
        ("--virtual-gpu h100 --gpu-count 17", "from 1 to 16"),
        ("--virtual-gpu h100 --device cpu", "--device cpu does not go with"),
        ("--virtual-gpu h100 --device sim", "--device sim does not go with"),
        ("--virtual-gpu h100 --device cuda:1", "has 1 virtual GPU"),
    ],
)
def test_bad_options_are_named_before_anything_runs(peakgate, options, cause):
    reply = peakgate("run", *options.split(), "--", "echo", "ran")
    assert (reply.code, cause in reply.err, reply.out) == (2, True, ""), reply


@pytest.mark.parametrize(
    "line",
    [
        "virtual_gpu = 100",
        'virtual_gpu = ""',
        'virtual_gpu = "h1"',
        "gpu_count = 2",
        "gpu_count = 0",
    ],
)
def test_a_bad_key_is_named_with_its_line(peakgate, line):
    (peakgate.folder / "peakgate.toml").write_text(
        f'format = 1\n[commands.a]\ncommand = ["true"]\n{line}\n'
    )
    reply = peakgate("run")
    assert (reply.code, "peakgate.toml:4: " in reply.err) == (2, True), reply


def test_an_entry_wins_over_the_file_and_an_option_over_both(peakgate):
    folder = peakgate.folder / "project"
    folder.mkdir()
    # It has a real card's name inside.
    shutil.copy(ROOT / "cards/h100.toml", folder / "My card.toml")
    entries = {"a": "", "b": 'virtual_gpu = "My card.toml"', "c": 'virtual_gpu = "none"'}
    (folder / "peakgate.toml").write_text(
        'format = 1\nvirtual_gpu = "H100"\ngpu_count = 2\n'
        + "".join(f'[commands.{k}]\ncommand = ["true"]\n{keys}\n' for k, keys in entries.items())
    )

    def devices(*options):
        reply = peakgate("run", "--suite", "project/peakgate.toml", *options)
        return [run["device"] for run in reply.result["runs"]]

    assert devices() == ["virtual-h100-x2", "virtual-my-card-x2", "cpu"]
    assert devices(*H100, "--gpu-count", 1) == ["virtual-h100"] * 3
    assert devices("--virtual-gpu", "none") == ["cpu"] * 3
    listed = peakgate("list", "a", "--suite", "project/peakgate.toml").out
    assert "virtual_gpu: H100\n  gpu_count: 2\n" in listed


def test_a_baseline_in_the_other_kinds_folder_judges_nothing(gated):
    assert gated.toy("update", "", "--repeat", 1).code == 0
    virtual = gated.folder / "baselines/virtual-h100/job.json"
    shutil.copy(gated.baseline, virtual.with_name("toy.json"))
    shutil.copy(virtual, gated.baseline)
    for options, other in ((H100, "cpu"), ((), "virtual-h100")):
        reply = gated.toy("check", "", *options)
        assert (reply.code, f"was recorded on {other}," in reply.err) == (2, True), reply


@pytest.mark.usefixtures("built_program")
def test_a_virtual_result_stays_virtual_through_update_join_and_history(peakgate, healthy):
    made_up = [{"file": "model.py", "line": 3, "what": "a branch"}]
    virtual = edited_result(healthy, peakgate.folder / "virtual", made_up=made_up)
    real = edited_result(healthy, peakgate.folder / "real", device="A card", virtual_gpu=None)
    assert peakgate("update", "--from", real, *H100).code == 2
    assert peakgate("update", "--from", virtual).run["made_up"] == made_up
    assert baselines_in(peakgate.folder) == ["baselines/virtual-h100/job.json"]

    ranks = [{"job": "", "world_size": 2, "measured": [rank]} for rank in (0, 1)]
    nodes = [
        edited_result(healthy, peakgate.folder / "0", ranks=ranks[0], device="A card"),
        edited_result(healthy, peakgate.folder / "1", ranks=ranks[1]),
    ]
    reply = peakgate("join", *nodes)
    assert (reply.code, "its device is 'virtual-h100'" in reply.err) == (2, True), reply

    out = peakgate.folder / "history"
    reply = reporting.history("--store", peakgate.folder / "store", "--out", out, virtual, real)
    subjects = json.loads((out / "history.json").read_text())["subjects"]
    assert {(s["device"], s["nights"]) for s in subjects} == {("A card", 1), ("virtual-h100", 1)}


def test_bisect_hands_on_the_callers_card(tmp_path):
    repository = Repository(tmp_path / "repository")
    commits = [repository.commit({"train": train_script(extra)}) for extra in (0, MIB)]
    repository.write({"untracked.toml": "format = 99\n"})
    reply = repository.call("bisect", *commits, "--virtual-gpu", "untracked.toml", *TRAIN_COMMAND)
    assert (reply.returncode, "newer format" in reply.stderr) == (2, True), reply


def test_init_writes_the_keys_or_offers_them(peakgate):
    suite = peakgate.folder / "peakgate.toml"
    assert peakgate("init", "--virtual-gpu", "h1", "--", "true").code == 2
    assert 'virtual_gpu = "h100"' in peakgate("init", "--", "true").out
    assert '# virtual_gpu = "h100"' in suite.read_text()
    suite.unlink()
    peakgate("init", *H100, "--gpu-count", 4, "--", "true")
    assert peakgate("run").run["device"] == "virtual-h100-x4"


def test_doctor_proves_it_on_the_users_pytorch(peakgate):
    reply = peakgate("doctor", env={"PATH": f"{Path(CUDA_PYTHON).parent}:/usr/bin:/bin"})
    for pool in ("cuda:0 (virtual)", "cuda:0/reserved (virtual, an estimate)"):
        assert re.search(rf"^{re.escape(pool)} +67108864 +67108864 +ok", reply.out, re.M), reply
    assert (reply.code, "--device sim" in reply.out) == (0, False)
