"""A program that is built with the address sanitizer does what it does alone."""

import os
import re
import subprocess

import pytest

from driver import IS_SANITIZED, growth, program

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="peakgate itself would need ASAN_OPTIONS")
NO_OPTIONS = {"ASAN_OPTIONS": ""}


def findings(text):
    """What the sanitizer says, and the functions of its stacks down to the program's."""
    return re.findall(
        r"(?:ERROR|SUMMARY): .*Sanitizer: [\w-]+|#\d+ 0x\w+ in (?:operator|main)", text
    )


def without_addresses(lines):
    return [re.sub(r"0x\w+", "", line) for line in lines]


@pytest.mark.parametrize("fault", ["none", "overflow", "mismatch", "lose", "lose_tensor"])
def test_the_sanitizer_finds_what_it_finds_alone(peakgate, fault):
    words = [program("sanitized"), fault]
    bare = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **NO_OPTIONS})
    assert (bare.returncode == 0) == (fault == "none")
    reply = peakgate("run", "--", *words, env=NO_OPTIONS)
    assert reply.code == (0 if fault == "none" else 3), reply
    assert reply.out.startswith(bare.stdout)
    assert without_addresses(findings(reply.err)) == without_addresses(findings(bare.stderr))


@pytest.mark.parametrize(
    "words",
    [
        [program("sanitized_with_options")],
        ["env", "ASAN_OPTIONS=detect_leaks=1", program("sanitized")],
    ],
    ids=["its own defaults", "a wrapper's options"],
)
def test_tensors_are_counted_and_the_heap_is_said_to_be_unmeasured(peakgate, words):
    reply = peakgate("run", "--", *words, "keep", env=NO_OPTIONS)
    assert reply.code == 0, reply
    assert growth(reply.run)["cpu", "leak"] == 4096
    assert "heap" not in reply.epochs[0]["pools"]
    assert "sanitizer" in reply.run["unmeasured"]["heap"]
    assert "sanitizer" in reply.out


def test_a_runtime_that_a_wrapper_preloads_does_not_shut_the_probe_out(peakgate):
    libraries = subprocess.run(["ldd", program("sanitized")], capture_output=True, text=True).stdout
    runtime = re.search(r"=> (.*/libasan\S*)", libraries)[1]
    wrapper = ["env", f"LD_PRELOAD={runtime}", "ASAN_OPTIONS=detect_leaks=0"]
    reply = peakgate("run", "--", *wrapper, program("sanitized"), "keep")
    assert reply.code == 0, reply
    assert growth(reply.run)["cpu", "leak"] == 4096


def test_it_does_not_pass_against_a_baseline_that_has_a_heap(peakgate):
    assert peakgate("update", "--name", "job", "--", program("unmarked")).code == 0
    reply = peakgate("check", "--name", "job", "--", program("sanitized"), env=NO_OPTIONS)
    assert reply.code != 0
    assert "heap" in reply.out
