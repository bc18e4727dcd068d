"""What every reader of a result.json checks first."""

from __future__ import annotations

from pathlib import Path

from peakgate.support.errors import InputError
from peakgate.support.json_file import Json, read_json
from peakgate.support.pools import new_pools_in
from peakgate.support.secrets import mask_result

RESULT_NAME = "result.json"
NEWEST_FORMAT = 1
MOST_PROCESSES = 65_536


def read_result_json(path: Path, bad_utf8: str = "surrogateescape") -> Json:
    """As `read_json`. The document has `runs`, with no secret and not too many processes."""
    document = read_json(path, "a result", NEWEST_FORMAT, bad_utf8)
    if "runs" not in document:
        raise InputError("is not a result: it has no 'runs'")
    runs = document["runs"]
    for index, run in enumerate(runs if isinstance(runs, list) else ()):
        processes = run.get("processes") if isinstance(run, dict) else None
        if isinstance(processes, list) and len(processes) > MOST_PROCESSES:
            raise InputError(
                f"runs[{index}] has {len(processes):,} processes, "
                f"more than the limit of {MOST_PROCESSES:,}"
            )
    mask_result(document)
    new_pools_in(document)
    return document
