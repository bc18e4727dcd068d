"""Watches calls and imports without showing in them."""

from __future__ import annotations

import functools
import operator
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType
from typing import Any, Callable, NamedTuple, Sequence

from .probe import Probe

# functools.wraps copies this, so it also shows through any wrapper that is put around ours.
MARKER = "_peakgate_observed"
_HOOKS = __file__.rpartition("/")[0] + "/"


class Return(NamedTuple):
    arguments: tuple[Any, ...]
    value: Any
    error: type[BaseException] | None


Before = Callable[["tuple[Any, ...]", "dict[str, Any]"], None]
After = Callable[[Return], None]


class Observed:
    """Stands in for a function or method, and calls `before` and `after` around it.

    The probe supplies `__call__` and `__get__`, so none of our frames is on the stack while the
    function runs: tracebacks, warnings and torch.compile see the program as it was.
    """

    __slots__ = ("__dict__", "__weakref__", "_after", "_before", "_probe")
    __wrapped__: Callable[..., Any]

    def __init__(
        self, probe: Probe, function: Callable[..., Any], before: Before | None, after: After | None
    ) -> None:
        self._probe = probe
        self._before = before
        self._after = after
        functools.update_wrapper(self, function)  # type: ignore[arg-type]
        setattr(self, MARKER, True)

    def begin(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> None:
        if self._before is not None:
            guarded(self._probe, self._before, arguments, keywords or {})

    def end(self, arguments: tuple[Any, ...], value: Any, error: Any) -> None:
        if self._after is not None:
            guarded(self._probe, self._after, Return(arguments, value, error))

    def __getattr__(self, name: str) -> Any:
        """Such as `__code__`, by which PyTorch's profiler knows a function."""
        if name == "__wrapped__":
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.itemgetter(0), ([self.__wrapped__],)


def guarded(probe: Probe, hook: Callable[..., None], *arguments: Any) -> None:
    """A hook that fails leaves the program running, and the run unjudged."""
    try:
        hook(*arguments)
    except Exception as error:
        probe.note("failure", f"{hook.__qualname__}: {error!a}")


def is_hooks(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_HOOKS)


def programs_frame(frame: FrameType) -> FrameType:
    """The frame itself, or the nearest caller that is not a hook."""
    while frame.f_back is not None and is_hooks(frame):
        frame = frame.f_back
    return frame


class Observer:
    """Puts hooks on other packages' functions once the program has imported them.

    It is a finder on `sys.meta_path`, which also finds `peakgate` where that is not installed.
    """

    def __init__(self, probe: Probe, package: str) -> None:
        self._probe = probe
        self._package = package
        self._waiting: dict[str, list[Callable[[Any], None]]] = {}
        self._before_import: dict[str, Callable[[], None]] = {}
        self._being_found: set[str] = set()
        self.when_tracing: list[Callable[[], None]] = []  # Each time that the compiler begins.
        self._uncompiled: list[Callable[..., Any]] = [Observer.find_spec]
        Observed.__call__ = probe.as_method(probe.call_observed)  # type: ignore[method-assign]
        Observed.__get__ = probe.as_method(probe.bind_observed)  # type: ignore[attr-defined]
        sys.meta_path.insert(0, self)
        self.when_imported("torch._dynamo", self._await_compiler)
        self.when_imported("torch._dynamo.output_graph", self._await_tracing)

    def observed(
        self, function: Callable[..., Any], before: Before | None = None, after: After | None = None
    ) -> Any:
        return Observed(self._probe, function, before, after)

    def watch(
        self, owner: Any, name: str, before: Before | None = None, after: After | None = None
    ) -> None:
        """Observes `owner.name`, if there is one, and unless it is observed already."""
        function = getattr(owner, name, None)
        if function is not None and not hasattr(function, MARKER):
            setattr(owner, name, self.observed(function, before, after))

    def unwatch(self, owner: Any, name: str) -> None:
        function = getattr(owner, name, None)
        if isinstance(function, Observed):
            setattr(owner, name, function.__wrapped__)

    def when_imported(self, name: str, hook: Callable[[Any], None]) -> None:
        if name in sys.modules:
            guarded(self._probe, hook, sys.modules[name])
        else:
            self._waiting.setdefault(name, []).append(hook)

    def around_import(
        self, name: str, before: Callable[[], None], after: Callable[[], None]
    ) -> None:
        if name not in sys.modules:
            self._before_import[name] = before
            self.when_imported(name, lambda _: after())

    def keep_uncompiled(self, *functions: Callable[..., Any]) -> None:
        """For functions of ours that may be called, unobserved, under a compiled one."""
        self._uncompiled += functions

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (name not in self._waiting and name != "peakgate") or name in self._being_found:
            return None
        spec = self._ask_other_finders(name, path, target)
        if name == "peakgate":
            is_installed = spec is not None and spec.origin is not None
            return spec if is_installed else PathFinder.find_spec(name, [f"{self._package}/.."])
        if spec is not None and spec.loader is not None:
            self.watch(spec.loader, "exec_module", self._begin_import, self._after_import)
        return spec

    def _ask_other_finders(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        self._being_found.add(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            specs = (finder.find_spec(name, path, target) for finder in finders)
            return next((spec for spec in specs if spec is not None), None)
        finally:
            self._being_found.discard(name)

    def _begin_import(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if arguments[-1].__name__ in self._before_import:
            self._before_import.pop(arguments[-1].__name__)()

    def _after_import(self, call: Return) -> None:
        if call.error is None:
            name = call.arguments[-1].__name__
            for hook in self._waiting.pop(name, ()):
                guarded(self._probe, hook, sys.modules[name])

    def _await_tracing(self, module: Any) -> None:
        def begin(*_call: object) -> None:
            for hook in self.when_tracing:
                hook()

        self.watch(module.OutputGraph, "__init__", before=begin)

    def _await_compiler(self, dynamo: Any) -> None:
        """Every optimizer imports the compiler, and hiding from it slows each hook."""
        context = getattr(dynamo.eval_frame, "OptimizeContext", None)

        def hide(*_call: object) -> None:
            """torch.compile would otherwise try the hooks that run under a compiled function."""
            self.unwatch(context, "__init__")
            Observed.begin = dynamo.disable(Observed.begin)  # type: ignore[method-assign]
            Observed.end = dynamo.disable(Observed.end)  # type: ignore[method-assign]
            for function in self._uncompiled:
                dynamo.eval_frame.skip_code(function.__code__)

        if context is None:
            hide()
        else:
            self.watch(context, "__init__", before=hide)
