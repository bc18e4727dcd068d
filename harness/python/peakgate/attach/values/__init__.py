"""Values for a virtual GPU, whose kernels do nothing. docs/virtual-values.md has the rules.

The other modules here need PyTorch, and are loaded only once a process starts CUDA.
"""

from __future__ import annotations

import os
import sys
from functools import partial
from typing import Any, Callable

from ..observe import Observer, guarded
from ..probe import Probe
from .report import report_cpu_build

BAD_INPUT = 2


def watch_values(observer: Observer, probe: Probe, load: Callable[[str], Any]) -> None:
    def await_cuda(torch: Any) -> None:
        if torch.version.cuda is None:
            end_cpu_build(torch.__version__)
        call_aside = partial(probe.call_aside, torch._C._dynamo.eval_frame.set_eval_frame)
        numbers = call_aside(partial(wrapped_numbers, torch))

        def start() -> None:
            load("values.operators").Operators(probe, observer, numbers)

        torch.cuda._lazy_call(partial(call_aside, partial(guarded, probe, start)))

    observer.when_imported("torch", await_cuda)


def wrapped_numbers(torch: Any) -> dict[type, Any]:
    """Only autograd gives these out, and it may be off by the time that CUDA starts."""
    one = torch.ones((), requires_grad=True)
    return {type(number): (one * number).grad_fn._saved_other for number in (True, 1, 1.0, 1j)}


def end_cpu_build(version: str) -> None:
    """A script that falls back to the CPU would really train."""
    report_cpu_build()
    print(f"peakgate: PyTorch {version} has no CUDA, which a virtual GPU needs", file=sys.stderr)
    sys.stderr.flush()
    os._exit(BAD_INPUT)
