"""Help, the version, and colour."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from driver import ENVIRONMENT, ROOT, TOY


def test_the_help_of_every_verb_has_an_example(peakgate):
    verbs = peakgate("no-such-verb").err.split("valid: ")[1].strip().split(", ")
    assert {"init", "check", "bisect"} < set(verbs)
    overview = peakgate("--help")
    assert (overview.code, "Example" in overview.out) == (0, True)
    for verb in verbs:
        reply = peakgate(verb, "--help")
        assert (reply.code, verb in overview.out) == (0, True)
        assert re.search(rf"[Ee]xample.*\speakgate {verb}\b", reply.out, re.DOTALL), verb


def test_the_version_is_the_projects(peakgate):
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.M)[1]
    reply = peakgate("--version")
    assert (reply.code, reply.out) == (0, f"peakgate {version}\n")


def on_terminal(peakgate, words, environment):
    reader, writer = pty.openpty()
    with subprocess.Popen(
        [peakgate.program, *words],
        cwd=peakgate.folder,
        env={**ENVIRONMENT, **environment},
        stdout=writer,
        stderr=writer,
    ):
        os.close(writer)
        text = b""
        with contextlib.suppress(OSError):  # How a terminal says that its writers have gone.
            while chunk := os.read(reader, 1 << 16):
                text += chunk
    os.close(reader)
    return text.decode()


@pytest.mark.parametrize(
    "words",
    [["list"], ["check", "--no-report"], ["diff", *["baselines/cpu/toy.json"] * 2]],
    ids=lambda words: words[0],
)
def test_colour_is_only_for_a_terminal_that_wants_it(peakgate, words):
    peakgate("init", "--", TOY)
    peakgate("update", "--repeat", 1)
    wanted = {"TERM": "xterm", "NO_COLOR": ""}
    assert "\x1b[" in on_terminal(peakgate, words, wanted)
    piped = peakgate(*words, env=wanted, report=True)
    for text in (
        on_terminal(peakgate, words, {**wanted, "NO_COLOR": "1"}),
        on_terminal(peakgate, words, {**wanted, "TERM": "dumb"}),
        piped.out + piped.err,
    ):
        assert ("toy" in text, "\x1b" in text) == (True, False)
