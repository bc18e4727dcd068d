"""Python source, indexed for following a value through it.

Calls are matched with the functions that they may mean by name alone.
"""

from __future__ import annotations

import ast
import inspect
import sys
import tokenize
from collections import defaultdict
from types import CodeType, ModuleType
from typing import Any, Iterator

from .report import is_library

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def name_of(node: ast.AST) -> str:
    """The last part of `a.b.c`."""
    return getattr(node, "attr", "") or getattr(node, "id", "")


def text_of(file: str) -> str:
    words = getattr(sys, "orig_argv", [])
    if file == "<string>" and sys.argv[:1] == ["-c"] and "-c" in words:
        return str(words[words.index("-c") + 1])
    try:
        with tokenize.open(file) as stream:
            return stream.read()
    except (OSError, SyntaxError, ValueError):
        return ""


class Source:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.is_library = is_library(file)
        self.tree = ast.parse(text)
        self.parents: dict[ast.AST, ast.AST] = {}
        self.named: dict[str, list[ast.AST]] = defaultdict(list)  # Uses, and definitions.
        for node in ast.walk(self.tree):
            self.parents.update((child, node) for child in ast.iter_child_nodes(node))
            name = name_of(node) or getattr(node, "name", None)
            if isinstance(node, ast.arg):
                name = node.arg
            if isinstance(name, str):
                self.named[name].append(node)

    def scope_of(self, node: ast.AST, kinds: tuple[type, ...] = FUNCTIONS) -> ast.AST:
        while node is not self.tree:
            node = self.parents[node]
            if isinstance(node, kinds):
                break
        return node

    def uses_of(self, variable: ast.AST, name: str) -> tuple[ast.AST, list[ast.AST]]:
        """The scope of the variable that this node names, and each place that reads it."""
        kinds = (*FUNCTIONS, *COMPREHENSIONS)
        binders = {
            self.scope_of(node, kinds)
            for node in self.named[name]
            if isinstance(node, ast.arg)
            or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        }
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.Global, ast.Nonlocal)) and name in node.names:
                binders.discard(self.scope_of(node))

        def owner(node: ast.AST) -> ast.AST:
            node = self.scope_of(node, kinds)
            while node not in binders and node is not self.tree:
                node = self.scope_of(node, kinds)
            return node

        scope = owner(variable)
        uses = [node for node in self.named[name] if isinstance(node, ast.Name) and is_read(node)]
        return scope, [node for node in uses if owner(node) is scope]


def is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


class Sources:
    """The program's own files, each parsed only once it is needed."""

    def __init__(self) -> None:
        modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
        files = {vars(module).get("__file__") for module in modules}
        self._files = {f for f in files if isinstance(f, str) and f.endswith(".py")}
        self._files = {file for file in self._files if not is_library(file)}
        self._texts: dict[str, str] = {}
        self._parsed: dict[str, Source] = {}

    def around(self, code: CodeType) -> Source:
        """Of a library, only the function. It is empty if there is no source."""
        file = code.co_filename
        if not is_library(file):
            self._files.add(file)
            return self._whole(file)
        text = text_of(file)
        if text and not code.co_name.startswith("<"):
            before = code.co_firstlineno - 1
            block = "".join(inspect.getblock(text.splitlines(keepends=True)[before:]))
            text = "\n" * (before - 1) + "if 1:\n" if block[:1].isspace() else "\n" * before
            text += block
        return Source(file, text)

    def named(self, name: str, near: Source) -> Iterator[tuple[Source, ast.AST]]:
        """Everything of that name in the program's files, or else in that part of a library."""
        if near.is_library:
            sources = [near]
        else:
            sources = [self._whole(f) for f in sorted(self._files) if name in self._text(f)]
        return ((source, node) for source in sources for node in source.named[name])

    def functions_named(self, name: str, near: Source) -> list[tuple[Source, Any]]:
        """With the lambdas that have that name, and the constructors of such classes."""
        found: list[tuple[Source, Any]] = []
        for source, node in self.named(name, near):
            value = getattr(source.parents[node], "value", None)
            if isinstance(node, FUNCTIONS):
                found.append((source, node))
            elif isinstance(node, ast.ClassDef):
                found += [
                    (source, one) for one in node.body if getattr(one, "name", "") == "__init__"
                ]
            elif isinstance(value, ast.Lambda) and not is_read(node):
                found.append((source, value))
        return found

    def is_bound(self, name: str, near: Source) -> bool:
        """Whether the source itself gives the name a meaning, other than by importing it."""
        nodes = (node for _, node in self.named(name, near))
        return any(not is_read(node) and not isinstance(node, ast.alias) for node in nodes)

    def calls_of(self, function: Any, near: Source) -> Iterator[tuple[Source, Any]]:
        targets = getattr(near.parents.get(function), "targets", ())
        for name in [function.name] if hasattr(function, "name") else map(name_of, targets):
            for source, node in self.named(name, near):
                if getattr(source.parents[node], "func", None) is node:
                    yield source, source.parents[node]

    def _text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = text_of(file)
        return self._texts[file]

    def _whole(self, file: str) -> Source:
        if file not in self._parsed:
            self._parsed[file] = Source(file, self._text(file))
        return self._parsed[file]


def parameters_at(function: Any, call: ast.Call, place: int | str | None) -> list[ast.arg]:
    """Those of a function that may receive the call's argument."""
    arguments = function.args
    ordered = [a for a in (*arguments.posonlyargs, *arguments.args) if a.arg not in ("self", "cls")]
    named = [*ordered, *arguments.kwonlyargs]
    if place is None or any(isinstance(argument, ast.Starred) for argument in call.args):
        return [*named, *filter(None, (arguments.vararg, arguments.kwarg))]
    if isinstance(place, str):
        return [a for a in named if a.arg == place] or list(filter(None, [arguments.kwarg]))
    return ordered[place : place + 1] or list(filter(None, [arguments.vararg]))
