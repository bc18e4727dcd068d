"""What the command lines of the verbs have in common."""

from __future__ import annotations

import argparse
from typing import NoReturn

from peakgate.support.errors import InputError

HELP_WIDTH = 100


class Parser(argparse.ArgumentParser):
    """Raises InputError for bad arguments. Its description and epilog are shown as written."""

    def __init__(
        self,
        verb: str,
        description: str,
        epilog: str,
        usage: str | None = None,
        *,
        add_help: bool = True,
    ) -> None:
        super().__init__(
            prog=f"peakgate {verb}",
            usage=usage,
            description=description,
            epilog=epilog,
            # To find the terminal's width, argparse would import shutil at every start.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
                prog, width=HELP_WIDTH
            ),
            allow_abbrev=False,
            add_help=add_help,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see --help")
