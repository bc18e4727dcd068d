"""Does what a page of the manual says, in the current folder: follow_page.py PAGE

A block that opens with a file's name in a comment is written to that file. Each line of an `sh`
block is run, and must exit with 0, or with N if its comment says "exits with N". Each line of a
`text` block must be in the output of the last command, but for its numbers and spacing.

Lines that install or build peakgate are left to the caller, ci/package.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

NOT_FOR_HERE = ("pip install", "xargs sudo apt-get", "scripts/")


def without_figures(text: str) -> str:
    return re.sub(r"[\d.]+( [KMG]iB| B)?|\s", "", text)


def run(line: str) -> str:
    done = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace")
    print(f"$ {line}\n{output}")
    stated = re.search(r"#.*exits with (\d+)", line)
    if done.returncode != (int(stated[1]) if stated else 0):
        sys.exit(f"it exited with {done.returncode}")
    return output


def follow(page: Path) -> None:
    output = None
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M):
        if file := re.match(r"(?:#|//) (\S+\.\w+)\n", block):
            Path(file[1]).write_text(block)
            continue
        for line in block.splitlines():
            if language == "sh" and not line.startswith(NOT_FOR_HERE):
                output = run(line)
            elif language == "text" and without_figures(line) not in without_figures(output or ""):
                sys.exit(f"the output lacks: {line}")
    if output is None:
        sys.exit(f"{page} has no command")


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
