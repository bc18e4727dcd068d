"""Draws a figure in each step, as pyplot does. It needs no PyTorch.

figures.py none|open|closed [function] [released]

With `released`, it lets go of the open figures after the last step.
"""

import atexit
import gc
import sys

import peakgate

open_figures = []


class Figure:
    def __init__(self):
        self.pixels = bytearray(24 << 10)  # pixels
        self.parts = [self]


def draw():
    if sys.argv[1] != "none":
        open_figures.append(Figure())
    if sys.argv[1] == "closed":
        open_figures.pop()


def train():
    for _ in range(40):
        with peakgate.step():
            draw()


gc.collect()
atexit.register(open_figures.clear)
if "function" in sys.argv:
    train()
else:
    for _ in range(40):
        with peakgate.step():
            draw()
if "released" in sys.argv:
    open_figures.clear()
