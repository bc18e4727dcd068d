"""Reads result.json files, and refuses by name those that cannot be shown."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Sequence

from peakgate.report.model import Result
from peakgate.report.schema import SchemaError, reader_of
from peakgate.report.text import printable, shown_path

NEWEST_FORMAT = 1
RESULT_NAME = "result.json"


class InputError(Exception):
    """A file or folder that the user named cannot be used."""

    def __init__(self, path: Path, complaint: str) -> None:
        super().__init__(f"{shown_path(path)}: {complaint}")


def read_results(paths: Sequence[Path]) -> list[Result]:
    """Each path is a result or its folder. One that is given twice is read once."""
    files: dict[str, Path] = {}
    for path in paths:
        file = path / RESULT_NAME if is_folder(path) else path
        files.setdefault(os.path.realpath(file), file)
    return list(map(read_result, files.values(), _origins(list(files.values()))))


def read_result(file: Path, origin: str = "") -> Result:
    document = _parse(file)
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(file, "is not a result: it has no 'format'")
    number = document["format"]
    if type(number) is not int or number < 1:
        raise InputError(file, "is not a result: its 'format' must be a whole number from 1")
    if number > NEWEST_FORMAT:
        raise InputError(
            file,
            f"has the newer format {number}, and this peakgate reads format {NEWEST_FORMAT}; "
            "upgrade peakgate",
        )
    if "runs" not in document:
        raise InputError(file, "is not a result: it has no 'runs'")
    try:
        result: Result = reader_of(Result)(document)
    except SchemaError as error:
        raise InputError(file, f"is damaged: {error}") from None
    result.origin = origin
    for run in result.runs:
        run.verb, run.origin = result.verb, origin
    return result


def is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # Reading it will say why.
        return False


def _parse(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes().decode("utf-8-sig", "surrogateescape"))
    except OSError as error:
        raise InputError(file, f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"is not valid JSON: {error}") from None


def _origins(files: list[Path]) -> list[str]:
    """What is left of each path without the beginning and the end that all of them share."""
    paths = [list(file.absolute().parts) for file in files]
    if len(paths) == 1:
        return [""]
    for end in (-1, 0):
        while min(map(len, paths), default=0) > 1 and len({parts[end] for parts in paths}) == 1:
            for parts in paths:
                parts.pop(end)
    return [printable(str(Path(*parts))) for parts in paths]
