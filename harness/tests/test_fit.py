"""`peakgate fit` and the headroom, on the host and the simulated device."""

import signal

import pytest

from driver import MIB, TOY

SCENARIO = [
    "cached_eval_outputs",
    "--device",
    "sim",
    "--set",
    "epochs=2,steps=12,validation_steps=2",
]
BATCH = [*SCENARIO, "--set", "batch={batch}", "--device-limit", "4MiB"]


def fit(peakgate, *words, **more):
    return peakgate("fit", "--no-report", *words, **more)


def on_host(peakgate, values, script, *options):
    words = ("--memory-limit", "256MiB", "--vary", values, *options)
    return fit(peakgate, *words, "--", TOY, *script.split())


def tried(reply):
    return {trial["value"]: trial["outcome"] for trial in reply.result["fit"]["trials"]}


def test_the_answer_is_what_plain_runs_find_on_both_sides_of_it(peakgate):
    reply = peakgate("fit", "--vary", "batch=1..100000", *BATCH)
    edge = reply.result["fit"]["largest"]["batch"]
    assert (reply.code, tried(reply)[edge], tried(reply)[edge + 1]) == (0, "fits", "out_of_memory")
    assert len(tried(reply)) <= 8
    assert f"batch {edge} fits the limit on sim (simulated): " in reply.out
    assert f"{edge + 1} runs out in " in reply.out
    assert "each unit of batch takes " in reply.out
    for name in ("report.html", "summary.md"):
        assert f"batch {edge} fits" in (peakgate.out / name).read_text()
    assert (peakgate.out / "plots/fit.png").stat().st_size > 10_000
    for batch, code in ((edge, 0), (edge + 1, 1)):
        plain = peakgate("run", *SCENARIO, "--set", f"batch={batch}", "--device-limit", "4MiB")
        assert plain.code == code


def test_a_headroom_is_a_smaller_limit(peakgate):
    kept = fit(peakgate, "--vary", "batch=8..4096:8", "--headroom", "25%", *BATCH)
    smaller = fit(peakgate, "--vary", "batch=8..4096:8", *BATCH[:-1], "3MiB")
    assert kept.result["fit"]["largest"] == smaller.result["fit"]["largest"]
    assert "with 25% kept free" in kept.out
    assert {value % 8 for value in tried(kept)} == {0}


def test_lists_give_a_table_and_the_suite_can_hold_the_names(peakgate):
    (peakgate.folder / "peakgate.toml").write_text("""format = 1
[scenarios.cached_eval_outputs]
device_limit = "4 MiB"
settings = { epochs = 1, steps = 4, validation_steps = 1, batch = "{batch}", outputs = "{width}" }
values = { batch = 8, width = 16 }
""")
    reply = fit(peakgate, "--vary", "batch=1..64", "--vary", "width=16, 4096,1000000")
    small, wide, huge = (search["largest"] for search in reply.result["fit"]["searches"])
    assert (reply.code, small, huge) == (0, {"width": "16", "batch": 64}, None)
    rows = [line.split()[5:7] for line in reply.out.splitlines() if line.startswith("  the limit")]
    assert rows == [["16", "64"], ["4096", str(wide["batch"])], ["1000000", "none"]]
    assert peakgate("run", "--device", "cpu").run["environment"]["setting batch"] == "8"


def test_on_the_host_the_range_may_end_first_or_nothing_fit(peakgate):
    script = "step:flash_pages={pages}000000"
    edge = on_host(peakgate, "pages=50..1000:50", script).result["fit"]["largest"]["pages"]
    assert edge == 250
    all_fit = on_host(peakgate, "pages=1..60", script)
    assert (all_fit.code, all_fit.result["fit"]["largest"]) == (0, {"pages": 60})
    assert "The range ended first" in all_fit.out
    none = on_host(peakgate, "pages=400..500", script)
    assert (none.code, tried(none), none.result["fit"]["largest"]) == (
        1,
        {400: "out_of_memory"},
        None,
    )
    assert "Even pages 400 does not fit the host's limit" in none.out


def test_a_crash_is_never_taken_for_too_large(peakgate):
    script = f'[ {{n}} -lt 5 ] || {{ echo "no --token=hunter2hunter2" >&2; exit 7; }}; exec "{TOY}"'
    reply = fit(peakgate, "--memory-limit", "1GiB", "--vary", "n=1..9", "--", "sh", "-c", script)
    assert (reply.code, reply.result["fit"]["largest"]) == (3, None)
    assert "exited with status 7. At least n 1 fits." in reply.out
    assert "  no --token=***" in reply.out
    assert (peakgate.out / "logs/trial-2.log").read_text() == "no --token=***\n"


def test_it_says_when_memory_does_not_rise_and_when_it_leaks(peakgate):
    flat = on_host(peakgate, "n=1..1000", "steps=1000000000 setup:flash_heap={n}")
    assert "memory does not rise with n" in flat.out
    assert [trial["steps"] for trial in flat.result["fit"]["trials"]][-1] == 1002
    assert "no_validation" in flat.run["note_keys"]
    leaky = on_host(peakgate, "n=1..2", f"step:keep_pages={MIB} setup:flash_heap={{n}}")
    (forecast,) = leaky.run["forecasts"]
    assert (leaky.code, 200 < forecast["steps"] < 256) == (0, True)
    assert "But memory grows by 1.00 MiB a step, so the host runs out of 256 MiB" in leaky.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary n=1..4 -- true", "no {n} is in the command"),
        ("--vary n=1..4 -- true {n} {m}", "{m} has no value"),
        ("--vary n=4..1 -- true {n}", "the range ends before it begins"),
        ("--vary n=1-4 -- true {n}", "a range has two dots"),
        ("--vary n=1..x -- true {n}", "--vary n=1..x: "),
        ("--vary n -- true {n}", "write it as in batch=1..512"),
        ("--vary n=a,,b -- true {n}", "a value is empty"),
        ("--vary n=1..4 --vary n=a -- true {n}", "varied twice"),
        ("--vary n=1..4 --vary m=1..4 -- true {n} {m}", "only one name can have a range"),
        ("--vary n=a,;touch${IFS}ran -- sh -c true{n}", "a line that a shell may run"),
        ("--headroom 100% -- true", "would leave nothing"),
        ("--headroom 10 -- true", "percentage"),
        ("--rank 1 -- true", "give --world-size too"),
        ("--world-size 4 --rank 4 -- true", "ranks count from 0"),
        ("--world-size 4 -- torchrun x.py", "takes torchrun's place"),
    ],
)
def test_bad_input_runs_nothing(peakgate, words, message):
    reply = fit(peakgate, "--memory-limit", "1GiB", *words.split())
    assert (reply.code, "trying" in reply.err) == (2, False)
    assert message in reply.err


def test_a_value_reaches_the_program_as_it_is(peakgate):
    script = f'printf "%s|" "$@" "${{PWD:+here}}"; exec "{TOY}"'
    command = ("sh", "-c", script, "sh", "{v}", "{{v}}")
    assert fit(peakgate, "--memory-limit", "1GiB", "--vary", "v=$(id) x", "--", *command).code == 0
    assert (peakgate.out / "logs/trial-1.log").read_text() == "$(id) x|{v}|here|"


def test_an_interrupted_search_has_no_answer(peakgate):
    words = ("--memory-limit", "1GiB", "--vary", "n=1..9", "--", TOY, "step@{n}:hang")
    process = peakgate.start("fit", "--no-report", *words)
    assert process.stderr.readline().startswith("trying n=1")
    process.send_signal(signal.SIGTERM)
    reply = peakgate.finish(process)
    assert (reply.code, " fits" in reply.out) == (3, False)


def test_a_job_must_leave_its_headroom_whatever_its_baseline_allows(peakgate):
    def gate(verb, batch, *more):
        return peakgate(verb, *SCENARIO, "--set", f"batch={batch}", *more)

    (peakgate.folder / "peakgate.toml").write_text("""format = 1
[scenarios.cached_eval_outputs]
device_limit = "8 MiB"
headroom = "50%"
tolerances = { sim = { share = "900%" }, cpu = { share = "900%" } }
""")
    before = gate("update", 64, "--repeat", 1).run["room"]["needed"]
    fine = gate("check", 96)
    room = fine.run["room"]
    assert (fine.code, room["needed_before"], room["capacity"]) == (0, before, 8 * MIB)
    now, was = (f"{round(100 - 100 * size / (8 * MIB), 1):g}%" for size in (room["needed"], before))
    summary = (peakgate.out / "summary.md").read_text()
    assert f"{now} of the card is free" in summary
    assert f"and {was} was for the baseline; at least 50% must be" in summary
    full = gate("check", 256)
    assert (full.code, full.run["reason_key"], full.run["regressions"]) == (
        1,
        "too_little_room",
        [],
    )
    assert "REGRESSION: headroom" in full.out
    assert peakgate("check", "--from", peakgate.out, "--headroom", "1%").code == 0
    no_card = peakgate.toy("run", "", "--headroom", "5%")
    assert (no_card.code, no_card.run["reason_key"]) == (3, "no_card")
