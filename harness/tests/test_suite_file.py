"""A project's own suite file: commands, their conditions, and the ways that people write one."""

import json
import shutil

import pytest

from driver import BUILD, MIB, TOY, TOY_IN_SHELL, Driver
from python_driver import PYTHON

# The toy, with its script from $SCRIPT.
SCRIPTED = f"command = {json.dumps(f'exec {TOY_IN_SHELL} $SCRIPT')}"
LEAK = {"SCRIPT": "step:keep_tensor=4096"}


def toy(*script):
    return f"command = {json.dumps([str(TOY), *script])}"


def write_suite(folder, *lines):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "peakgate.toml").write_text("\n".join(["format = 1", *lines]))


def names(reply):
    return [run["name"] for run in reply.result["runs"]]


def steps(reply):
    return sum(epoch["steps"] for epoch in reply.epochs)


def test_one_check_gates_a_project_with_no_scenarios_built(peakgate):
    prefix = peakgate.folder / "prefix"
    (prefix / "bin").mkdir(parents=True)
    peakgate.program = shutil.copy(peakgate.program, prefix / "bin")
    for part in ("lib", "python"):
        (prefix / part).symlink_to(BUILD / part)
    write_suite(peakgate.folder, "[commands.train]", SCRIPTED, "[commands.eval]", toy("epochs=2"))

    assert peakgate("check").code == 3
    assert peakgate("update").code == 0
    reply = peakgate("check")
    assert (reply.code, names(reply)) == (0, ["train", "eval"])
    reply = peakgate("check", env=LEAK)
    assert [run["verdict"] for run in reply.result["runs"]] == ["regression", "pass"]
    assert (reply.code, "update train\n" in reply.out) == (1, True)
    assert names(peakgate("check", "eval")) == names(peakgate("run", "--name", "eval")) == ["eval"]


@pytest.mark.parametrize(
    ("folder", "options"),
    [("elsewhere", ["--suite", "../my project/peakgate.toml"]), ("my project/a/b", [])],
)
def test_baselines_are_beside_the_suite_from_any_folder(tmp_path, folder, options):
    write_suite(tmp_path / "my project", "[commands.train]", SCRIPTED, "repeat = 1")
    (tmp_path / folder).mkdir(parents=True)
    peakgate = Driver(tmp_path / folder)
    record = peakgate("check", *options).run["record"]
    assert peakgate(*record[1:]).code == 0
    assert (tmp_path / "my project/baselines/cpu/train.json").exists()

    failure = peakgate("check", *options, env=LEAK)
    assert failure.code == peakgate(*failure.run["reproduce"][1:], env=LEAK).code == 1
    assert peakgate("check", *options, "--name", "train", "--", TOY).code == 0
    peakgate("check", *options, "--out", "from-ci", env=LEAK)
    assert peakgate("update", *options, "--from", "from-ci").code == 0
    assert peakgate("check", *options, env=LEAK).code == 0
    assert not (peakgate.folder / "baselines").exists()


def test_a_suite_of_tolerances_alone_reads_as_it_always_has(tmp_path):
    write_suite(tmp_path, "[commands.toy]", 'tolerances.cpu = { floor = "2 MiB" }')
    (tmp_path / "below").mkdir()
    peakgate = Driver(tmp_path / "below")
    suite, larger = ["--suite", "../peakgate.toml"], f"setup:keep_tensor={MIB}"
    assert peakgate.toy("update", "", *suite, "--repeat", 1).code == 0
    assert peakgate.baseline.exists()
    assert peakgate.toy("check", larger, *suite).code == 0
    assert peakgate.toy("check", larger).code == 1, "it is not looked for from below"


def test_a_command_runs_in_its_folder_with_its_environment(tmp_path):
    project = tmp_path / "project"
    write_suite(
        project,
        "[commands.here]",
        'command = ["printenv", "PWD"]',
        "[commands.there]",
        'command = ["show", "two words", 4]',
        'folder = "src"',
        'environment = { PATH = ".", N = 2, TEXT = "é 5$", LD_PRELOAD = "libm.so.6" }',
    )
    (project / "src").mkdir()
    script = f'#!/bin/sh\necho "$(pwd -P)|$#|$2|$N|$TEXT|$KEPT|$LD_PRELOAD"\nexec {TOY_IN_SHELL}'
    (project / "src/show").write_text(script)
    (project / "src/show").chmod(0o755)
    reply = Driver(tmp_path)("run", "--suite", "project/peakgate.toml", env={"N": "1", "KEPT": "k"})
    here, there = reply.out.splitlines()[:2]
    assert here == str(project)
    assert there.startswith(f"{project}/src|2|4|2|é 5$|k|")
    assert there.endswith("libpeakgate_probe.so:libm.so.6")
    assert reply.code == 0, reply


@pytest.mark.parametrize(
    ("key", "script", "option", "outcome"),
    [
        ('timeout = "200ms"', "setup:sleep_ms=600", "--timeout=60", "timed_out"),
        (
            'memory_limit = "100 MiB"',
            f"setup:keep_pages={200 * MIB} setup:sleep_ms=600",
            "--memory-limit=1G",
            "out_of_memory",
        ),
    ],
)
def test_a_limit_holds_unless_the_command_line_has_another(peakgate, key, script, option, outcome):
    write_suite(peakgate.folder, "[commands.toy]", toy(*script.split()), key)
    assert peakgate("run").run["outcome"] == peakgate.toy("run", script).run["outcome"] == outcome
    assert peakgate("run", option).run["outcome"] == "completed"


def test_steps_and_repeats_come_from_the_file_unless_given(peakgate):
    write_suite(peakgate.folder, "[commands.toy]", toy(), "max_steps = 12", "repeat = 2")
    reply = peakgate("update")
    assert (steps(reply), "run 2 of 2" in reply.err) == (12, True)
    reply = peakgate("run", "--max-steps", 7, "--repeat", 1)
    assert (steps(reply), "run 1 of" in reply.err) == (7, False)


def test_scenarios_and_commands_share_a_suite(peakgate):
    scenario = "logged_value_retention"
    write_suite(
        peakgate.folder,
        *[f"[scenarios.{scenario}]", 'device_limit = "64 MiB"', "repeat = 1"],
        *["[commands.toy]", toy(), "[commands.unlisted]"],
    )
    short = ["--device", "sim", "--set", "steps=20"]
    assert peakgate("update", *short).code == 0
    reply = peakgate("check", *short)
    assert reply.code == 0, reply
    runs = [(run["name"], run["device"], run["canary"]) for run in reply.result["runs"]]
    assert runs == [(scenario, "sim", False), (scenario, "sim", True), ("toy", "cpu", False)]
    assert "'unlisted' has no 'command', so it is left out" in reply.err
    (forecast,) = [f for f in reply.result["runs"][1]["forecasts"] if f["pool"] == "sim:0"]
    assert (forecast["capacity"], forecast["capacity_source"]) == (64 * MIB, "limit")
    assert peakgate(*reply.result["runs"][2]["reproduce"][1:]).code == 0
    assert names(peakgate("run", *short, "--variant", "reported")) == [scenario]
    reply = peakgate("check", "toy", "--device", "sim")
    assert (reply.code, "no allocation on sim:0" in reply.run["reason"]) == (3, True)


LEAKY_SCRIPT = """
import peakgate
kept = []
def train():
    for _ in range(40):
        with peakgate.step():
            kept.append(bytearray(1 << 17))
# As Python 3.8 names a script: by its path from the folder where it runs.
train.__code__ = train.__code__.replace(co_filename="train.py")
train()
"""


def test_sites_and_holders_are_found_in_the_commands_folder(peakgate):
    command = f"command = {json.dumps([str(PYTHON), 'train.py'])}"
    write_suite(peakgate.folder, "[commands.train]", command, 'folder = "src"')
    (peakgate.folder / "src").mkdir()
    (peakgate.folder / "src/train.py").write_text(LEAKY_SCRIPT)
    (peakgate.folder / "train.py").write_text("another file\n" * 20)
    finding = peakgate("run", "--explain").run["findings"][0]
    site = finding["sites"][0]
    assert (site["file"], site["line"]) == ("src/train.py", 7)
    assert site["source"] == "kept.append(bytearray(1 << 17))"
    assert "kept" in finding["holder"]


CLEAN = """format = 1
[commands.train]
command = ["true", "a b"]
environment = { N = "1" }
timeout = 90
memory_limit = 1610612736
device_limit = 536870912
max_steps = 1000
repeat = 2
"""


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\t\n\t").replace(" = ", "\t=\t"),
        lambda text: text.replace("1610612736", '"1.5 GiB"').replace("536870912", '"512mib"'),
        lambda text: text.replace("1610612736", '"1.5\u00a0GiB"').replace("536870912", "'512M'"),
        lambda text: text.replace("90", '"1.5 min"').replace("1000", "1_000").replace('"1"', "1"),
    ],
)
def test_a_suite_reads_the_same_however_it_is_typed(peakgate, change):
    (peakgate.folder / "peakgate.toml").write_bytes(change(CLEAN).encode())
    assert peakgate("list").out.splitlines() == [
        "train",
        "  command: true 'a b'",
        f"  folder: {peakgate.folder}",
        "  environment: N=1",
        "  timeout: 90 s",
        "  memory_limit: 1.50 GiB",
        "  device_limit: 512 MiB",
        "  max_steps: 1000",
        "  repeat: 2",
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('comand = "true"', "did you mean 'command'"),
        ('cmd = "true"', "did you mean 'command'"),
        ("env.A = 1", "did you mean 'environment'"),
        ('memory-limit = "1G"', "did you mean 'memory_limit'"),
        ("TIMEOUT = 1", "did you mean 'timeout'"),
        ("timeout_seconds = 1", "did you mean 'timeout'"),
        ("tolerances.cpu.shaer = '1%'", "did you mean 'share'"),
        ("memory_limit = 1.5 GiB", "need plain quotes"),
        ("command = python train.py", "need plain quotes"),
        ("memory_limit = 512", "give its unit"),
        ("memory_limit = 8.0", "give its unit"),
        ("device_limit = 1.5", "add a unit"),
        ('memory_limit = "1,500 MB"', "comma is ambiguous"),
        ('memory_limit = "1.500 MB"', "can mark thousands"),
        ('timeout = "1:30"', "unknown unit"),
        ("max_steps = 1.000", "digits only"),
        ('max_steps = "10k"', "not a whole number"),
        ("repeat = 0", "from 1 to 1000"),
        ("environment.DEBUG = true", "put it in quotes"),
        ("environment.VERSION = 1.10", "put it in quotes"),
        ('environment.PATH = "bin:$PATH"', "would not be expanded"),
        ('environment."A=B" = "1"', "cannot name a variable"),
        ('environment = "A=1"', "must be a table"),
        ('command = ["train", "--lr", 1e-3]', "put it in quotes"),
        ('command = ["a\\u0000b"]', "null character"),
        ("command = []", "must name a program"),
        ('command = " "', "must name a program"),
        ('folder = "src"', "goes with a 'command'"),
    ],
)
def test_a_bad_key_or_value_is_named_with_its_line(peakgate, line, words):
    write_suite(peakgate.folder, "[commands.train]", "", line)
    reply = peakgate("list")
    assert (reply.code, "peakgate.toml:4: " in reply.err, words in reply.err) == (2, True, True)


@pytest.mark.parametrize(
    ("entry", "arguments", "words"),
    [
        ('[commands.b]\ncommand = ["no-such"]', "", ":4: b: cannot run 'no-such'"),
        ('[commands.b]\ncommand = ["./peakgate.toml"]', "", "no such program"),
        ('[commands.b]\ncommand = ["python train.py"]', "", "give each word apart"),
        ('[commands.b]\ncommand = "true"\nfolder = "gone"', "", "cannot enter the folder"),
        ('[commands."../b"]\ncommand = "true"', "", ":4: '../b' cannot name a file"),
        ('[commands.-b]\ncommand = "true"', "", "looks like an option"),
        ('[commands]\nb = "true"', "", ":5: 'b' must be a table, as [commands.train]"),
        ("[scenarios.first]", "", "also names a command"),
        ("[commands.b]", "b", ":4: 'b' has no 'command'"),
        ("", "frist", "did you mean 'first'"),
        ("", "--variant reported", "valid: fixed"),
        ("", "--set steps=1", "only commands"),
    ],
)
def test_what_cannot_be_run_is_refused_before_anything_runs(peakgate, entry, arguments, words):
    write_suite(peakgate.folder, "[commands.first]", 'command = "touch ran"', entry)
    reply = peakgate("check", *arguments.split())
    assert (reply.code, words in reply.err) == (2, True), reply
    assert not (peakgate.folder / "ran").exists()
