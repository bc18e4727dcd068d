"""Masks the secrets that an earlier release left in a result, by the program's own rules.

`peakgate --mask-texts` takes texts that each end with a zero byte and begin with their kind: `s`
for a line of source, `t` for a message, `w` for a word of a command, and `l` for its last word.
It gives each back, masked and without its kind.
"""

from __future__ import annotations

import os
from typing import Any, Iterator, NamedTuple

from peakgate.support.errors import InputError
from peakgate.support.json_file import Json


class _Text(NamedTuple):
    kind: str
    owner: Any  # The list or dictionary that has it.
    key: int | str


def mask_result(result: Json) -> None:
    """In place. The program names itself to each verb that it starts."""
    program = os.environ.get("PEAKGATE_PROGRAM")
    runs = _objects(result, "runs")
    if not program or not runs:
        return
    # Commands go first, since their secrets are then known in the other texts.
    texts = [text for find in (_words, _remarks) for run in runs for text in find(run)]
    asked = [t.kind + t.owner[t.key].replace("\0", "\ufffd") + "\0" for t in texts]
    answers = _ask(program, "".join(asked))
    for text, question, answer in zip(texts, asked, answers):
        if answer != question[1:-1]:
            text.owner[text.key] = answer


def _ask(program: str, request: str) -> list[str]:
    import subprocess  # The report of a run is masked already, and starts sooner without it.

    try:
        done = subprocess.run(
            [program, "--mask-texts"],
            input=request.encode("utf-8", "surrogatepass"),
            stdout=subprocess.PIPE,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"its secrets cannot be masked: {error}") from None
    return done.stdout.decode("utf-8", "surrogatepass").split("\0")


def _items(owner: Json, key: str) -> list[Any]:
    """What is damaged is left for the reader to name."""
    items = owner.get(key)
    return items if isinstance(items, list) else []


def _objects(owner: Json, key: str) -> list[Json]:
    return [item for item in _items(owner, key) if isinstance(item, dict)]


def _words(run: Json) -> Iterator[_Text]:
    for key in ("command", "reproduce", "record"):
        words = _items(run, key)
        if all(isinstance(word, str) for word in words):
            for index in range(len(words)):
                yield _Text("w" if index + 1 < len(words) else "l", words, index)


def _remarks(run: Json) -> Iterator[_Text]:
    notes = _items(run, "notes")
    yield from (_Text("t", notes, i) for i, note in enumerate(notes) if isinstance(note, str))
    yield from _members("t", run, "reason")
    for fault in _objects(run, "findings") + _objects(run, "regressions"):
        yield from _members("t", fault, "holder", "advice")
        for site in _objects(fault, "sites"):
            yield from _members("s", site, "source")


def _members(kind: str, owner: Json, *keys: str) -> Iterator[_Text]:
    return (_Text(kind, owner, key) for key in keys if isinstance(owner.get(key), str))
