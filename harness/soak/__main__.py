"""Gates healthy programs under changing conditions, and faults of falling size.

Exits with 1 after a false alarm, or if a fault of the published size is missed.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from .alarms import count_false_alarms
from .gates import Tools
from .misses import find_smallest_faults


def main() -> int:
    parser = argparse.ArgumentParser("ci/soak", description=__doc__)
    parser.add_argument("part", choices=["alarms", "misses"])
    parser.add_argument("--gates", type=int, default=300, help="of healthy programs [300]")
    parser.add_argument("--seed", type=int, default=0, help="for their conditions [0]")
    parser.add_argument("--trials", type=int, default=5, help="that must all catch a fault [5]")
    parser.add_argument(
        "--out", type=Path, default=Path("peakgate-out/soak"), help="keeps failures [%(default)s]"
    )
    for tool in ("build", "python"):
        parser.add_argument(f"--{tool}", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.gates, options.trials) < 1:
        parser.error("--gates and --trials must be at least 1")
    tools = Tools(options.build, options.python, options.out.resolve())
    if options.part == "alarms":
        return 1 if count_false_alarms(tools, options.gates, options.seed) else 0
    return 0 if find_smallest_faults(tools, options.trials) else 1


sys.exit(main())
