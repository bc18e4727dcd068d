"""Needs no PyTorch. Each epoch makes a pile, and replaces buffers that set-up made first."""

import peakgate


def shuffle():
    order = bytes(100_000)
    weights = bytes(80_000)
    return order, weights


plan = shuffle()
for epoch in range(3):
    with peakgate.epoch():
        pile = []
        for _ in range(20 + epoch):
            with peakgate.step():
                pile.append(bytes(16 << 10))  # PILE
        plan = shuffle()
