"""The pytest plugin, in sessions of its own on the tests of programs/plugin."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driver import BUILD, ENVIRONMENT, line_of
from peakgate.pytest_plugin.baselines import baseline_name
from python_driver import PYTHON

PROGRAMS = Path(__file__).resolve().parent / "programs/plugin"
PLUGIN = ("-p", "peakgate.pytest_plugin")


class Project:
    def __init__(self, folder):
        self.folder = shutil.copytree(PROGRAMS, folder / "a project")
        (self.folder / "pytest.ini").write_text("[pytest]\n")

    def run(self, *words, **variables):
        """By test, its outcome and message."""
        env = {
            **ENVIRONMENT,
            "PYTHONPATH": str(BUILD / "python"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            **variables,
        }
        command = [PYTHON, "-m", "pytest", "--junitxml=junit.xml", *words]
        self.done = subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=300
        )
        assert self.done.returncode in (0, 1), self.done
        results = {}
        for case in ElementTree.parse(self.folder / "junit.xml").iter("testcase"):
            faults = [child for child in case if child.tag in ("failure", "error", "skipped")]
            assert len(faults) <= 1 and case.get("name") not in results
            results[case.get("name")] = (
                (faults[0].tag, faults[0].text or faults[0].get("type")) if faults else "passed"
            )
        return results


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def site(file, marker, function, size):
    return f"  {file}:{line_of(PROGRAMS / file, marker)} in {function}: {size}"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """From a probe whose path LD_PRELOAD could not carry."""
    project = Project(tmp_path_factory.mktemp("marked"))
    prefix = project.folder / "pre: fix"
    for name in ("bin/peakgate", "lib/libpeakgate_probe.so", "lib/libpeakgate_unwind.so"):
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / name, prefix / name)
    program = str(prefix / "bin/peakgate")
    return project.run(*PLUGIN, "--peakgate", "marked.py", PEAKGATE_PROGRAM=program)


def test_healthy_tests_pass(marked):
    assert [outcome for name, outcome in marked.items() if "fails" not in name] == ["passed"] * 3


@pytest.mark.parametrize(
    ("test", "fault", "place"),
    [
        ("limit", "peaks in cpu: 4.00 KiB, which is 1 B over", ("# too large", "4.00 KiB")),
        ("heap_limit", "over the limit of 977 KiB", ("for the heap", "2.00 MiB")),
        ("growth", "grows in cpu: 8 B in the last 2 of 4", ("one more scalar", "8 B")),
        ("heap_growth", "where 1023 B is allowed", ("more objects", "")),
    ],
)
def test_a_fault_has_its_size_and_its_site(marked, test, fault, place):
    name = f"test_fails_{test}"
    assert fault in marked[name][1]
    assert site("marked.py", place[0], name, place[1]) in marked[name][1]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("with_no_tensor", "it allocated no tensor"),
        ("misspelt_pool", "unknown pool 'gpu'"),
        ("misspelt_marker", "unknown marker peakgate_limt"),
        ("bad_size", "a comma is ambiguous"),
        ("bad_argument", "peakgate_no_growth(repetitions, pool, allow)"),
        ("in_unittest", "1 != 2"),
        ("late_baseline", "too late"),
    ],
)
def test_what_cannot_be_judged_fails(marked, test, cause):
    outcome, message = marked[f"test_fails_{test}"]
    assert outcome == "failure"
    assert cause in message


def test_plain_pytest_gives_each_marked_test_a_process_and_takes_its_report(project):
    results = project.run(*PLUGIN, "-o", "minversion=7", "--basetemp=tmp", "apart.py")
    assert results["test_passes"] == "passed"
    over = site("apart.py", "# too large", "test_over_its_limit", "1001 B")
    assert over in results["test_over_its_limit"][1]
    assert "== 'an address'" in results["test_asserts"][1]
    assert results["test_skips"][0] == "skipped"
    assert results["test_known_fault"] == ("skipped", "pytest.xfail")
    assert results["test_dies"][0] == "failure"
    assert "its own output" in project.done.stdout
    assert '<property name="size" value="7"' in (project.folder / "junit.xml").read_text()
    assert (project.folder / "fixtures.txt").read_text() == "set up\n"


@pytest.mark.parametrize("test", ["apart.py::test_skips", "gated.py::test_train[a/b]"])
def test_without_the_program_a_test_fails_with_the_remedy(project, test):
    ((outcome, message),) = project.run(
        *PLUGIN, "--peakgate", test, PEAKGATE_PROGRAM="/absent"
    ).values()
    assert outcome == "failure"
    assert "PEAKGATE_PROGRAM is '/absent'" in message


def test_baselines_are_recorded_and_gated_under_xdist(project):
    parallel = (*PLUGIN, "-p", "xdist.plugin", "-n2", "gated.py")
    one = (*PLUGIN, "gated.py::test_train[a/b]")
    ((_, message),) = project.run(*one).values()
    assert "To record: pytest --peakgate-update 'gated.py::test_train[a/b]'" in message
    ((_, message),) = project.run(*one, "--peakgate-update", BROKEN="1").values()
    assert "assert 'BROKEN' not in" in message
    assert not (project.folder / "baselines").exists()

    assert set(project.run(*parallel, "--peakgate-update").values()) == {"passed"}
    files = sorted((project.folder / "baselines/cpu").iterdir())
    assert len(files) == project.done.stdout.count("wrote baselines/cpu/gated.test_train-a-b-") == 2
    (epoch,) = json.loads(files[0].read_text())["processes"][0]["epochs"]
    assert (epoch["steps"], epoch["pools"]["cpu"]["peak"]) == (20, 100_000)

    results = project.run(*parallel, LEAK="a:b")
    assert results["test_train[a/b]"] == "passed"
    assert "leak in cpu: 4 B a step" in results["test_train[a:b]"][1]
    assert site("gated.py", "# leaks", "test_train", "")[2:] in results["test_train[a:b]"][1]


def test_it_has_no_effect_on_a_session_that_does_not_ask(project):
    (project.folder / "plain.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert not {'ctypes', 'torch', 'peakgate.pytest_plugin.measuring'} & {*sys.modules}\n"
        "    assert 'peakgate' not in open('/proc/self/maps').read().replace(sys.prefix, '')\n"
    )
    assert project.run(*PLUGIN, "-q", "plain.py") == {"test_modules": "passed"}
    assert "peakgate" not in (project.done.stdout + project.done.stderr).replace(
        str(project.folder), ""
    )


def test_baseline_names_are_safe_distinct_and_stay_as_they_are():
    assert baseline_name("test_a", ["TestB", "test_c"]) == "test_a.TestB.test_c"
    assert baseline_name("test_a", ["test_b[1-x]"]) == "test_a.test_b-1-x-7135fb98889a"
    ids = ["a/b", "a:b", "A/b", "../..", "é", "\udcff", "\0", "x" * 300, "x" * 301]
    names = {baseline_name(".hidden", [f"test[{text}]"]).lower() for text in ids}
    assert len(names) == len(ids)
    for name in names:
        assert len(name) <= 100 and name.isascii() and name[0].isalnum()
        assert not {*name} & {*"/:[] \0"}


def test_a_marker_takes_a_size_as_the_program_does(project):
    whole = ["2048", "2048.0", "Fraction(4096, 2)", "'2K'", "' 2\\u00a0KiB '", "'2.048kB'"]
    refused = {
        "1.5": "bytes are whole",
        "-1": "it is negative",
        "10**400": "it is too large",
        "'1' * 100_000": "it is too large",
        "'1\\0G'": "unknown unit",
        "True": "it does not start with a number",
        "float('inf')": "it does not start with a number",
    }
    (project.folder / "sizes.py").write_text(
        "import pytest, tensors\nfrom fractions import Fraction\n"
        + "".join(
            f"@pytest.mark.peakgate_limit({size})\ndef test_{number}(): tensors.allocate(2049)\n"
            for number, size in enumerate([*whole, *refused])
        )
    )
    outcomes = project.run(*PLUGIN, "--peakgate", "sizes.py")
    causes = ["1 B over the limit of 2.00 KiB"] * len(whole)
    causes += [f"is not a size: {cause}" for cause in refused.values()]
    for number, cause in enumerate(causes):
        outcome, message = outcomes[f"test_{number}"]
        assert (outcome, cause in message, len(message) < 1000) == ("failure", True, True), message


def test_a_secret_on_an_allocating_line_is_in_no_message_and_no_baseline(project):
    (project.folder / "secret.py").write_text(
        "import os, peakgate, pytest, tensors\n"
        "def train():\n"
        "    for _ in range(20):\n"
        "        with peakgate.step():\n"
        "            tensors.allocate(int(os.environ['SIZE'])), dict(api_key='made-up-quince')\n"
        "def test_gated(peakgate_baseline): train()\n"
        "@pytest.mark.peakgate_limit('1MiB')\n"
        "def test_marked(): train()\n"
    )
    recorded = project.run(*PLUGIN, "secret.py", "--peakgate-update", SIZE="4096")
    assert set(recorded.values()) == {"passed"}
    (baseline,) = (project.folder / "baselines/cpu").iterdir()
    messages = [text for _, text in project.run(*PLUGIN, "secret.py", SIZE="100000").values()]
    for text in [*messages, baseline.read_text(), project.done.stdout]:
        assert ("api_key='***'" in text, "quince" in text) == (True, False), text
