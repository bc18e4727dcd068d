"""Reads result.json files, and refuses by name those that cannot be shown."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

from peakgate.report.model import Result
from peakgate.report.schema import SchemaError, reader_of
from peakgate.support.errors import InputError, reading
from peakgate.support.files import is_folder
from peakgate.support.json_file import Json
from peakgate.support.result_file import RESULT_NAME, read_result_json
from peakgate.support.text import printable


def read_results(paths: Sequence[Path]) -> list[Result]:
    """Each path is a result or its folder. One that is given twice is read once."""
    files: dict[str, Path] = {}
    for path in paths:
        file = path / RESULT_NAME if is_folder(path) else path
        files.setdefault(os.path.realpath(file), file)
    return list(map(read_result, files.values(), _origins(list(files.values()))))


def read_result(file: Path, origin: str = "") -> Result:
    with reading(file):
        return result_from_json(read_result_json(file), origin)


def result_from_json(document: Json, origin: str = "") -> Result:
    try:
        result: Result = reader_of(Result)(document)
    except SchemaError as error:
        raise InputError(f"is damaged: {error}") from None
    result.origin = origin
    for run in result.runs:
        run.verb, run.origin = result.verb, origin
    return result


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
