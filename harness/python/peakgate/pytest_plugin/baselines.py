"""Gates a test's process with the peakgate program, against a baseline that is named for it."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from .. import _installation
from ..support.errors import InputError

LONGEST_NAME = 100  # As for --name.
DIGEST_LENGTH = 12


class Verdict(NamedTuple):
    text: str = ""
    has_passed: bool = False
    is_regression: bool = False


def names_of(item: pytest.Item) -> list[str]:
    """The test's classes and its own name. Unlike its id, they do not depend on the root folder."""
    nodes = item.listchain()
    files = [number for number, node in enumerate(nodes) if isinstance(node, pytest.File)]
    return [node.name for node in nodes[files[-1] + 1 if files else -1 :]]


def baseline_name(module: str, names: list[str]) -> str:
    """Different for each test of a folder. Stored baselines depend on it, so it never changes."""
    parts = [module, *names]
    name = ".".join(parts)
    if len(name) <= LONGEST_NAME and all(re.fullmatch(r"\w+", part, re.ASCII) for part in parts):
        return name
    digest = hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()
    readable = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII).strip(".-") or "test"
    return f"{readable[: LONGEST_NAME - DIGEST_LENGTH - 1]}-{digest[:DIGEST_LENGTH]}"


def run_under_gate(item: pytest.Item, command: list[str]) -> Verdict:
    """Raises FileNotFoundError if peakgate is not there."""
    config = item.config
    program = str(_installation.program())
    updates = config.getoption("peakgate_update")
    out = _folder_for_result(config)
    baselines = os.path.relpath(item.path.parent.resolve() / "baselines", config.rootpath.resolve())
    words = [
        *(program, "update" if updates else "check", "--no-report", f"--out={out}"),
        f"--name={baseline_name(item.path.stem, names_of(item))}",
        f"--baselines={baselines}",
        *(["--explain"] if config.getoption("peakgate_explain") and not updates else []),
    ]
    done = subprocess.run(
        [*words, "--", *command],
        cwd=config.rootpath,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    try:
        from .results import verdict_in  # Only a baseline needs msgspec.

        return verdict_in(out, item, done.returncode)
    except InputError as error:  # After bad input there is only the program's message.
        return Verdict(done.stderr.strip() or str(error))


def _folder_for_result(config: pytest.Config) -> Path:
    """Among pytest's own temporary folders, which it keeps for a few sessions."""
    factory = getattr(config, "_tmp_path_factory", None)
    return Path(factory.mktemp("peakgate") if factory else tempfile.mkdtemp(prefix="peakgate-"))
