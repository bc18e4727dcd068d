"""The readers that are written in Python refuse what is past their limits, at a bounded cost."""

import json
import os
import resource
import subprocess

import pytest

from made_up import MIB, leaking, passing, process, write_result
from peakgate.bisect.trial import read_trial
from peakgate.history.results import read_night
from peakgate.history.store import Store
from peakgate.report.epochs import epochs_csv
from peakgate.report.github import annotations_of
from peakgate.report.results import read_result
from peakgate.support.errors import InputError
from reporting import history, report

CAPS = {resource.RLIMIT_AS: 512 * MIB, resource.RLIMIT_CPU: 20}
HEAD = '{"format": 1, "verdict": "pass", "runs": '


def with_unknown_key(value):
    return f'{HEAD}[], "new": {value}}}'


def with_processes(count):
    run = passing(processes=[{"role": "main", "epochs": [], "gated": {"epochs": []}}] * count)
    return f"{HEAD}[{json.dumps(run)}]}}"


TOO_MUCH = {
    "one level too deep": (lambda: with_unknown_key("[" * 64 + "]" * 64), "nested more than 64"),
    "never closed": (lambda: '{"a":' * MIB, "nested more than 64"),
    "deep after a backslash": (lambda: '["\\\\",' + "[" * 64, "nested more than 64"),
    "long integer": (lambda: with_unknown_key("9" * 4 * MIB), "is out of range"),
    "huge exponent": (lambda: with_unknown_key("1e999"), "1e999 is out of range"),
    "NaN": (lambda: with_unknown_key("NaN"), "NaN is out of range"),
    "infinity": (lambda: with_unknown_key("-Infinity"), "-Infinity is out of range"),
    "processes": (
        lambda: with_processes(65_537),
        "65,537 processes, more than the limit of 65,536",
    ),
}


@pytest.fixture(params=["report", "history"])
def refusal(request, tmp_path):
    """Gives the file to the verb, which must name it, and write nothing."""

    def message_for(file, limits=CAPS, **options):
        verb = {"report": report, "history": history}[request.param]
        reply = verb(file, cwd=tmp_path, limits=limits, **options)
        assert (reply.returncode, reply.stdout) == (2, ""), reply.stderr
        assert not list(tmp_path.glob("peakgate-*"))
        (line,) = reply.stderr.splitlines()
        assert line.startswith(f"peakgate: {file}: ") and len(line) < 400
        return line

    return message_for


@pytest.mark.parametrize("case", TOO_MUCH)
def test_content_past_a_limit_is_refused(tmp_path, refusal, case):
    make, cause = TOO_MUCH[case]
    (tmp_path / "result.json").write_text(make())
    assert cause in refusal("result.json")


def test_a_file_that_is_too_large_is_not_read(tmp_path, refusal):
    (tmp_path / "result.json").touch()
    os.truncate(tmp_path / "result.json", 256 * MIB + 1)
    small = {**CAPS, resource.RLIMIT_AS: 128 * MIB}
    assert "larger than the limit of 256 MiB" in refusal("result.json", small)


def test_endless_input_is_refused(refusal):
    assert "zero byte" in refusal("/dev/zero")
    with subprocess.Popen(["yes", " "], stdout=subprocess.PIPE) as spaces:
        assert "larger than the limit of 256 MiB" in refusal("/dev/stdin", stdin=spaces.stdout)


def test_a_file_that_does_not_fit_in_memory_is_named(tmp_path, refusal):
    (tmp_path / "result.json").write_text(with_unknown_key("[" + "{}," * 3 * MIB + "0]"))
    assert "out of memory" in refusal("result.json", {**CAPS, resource.RLIMIT_AS: 128 * MIB})


@pytest.mark.parametrize(
    "text",
    [
        with_unknown_key("[" * 63 + "]" * 63),
        with_unknown_key(json.dumps(["\\", '"' + "[{" * 99, "", "9" * 400])),
        with_unknown_key(f"[{10**30}, 1.5e300]"),
        with_processes(65_536),
    ],
    ids=["depth", "only text", "numbers", "processes"],
)
def test_content_at_a_limit_is_read(tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    count = len(json.loads(text)["runs"])
    assert len(read_result(tmp_path / "result.json").runs) == count
    assert len(read_night(tmp_path / "result.json").runs) == count


def test_entries_past_a_limit_are_left_out_and_the_rest_is_read(tmp_path):
    month = tmp_path / "peakgate-history/2020-01"
    month.mkdir(parents=True)
    (month / "deep.json").write_text("[" * 65)
    (month / "large.json").touch()
    os.truncate(month / "large.json", 256 * MIB + 1)
    (month / "endless.json").symlink_to("/dev/zero")
    os.mkfifo(month / "pipe.json")
    reply = history("--no-report", write_result(tmp_path, passing()), cwd=tmp_path, limits=CAPS)
    assert (reply.returncode, "1 night" in reply.stdout) == (2, True)
    for message in (
        "deep.json: is not valid JSON: it is nested more than 64 deep",
        "large.json: is larger than the limit of 256 MiB",
        "endless.json: is not a file",
        "pipe.json: is not a file",
    ):
        assert message in reply.stderr


@pytest.mark.parametrize("figure", ["start", "baseline"])
def test_no_entry_is_written_that_could_not_be_read_again(tmp_path, figure):
    own = process(epochs=1)
    if figure == "start":
        own["start"]["heap"] = -(2**63)
    else:
        own["epoch_peaks"]["heap"][0]["baseline"] = -(2**63)
    reply = history("--no-report", write_result(tmp_path, passing(processes=[own])), cwd=tmp_path)
    assert (reply.returncode, "does not fit 64 bits" in reply.stderr) == (2, True)
    store = Store(tmp_path / "peakgate-history")
    assert (store.nights, store.damaged) == ([], [])


def test_an_absurd_name_is_not_repeated_whole_in_every_row(tmp_path):
    name = "x" * MIB
    file = write_result(tmp_path, passing(name, processes=[process(name)])) / "result.json"
    assert sum(map(len, epochs_csv([read_result(file)]))) < MIB
    assert sum(len(peak.process) for peak in read_night(file).runs[0].peaks) < MIB


def test_a_path_that_no_file_can_have_gets_no_place_in_an_annotation(tmp_path):
    run = leaking(folder=str(tmp_path) + "/a" * MIB)
    (line,) = annotations_of([read_result(write_result(tmp_path, run) / "result.json")], tmp_path)
    assert line.startswith("::error title=")


def test_bisection_refuses_a_result_whose_figures_it_could_not_follow(tmp_path):
    run = leaking()
    run["regressions"][1]["allowed"] = "much"
    with pytest.raises(InputError, match=r"regressions\[1\].allowed must be a number"):
        read_trial("a" * 40, write_result(tmp_path, run) / "result.json")
