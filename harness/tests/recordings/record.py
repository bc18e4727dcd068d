"""Makes the recordings that the tests of rules and of failures read: `record.py [NAME...]`.

It needs harness/tests on PYTHONPATH, and a build.
"""

import gzip
import sys
import tempfile
from pathlib import Path

from driver import ROOT, TOY, Driver
from python_driver import command

TOY_RUNS = {
    "healthy": "",
    "leak": "step:keep_tensor=4096",
    "two_leaks": "step:keep_tensor=4 epoch_end:keep_tensor=4096",
    "pile": "step:keep_tensor=4096 epoch_end:release",
    "carry_over": "epoch_end:release epoch_end:keep_tensor=65536",
    "spike": "epoch_end:flash_tensor=8000000",
    "late_state": "step@5:keep_tensor=65536",
    "heap_trickle": "step:keep_heap=16",
    "heap_leak": "step:keep_heap=400",
}
PYTHON_RUNS = {
    "littering": "loops littering",
    "small_objects": "loops small_objects",
    "unfreezing": "loops unfreezing",
    "kept_outputs": "loops by_hand leak",
    "layers": "kinds",
    "layers_checkpointed": "kinds checkpoint",
    "layers_large": "kinds large",
    "closed": "host_pools",
    "kept_batches": "host_pools batches",
    "mapped_pages": "host_pools pages",
}
COMMANDS = {name: [TOY, "epochs=3", "steps=12", *line.split()] for name, line in TOY_RUNS.items()}
COMMANDS |= {name: command(line) for name, line in PYTHON_RUNS.items()}

for name in sys.argv[1:] or COMMANDS:
    with tempfile.TemporaryDirectory() as folder:
        peakgate = Driver(Path(folder))
        reply = peakgate("run", "--name", name, "--", *COMMANDS[name])
        assert reply.code == 0, reply
        text = gzip.decompress((peakgate.out / "recording.json.gz").read_bytes()).decode()
    for own in (ROOT, (ROOT / ".deps/pythons").resolve().parents[1]):
        text = text.replace(f"{own}/", "")
    data = gzip.compress(text.replace(folder, ".").encode(), mtime=0)
    Path(__file__).with_name(f"{name}.json.gz").write_bytes(data)
