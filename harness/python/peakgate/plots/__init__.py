"""Draws the curves of a result.json. It judges nothing: every verdict and limit is read."""
