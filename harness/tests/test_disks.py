"""A full or read-only disk, and two peakgates at once: a clear error or a right result."""

import json
import shlex
import subprocess

import pytest

from driver import BUILD, ENVIRONMENT, TOY, TOY_IN_SHELL, Reply

PEAKGATE = shlex.quote(str(BUILD / "bin/peakgate"))
FILL = "cat /dev/zero >disk/filler 2>/dev/null"


@pytest.fixture
def with_disk(recorded):
    """Runs a script with a real file system of 1 MiB at disk/, with a copy of the baselines."""
    (recorded.folder / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m small disk"
    if subprocess.run([*private, mount], cwd=recorded.folder, check=False).returncode != 0:
        pytest.skip("a file system cannot be mounted here")

    def run(script):
        whole = f"{mount}; cp -r baselines disk; {script}; code=$?; cp -r disk after; exit $code"
        done = subprocess.run(
            [*private, whole], cwd=recorded.folder, env=ENVIRONMENT, capture_output=True, text=True
        )
        return Reply(done.returncode, done.stdout, done.stderr, {})

    return run


def toy(verb, options="", script=""):
    return f"{PEAKGATE} {verb} --no-report --name toy {options} -- {TOY_IN_SHELL} {script}"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(FILL, "No space left"), ("mount -o remount,ro,size=1m small disk", "Read-only")],
)
class TestWithNoRoom:
    def test_for_a_baseline_the_old_one_and_the_runs_are_kept(
        self, recorded, with_disk, damage, cause
    ):
        reply = with_disk(f"{damage}; {toy('update', '--baselines disk/baselines', 'epochs=5')}")
        assert (reply.code, f"toy.json: cannot be written: {cause}" in reply.err) == (2, True), (
            reply
        )
        kept = (recorded.folder / "after/baselines/cpu").iterdir()
        assert [file.read_bytes() for file in kept] == [recorded.baseline.read_bytes()]
        assert recorded("update", "--from", "peakgate-out", "--out", "again").code == 0
        assert len(json.loads(recorded.baseline.read_text())["processes"][0]["epochs"]) == 5

    def test_for_the_result_it_is_an_error(self, recorded, with_disk, damage, cause):
        reply = with_disk(f"{damage}; {toy('check', '--out disk/out')}")
        assert (reply.code, f"cannot be written: {cause}" in reply.err) == (2, True), reply
        assert list((recorded.folder / "after").glob("out/*")) == []

    def test_for_the_record_it_is_no_pass(self, with_disk, damage, cause):
        reply = with_disk(f"{damage}; TMPDIR=$PWD/disk {toy('check')}")
        said = reply.out + reply.err
        assert (reply.code, cause in said, "set TMPDIR" in said) == (3, True, True), reply

    def test_a_baseline_is_still_read(self, with_disk, damage, cause):
        assert with_disk(f"{damage}; {toy('check', '--baselines disk/baselines')}").code == 0


def test_a_disk_that_fills_during_the_run_does_not_bring_the_program_down(recorded, with_disk):
    command = f"sh -c '\"$0\" epochs=5000 steps=20 && echo survived' {TOY_IN_SHELL}"
    reply = with_disk(f"TMPDIR=$PWD/disk {PEAKGATE} check --no-report --name toy -- {command}")
    assert (reply.code, "survived" in reply.out, "No space left" in reply.out) == (3, True, True)
    (run,) = json.loads((recorded.out / "result.json").read_text())["runs"]
    assert 100 < len(run["processes"][0]["epochs"]) < 5000


@pytest.mark.parametrize("blocks", [1, 200])
def test_a_limit_on_file_size_does_not_bring_the_program_down(recorded, blocks):
    script = f"ulimit -f {blocks}; {TOY_IN_SHELL} steps=5000 && echo survived"
    reply = recorded("check", "--name", "toy", "--", "sh", "-c", script)
    assert (reply.code, "survived" in reply.out) == (3, True), reply
    assert "could not keep its record: File too large" in reply.run["reason"]


def test_a_program_with_no_descriptor_left_is_unjudged_and_not_brought_down(recorded):
    reply = recorded.toy("check", "steps=5000 setup:most_files=3")
    assert (reply.code, reply.run["outcome"]) == (3, "completed")
    assert "Too many open files" in reply.run["reason"]


def test_a_second_peakgate_is_refused_the_output_folder(recorded):
    script = f"echo started; read line; exec {TOY_IN_SHELL}"
    first = recorded.start(
        "check", "--name", "toy", "--", "sh", "-c", script, stdin=subprocess.PIPE
    )
    assert first.stdout.readline() == "started\n"
    second = recorded.toy("check", "step:keep_tensor=4")
    assert (second.code, "another peakgate is writing there" in second.err) == (2, True)
    reply = recorded.finish(first, "\n")
    assert (reply.code, reply.result["verdict"]) == (0, "pass")
    assert recorded.toy("check").code == 0


def test_peakgates_that_record_one_baseline_at_once_leave_one_of_theirs_whole(recorded):
    def start(verb, number, *script):
        options = ["--name", "toy", "--repeat", 1, "--out", f"out{number}"]
        return recorded.start(verb, *options, "--", TOY, *script)

    writers = [start("update", epochs, f"epochs={epochs}") for epochs in (100, 200, 300)]
    readers = [start("check", number, "epochs=300") for number in range(3)]
    assert [recorded.finish(process).code for process in writers + readers] == [0] * 6
    (file,) = recorded.baseline.parent.iterdir()
    assert len(json.loads(file.read_text())["processes"][0]["epochs"]) in (100, 200, 300)
