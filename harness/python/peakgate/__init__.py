"""peakgate's Python side. A program needs none of it to be measured; the marks are optional."""

from peakgate.marks import epoch, phase, step

__all__ = ["epoch", "phase", "step"]
