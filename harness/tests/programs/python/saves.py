"""Trains until a signal asks it to save. Its helper, like a loader's worker, must outlive that."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

signals = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: signals.append(number))
helper = subprocess.Popen(["sleep", "100"], start_new_session=True)
print("training", os.getpid(), helper.pid, flush=True)
while not signals:
    time.sleep(0.01)
time.sleep(float(sys.argv[1]))
print("saving", flush=True)
Path("saved").write_text(f"{len(signals)} signal, helper {helper.poll()}")
helper.kill()
