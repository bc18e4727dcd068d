"""The shell scripts, in a copy of the checkout with a pretended package manager."""

import os
import shutil
import subprocess

import pytest

from driver import ROOT

# Fails half-way the first time, as if interrupted.
MICROMAMBA = """#!/bin/sh
echo called >>"$0.calls"
while [ "$1" != --prefix ]; do shift; done
test -e "$2" && exit 9
mkdir -p "$2/bin"
test "$(wc -l <"$0.calls")" -gt 1 || { echo "connection lost"; exit 1; }
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    for part in ("scripts", "ci"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "environment.yml", folder)
    (folder / "tools").mkdir()
    return folder


def add_tool(checkout, name, text):
    (checkout / "tools" / name).write_text(text)
    (checkout / "tools" / name).chmod(0o755)


def run(checkout, script):
    environment = {"PATH": f"{checkout / 'tools'}:{os.environ['PATH']}"}
    return subprocess.run(
        checkout / script, env=environment, cwd="/", capture_output=True, text=True, check=False
    )


def test_set_up_resumes_and_then_runs_again_only_when_its_inputs_change(checkout):
    def calls():
        return len((checkout / "tools/micromamba.calls").read_text().split())

    add_tool(checkout, "micromamba", MICROMAMBA)
    first = run(checkout, "scripts/setup")
    assert (first.returncode, "connection lost" in first.stderr) == (3, True)
    assert (run(checkout, "scripts/setup").returncode, calls()) == (0, 2)
    assert (run(checkout, "scripts/setup").returncode, calls()) == (0, 2)
    with (checkout / "environment.yml").open("a") as file:
        file.write("  - another\n")
    assert (run(checkout, "scripts/setup").returncode, calls()) == (0, 3)


def test_a_failed_set_up_is_no_verdict(checkout):
    add_tool(checkout, "micromamba", MICROMAMBA)
    assert run(checkout, "scripts/peakgate").returncode == 3


def test_a_build_shows_its_count_only_on_a_terminal_and_keeps_its_status(checkout):
    build = "sh -c 'echo [3/9] Building; echo more; exit 4'"
    words = ["bash", "-c", f". scripts/common.sh; with_progress {build} 8>&2"]
    screen, terminal = os.openpty()
    shown = subprocess.run(words, cwd=checkout, stdout=subprocess.PIPE, stderr=terminal)
    assert (shown.returncode, shown.stdout) == (4, b"[3/9] Building\nmore\n")
    assert os.read(screen, 999).startswith(b"\rpeakgate: building 3/9")
    piped = subprocess.run(words, cwd=checkout, capture_output=True)
    assert (piped.returncode, piped.stdout, piped.stderr) == (4, shown.stdout, b"")


def test_the_gpu_script_fails_clearly_with_no_gpu(checkout):
    add_tool(checkout, "nvidia-smi", "#!/bin/sh\necho 'No devices were found'\nexit 6\n")
    reply = run(checkout, "ci/gpu")
    assert (reply.returncode, "no GPU" in reply.stderr) == (3, True)
    assert not (checkout / ".deps").exists()
