"""peakgate/gtest.h, through the tests of programs/assertions.cpp."""

import json
import re
import subprocess

import pytest

from driver import ENVIRONMENT, MIB, ROOT, line_of, program

SOURCE = ROOT / "harness/tests/programs/assertions.cpp"


def failures(folder, way, tests, env=None):
    """By test, its failure messages."""
    words = [program(f"assertions_{way}"), f"--gtest_filter={tests}", "--gtest_output=json"]
    subprocess.run(words, cwd=folder, env={**ENVIRONMENT, **(env or {})}, capture_output=True)
    return read_failures(folder)


def read_failures(folder):
    suites = json.loads((folder / "test_detail.json").read_text())["testsuites"]
    tests = [test for suite in suites for test in suite["testsuite"]]
    return {test["name"]: [f["failure"] for f in test.get("failures", [])] for test in tests}


def site(marker, function, size):
    return f"assertions.cpp:{line_of(SOURCE, marker)} in {function}: {size}\n"


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    return failures(tmp_path_factory.mktemp("gtest"), "linked", "Fails.*")


def test_healthy_blocks_pass(tmp_path):
    results = failures(tmp_path, "linked", "Passes.*")
    assert len(results) == 6
    assert not any(results.values()), results


def test_a_peak_names_what_was_held_at_that_moment(messages):
    (message,) = messages["PeakByOneByte"]
    assert "peaks in cpu: 1.00 MiB, which is 1 B over the limit of 1.00 MiB" in message
    largest = message.index(site("// flashes a tensor", "flash_tensor", "1.00 MiB"))
    assert largest < message.index(site("// keeps a tensor", "keep_tensor", "100 B"))
    assert "the user's words" in message


@pytest.mark.parametrize(
    ("test", "fault", "place"),
    [
        ("PeakInAnotherThread", "1.00 KiB over", ("flashes a tensor", "flash_tensor", "2.00 KiB")),
        (
            "RetentionBehindAnOlderRelease",
            "4 B in 1 tensor",
            ("keeps a tensor", "keep_tensor", "4 B"),
        ),
        (
            "GrowthBehindOlderReleases",
            "40 B in the last 10 of 20 repetitions, 4 B each",
            ("keeps a tensor", "keep_tensor", "40 B"),
        ),
        (
            "GrowthOfAContainerThatDoubles",
            "grows in heap: 2.00 KiB",
            ("doubles", "Fails_GrowthOfAContainerThatDoubles_Test::TestBody", "2.00 KiB"),
        ),
        (
            "GrowthOverTheGatesAllowance",
            "241 B each, where 240 B is allowed",
            ("a byte more", "Fails_GrowthOverTheGatesAllowance_Test::TestBody", "2.35 KiB"),
        ),
        (
            "AssertEndsTheTest",
            "24 B in 1 block",
            ("keeps heap", "Fails_AssertEndsTheTest_Test::TestBody", "24 B"),
        ),
        (
            "OnlyOnTheDeviceThatKeeps",
            "in cuda:0: 1.00 KiB in 1 tensor",
            ("// reports", "Fails_OnlyOnTheDeviceThatKeeps_Test::TestBody::{lambda}", "1.00 KiB"),
        ),
        ("OuterOneSeesTheInnerBlock", "8 B in 1", ("keeps a tensor", "keep_tensor", "8 B")),
    ],
)
def test_a_fault_has_its_size_and_its_site(messages, test, fault, place):
    (message,) = messages[test]
    assert fault in message
    assert site(*place) in message


@pytest.mark.parametrize(
    ("test", "remedy"),
    [
        ("MisspeltPool", "unknown pool 'cuda'; use cpu, heap, pinned, sim:0 or cuda:N"),
        ("PoolThatIsRead", "only a baseline gates it"),
        ("UnusedDevice", "allocated nothing on that device"),
        ("OneRepetition", "at least 2 repetitions"),
        ("LeftByReturn", "was not judged"),
    ],
)
def test_what_cannot_be_judged_fails(messages, test, remedy):
    (message,) = messages[test]
    assert remedy in message


@pytest.mark.parametrize(
    ("way", "remedy"), [("unlinked", "link peakgate::probe"), ("behind", "is behind LibTorch")]
)
def test_a_probe_that_is_missing_or_late_fails_with_the_remedy(tmp_path, way, remedy):
    for messages in failures(tmp_path, way, "Passes.*").values():
        assert remedy in messages[0]


def test_without_the_program_a_site_is_a_module_and_an_offset(tmp_path):
    env = {"PEAKGATE_PROGRAM": str(tmp_path / "absent")}
    ((message,),) = failures(tmp_path, "linked", "*.PeakByOneByte", env).values()
    assert re.search(r"/assertions_linked\+0x\w+: 1048576 B\n", message)


def test_they_work_under_a_run_that_preloads_the_probe(peakgate):
    words = ["--gtest_filter=Passes.*:*.PeakByOneByte", "--gtest_output=json"]
    reply = peakgate("run", "--", program("assertions_unlinked"), *words)
    (message,) = sum(read_failures(peakgate.folder).values(), [])  # noqa: RUF017
    assert site("// flashes a tensor", "flash_tensor", "1.00 MiB") in message
    assert len(reply.run["processes"]) == 1


def test_they_leave_the_figures_of_a_run_as_they_are(peakgate):
    def figures(name):
        words = [program("assertions_linked"), "--gtest_filter=Steps.*"]
        reply = peakgate("run", "--", *words, env={name: "1"})
        assert reply.code == 0, reply
        pools = reply.epochs[0]["phases"]["train"]["pools"]
        sites = [site["bytes"] for site in reply.run["findings"][0]["sites"]]
        return pools["cpu"], pools["heap"], sites

    asserted = figures("UNRELATED_VARIABLE")
    assert asserted[0] == {"peak": 4 * MIB + 400, "end": 500}
    assert asserted == figures("WITHOUT_ASSERTIONS")
