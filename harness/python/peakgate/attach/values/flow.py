"""Follows a made-up value through the source, to see whether it may decide anything.

The program gets plain numbers, so nothing can follow them as it runs. Instead each expression that
may hold the value passes it on to its parent: into variables, attributes and containers, into the
program's own functions, and back out of them. Order and conditions are ignored, and attributes and
functions are known by their names alone, so it errs towards finding a use. It ends at the first
test or size, or when there is nowhere new to go.
"""

from __future__ import annotations

import ast
from collections import deque
from typing import Any, NamedTuple

from . import taints
from .sources import COMPREHENSIONS, FUNCTIONS, Source, Sources, is_read, name_of, parameters_at
from .taints import BOOL, FLOAT, INTEGER, INTEGERS, Taint

BRANCH, SIZE = "a branch", "a size"


class Use(NamedTuple):
    what: str
    file: str
    line: int


def key_of(node: Any) -> object:
    """None if it may be any."""
    node = node.value if type(node).__name__ == "Index" else node  # Until Python 3.9.
    return node.value if isinstance(node, ast.Constant) else None


def is_integer_type(node: ast.AST) -> bool:
    return str(key_of(node) or name_of(node)).lower().startswith(("int", "uint", "long"))


class Flow:
    def __init__(self, sources: Sources, source: Source, running: ast.AST) -> None:
        """What the function `running` returns is left in `returned`, for its real caller."""
        self.use: Use | None = None
        self.returned: set[Taint] = set()
        self._sources = sources
        self._source = source
        self._running = running
        self._seen: set[tuple[ast.AST, Taint]] = set()
        self._queue: deque[tuple[Source, ast.AST, Taint]] = deque()

    def add(self, node: ast.AST, taint: Taint | None, source: Source | None = None) -> None:
        """The expression may have the value."""
        source = source or self._source
        if taint is not None and taint.kind == INTEGERS and not source.is_library:
            taint = Taint(INTEGER, taint.path)
        if taint is not None and (node, taint) not in self._seen:
            self._seen.add((node, taint))
            self._queue.append((source, node, taint))

    def run(self) -> None:
        while self._queue and self.use is None:
            self._source, node, taint = self._queue.popleft()
            self._pass_on(node, self._source.parents[node], taint)

    def _decide(self, what: str, node: Any) -> None:
        self.use = self.use or Use(what, self._source.file, node.lineno)

    def _pass_on(self, node: Any, parent: Any, taint: Taint) -> None:
        is_test = node is getattr(parent, "test", None) or node is getattr(parent, "subject", None)
        if is_test or node in getattr(parent, "ifs", ()):
            if not taint.path:
                self._decide(BRANCH, node)
        elif isinstance(parent, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.NamedExpr)):
            for target in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
                self.bind(target, taint)
            self.add(parent, taint if isinstance(parent, ast.NamedExpr) else None)
        elif isinstance(parent, (ast.For, ast.comprehension)):
            is_dict = bool(taint.path) and isinstance(taint.path[0], str)
            self.bind(parent.target, None if is_dict else taint.at())
        elif isinstance(parent, (ast.Return, ast.Lambda, ast.Yield)):
            self._return(node, taint.inside(None) if isinstance(parent, ast.Yield) else taint)
        elif isinstance(parent, ast.keyword):
            call = self._source.parents[parent]
            if isinstance(call, ast.Call):
                self.pass_to(call, parent.arg, taint if parent.arg else taint.at() or taint)
        elif isinstance(parent, ast.Call):
            if node is not parent.func:
                self.pass_to(parent, parent.args.index(node), taint)
            elif not taint.path and not isinstance(node, ast.Attribute):
                self._decide(BRANCH, node)  # It has chosen the function.
        elif isinstance(parent, ast.Attribute):
            self._attribute(parent, taint)
        elif isinstance(parent, ast.Subscript):
            self._subscript(node, parent, taint)
        elif isinstance(parent, ast.Slice):
            self._decide(SIZE, node)
        else:
            self.add(parent, self._combine(node, parent, taint))

    def _combine(self, node: ast.AST, parent: Any, taint: Taint) -> Taint | None:
        if isinstance(parent, ast.Compare):
            is_blind = all(isinstance(op, (ast.Is, ast.IsNot)) for op in parent.ops)
            is_key = taint.path and isinstance(parent.ops[0], (ast.In, ast.NotIn))
            return None if is_blind or is_key else Taint(BOOL)
        if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
            return None if taint.path else Taint(BOOL)
        if isinstance(parent, ast.BinOp):
            return self._calculate(parent.left if node is parent.right else parent.right, taint)
        if isinstance(parent, ast.Tuple):
            return taint.inside(parent.elts.index(node))  # type: ignore[arg-type]
        if isinstance(parent, ast.Dict) and node in parent.values:
            key = parent.keys[parent.values.index(node)]
            return taint if key is None else taint.inside(key_of(key))
        if isinstance(parent, (ast.List, ast.Set, *COMPREHENSIONS)):
            return taint.inside(None)
        if isinstance(parent, ast.Starred):
            return taint.at()
        is_same = isinstance(parent, (ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Await))
        return taint if is_same or type(parent).__name__ == "Index" else None

    def _calculate(self, other: ast.expr, taint: Taint) -> Taint | None:
        operation: Any = self._source.parents[other]
        if isinstance(key_of(other), str) or isinstance(other, ast.JoinedStr):
            return None
        if isinstance(operation.op, ast.Mult) and isinstance(other, (ast.List, ast.Tuple)):
            self._decide(SIZE, other)
        if isinstance(operation.op, ast.Div) or isinstance(key_of(other), float):
            return Taint(FLOAT, taint.path)
        is_logic = isinstance(operation.op, (ast.BitAnd, ast.BitOr, ast.BitXor))
        return Taint(INTEGER, taint.path) if taint.kind == BOOL and not is_logic else taint

    def _subscript(self, node: ast.AST, parent: ast.Subscript, taint: Taint) -> None:
        if node is parent.value:
            if is_read(parent):
                is_slice = isinstance(parent.slice, ast.Slice)
                self.add(parent, taint if is_slice else taint.at(key_of(parent.slice)))
        elif not is_read(parent):
            self.bind(parent.value, Taint(taint.kind))
        elif taint.kind == BOOL:
            self._decide(SIZE, parent)
        else:
            self.add(parent, Taint(taint.kind))

    def _attribute(self, attribute: ast.Attribute, taint: Taint) -> None:
        name, call = attribute.attr, self._source.parents[attribute]
        if name in taints.BLIND or not is_read(attribute):
            return
        if not isinstance(call, ast.Call) or call.func is not attribute:
            self.add(attribute, taint.at(name))
        elif name in taints.SELECTORS:
            self._decide(SIZE, call)
        elif name in ("astype", "to", "type") and any(map(is_integer_type, call.args)):
            self.add(call, Taint(INTEGER))
        elif not taint.path or name in taints.COPIES:
            self.add(call, Taint(taints.kind_after(name, taint.kind), taint.path))
        elif name in ("items", "values"):
            element = taint.at() or taint
            self.add(call, element.inside(None, 1) if name == "items" else element.inside(None))
        else:
            self.add(call, taint.at(key_of(call.args[0]) if call.args else None))

    def bind(self, target: ast.AST, taint: Taint | None, is_change: bool = False) -> None:
        """`is_change` if the object is changed in place, which whoever passed it will see."""
        if taint is None:
            return
        if isinstance(target, (ast.Tuple, ast.List)):
            for place, part in enumerate(target.elts):
                self.bind(
                    part.value if isinstance(part, ast.Starred) else part,
                    taint.at(place),
                )
        elif isinstance(target, ast.Subscript):
            self.bind(target.value, taint.inside(key_of(target.slice)), is_change=True)
        elif isinstance(target, ast.Attribute):
            if self._source.is_library and taint.kind in (INTEGER, BOOL):
                self._decide("a number that is kept", target)
            self._bind_attribute(target.attr, taint)
        elif isinstance(target, (ast.Name, ast.arg)):
            name = target.id if isinstance(target, ast.Name) else target.arg
            scope, uses = self._source.uses_of(target, name)
            for use in uses:
                self.add(use, taint)
            if is_change and isinstance(scope, FUNCTIONS):
                self._change_argument(scope, name, taint)

    def _bind_attribute(self, name: str, taint: Taint) -> None:
        for source, node in self._sources.named(name, self._source):
            if isinstance(node, ast.Attribute) and is_read(node):
                self.add(node, taint, source)

    def _change_argument(self, function: Any, name: str, taint: Taint) -> None:
        here = self._source
        for source, call in self._sources.calls_of(function, self._source):
            given = [*enumerate(call.args), *((word.arg, word.value) for word in call.keywords)]
            for place, argument in given:
                if any(one.arg == name for one in parameters_at(function, call, place)):
                    self._source = source
                    self.bind(argument, taint)
        self._source = here

    def _return(self, node: ast.AST, taint: Taint) -> None:
        function: Any = self._source.scope_of(node)
        if function is self._running and not isinstance(self._source.parents[node], ast.Yield):
            self.returned.add(taint)
            return
        for source, call in self._sources.calls_of(function, self._source):
            self.add(call, taint, source)
        if any("property" in name_of(one) for one in getattr(function, "decorator_list", ())):
            self._bind_attribute(function.name, taint)

    def pass_to(self, call: ast.Call, place: int | str | None, taint: Taint) -> None:
        """The value is the argument at that place or of that name; None if that is not known."""
        name, owner = name_of(call.func), getattr(call.func, "value", None)
        is_math = name_of(owner) in taints.MATH_MODULES if owner else False
        if name in taints.BLIND | taints.SEEDED or (
            not is_math and self._enter(call, name, place, taint)
        ):
            return
        if name in taints.SIZERS or (name == "where" and len(call.args) == 1):
            self._decide(SIZE, call)
        elif name in taints.COPIES:
            self.add(call, taint.inside(place) if isinstance(place, str) else taint)
        elif name in ("enumerate", "zip"):
            self.add(call, (taint.at() or taint).inside(None, place if name == "zip" else 1))
        elif owner is not None and not is_math and name in taints.ADDERS | taints.MERGERS:
            is_element = name in taints.ADDERS or isinstance(place, str) or not taint.path
            key = place if isinstance(place, str) else None
            self.bind(owner, taint.inside(key) if is_element else taint, is_change=True)
        elif taints.LOGGING.fullmatch(name) and not (is_math and name in taints.ARITHMETIC):
            return
        elif name in taints.ARITHMETIC or taints.METRICS.fullmatch(name):
            is_whole = name == "round" and len(call.args) + len(call.keywords) == 1
            self.add(call, Taint(INTEGER if is_whole else taints.kind_after(name, taint.kind)))
        elif taints.JUDGES.fullmatch(name) and self._may_leave_program(call):
            self._decide(BRANCH, call)
        elif taint.kind in (INTEGER, BOOL):
            self._decide(f"an argument of {name or 'a call'}", call)
        elif not self._source.is_library:
            self.add(call, Taint(taint.kind))

    def _may_leave_program(self, call: ast.Call) -> bool:
        """An object that is called is taken for the program's own, if it defines any such."""
        here = self._source
        is_own = isinstance(call.func, ast.Name) and self._sources.functions_named("__call__", here)
        return not here.is_library and not is_own

    def _enter(self, call: ast.Call, name: str, place: int | str | None, taint: Taint) -> bool:
        """Follows it into each function that the call may mean. False if it may mean another."""
        here = self._source
        callees = self._sources.functions_named(name, here)
        is_certain = bool(callees) and name not in taints.ADDERS | taints.MERGERS
        if not callees and self._sources.is_bound(name, here):
            if name[:1].isupper():  # A named tuple or a data class.
                self.add(call, taint.inside(place if isinstance(place, str) else None))
                return True
            for method in ("__call__", "forward"):  # It is an object that is called.
                callees += self._sources.functions_named(method, here)
        for self._source, function in callees:
            for parameter in parameters_at(function, call, place):
                is_gathered = parameter in (function.args.vararg, function.args.kwarg)
                self.bind(parameter, taint.inside(None) if is_gathered else taint)
        self._source = here
        return is_certain
