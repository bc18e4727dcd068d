"""The program has read a made-up value. Says so, unless it only logs or checks it."""

from __future__ import annotations

import ast
import dis
import os
import sys
from types import FrameType
from typing import Any, FrozenSet, NamedTuple, Tuple

from . import aside, checks, taints
from .flow import BRANCH, Flow, Use
from .report import is_library, report_made_up
from .sources import Source, Sources, is_read, name_of
from .taints import BOOL, FLOAT, INTEGER, INTEGERS, Taint

# They print or save a tensor, whatever they do with its values on the way.
WRITERS = (
    *("/torch/_tensor_str.py", "/torch/serialization.py", "/torch/storage.py"),
    *("/torch/utils/tensorboard/", "/torch/distributed/checkpoint/", "/safetensors/"),
)
# They only hand a call on.
RELAYS = ("__torch_function__", "__torch_dispatch__", "handle_torch_function")
RELAY_FILES = ("/torch/_ops.py", "/torch/_dynamo/eval_frame.py", "/torch/_compile.py")
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
NODES = {"LOAD_ATTR": ast.Attribute, "BINARY_SUBSCR": ast.Subscript, "BINARY_OP": ast.Subscript}


class Fate(NamedTuple):
    """Of a value that arises at one instruction."""

    use: Use | None = None
    returned: FrozenSet[Taint] = frozenset()  # noqa: UP006
    passing_answer: bool | None = None


Point = Tuple[str, str, int, int, FrozenSet[Taint]]
_fates: dict[Point, Fate] = {}


def kind_of(is_bool: bool, is_float: bool, is_array: bool) -> str:
    if is_bool or is_float:
        return BOOL if is_bool else FLOAT
    return INTEGERS if is_array else INTEGER


def note_size(operator: str, frame: FrameType | None) -> None:
    if not is_being_written(frame):
        report_made_up(f"the size of {operator.strip('_2')}", frame)


def note_unseen_read() -> None:
    """By a sparse tensor's kernel, say, or by another library."""
    frame = programs_frame()
    if not is_being_written(frame):
        report_made_up("something in native code", frame)


def note_read(kind: str, frame: FrameType | None, may_choose: bool) -> bool | None:
    """Returns the truth value to give instead, if the program only checks it."""
    while frame is not None and is_relay(frame):
        frame = frame.f_back
    if frame is None and kind in (INTEGER, BOOL):
        report_made_up("a number that backward reads", None)
    if frame is None or is_being_written(frame):
        return None
    reader, values = frame, frozenset([Taint(kind)])
    while frame is not None and values:
        fate = fate_of(frame, values, is_origin=frame is reader)
        if may_choose and frame is reader and fate.passing_answer is not None:
            return fate.passing_answer
        if fate.use is not None:
            report_use(fate.use, reader)
            break
        # The source of a comprehension is followed together with its function's.
        while frame.f_code.co_name in COMPREHENSIONS and frame.f_back is not None:
            frame = frame.f_back
        frame, values = frame.f_back, fate.returned
    return None


def report_use(use: Use, reader: FrameType) -> None:
    what, file = use.what, os.path.basename(use.file)  # noqa: PTH119
    if is_library(use.file):
        report_made_up(f"{what} in {use.file.rpartition('-packages/')[2]}:{use.line}", reader)
        return
    origin: FrameType | None = reader
    while origin is not None and is_library(origin.f_code.co_filename):
        origin = origin.f_back
    if origin is not None and (origin.f_code.co_filename, origin.f_lineno) != use[1:]:
        file = os.path.basename(origin.f_code.co_filename)  # noqa: PTH119
        what += f", from the value read at {file}:{origin.f_lineno}"
    report_made_up(what, None, (use.file, use.line, "<module>"))


def programs_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def is_relay(frame: FrameType) -> bool:
    return frame.f_code.co_name in RELAYS or frame.f_code.co_filename.endswith(RELAY_FILES)


def is_being_written(frame: FrameType | None) -> bool:
    while frame is not None and is_library(frame.f_code.co_filename):
        if any(part in frame.f_code.co_filename for part in WRITERS):
            return True
        frame = frame.f_back
    return False


def fate_of(frame: FrameType, values: frozenset[Taint], is_origin: bool) -> Fate:
    code = frame.f_code
    point = (code.co_filename, code.co_name, code.co_firstlineno, frame.f_lasti, values)
    if point not in _fates:
        aside.run(learn_fate, point, frame, is_origin)
    return _fates[point]


def learn_fate(point: Point, frame: FrameType, is_origin: bool) -> None:
    try:
        _fates[point] = follow(frame, point[-1], is_origin)
    except (SyntaxError, ValueError, RecursionError):
        _fates[point] = Fate(lost(frame))


def lost(frame: FrameType) -> Use:
    return Use("a value whose use is not known", frame.f_code.co_filename, frame.f_lineno)


def follow(frame: FrameType, values: frozenset[Taint], is_origin: bool) -> Fate:
    """At the origin, the instruction has read the value. Elsewhere, a call has returned it."""
    code = frame.f_code
    instruction = checks.instructions_from(code, frame.f_lasti)[0]
    answer = checks.passing_answer(code, frame.f_lasti)
    if checks.is_truth_test(instruction):
        return Fate(Use(BRANCH, code.co_filename, frame.f_lineno), passing_answer=answer)
    if instruction.opname.startswith(("FORMAT_", "CONVERT_VALUE")):
        return Fate()
    sources = Sources()
    source = sources.around(code)
    nodes = nodes_at(source, instruction, frame.f_lineno)
    if not nodes:
        is_harmless = all(value.kind == FLOAT for value in values) and (
            source.is_library or instruction.opname.startswith("BINARY_")
        )
        return Fate(None if is_harmless else lost(frame), passing_answer=answer)
    flow = Flow(sources, source, source.scope_of(nodes[0]))
    for node in nodes:
        for value in values:
            if is_origin and isinstance(node, ast.Call) and name_of(node.func) not in taints.READS:
                flow.pass_to(node, None, value)  # The function has read its argument itself.
            elif isinstance(node, ast.Call) and name_of(node.func) == "copy_":
                flow.bind(node.func.value, value)  # type: ignore[attr-defined]
                flow.add(node, value)
            else:
                name = name_of(node.func) if isinstance(node, ast.Call) and is_origin else ""
                flow.add(node, Taint(taints.kind_after(name, value.kind), value.path))
    flow.run()
    return Fate(flow.use, frozenset(flow.returned), answer)


def nodes_at(source: Source, instruction: dis.Instruction, line: int) -> list[Any]:
    """The expression of an instruction. Before Python 3.11, each on its line that it may be."""
    kind = ast.Call if "CALL" in instruction.opname else NODES.get(instruction.opname)
    nodes: list[Any] = [n for n in source.parents if kind is not None and isinstance(n, kind)]
    nodes = [node for node in nodes if kind is ast.Call or is_read(node)]
    at = getattr(instruction, "positions", None)
    if at is not None and at.end_col_offset is not None:
        end = (at.end_lineno, at.end_col_offset)
        return [node for node in nodes if (node.end_lineno, node.end_col_offset) == end]
    nodes = [node for node in nodes if node.lineno <= line <= node.end_lineno]
    return [n for n in nodes if name_of(getattr(n, "func", n)) in taints.READS] or nodes
