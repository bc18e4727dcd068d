"""The Python side of peakgate."""
