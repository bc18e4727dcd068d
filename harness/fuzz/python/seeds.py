"""Where each corpus starts: the stored files, and made-up ones with the keys that those lack."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import made_up

STORED = Path(made_up.__file__).with_name("stored")
MOST_ITEMS = 5


def results() -> list[bytes]:
    documents = [json.loads(path.read_bytes()) for path in sorted(STORED.glob("*/result.json"))]
    head = {"format": 1, "verb": "check", "verdict": "regression", "dirty": True}
    head.update(time="2026-01-02T03:04:05Z", commit="a" * 40, commit_time="2026-01-01T00:00:00Z")
    leak = made_up.leaking(epochs=2, ranks={"world_size": 2, "measured": [0]}, notes=["a note"])
    for runs in (
        [{**leak, "improvements": leak["regressions"][-1:]}],
        [made_up.out_of_memory(), made_up.unjudged()],
        [made_up.leaking(epochs=1, variant="reported", command=[]), made_up.passing()],
    ):
        documents.append({**head, "runs": runs})
    return [json.dumps(_shortened(document)).encode() for document in documents]


def entries() -> list[bytes]:
    """A run that comes again is another night of its series, so one entry can hold a history."""
    stored = [path.read_bytes() for path in sorted(STORED.glob("*/history/*/*.json"))]
    entry = json.loads(stored[0])
    runs = []
    for level in (1000, 1004, 1008, 1012, 1500, 1500, 2000, 2000, 2500, 2500, 900, 2500):
        figures = {"process": "main", "peak": level, "baseline": level, "allowed": level + 10}
        peaks = [{**figures, "pool": pool} for pool in ("cpu", "heap")]
        runs.append({**entry["runs"][0], "peaks": peaks})
    return [*stored, json.dumps({**entry, "runs": runs}).encode()]


def _shortened(value: Any) -> Any:
    """Else most mutations would fall on a curve's points. Equal lengths stay equal."""
    if isinstance(value, list):
        return [_shortened(item) for item in value[:: len(value) // MOST_ITEMS + 1]]
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return value
