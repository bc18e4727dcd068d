"""The verbs that are written in Python refuse what is past a limit, at a bounded cost."""

import json
import os
import resource
import subprocess

import pytest

from driver import IS_SANITIZED
from made_up import MIB, leaking, passing, process, write_result
from peakgate.bisect.trial import read_trial
from peakgate.history.results import read_night
from peakgate.history.store import Store
from peakgate.report.epochs import epochs_csv
from peakgate.report.github import annotations_of
from peakgate.support.errors import InputError
from peakgate.support.result_file import read_results
from reporting import history, report

pytestmark = pytest.mark.usefixtures("built_program")

# The address sanitizer reserves terabytes.
CAPS = {} if IS_SANITIZED else {resource.RLIMIT_AS: 1024 * MIB, resource.RLIMIT_CPU: 20}
HEAD = '{"format": 1, "verb": "check", "runs": '


def with_unknown_key(value):
    return f'{HEAD}[], "new": {value}}}'


def with_processes(count):
    run = passing(processes=[{}] * count)
    return f"{HEAD}[{json.dumps(run)}]}}"


TOO_MUCH = {
    "one level too deep": (lambda: with_unknown_key("[" * 64 + "]" * 64), "nested more than 64"),
    "never closed": (lambda: '{"a":' * MIB, "nested more than 64"),
    "deep after a backslash": (lambda: '["\\\\",' + "[" * 64, "nested more than 64"),
    "long integer": (lambda: with_unknown_key("9" * 4 * MIB), "number overflow"),
    "huge exponent": (lambda: with_unknown_key("1e999"), "number overflow"),
    "NaN": (lambda: with_unknown_key("NaN"), "is not valid JSON"),
    "processes": (lambda: with_processes(65_537), "processes has more than 65536"),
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
        assert line.startswith(f"peakgate: {file}: ") and len(line) < 500
        return line

    return message_for


@pytest.mark.parametrize("case", TOO_MUCH)
def test_content_past_a_limit_is_refused(tmp_path, refusal, case):
    make, cause = TOO_MUCH[case]
    (tmp_path / "result.json").write_text(make())
    assert cause in refusal("result.json")


def test_endless_input_is_refused(refusal):
    with subprocess.Popen(["yes", " "], stdout=subprocess.PIPE) as spaces:
        assert "is larger than 256 MiB" in refusal("/dev/stdin", stdin=spaces.stdout)


@pytest.mark.parametrize(
    "text",
    [
        with_unknown_key("[" * 63 + "]" * 63),
        with_unknown_key(json.dumps(["\\", '"' + "[{" * 99, "", "9" * 400])),
        with_unknown_key(f"[{10**30}, 1.5e300]"),
    ],
    ids=["depth", "only text", "numbers"],
)
def test_content_at_a_limit_is_read(tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    assert read_night(tmp_path / "result.json").runs == []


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
        "deep.json: is damaged",
        "large.json: is larger than 256 MiB",
        "endless.json: is not a file",
        "pipe.json: is not a file",
    ):
        assert message in reply.stderr


def test_no_entry_is_written_that_could_not_be_read_again(tmp_path):
    own = process(epochs=1)
    own["epoch_peaks"]["heap"][0].update(baseline=-(2**62), shift=-(2**62))
    reply = history("--no-report", write_result(tmp_path, passing(processes=[own])), cwd=tmp_path)
    assert (reply.returncode, "does not fit 64 bits" in reply.stderr) == (2, True)
    store = Store(tmp_path / "peakgate-history")
    assert (store.nights, store.damaged) == ([], [])


def test_an_absurd_name_is_not_repeated_whole_in_every_row(tmp_path):
    name = "x" * MIB
    file = write_result(tmp_path, passing(name, processes=[process(name)])) / "result.json"
    assert sum(map(len, epochs_csv(read_results([file])))) < MIB
    assert sum(len(peak.process) for peak in read_night(file).runs[0].peaks) < MIB


def test_a_path_that_no_file_can_have_gets_no_place_in_an_annotation(tmp_path):
    run = leaking(folder=str(tmp_path) + "/a" * MIB)
    (line,) = annotations_of(read_results([write_result(tmp_path, run)]), tmp_path)
    assert line.startswith("::error title=")


def test_bisection_refuses_a_result_whose_figures_it_could_not_follow(tmp_path):
    run = leaking()
    run["regressions"][1]["allowed"] = "much"
    with pytest.raises(InputError, match=r"regressions\[1\].allowed must be a whole number"):
        read_trial("a" * 40, write_result(tmp_path, run) / "result.json")
