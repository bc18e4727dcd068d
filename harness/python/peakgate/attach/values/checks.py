"""What a frame is doing, by its instructions."""

from __future__ import annotations

import dis
from itertools import dropwhile
from types import CodeType

# The assert statement's own ways to load its error.
ASSERTIONS = ("LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT")
PASSIVE = ("PRECALL", "CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW")


def instructions_from(code: CodeType, offset: int) -> list[dis.Instruction]:
    """From the one that covers `offset`."""
    instructions = list(dis.get_instructions(code))
    later = sum(instruction.offset > offset for instruction in instructions)
    return instructions[-later - 1 :]


def is_truth_test(instruction: dis.Instruction) -> bool:
    return "JUMP" in instruction.opname or instruction.opname in ("TO_BOOL", "UNARY_NOT")


def passing_answer(code: CodeType, offset: int) -> bool | None:
    """If a truth value that arises here is only checked, the one with which no error is raised."""
    rest = instructions_from(code, offset)
    rest = rest[2 if rest[0].opname == "PRECALL" else int(rest[0].opname in PASSIVE) :]
    test, *following = dropwhile(lambda one: one.opname in ("TO_BOOL", "EXTENDED_ARG"), rest)
    if not test.opname.startswith("POP_JUMP") or not test.opname.endswith(("_TRUE", "_FALSE")):
        return None
    jumps_if = test.opname.endswith("_TRUE")
    if raises_error(following):
        return jumps_if
    return not jumps_if if raises_error(instructions_from(code, test.argval)) else None


def raises_error(instructions: list[dis.Instruction]) -> bool:
    """Other exceptions, such as StopIteration, are a way to branch."""
    names_error = False
    for instruction in instructions:
        name = instruction.opname
        if name == "RAISE_VARARGS":
            return names_error
        if "JUMP" in name or name.startswith(("RETURN", "FOR_ITER", "YIELD")):
            return False
        names_error |= name in ASSERTIONS or str(instruction.argval).endswith("Error")
    return False
