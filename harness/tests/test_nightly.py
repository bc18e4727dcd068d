"""The scripts in ci/, in a scratch checkout whose remote is a folder."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from driver import MIB, ROOT
from repositories import TRAIN_COMMAND, Repository, finish, launcher_script, start, train_script

BRANCH = "peakgate-history"


@pytest.fixture
def checkout(tmp_path):
    repository = Repository(tmp_path / "a checkout")
    for part in ("scripts", "ci"):
        shutil.copytree(ROOT / part, repository.folder / part)
    # The pages have tests of their own, and take most of a night's time.
    launcher = launcher_script("--no-report")
    repository.write({"scripts/peakgate": launcher, "train": train_script()})
    assert repository.call("update", "--no-report", *TRAIN_COMMAND).returncode == 0
    repository.commit({".gitignore": "peakgate-*\n", "peakgate.toml": "format = 1\n"})
    repository.git("clone", "--quiet", "--bare", ".", tmp_path / "remote")
    repository.git("remote", "add", "origin", tmp_path / "remote")
    return repository


def ci(checkout, script, *arguments, folder=None, **options):
    command = checkout.folder / "ci" / script
    return finish(start(folder or checkout.folder, command, *arguments, **options))


def on_remote(checkout, *arguments):
    return checkout.git("-C", "../remote", *arguments).splitlines()


def output(checkout, name):
    return (checkout.folder / "peakgate-out" / name).read_text()


def add_entry(store, name):
    (store / "2026-01").mkdir(parents=True, exist_ok=True)
    (store / "2026-01" / f"{name}.json").write_text(name)
    return store


def test_a_red_night_on_a_fresh_runner_says_what_grew_and_since_which_commit(checkout):
    def night():
        shutil.rmtree(checkout.folder / "peakgate-history", ignore_errors=True)
        return ci(checkout, "nightly", f"--branch={BRANCH}", *TRAIN_COMMAND).returncode

    assert night() == 0
    planted = checkout.commit({"train": train_script(MIB)}, "Keep the outputs")
    assert night() == 1
    line = f"**Failing** `train` on `cpu` since commit `{planted[:10]}` (`Keep the outputs`): "
    assert (
        line + "`temporaries` grew most as `cpu` grew by 1.00 MiB"
        in output(checkout, "summary.md").splitlines()[2]
    )
    assert "Step up" not in output(checkout, "summary.md")
    assert len(on_remote(checkout, "ls-tree", "-r", BRANCH)) == 2
    assert checkout.git("status", "--porcelain") == ""
    assert checkout.git("branch", "--format=%(refname:short)") == "main"


def test_the_summary_links_the_history_page_and_on_github_its_download(checkout, tmp_path):
    checkout.write({"scripts/peakgate": launcher_script()})
    assert ci(checkout, "nightly", *TRAIN_COMMAND).returncode == 0
    assert "[History](history.html)" in output(checkout, "summary.md")
    assert "train on cpu" in output(checkout, "history.html")
    shown = {"GITHUB_STEP_SUMMARY": str(tmp_path / "shown")}
    ci(checkout, "github-summary", "peakgate-out", "https://example.invalid/?a&b", env=shown)
    assert "[History](https://example.invalid/?a&b)" in (tmp_path / "shown").read_text()


def test_a_failed_build_from_cron_is_unjudged_and_leaves_no_earlier_verdict(checkout):
    assert ci(checkout, "nightly", *TRAIN_COMMAND).returncode == 0
    checkout.write({"scripts/peakgate": '#!/bin/sh\necho "cannot build in $PWD"\nexit 1\n'})
    out = checkout.folder / "peakgate-out"
    reply = ci(checkout, "nightly", "--out", out, folder="/", env={"PATH": "/usr/bin:/bin"})
    assert (reply.returncode, (out / "result.json").exists()) == (3, False)
    assert f"    cannot build in {checkout.folder}" in output(checkout, "summary.md")
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors"), len(suite.findall(".//error"))) == (
        "0",
        "1",
        1,
    )
    checkout.write({"scripts/peakgate": launcher_script("--no-report")})
    assert checkout.call("check", "--no-report", *TRAIN_COMMAND).returncode == 0


def test_a_night_removes_an_earlier_ones_files_and_no_others(checkout):
    checkout.write({"scripts/peakgate": launcher_script()})
    assert ci(checkout, "nightly", *TRAIN_COMMAND).returncode == 0
    checkout.write({"peakgate-out/junit.xml": "mine", "peakgate-out/plots/own.svg": "mine"})
    reply = ci(checkout, "nightly", *TRAIN_COMMAND)
    assert (reply.returncode, "junit.xml that peakgate did not write" in reply.stderr) == (2, True)
    out = checkout.folder / "peakgate-out"
    left = {path.name for path in [*out.iterdir(), *out.glob("plots/*")] if path.is_file()}
    assert left == {"junit.xml", "own.svg", "nightly.log"}


def test_trouble_with_the_history_is_told_but_is_no_verdict(checkout):
    add_entry(checkout.folder / "peakgate-history", "01-damaged")
    assert ci(checkout, "nightly", "--branch", "main", *TRAIN_COMMAND).returncode == 0
    summary = output(checkout, "summary.md")
    assert ("01-damaged.json" in summary, "could not be pushed" in summary) == (True, True)
    assert on_remote(checkout, "rev-parse", "main") == checkout.commits


def test_a_push_that_loses_a_race_is_made_again_on_top_of_the_winner(checkout, tmp_path):
    rival = add_entry(tmp_path / "rival", "01")
    hook = f"#!/bin/sh\nrm \"$0\"\nexec ci/history-branch push {BRANCH} '{rival}'\n"
    checkout.write({".git/hooks/pre-push": hook})
    own = add_entry(tmp_path / "own", "02")
    for _ in range(2):
        assert ci(checkout, "history-branch", "push", BRANCH, own).returncode == 0
    assert len(on_remote(checkout, "rev-list", BRANCH)) == 2
    assert ci(checkout, "history-branch", "pull", BRANCH, own).returncode == 0
    assert sorted(path.read_text() for path in own.glob("*/*")) == ["01", "02"]


def test_a_refresh_is_proposed_as_a_branch_that_changes_only_baselines(checkout, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho gh "$@"\n')
    (tmp_path / "gh").chmod(0o755)

    def propose(branch):
        tools = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        return ci(checkout, "propose-baselines", "peakgate-out", "main", branch, env=tools)

    assert ci(checkout, "refresh-baselines", *TRAIN_COMMAND).returncode == 0
    assert "no baseline changed" in propose("none").stderr
    checkout.write({"train": train_script(MIB)})
    assert ci(checkout, "refresh-baselines", "--name", "new", "--", "./train").returncode == 0
    assert "gh pr create --base main --head refresh" in propose("refresh").stdout
    assert on_remote(checkout, "diff", "--name-only", "main", "refresh") == [
        "baselines/cpu/new.json"
    ]

    checkout.write({"peakgate-out/baselines.patch": checkout.git("diff", "train") + "\n"})
    assert "more than baselines" in propose("other").stderr
    assert ci(checkout, "refresh-baselines", "--name", "new", "--", "false").returncode == 3
    assert propose("failed").returncode == 2
    assert on_remote(checkout, "branch", "--format=%(refname:short)") == ["main", "refresh"]


@pytest.mark.parametrize(("extra", "tests", "code"), [(0, 0, 0), (0, 8, 8), (MIB, 0, 1)])
def test_a_pull_request_needs_both_the_gate_and_the_tests(checkout, extra, tests, code):
    checkout.write(
        {"train": train_script(extra), ".ci/run": f"#!/bin/sh\necho ran\nexit {tests}\n"}
    )
    reply = ci(checkout, "pull-request", *TRAIN_COMMAND)
    assert (reply.returncode, reply.stdout.endswith("ran\n")) == (code, True)


def test_workflows_call_only_scripts_in_ci_and_read_by_default():
    workflows = [path.read_text() for path in (ROOT / ".github/workflows").glob("*.yml")]
    assert workflows
    for text in workflows:
        assert "\npermissions:\n  contents: read\n\n" in text
        for command in re.findall(r"\brun: (.*)", text):
            assert command.startswith("ci/")
            assert "${{" not in command
