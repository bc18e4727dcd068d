"""The `peakgate` command of a wheel: becomes the program, as if the caller had run that."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from pathlib import Path


def callers_environment() -> dict[bytes, bytes]:
    """As it was before Python and its start-up files changed it, as they do LC_CTYPE."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return dict(os.environb)
    pairs = (entry.partition(b"=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


def name_to_show(program: Path) -> str:
    """What the program calls itself in the commands that it suggests."""
    if Path(sys.argv[0]).name != "peakgate":
        return str(program)
    return "peakgate" if shutil.which("peakgate") == sys.argv[0] else sys.argv[0]


def main() -> int:
    # Only this copy's own will do: PEAKGATE_PROGRAM or PATH may well name this very script.
    package = Path(__file__).resolve().parent
    own = [prefix / "bin/peakgate" for prefix in (package / "_prefix", package.parent.parent)]
    program = next((path for path in own if path.is_file()), own[0])
    if sys.argv[1:] == ["--cmake-dir"]:
        print(program.parent.parent / "lib/cmake/peakgate")
        return 0

    environment = callers_environment()
    # The report is drawn with this interpreter. The program passes the variable on to nothing.
    environment[b"PEAKGATE_LAUNCHER_PYTHON"] = os.fsencode(sys.executable)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(program, [name_to_show(program), *sys.argv[1:]], environment)
    except OSError as error:
        print(
            f"peakgate: cannot run {program}: {error.strerror}; install peakgate again",
            file=sys.stderr,
        )
    return 3


if __name__ == "__main__":
    sys.exit(main())
