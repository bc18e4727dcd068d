"""--out holds this call's outcome or nothing, and files that peakgate did not write stay."""

import shutil

import pytest

from driver import MIB, ROOT, TOY, TOY_IN_SHELL
from repositories import files_in, finish, start

NAMES = [
    "result.json",
    "report.html",
    "junit.xml",
    "summary.md",
    "epochs.csv",
    "recording.json.gz",
    "snapshot.pickle",
]


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in files_in(folder))


@pytest.mark.parametrize(
    "arguments",
    [
        "check --name toy --frobnicate -- true",
        "check --out=peakgate-out --timeout soon",
        "check --suite missing.toml --out ./peakgate-out/",
        "check no-such-name",
        "run -- no-such-program",
        "update --from missing",
        "join",
    ],
)
def test_bad_input_leaves_no_earlier_verdict(recorded, arguments):
    assert names_in(recorded.out) == sorted({*NAMES} - {"report.html"})
    assert (recorded(*arguments.split()).code, names_in(recorded.out)) == (2, [])


def test_a_bad_baseline_leaves_no_earlier_verdict(recorded):
    recorded.baseline.write_text("{")
    assert (recorded.toy("check").code, names_in(recorded.out)) == (2, [])


def test_nor_does_a_clone_that_cannot_be_built(recorded):
    scripts = shutil.copytree(ROOT / "scripts", recorded.folder / "clone/scripts")
    (scripts / "setup").write_text("#!/bin/sh\nexit 1\n")
    for words, files in [
        ("update --from peakgate-out", 6),
        ("check --out=a", 6),
        ("check --from peakgate-out", 1),
        ("check", 0),
    ]:
        reply = finish(start(recorded.folder, scripts / "peakgate", *words.split()))
        assert (reply.returncode, len(names_in(recorded.out))) == (3, files)


@pytest.mark.parametrize(
    "arguments",
    [
        "check --help",
        "check --out elsewhere --frobnicate",
        "check --out",
        "list no-such-name",
        "diff peakgate-out missing",
        "update --from peakgate-out --name another",
        "update --form=peakgate-out/result.json",
        "join peakgate-out",
    ],
)
def test_a_result_that_is_read_or_not_concerned_stays(recorded, arguments):
    before = files_in(recorded.out)
    assert recorded(*arguments.split()).code == (0 if "--help" in arguments else 2)
    assert files_in(recorded.out) == before


def test_earlier_plots_and_logs_go_and_the_users_own_stay(recorded):
    scenario = ["run", "profiler_leak", "--device", "cpu", "--set", "steps=5"]
    assert recorded(*scenario, report=True).code == 0
    assert {name.split("/")[0] for name in names_in(recorded.out)} == {*NAMES, "logs", "plots"}
    own = ["logs/own.log", "notes.md", "plots/own.png", "report.html"]
    for name in own:
        (recorded.out / name).write_text("mine")
    assert recorded.toy("check", "step:keep_tensor=4").code == 1
    written = [name for name in NAMES if name not in own]
    assert names_in(recorded.out) == sorted(own + written)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_the_users_with_one_of_its_names_is_never_replaced(recorded, name):
    (recorded.out / name).write_text('{"accuracy": 1}')
    reply = recorded.toy("check", report=True)
    assert (reply.code, f"has a {name} that peakgate did not write" in reply.err) == (2, True)
    assert files_in(recorded.out) == {recorded.out / name: b'{"accuracy": 1}'}


def test_nor_is_one_that_the_program_writes(peakgate):
    script = f"{TOY_IN_SHELL}; echo 1 >peakgate-out/result.json"
    reply = peakgate("run", "--", "sh", "-c", script)
    assert (reply.code, reply.result) == (2, 1)


def test_update_takes_its_figures_from_the_output_folder_and_leaves_that_whole(recorded):
    larger = ["--name", "toy", "--", TOY, f"setup:keep_tensor={MIB}"]
    assert recorded("check", *larger).code == 1
    before = files_in(recorded.out)
    reply = recorded("update", "--from", "peakgate-out")
    assert (reply.code, files_in(recorded.out)) == (0, before), reply
    assert recorded("check", *larger).code == 0
