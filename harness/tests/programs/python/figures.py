"""Draws a figure in each step, as pyplot does. It needs no PyTorch.

figures.py open|closed [function]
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
