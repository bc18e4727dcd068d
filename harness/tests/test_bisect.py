"""peakgate bisect, in scratch repositories."""

import json
import signal
import time

import pytest

from driver import MIB, is_running
from repositories import (
    TRAIN_COMMAND,
    Repository,
    call,
    creeping_script,
    files_in,
    finish,
    launcher_script,
    start,
    train_script,
    verb_command,
)

BROKEN = "#!/bin/sh\nexit 1\n"
GOOD, BAD = train_script(), train_script(MIB)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "a repository")


def commit_all(repository, scripts, name="train"):
    return [repository.commit({name: script}) for script in scripts]


def bisect(repository, *arguments, **options):
    return repository.call("bisect", repository.commits[0], "main", *arguments, **options)


def snapshot(repository):
    """Every file, git's own included. Some releases of git make an empty packed-refs in passing."""
    repository.git("pack-refs", "--all")
    return files_in(repository.folder)


def named(reply):
    assert reply.returncode == 0, reply.stdout + reply.stderr
    return reply.stdout.partition("First bad commit: ")[2].split()[0]


def test_the_planted_commit_of_thirty_is_named_through_creep_and_nothing_is_touched(
    repository, tmp_path
):
    commits = commit_all(repository, [creeping_script(n, planted=17) for n in range(30)])
    repository.write({"train": "stashed"})
    repository.git("stash")
    repository.git("bisect", "start", commits[20], commits[2])
    repository.write({"staged": "1", "untracked": "2", "train": "edited"})
    repository.git("add", "staged")
    repository.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch '{repository.folder}/hook'\n"})
    before = snapshot(repository)
    (tmp_path / "tmp").mkdir()

    as_in_a_hook = {"GIT_INDEX_FILE": str(repository.folder / ".git/index")}
    environment = {"TMPDIR": str(tmp_path / "tmp"), **as_in_a_hook}
    reply = bisect(repository, *TRAIN_COMMAND, env=environment)
    assert named(reply) == commits[17]
    assert f"used up the allowance at {commits[4][:10]}" in reply.stdout
    assert files_in(repository.folder) == before
    assert list((tmp_path / "tmp").iterdir()) == []


def test_creep_alone_names_its_last_straw_and_says_so(repository):
    commits = commit_all(repository, [creeping_script(n, planted=99) for n in range(10)])
    reply = bisect(repository, *TRAIN_COMMAND)
    assert named(reply) == commits[4]
    assert "no later jump" in reply.stdout


def test_the_first_of_two_regressions_is_named_whatever_its_commit_accepted(repository, tmp_path):
    commit_all(repository, [GOOD, GOOD])
    repository.write({"train": train_script(MIB // 10)})
    assert repository.call("update", "--no-report", *TRAIN_COMMAND).returncode == 0
    lax = 'format = 1\n[tolerances]\ncpu = { share = "90%" }\n'
    first = repository.commit({"peakgate.toml": lax}, "::error \x1b[2J ##[error]x")
    commit_all(repository, [train_script(MIB // 10), BAD, BAD])
    reply = bisect(repository, "--out", tmp_path / "out", *TRAIN_COMMAND)
    assert named(reply) == first
    assert "cpu grew by 102 KiB in train" in reply.stdout
    assert not any(text in reply.stdout + reply.stderr for text in ("\x1b", "\n::", "##["))
    assert json.loads((tmp_path / "out/bisect.json").read_text())["first_bad"] == first
    assert (tmp_path / "out" / first[:12] / "result.json").exists()


def test_an_unjudged_commit_is_skipped(repository):
    commits = commit_all(repository, [GOOD, GOOD, BROKEN, BROKEN, BROKEN, GOOD, BAD, BAD])
    reply = bisect(repository, *TRAIN_COMMAND)
    assert named(reply) == commits[6]
    assert "unjudged" in reply.stderr


def test_skipped_commits_that_hide_the_answer_are_all_listed(repository):
    commits = commit_all(repository, [GOOD, GOOD, BROKEN, BAD, BAD])
    reply = bisect(repository, *TRAIN_COMMAND)
    assert reply.returncode == 3
    assert [commit in reply.stdout for commit in commits] == [False, False, True, True, False]


def test_a_commit_on_a_merged_branch_is_found(repository):
    repository.commit({"train": GOOD})
    repository.git("switch", "--quiet", "--create", "side")
    _, planted, _ = commit_all(repository, [GOOD, BAD, BAD])
    repository.git("switch", "--quiet", "main")
    commit_all(repository, ["a", "b"], "notes")
    repository.git("merge", "--no-edit", "side")
    assert named(bisect(repository, *TRAIN_COMMAND)) == planted


def test_a_build_in_a_subfolder_with_lent_data_and_the_callers_environment(repository):
    repository.write({".gitignore": "*.bin\n", "sub/data/README": "", "sub/lock": ""})
    commits = commit_all(repository, [GOOD, GOOD, "error", GOOD, BAD, BAD], "sub/source")
    repository.write({"sub/data/set.bin": "data"})
    before = snapshot(repository)
    build = "! grep -q error source && cp source train && echo changed >>lock"
    command = 'test -s data/set.bin && test "$OWN:$GIT_EXEC_PATH" = kept: && exec ./train'

    def attempt(*options):
        words = (commits[0], "HEAD", "--build", build, *options, "--name", "x", "--")
        return call(repository.folder / "sub", "bisect", *words, "sh", "-c", command, env=own)

    own = {"OWN": "kept"}
    without_data = attempt()
    assert (without_data.returncode, "--link" in without_data.stderr) == (3, True)
    assert named(attempt("--link", "data")) == commits[4]
    assert files_in(repository.folder) == before


def test_an_untracked_interpreter_runs_each_commits_own_script(repository):
    commits = commit_all(repository, [GOOD, BAD, BAD])
    repository.write({".venv/bin/shell": '#!/bin/sh\nexec sh "$@"\n'})
    command = (".venv/bin/shell", repository.folder / "train")
    assert named(bisect(repository, "--name", "x", "--", *command)) == commits[1]


def test_scenarios_are_run_by_each_commits_own_script(repository):
    runner = '#!/bin/sh\nverb=$1\nshift\ntest "$1 $2" = "demo --device=cpu" || exit 2\nshift 2\n'
    runner += 'exec scripts/built "$verb" "$@" --name demo -- ./train\n'
    repository.write({"scripts/built": launcher_script()})
    for script, own_runner in [(GOOD, runner), (GOOD, BROKEN), (GOOD, runner), (BAD, runner)]:
        repository.commit({"train": script, "scripts/peakgate": own_runner})
    assert named(bisect(repository, "demo", "--device", "cpu")) == repository.commits[3]


def test_the_ends_are_verified(repository):
    good, same, bad, broken = commit_all(repository, [GOOD, GOOD, BAD, BROKEN])
    repository.write({"train": GOOD})
    assert repository.call("update", "--no-report", *TRAIN_COMMAND).returncode == 0
    for arguments, code, message in [
        ((good, same), 2, "BAD passes"),
        ((good, broken), 3, "BAD could not be judged"),
        ((bad, broken, "--baselines", "baselines"), 2, "GOOD does not pass"),
    ]:
        reply = repository.call("bisect", *arguments, *TRAIN_COMMAND)
        assert (reply.returncode, message in reply.stderr) == (code, True), reply.stderr


def test_bad_input_is_refused(repository, tmp_path):
    commit_all(repository, [GOOD, BAD])
    for arguments, message in [
        (("HEAD^", "HEAD"), "give either names"),
        (("HEAD^", "HEAD", "--", "./train"), "--name train"),
        (("HEAD^", "HEAD", "demo"), "scripts/peakgate"),
        (("nowhere", "HEAD", *TRAIN_COMMAND), "'nowhere' is not a commit"),
        (("HEAD", "HEAD^", *TRAIN_COMMAND), "must come after"),
        (("HEAD^", "HEAD", "--link", "..", *TRAIN_COMMAND), "no such path"),
        (("HEAD^", "HEAD", "--link", "train", *TRAIN_COMMAND), "git tracks"),
        (("HEAD^", "HEAD", "--name", "../x", "--", "./train"), "cannot name a file"),
    ]:
        reply = repository.call("bisect", *arguments)
        assert (reply.returncode, message in reply.stderr) == (2, True), reply.stderr
    assert "not in a git work tree" in call(tmp_path, "bisect", "a", "b", "demo").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_work_tree(repository, tmp_path, number):
    hangs = f"#!/bin/sh\necho $$ >'{tmp_path}/pid'\nexec sleep 60\n"
    commits = commit_all(repository, [GOOD, hangs, BAD])
    before = snapshot(repository)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "pid").touch()
    process = start(
        *(repository.folder, *verb_command("bisect"), commits[0], "HEAD", *TRAIN_COMMAND),
        env={"TMPDIR": str(tmp_path / "tmp")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "pid").read_text() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(number)
    reply = finish(process)
    assert (reply.returncode, "interrupted" in reply.stderr) == (3, True)
    assert not is_running((tmp_path / "pid").read_text().strip())
    assert files_in(repository.folder) == before
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("suite_is_in", ["every commit", "the caller's files", "an option"])
def test_a_command_is_taken_from_the_suite_by_its_name(repository, suite_is_in):
    suite = 'format = 1\n[commands.fit]\ncommand = ["./train"]\nfolder = "src"\n'
    lax = suite + 'tolerances.cpu = { share = "90%" }\n'
    if suite_is_in == "every commit":
        repository.write({"peakgate.toml": suite})
    commit_all(repository, [GOOD, GOOD], "src/train")
    first = repository.commit({"src/train": BAD, "peakgate.toml": lax})
    repository.commit({})
    words = ["fit"]
    if suite_is_in == "an option":
        repository.write({"ci/own.toml": suite.replace("src", "../src")})
        words = ["--name", "fit", "--suite", "../ci/own.toml"]
    elif suite_is_in == "the caller's files":
        repository.write({"peakgate.toml": suite})
    before = snapshot(repository)
    assert named(call(repository.folder / "src", "bisect", "main~3", "main", *words)) == first
    assert files_in(repository.folder) == before


def test_a_name_that_the_suite_lacks_is_refused_and_leaves_no_earlier_answer(repository, tmp_path):
    repository.write({"peakgate.toml": 'format = 1\ncommands.train.command = "./train"\n'})
    commit_all(repository, [GOOD, BAD])
    for bad, message in [("trian", "did you mean 'train'"), ("--frobnicate", "--frobnicate")]:
        assert named(bisect(repository, "train", "--out", tmp_path)) == repository.commits[1]
        reply = bisect(repository, bad, "--out", tmp_path)
        assert (reply.returncode, message in reply.stderr) == (2, True), reply.stderr
        assert not (tmp_path / "bisect.json").exists()
