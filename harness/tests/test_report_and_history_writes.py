"""`report` and `history` on a disk that is full or read-only, and beside another of themselves."""

import fcntl
import json
import os
import resource
import time
from pathlib import Path

import pytest

from made_up import leaking, passing, write_result
from peakgate.support.turns import turn_at
from reporting import finish, history, report, start
from repositories import files_in

pytestmark = pytest.mark.usefixtures("built_program")

READ_ONLY = "/proc/self"  # Even for root.


def full_at(size):
    return {resource.RLIMIT_FSIZE: size}


def complaint(reply):
    assert reply.returncode == 2, reply.stderr
    (line,) = reply.stderr.splitlines()
    return line


def wait_until_it_has_opened(process, name):
    def has_opened():
        try:
            return name in (Path(os.readlink(fd)).name for fd in descriptors.iterdir())
        except FileNotFoundError:
            return False

    descriptors = Path(f"/proc/{process.pid}/fd")
    while not has_opened():
        assert process.poll() is None, "it did not wait for its turn"
        time.sleep(0.01)


def test_a_report_on_a_full_disk_names_the_file_and_leaves_the_earlier_one_whole(tmp_path):
    report("--no-pages", write_result(tmp_path, leaking()))
    before = files_in(tmp_path)
    for size, name in ((0, "junit.xml"), (len(before[tmp_path / "epochs.csv"]) - 1, "epochs.csv")):
        reply = report("--no-pages", tmp_path, limits=full_at(size))
        assert complaint(reply) == f"peakgate: {tmp_path / name}: cannot be written: File too large"
        assert files_in(tmp_path) == before


def test_a_history_on_a_full_disk_is_not_damaged_and_takes_the_night_later(tmp_path):
    history("--no-report", write_result(tmp_path / "monday", passing()), cwd=tmp_path)
    tuesday = write_result(tmp_path / "tuesday", leaking())
    before = files_in(tmp_path)
    line = complaint(history("--no-report", tuesday, cwd=tmp_path, limits=full_at(100)))
    assert "peakgate-history/" in line and "cannot be written: File too large" in line
    line = complaint(history("--no-report", cwd=tmp_path, limits=full_at(10)))
    assert "peakgate-out/history.json: cannot be written" in line
    assert files_in(tmp_path) == before
    assert "2 nights" in history("--no-report", tuesday, cwd=tmp_path).stdout


@pytest.mark.parametrize("folder", [READ_ONLY, f"{READ_ONLY}/new", "result.json/new"])
def test_a_folder_that_cannot_be_written_is_named(tmp_path, folder):
    write_result(tmp_path, passing())
    for verb, option in ((report, "--out"), (history, "--store"), (history, "--out")):
        line = complaint(verb(option, folder, "result.json", cwd=tmp_path))
        assert line.startswith(f"peakgate: {folder}") and "cannot be written" in line
    assert "1 night" in history("--no-report", cwd=tmp_path).stdout


def test_plots_name_a_folder_that_cannot_be_written(tmp_path):
    result = write_result(tmp_path, passing()) / "result.json"
    assert "cannot be written" in complaint(finish(start("plots", result, result / "plots")))


@pytest.mark.parametrize("words", [("report", "--no-pages"), ("history", "--no-report")])
def test_a_full_standard_output_is_an_error_and_a_gone_reader_is_not(tmp_path, words):
    write_result(tmp_path, passing())
    with Path("/dev/full").open("w") as full:
        reply = finish(start(*words, tmp_path, cwd=tmp_path, stdout=full))
    assert "standard output: cannot be written: No space" in complaint(reply)
    reader, writer = os.pipe()
    os.close(reader)
    reply = finish(start(*words, tmp_path, cwd=tmp_path, stdout=writer))
    os.close(writer)
    assert (reply.returncode, reply.stderr) == (0, "")


def test_a_report_does_not_wait_for_the_run_that_holds_its_folder(tmp_path):
    descriptor = os.open(write_result(tmp_path, passing()), os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    reply = report("--no-pages", tmp_path)
    os.close(descriptor)
    assert reply.returncode == 0


def test_reports_take_turns_so_that_the_files_are_all_of_one(tmp_path):
    out = tmp_path / "out"
    names = ("monday", "tuesday", "friday")
    with turn_at(out, "report"):
        results = [write_result(tmp_path / name, passing(name)) for name in names]
        jobs = [start("report", "--no-pages", "--out", out, result) for result in results]
        for job in jobs:
            wait_until_it_has_opened(job, ".peakgate-report.lock")
        assert not list(out.glob("[!.]*"))
    assert [finish(job).returncode for job in jobs] == [0] * 3
    texts = [file.read_text("utf-8") for file in out.iterdir()]
    assert len(texts) == 3
    assert len({name for name in names for text in texts if name in text}) == 1


def test_the_last_history_to_write_has_the_nights_of_all(tmp_path):
    out = tmp_path / "peakgate-out"
    with turn_at(out, "history"):
        first = start("history", "--no-report", write_result(tmp_path, passing()), cwd=tmp_path)
        wait_until_it_has_opened(first, ".peakgate-history.lock")
        history("--no-report", "--out", "other", write_result(tmp_path, leaking()), cwd=tmp_path)
    assert finish(first).returncode == 0
    assert json.loads((out / "history.json").read_text())["nights"] == 2
