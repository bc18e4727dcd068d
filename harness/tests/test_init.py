"""`init`, and the steps of the workflow that it writes."""

import json
import re
import shutil
import subprocess
import textwrap

import pytest

from driver import ENVIRONMENT, TOY, Driver

WORKFLOW = ".github/workflows/peakgate.yml"


def test_from_init_to_a_passing_check(peakgate):
    reply = peakgate("init", "--", TOY, "epochs=3")
    assert (reply.code, "update" in reply.out, "PEAKGATE_SOURCE" in reply.out) == (0, True, True)
    assert peakgate("update").code == peakgate("check").code == 0
    assert peakgate.baseline.exists()


def test_every_commented_key_is_valid_and_the_tolerances_are_the_defaults(recorded):
    recorded("init", "--", TOY)
    suite = recorded.folder / "peakgate.toml"
    text, count = re.subn(r"^# (?=[\w.]+ = )", "", suite.read_text(), flags=re.MULTILINE)
    assert count > 10

    def allowed():
        peaks = recorded("check", "--max-steps", 1000).run["processes"][0]["epoch_peaks"]
        return {
            pool: p[-1]["allowed"] - p[-1]["baseline"] - p[-1]["shift"] for pool, p in peaks.items()
        }

    before = allowed()
    suite.write_text(text)
    assert recorded("list").code == 0
    suite.write_text(text[: text.index("tolerances.cpu")])
    assert allowed() == before


@pytest.mark.parametrize(
    ("arguments", "name", "command"),
    [
        (["--", "torchrun", "--standalone", "a/fit.py"], "fit", "torchrun --standalone a/fit.py"),
        (["--", "python", "-m", "my.finetune"], "finetune", "python -m my.finetune"),
        (["--name", "my job", "--", "./a", 'b"\\ é'], "my job", "./a 'b\"\\ é'"),
        (["--", "make && ./run"], "run", "/bin/sh -c 'make && ./run'"),
        ([], "main", "main.py"),
    ],
)
def test_the_command_and_its_name_are_filled_in(peakgate, arguments, name, command):
    (peakgate.folder / "main.py").touch()
    assert peakgate("init", *arguments).code == 0
    listed = peakgate("list").out.splitlines()
    assert (listed[0], listed[1].endswith(command)) == (name, True), listed


def test_with_nothing_to_guess_from_it_asks_for_the_command(peakgate):
    assert "Put your training command in peakgate.toml" in peakgate("init").out


def test_nothing_is_replaced(peakgate):
    suite, workflow = peakgate.folder / "peakgate.toml", peakgate.folder / WORKFLOW
    suite.write_text("mine")
    reply = peakgate("init", "--", "./train")
    assert (reply.code, suite.read_text(), workflow.exists()) == (0, "mine", True)
    assert '[commands.train]\ncommand = ["./train"]' in reply.out

    workflow.write_text("mine too")
    suite.unlink()
    suite.symlink_to("elsewhere")
    assert peakgate("init").out.count("Kept") == 2
    assert (workflow.read_text(), suite.exists()) == ("mine too", False)


def test_a_file_that_cannot_be_written_is_named(peakgate):
    (peakgate.folder / ".github").touch()
    reply = peakgate("init")
    assert (reply.code, f"{WORKFLOW}: cannot be written" in reply.err) == (2, True)


@pytest.fixture
def project(tmp_path):
    """In a folder of a repository, after `init`."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "models: new").mkdir()
    peakgate = Driver(tmp_path / "models: new")
    assert peakgate("init", "--", TOY).code == 0
    return peakgate


def test_the_workflow_is_at_the_root_and_passes_actionlint(project, tmp_path):
    assert 'working-directory: "models: new"' in (tmp_path / WORKFLOW).read_text()
    if not shutil.which("actionlint"):
        pytest.skip("there is no actionlint")
    subprocess.run(["actionlint", tmp_path / WORKFLOW], check=True)


def run_step(project, name, **variables):
    root = project.folder.parent
    pattern = rf"- name: {name}.*?run: \|\n((?: {{10}}[^\n]*\n)+)"
    script = textwrap.dedent(re.search(pattern, (root / WORKFLOW).read_text(), re.DOTALL)[1])
    return subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=project.folder,
        env={**ENVIRONMENT, "RUNNER_TEMP": str(root), **variables},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_workflow_installs_nothing_unless_told_from_where(project):
    step = run_step(project, "Install", SOURCE="", REF="")
    assert step.returncode == 1
    assert step.stdout.startswith("::error::Set the repository variable PEAKGATE_SOURCE")


def test_the_workflow_gates_and_shows_the_summary(project, tmp_path):
    (tmp_path / "peakgate/bin").mkdir(parents=True)
    (tmp_path / "peakgate/bin/peakgate").symlink_to(project.program)
    assert run_step(project, "Check").returncode == 3, "there is no baseline yet"
    assert json.loads((tmp_path / "peakgate-out/result.json").read_text())["verdict"] == "unjudged"
    page = tmp_path / "page.md"
    run_step(project, "Show", ARTIFACT="https://example.org/7", GITHUB_STEP_SUMMARY=str(page))
    assert page.read_text().startswith((tmp_path / "peakgate-out/summary.md").read_text())
    assert "](https://example.org/7)" in page.read_text()
