"""Changes the values of a JSON document, since few changes to its bytes get past the parser."""

from __future__ import annotations

import copy
import json
import random
from typing import Any, Callable, Iterator

NUMBERS = (0, 1, -1, 2, 1023, 1 << 20, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64, 10**400)
FRACTIONS = (0.5, -0.0, 1e18, 1e308, float("nan"), float("inf"))
TEXTS = (
    *("", " ", "\0", "\n::error::", "\ud800", "\udcff", "\uffff", "漢", "`", "<", "$x^$", "../.."),
    *("x" * 5000, "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.9999999Z", "b" * 40),
    *("setup", "unmarked", "sim:0", "cuda:0/reserved", "rss", "worker:0", "run", "update", "end"),
    *("timed_out", "accumulation", "carry_over", "spike", "plateau", "no baseline", "gated"),
)
OTHERS: tuple[Any, ...] = (None, True, False, [], {}, [[]], [{}], [None])


class JsonMutator:
    """libFuzzer's custom mutator. Values are also taken from the examples, by their keys."""

    def __init__(self, examples: list[bytes], mutate_bytes: Callable[[bytes, int], bytes]) -> None:
        self._examples = examples
        self._mutate_bytes = mutate_bytes
        self._random = random.Random()
        self._values: dict[str, list[Any]] = {}
        for example in examples:
            for key, parent, place in _slots(json.loads(example), ""):
                self._values.setdefault(key, []).append(parent[place])

    def __call__(self, data: bytes, most_bytes: int, seed: int) -> bytes:
        self._random.seed(seed)
        if self._random.random() < 0.05:
            return self._mutate_bytes(data, most_bytes)
        try:
            document = json.loads(data)
            for _ in range(self._random.choice((1, 1, 2, 4))):
                self._mutate(document)
            mutant = json.dumps(document, separators=(",", ":")).encode()
        except (ValueError, RecursionError):
            mutant = self._random.choice(self._examples)
        return mutant if len(mutant) <= most_bytes else self._mutate_bytes(data, most_bytes)

    def _mutate(self, document: Any) -> None:
        """Each key is as likely as another, however often it occurs."""
        by_key: dict[str, list[tuple[Any, Any]]] = {}
        for key, parent, place in _slots(document, ""):
            by_key.setdefault(key, []).append((parent, place))
        if not by_key:
            raise ValueError("nothing to change")
        choose = self._random.choice
        key = choose(list(by_key))
        parent, place = choose(by_key[key])
        action = self._random.random()
        if action < 0.1:
            del parent[place]
        elif action < 0.25 and isinstance(parent, list):
            parent.insert(place, copy.deepcopy(parent[place]))
        elif action < 0.2:
            parent[choose((*TEXTS, *self._values))] = copy.deepcopy(parent[place])
        elif action < 0.3:
            parent[place] = copy.deepcopy(choose(choose((NUMBERS, FRACTIONS, TEXTS, OTHERS))))
        elif action < 0.5 and key in self._values:
            parent[place] = copy.deepcopy(choose(self._values[key]))
        else:
            value = self._like(parent[place])
            # Some faults need several fields to agree, such as the pool of a finding and a curve.
            slots = by_key[key][:20] if action > 0.85 else [(parent, place)]
            for parent, place in slots:
                parent[place] = copy.deepcopy(value)

    def _like(self, value: Any) -> Any:
        choose = self._random.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return choose((choose(NUMBERS), choose(NUMBERS), value + 1, value * 2, -value))
        if isinstance(value, str):
            return choose((choose(TEXTS), value + choose(TEXTS)))
        if isinstance(value, list):
            return choose(([], value[:1], value[::-1], (value * 12)[:100]))
        return choose(OTHERS)


def _slots(value: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    """Each value within, as its key, its parent and its place there. An item's key ends in []."""
    if isinstance(value, (dict, list)):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            own = place if isinstance(place, str) else f"{key}[]"
            yield own, value, place
            yield from _slots(item, own)
