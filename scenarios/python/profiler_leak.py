"""Lightning #11480: a profiler with no schedule keeps every event. `reported` has none."""

import tempfile

import pytorch_lightning as pl
import torch
from common import IS_REPORTED, Regression, fit

profilers = getattr(pl, "profilers", None) or pl.profiler
window = None if IS_REPORTED else torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1)
with tempfile.TemporaryDirectory() as folder:
    profiler = profilers.PyTorchProfiler(folder, "trace", export_to_chrome=False, schedule=window)
    fit(Regression, steps=50, profiler=profiler)
