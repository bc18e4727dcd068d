"""Ways to log a made-up value or to decide by it, for any release of Python and with no PyTorch.

It prints the lines that were named. They must be the ones that are marked NAMED.
"""

import collections
import contextlib
import io
import math
import sys

from peakgate.attach.values import reads
from peakgate.attach.values.taints import BOOL, FLOAT, INTEGER


class Tensor:
    def __init__(self, kind):
        self.kind = kind

    def item(self):
        reads.note_read(self.kind, sys._getframe(1), may_choose=False)
        return 0.5 if self.kind == FLOAT else 2

    def __bool__(self):
        return bool(reads.note_read(BOOL, sys._getframe(1), may_choose=True))


LOSS, COUNT, FLAG = Tensor(FLOAT), Tensor(INTEGER), Tensor(BOOL)
Score = collections.namedtuple("Score", "loss batches")


def run_epoch():
    total, batches = 0.0, 0
    for _ in range(2):
        total += LOSS.item()
        batches += 1
    return total / batches, batches


def logs_what_is_returned():
    mean, batches = run_epoch()
    if batches > 1:
        print(round(mean, 3), "%.2f" % mean)  # noqa: UP031


def logs_from_containers():
    history = collections.defaultdict(list)
    history["loss"].append(LOSS.item())
    row = {"step": 3, "hits": COUNT.item()}
    row.update(loss=LOSS.item())
    if history and "loss" in row and row["step"] % 2 and len(history["loss"]) > 0:
        print({name: sum(values) / len(values) for name, values in history.items()})
    for name, value in row.items():
        if name != "step":
            print(name, value, "#" * COUNT.item())


def logs_a_record():
    score = Score(loss=LOSS.item(), batches=4)
    if score.batches:
        print(score.loss, ["cat", "dog", "owl"][COUNT.item()])


def logs_beside_a_namesake():
    values = [value.item() for value in (LOSS, LOSS)]
    mean = lambda numbers: sum(numbers) / 2  # noqa: E731
    print(mean(values), [value for value in range(3) if value])


def checks():
    assert FLAG
    assert not FLAG, "a message"
    if not FLAG:
        raise ValueError(f"no flag: {FLAG!r}")
    if FLAG:
        raise RuntimeError


def is_better(value, *, than):
    return value < than


def decides_through_functions():
    mean, _ = run_epoch()
    if is_better(math.exp(mean), than=9):  # NAMED
        pass


class Tracker:
    def __init__(self):
        self.recent = collections.deque()

    def record(self, **values):
        self.recent.append(values["score"])

    @property
    def latest(self):
        return self.recent[-1]


def decides_through_an_object():
    tracker = Tracker()
    tracker.record(score=LOSS.item())
    return 1 if tracker.latest > 2 else 0  # NAMED


best = math.inf


def remember():
    global best
    best = min(best, LOSS.item())


def decides_through_a_global():
    remember()
    while best > 1:  # NAMED
        pass


def each_count():
    yield COUNT.item()


def decides_a_size():
    lengths = [COUNT.item() for _ in range(2)]
    [0] * max(lengths)  # NAMED
    list(range(math.ceil(LOSS.item())))  # NAMED
    for count in each_count():
        bytearray(count)  # NAMED
    "abc"[: COUNT.item()]  # NAMED


def decides_directly():
    if FLAG:  # NAMED
        pass
    (print, print, print)[COUNT.item()]()  # NAMED
    return [1 for _ in range(2) if LOSS.item() > 1]  # NAMED


named = set()
reads.report_made_up = lambda what, frame, place: named.add(place[1])
with contextlib.redirect_stdout(io.StringIO()):
    for name, case in list(globals().items()):
        if name.startswith(("logs", "checks", "decides")):
            case()
print(*sorted(named))
