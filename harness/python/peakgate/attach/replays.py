"""Steps that a CUDA graph has captured. They happen at each replay, where no Python runs them."""

from __future__ import annotations

import weakref
from typing import Any, Callable, List, Tuple

from .observe import Observer, Return

GRAPH_CLASSES = {
    "torch.cuda.graphs": "CUDAGraph",
    "torch.xpu.graphs": "XPUGraph",
    "torch.accelerator.graphs": "Graph",
}

Action = Callable[[object], None]
Captured = List[Tuple[Action, "weakref.ref[object]"]]


class Replays:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._capturing: Captured | None = None
        self._graphs: dict[int, Captured] = {}  # By the graph's id.
        for module in GRAPH_CLASSES:
            observer.when_imported(module, self._watch)

    def now_or_at_replay(self, action: Action, subject: object) -> None:
        if self._capturing is None:
            action(subject)
        else:
            self._capturing.append((action, weakref.ref(subject)))

    def _watch(self, module: Any) -> None:
        graph = getattr(module, GRAPH_CLASSES[module.__name__], None)
        self._observer.watch(graph, "capture_begin", after=self._begin_capture)
        for method in ("capture_end", "capture_end_pre"):
            self._observer.watch(graph, method, before=self._end_capture)
        self._observer.watch(graph, "replay", after=self._replay)

    def _begin_capture(self, call: Return) -> None:
        if call.error is None:
            self._capturing = self._graphs[id(call.arguments[0])] = []

    def _end_capture(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if not self._graphs.get(id(arguments[0])):
            self._graphs.pop(id(arguments[0]), None)
        self._capturing = None

    def _replay(self, call: Return) -> None:
        if call.error is None:
            graph = call.arguments[0]
            for action, reference in self._graphs.get(id(graph), ()):
                subject = reference()
                self.now_or_at_replay(action, graph if subject is None else subject)
