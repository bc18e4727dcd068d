"""Fuzzes a reader that is written in Python, with libFuzzer.

It needs atheris and the report's libraries, and the built program in PEAKGATE_PROGRAM.

Usage: fuzz.py TARGET CORPUS_DIR [libFuzzer flags]
       fuzz.py --list

The corpus is made and seeded if need be. Give a file in its place to run that one input again.
"""

from __future__ import annotations

import sys
from pathlib import Path

HARNESS = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(HARNESS / "python"), str(HARNESS / "tests")]

import seeds  # noqa: E402
from json_mutator import JsonMutator  # noqa: E402

# Each is named after its function in targets.py.
SEEDS = {
    "report": seeds.results,
    "plots": seeds.results,
    "history_result": seeds.results,
    "history_entry": seeds.entries,
    "bisect": seeds.results,
}
# The caller's flags come after these, and so prevail.
DEFAULT_FLAGS = ["-max_len=65536", "-timeout=20", "-rss_limit_mb=2048"]


def fuzz(target: str, corpus: Path, flags: list[str]) -> None:
    import atheris

    with atheris.instrument_imports(include=["peakgate"]):
        import targets

    examples = SEEDS[target]()
    if not corpus.is_file():
        corpus.mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(examples):
            (corpus / f"seed-{number}").write_bytes(example)
    # atheris.Mutate is replaced when fuzzing starts, so it is looked up at each call.
    mutator = JsonMutator(examples, lambda *both: atheris.Mutate(*both))
    words = [sys.argv[0], *DEFAULT_FLAGS, *flags, str(corpus)]
    atheris.Setup(words, getattr(targets, target), custom_mutator=mutator)
    atheris.Fuzz()


def main(words: list[str]) -> int:
    if words == ["--list"]:
        print("\n".join(SEEDS))
    elif len(words) >= 2 and words[0] in SEEDS:
        fuzz(words[0], Path(words[1]), words[2:])
    else:
        print(f"{__doc__}\nTargets: {', '.join(SEEDS)}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
