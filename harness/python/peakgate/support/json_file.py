"""Reads a JSON file of peakgate's, within the limits that the program's own readers have."""

from __future__ import annotations

import codecs
import json
import os
import re
from itertools import accumulate
from pathlib import Path
from typing import Any, Dict

from peakgate.support.errors import InputError
from peakgate.support.text import clipped

Json = Dict[str, Any]

MOST_BYTES = 256 << 20
MOST_DEPTH = 64
LARGEST_NUMBER = 2**63  # Of a key that is used. Others only have to fit a double.
_MOST_DIGITS = 308
_CHUNK_BYTES = 1 << 20

_TO_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes.
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[{]}"'))
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


def read_json(path: Path, kind: str, newest_format: int, bad_utf8: str) -> Json:
    """An object of a known format. Call it within `errors.reading`, which names the file.

    `kind` is what the file should be, such as "a result"; `bad_utf8` is a codec's error handler.
    """
    document = _parse(_read(path), bad_utf8)
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"is not {kind}: it has no 'format'")
    number = document["format"]
    if type(number) is not int or number < 1:
        raise InputError(f"is not {kind}: its 'format' must be a whole number from 1")
    if number > newest_format:
        raise InputError(
            f"has the newer format {number} and needs a newer peakgate; "
            f"this one reads format {newest_format}"
        )
    return document


def _read(path: Path) -> bytearray:
    content = bytearray()
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # Of a pipe or a device, it says nothing.
        while size <= MOST_BYTES and (chunk := file.read(_CHUNK_BYTES)):
            if b"\0" in chunk:
                raise InputError("is not valid JSON: it has a zero byte")
            content += chunk
            size = max(size, len(content))
    if size > MOST_BYTES:
        raise InputError(f"is larger than the limit of {MOST_BYTES >> 20} MiB")
    if content.startswith(codecs.BOM_UTF8):
        del content[: len(codecs.BOM_UTF8)]
    if content.startswith(b"version https://git-lfs."):
        raise InputError(
            "is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
        )
    return content


def _parse(content: bytearray, bad_utf8: str) -> Any:
    if _is_too_deep(content):
        raise InputError(f"is not valid JSON: it is nested more than {MOST_DEPTH} deep")
    # A hook for every whole number would double the time, so it is set only where it may matter.
    has_long_number = b"0" * _MOST_DIGITS in content.translate(_DIGITS_TO_ZERO)
    text = content.decode("utf-8", bad_utf8)
    content.clear()
    try:
        return json.loads(
            text,
            parse_int=_whole_number if has_long_number else None,
            parse_float=_finite_number,
            parse_constant=_finite_number,
        )
    except ValueError as error:
        raise InputError(f"is not valid JSON: {error}") from None


def _is_too_deep(content: bytearray) -> bool:
    """Known before the parser recurses, and with no Python code for each byte."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = content.translate(_TO_DEPTH_CHANGES, _NOT_STRUCTURE).replace(b'""', b"")
    changes = re.sub(rb'"[^"]*"?', b"", structure)
    return MOST_DEPTH + 1 in accumulate(memoryview(changes).cast("b"))


def _finite_number(text: str) -> float:
    number = float(text)
    if not abs(number) < float("inf"):
        raise ValueError(f"the number {clipped(text, 24)} is out of range")
    return number


def _whole_number(text: str) -> int:
    """Python takes quadratic time over a long one."""
    _finite_number(text)
    return int(text)
