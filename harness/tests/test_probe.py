"""What the probe counts, against sizes that are known in advance."""

import os
import subprocess
import sys

import pytest

from driver import BUILD, MIB, ROOT, TOY_IN_SHELL, growth, peaks, program


def test_a_healthy_run_has_exact_figures_for_each_epoch_and_phase(peakgate):
    reply = peakgate.toy("run")
    assert (reply.code, reply.result["verdict"]) == (0, "unjudged")
    assert [e["steps"] for e in reply.epochs] == [35] * 4
    assert list(reply.epochs[0]["phases"]) == ["setup", "train", "validation", "epoch_end"]
    assert peaks(reply.epochs, "cpu", "train") == [2 * MIB] * 4
    assert peaks(reply.epochs, "cpu", "epoch_end") == [MIB] * 4
    assert set(reply.epochs[3]["pools"]) == {"cpu", "heap", "rss", "private"}
    assert reply.run["findings"] == []


def rise_in_epoch_two(reply, pool):
    figures = peaks(reply.epochs, pool)
    assert figures[3] - figures[1] < MIB
    return figures[2] - figures[1]


def test_a_peak_of_a_microsecond_is_seen_in_its_own_pool_and_epoch(peakgate):
    reply = peakgate.toy("run", f"step@70:flash_tensor={9 * MIB + 1} step@71:flash_heap=5000001")
    assert rise_in_epoch_two(reply, "cpu") == 8 * MIB + 1
    assert rise_in_epoch_two(reply, "heap") == 5000001


@pytest.mark.parametrize("pool", ["rss", "private"])
def test_a_brief_resident_peak_is_seen(peakgate, pool):
    reply = peakgate.toy("run", f"step@70:flash_pages={64 * MIB}")
    assert rise_in_epoch_two(reply, pool) == pytest.approx(64 * MIB, abs=2 * MIB)


def test_the_probes_own_memory_is_in_no_pool(peakgate):
    # 64,000 blocks take 2 MB from malloc, and 2 to 4 MB of the probe's tables.
    reply = peakgate.toy("run", "steps=16000 step:keep_heap=24")
    start, end = reply.run["processes"][0]["start"], reply.epochs[3]["pools"]
    assert end["heap"]["end"] - start["heap"] == 24 * 63999
    assert end["private"]["end"] - start["private"] == pytest.approx(64000 * (32 + 8), abs=MIB)


@pytest.mark.parametrize("freed", [0, 2_900_000])
def test_the_probe_takes_under_32_mb_and_64_bytes_a_block(peakgate, freed):
    script = f"""
import peakgate
with peakgate.step():
    kept = [number + 0.5 for number in range(3_000_000)]
with peakgate.step():
    del kept[:{freed}]
print(*(line.split()[1] for line in open("/proc/self/status") if "RssAnon" in line))
"""
    # How many of Python's own arenas stay, at 1 MiB each, turns on the addresses that they get.
    command = ["env", "PYTHONMALLOC=malloc", sys.executable, "-c", script]
    bare = 1024 * int(subprocess.check_output(command, cwd=ROOT / "harness/python"))
    reply = peakgate("run", "--", *command)
    pools = reply.run["processes"][0]["curve"]["pools"]
    blocks = pools["heap"]["blocks"][-1]
    assert 3_000_000 - freed < blocks < 3_200_000 - freed
    assert 16 * blocks < 1024 * int(reply.out.split()[0]) - bare < 32e6 + 64 * blocks
    assert pools["private"]["end"][-1] == pytest.approx(bare, abs=4 * MIB)


def test_every_allocation_function_is_counted_and_released(peakgate):
    reply = peakgate.toy("run", "step:keep_every_kind=4096 epoch_end:release")
    assert growth(reply.run) == {("heap", "accumulation"): 9 * 4096}


def test_counts_return_to_their_level_after_threads_and_failed_requests(peakgate):
    script = (
        f"setup:keep_heap=1000 step@0:churn=1 step@40:churn=20000 step:fail_to_allocate={1 << 60}"
    )
    reply = peakgate.toy("run", script)
    assert [e["pools"]["cpu"]["end"] for e in reply.epochs] == [MIB] * 4
    assert len({e["pools"]["heap"]["end"] for e in reply.epochs}) == 1


@pytest.mark.parametrize("call", ["grad", "backward"])
@pytest.mark.parametrize("when", ["late", "early"])
def test_figures_do_not_depend_on_when_autograds_thread_runs(peakgate, call, when):
    epochs = peakgate("run", "--", program("autograd_thread"), call, when).epochs
    # The weight, its gradient or the other tensor, and while backward runs, two scalars.
    assert peaks(epochs, "sim:0") == [2 * MIB + 1024] * 3
    assert [epoch["pools"]["sim:0"]["end"] for epoch in epochs] == [MIB] * 3
    # A task that is left over in each step takes 10 KiB an epoch, and one may be by chance.
    first, *_, last = (epoch["pools"]["heap"]["end"] for epoch in epochs)
    assert last - first < 4096


def test_a_long_run_is_thinned_and_keeps_its_peaks_and_its_leak(peakgate):
    script = f"steps=20000 step:keep_tensor=4 step@54321:flash_tensor={7 * MIB}"
    reply = peakgate.toy("run", script)
    assert [e["steps"] for e in reply.epochs] == [20005] * 4
    assert peaks(reply.epochs, "cpu")[2] == 8 * MIB + 4 * 54322
    assert growth(reply.run)["cpu", "leak"] == 4
    assert len(reply.run["processes"][0]["curve"]["step"]) <= 2000


def test_blocks_are_followed_from_the_phase_of_their_birth(peakgate):
    reply = peakgate.toy("run", "epoch_end:release epoch_end:keep_tensor=70000")
    (finding,) = reply.run["findings"]
    expected = {"shape": "carry_over", "phase": "epoch_end", "bytes": 70000, "blocks": 1}
    assert expected.items() <= finding.items()


def test_steps_alone_make_one_epoch_of_train(peakgate):
    reply = peakgate.toy("run", "marks=steps step:keep_tensor=8 teardown:release")
    (epoch,) = reply.epochs
    assert epoch["phases"]["train"]["steps"] == 120
    assert epoch["pools"]["cpu"]["end"] == MIB + 8 * 120, "read before teardown"
    assert growth(reply.run) == {("cpu", "leak"): 8}


def test_a_phase_inside_a_step_counts_for_the_phase_around_it_too(peakgate):
    reply = peakgate.toy("run", "marks=nested step:keep_tensor=8 epoch_end:release")
    assert peaks(reply.epochs, "cpu", "forward") == [2 * MIB + 240] * 4
    assert peaks(reply.epochs, "cpu", "train") == [2 * MIB + 232] * 4
    assert growth(reply.run) == {("cpu", "accumulation"): 8}


def test_a_program_with_no_marks_is_one_epoch(peakgate):
    reply = peakgate.toy("run", f"marks=none step@50:flash_tensor={5 * MIB}")
    assert peaks(reply.epochs, "cpu", "run") == [6 * MIB]


def test_optimizers_give_steps_to_an_unedited_program_and_leave_its_results(peakgate):
    reply = peakgate("run", "--", program("unmarked"), "leak")
    assert reply.epochs[0]["steps"] == 40
    assert growth(reply.run)["cpu", "leak"] == 4
    assert reply.out.startswith(subprocess.check_output(program("unmarked"), text=True))
    assert {"libtorch", "threads"} <= set(reply.run["environment"])


def test_a_forked_child_is_counted_apart(peakgate):
    reply = peakgate.toy("run", f"step@40:child_tensor={9 * MIB}")
    main, worker = reply.run["processes"]
    assert peaks(main["epochs"], "cpu") == [2 * MIB] * 4
    assert (worker["role"], peaks(worker["epochs"], "cpu")) == ("worker:0", [10 * MIB])


def test_the_program_may_close_its_files_and_sit_behind_a_shell(peakgate):
    reply = peakgate(
        "run", "--", "sh", "-c", f"ls >/dev/null; {TOY_IN_SHELL} step:close_files=100; true"
    )
    (process,) = reply.run["processes"]
    assert peaks(process["epochs"], "cpu") == [2 * MIB] * 4


def test_a_pool_that_cannot_be_measured_is_absent_with_its_reason(peakgate):
    reply = peakgate("run", "--", program("own_malloc"))
    assert set(reply.epochs[0]["pools"]) == {"rss", "private"}
    assert "own malloc" in reply.run["unmeasured"]["heap"]
    assert "LibTorch" in reply.run["unmeasured"]["cpu"]
    assert "own malloc" in reply.out


def test_the_program_keeps_its_input_environment_and_preloads(peakgate):
    script = 'cat; echo "$PWD $PATH $LD_PRELOAD"; grep -c libm.so /proc/$$/maps'
    process = peakgate.start(
        "run", "--", "sh", "-c", script, env={"LD_PRELOAD": "libm.so.6"}, stdin=subprocess.PIPE
    )
    typed, seen, mapped = peakgate.finish(process, "typed\n").out.splitlines()[:3]
    assert typed == "typed"
    assert seen.startswith(f"{peakgate.folder} {os.environ['PATH']} ")
    assert seen.endswith(":libm.so.6")
    assert int(mapped) > 0


def test_a_thread_can_be_cancelled_while_it_makes_marks(peakgate):
    assert peakgate.toy("run", "setup:cancel_stepping_thread").code == 0


def test_a_phase_that_is_called_setup_is_excused_only_before_training(peakgate):
    reply = peakgate("run", "--", program("marks_only"), "setup")
    assert list(reply.epochs[1]["phases"]) == ["later setup", "validation", "epoch_end"]


def test_marks_do_nothing_unmeasured():
    assert subprocess.run(program("marks_only"), check=False).returncode == 0


def test_the_probe_brings_no_cpp_runtime():
    libraries = subprocess.check_output(["ldd", BUILD / "lib/libpeakgate_probe.so"], text=True)
    assert "libc.so" in libraries
    assert not any(name in libraries for name in ("stdc++", "gcc_s", "torch", "c10"))
