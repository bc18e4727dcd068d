"""Calls of ours that torch.compile may meet as it traces the program.

It is taught to put them off until the graph has run, as it can do with a print. So they are in no
graph and break none, and yet are made each time that the compiled code runs.
"""

from __future__ import annotations

import operator
import sys
from types import CodeType
from typing import Any, Callable, Iterator

from .observe import Observer

# Given the functions that the compiler has inlined to reach a call, its second argument.
Describe = Callable[["Iterator[CodeType]"], object]


def inlined_by(tracer: Any) -> Iterator[CodeType]:
    while tracer is not tracer.output.root_tx:
        yield tracer.f_code
        tracer = tracer.parent


class Signals:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._made: dict[int, tuple[object, Describe | None]] = {}  # By the signal's id.
        self._has_taught = False
        # No sooner, since every optimizer imports the compiler and few programs use it.
        observer.when_tracing.append(self._teach_compiler)

    def make(self, hear: Callable[[Any, Any], None], describe: Describe | None = None) -> Any:
        """A function of two arguments, which it hands to `hear`."""
        # Any builtin that takes two would do: only the hook in front of it matters.
        signal = self._observer.observed(operator.is_, lambda arguments, _: hear(*arguments))
        self._made[id(signal)] = signal, describe
        return signal

    def _teach_compiler(self) -> None:
        variables = sys.modules["torch._dynamo.variables"]
        printing = getattr(variables.misc, "DebuggingVariable", None)  # From PyTorch 2.3 on.
        if printing is None or self._has_taught:
            return
        self._has_taught = True
        can_be_put_off, put_off = printing.is_reorderable_logging_function, printing.call_function
        constant = variables.ConstantVariable.create

        def call_function(function: Any, tracer: Any, arguments: Any, keywords: Any) -> Any:
            if id(function.value) not in self._made:
                return put_off(function, tracer, arguments, keywords)
            first, second = arguments
            _, describe = self._made[id(function.value)]
            if describe is not None:
                second = constant(describe(inlined_by(tracer)))
            if not tracer.export:
                tracer.output.root_tx.debug_locals.append((function, [first, second]))
            return constant(None)

        printing.call_function = call_function
        printing.is_reorderable_logging_function = staticmethod(
            lambda value: id(value) in self._made or can_be_put_off(value)
        )
