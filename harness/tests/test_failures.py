"""The terminal's text for real failures, each beside the text that a reader should get.

PEAKGATE_REWRITE=1 writes the files in failures/ anew. Read them before you commit them.
"""

import gzip
import json
import os
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BASELINES = {
    "leak": "healthy",
    "two_leaks": "healthy",
    "pile": "healthy",
    "carry_over": "healthy",
    "spike": "healthy",
    "late_state": "healthy",
    "heap_leak": "healthy",
    "small_objects": "littering",
    "layers": "layers_checkpointed",
    "layers_large": "layers",
    "kept_batches": "closed",
    "mapped_pages": "closed",
}


def judge(peakgate, verb, name, *options):
    recording = json.loads(gzip.decompress((HERE / f"recordings/{name}.json.gz").read_bytes()))
    recording["runs"][0]["job"].update(name="job", to_record=["update", "job"])
    (peakgate.folder / "recording.json").write_text(json.dumps(recording))
    return peakgate(verb, "--from", "recording.json", *options)


@pytest.mark.parametrize("name", BASELINES)
def test_a_failure_reads_as_it_should(peakgate, name):
    judge(peakgate, "run", BASELINES[name], "--out", "before")
    assert peakgate("update", "--from", "before").code == 0
    reply = judge(peakgate, "check", name, "--no-rerun")
    text = reply.out.replace(str(peakgate.program), "peakgate")
    expected = HERE / f"failures/{name}.txt"
    if os.environ.get("PEAKGATE_REWRITE"):
        expected.write_text(text)
    assert (reply.code, text) == (1, expected.read_text())
