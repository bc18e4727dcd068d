"""Needs no PyTorch. Each epoch piles up tuples, while others die in the step that made them."""

import peakgate

for _ in range(3):
    with peakgate.epoch():
        pile = None
        for _ in range(20):
            with peakgate.step():
                [tuple(item for item in "a") for _ in range(64)]  # As a TensorDataset does.
                for _ in range(64):
                    pile = (pile, 0, 0, 0)  # PILE
