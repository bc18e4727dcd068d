"""Past each limit of docs/limits.md a reader refuses, within a cap on memory and processor time."""

import json
import resource
import sys

import pytest

from driver import IS_SANITIZED, MIB, ROOT

STORED = ROOT / "harness/tests/stored/first"


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (200 if IS_SANITIZED else 10,) * 2)
    if not IS_SANITIZED:  # The address sanitizer reserves terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2)


def refusal(peakgate, *arguments):
    reply = peakgate(*arguments, preexec_fn=cap)
    assert (reply.code, len(reply.err) < 1000) == (2, True), reply.err[:1000]
    return reply.err


def with_processes(name, count):
    document = json.loads((STORED / name).read_text())
    document.get("runs", [document])[0]["processes"] = [{}] * count
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: "[" * 65 + "]" * 65, "is nested more than 64 deep"),
        (lambda: '{"a":' * 1_000_000, "is nested more than 64 deep"),
        (lambda: "[" + "0," * 32_000_000 + "0]", "has more than 32000000 values"),
        (lambda: '["' + "x" * MIB + '\n"]', "is not valid JSON"),
        (lambda: (STORED / "baseline.json").read_text() + "\0rest", "a null byte"),
        (lambda: with_processes("baseline.json", 65_537), "processes has more than 65536"),
        (lambda: with_processes("result.json", 65_537), "runs[0].processes has more than 65536"),
    ],
)
def test_a_baseline_or_result_past_a_limit(peakgate, text, cause):
    (peakgate.folder / "big.json").write_text(text())
    said = refusal(peakgate, "diff", "big.json", STORED / "result.json")
    assert ("big.json: " in said, cause in said) == (True, True), said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 1_000_000 + "a = 1", ":2: has a key of more than 16 parts"),
        ("[" + '"a".' * 100_000 + "a]", ":2: has a key of more than 16 parts"),
        ("a = " + "[" * 100_000, "nested value depth"),
        ("a = " + ("{" + "a." * 15 + "a = ") * 255 + "1" + "}" * 255, "unknown key 'a'"),
        ("x" * MIB + " = 1", "unknown key 'xxx"),
    ],
    ids=range(5),
)
def test_a_suite_past_a_limit(peakgate, text, cause):
    (peakgate.folder / "suite.toml").write_text(f"format = 1\n{text}")
    assert cause in refusal(peakgate, "list", "--suite", "suite.toml")


def test_points_in_text_and_comments_are_no_parts_of_a_key(peakgate):
    dots = "a." * 40
    words = [f"'{dots}'", f'"\\"{dots}"', f'""""{dots}""""', f"'''{dots}'{dots}'''"]
    suite = f"format = 1 # '{dots}\n[commands.job]\ncommand = [{', '.join(words)}]"
    (peakgate.folder / "suite.toml").write_text(suite)
    reply = peakgate("list", "--suite", "suite.toml")
    assert (reply.code, reply.out.count(dots)) == (0, 5), reply


@pytest.mark.parametrize("is_endless", [False, True])
def test_a_file_that_is_too_large(peakgate, is_endless):
    file = peakgate.folder / "big.json"
    if is_endless:
        file.symlink_to("/dev/zero")
    else:
        with file.open("wb") as sparse:
            sparse.truncate(1 << 40)
    assert "is larger than 256 MiB" in refusal(peakgate, "diff", file, file)
    assert "is larger than 4 MiB" in refusal(peakgate, "list", "--suite", file)


def test_a_run_with_too_many_processes_is_unjudged(recorded):
    script = """
import os
os.chdir(os.environ["PEAKGATE_RECORD"])
for number in range(65_536):
    os.mknod(f"{number}-0.live")
"""
    reply = recorded("check", "--name", "toy", "--", sys.executable, "-c", script)
    assert reply.code == 3
    assert "started 65537 processes, and 65536 is the most" in reply.run["reason"]
