"""Takes values out of JSON that may be damaged, and says what is wrong with them."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import TypeVar

from peakgate.support.errors import InputError
from peakgate.support.json_file import LARGEST_NUMBER
from peakgate.support.text import brief

Value = TypeVar("Value")

COMMIT_ID = re.compile("[0-9a-f]{7,64}")
KINDS = {int: "a whole number", str: "a string", bool: "true or false", list: "a list"}


def optional(parent: object, key: str, kind: type[Value]) -> Value | None:
    if not isinstance(parent, dict):
        raise InputError(f"has no object where '{brief(key)}' should be")
    value = parent.get(key)
    if value is None:
        return None
    if type(value) is not kind or (isinstance(value, int) and abs(value) > LARGEST_NUMBER):
        raise InputError(f"'{brief(key)}' is not {KINDS.get(kind, 'an object')}")
    return value


def required(parent: object, key: str, kind: type[Value]) -> Value:
    value = optional(parent, key, kind)
    if value is None:
        raise InputError(f"'{key}' is missing")
    return value


def optional_commit(parent: object, key: str) -> str | None:
    commit = optional(parent, key, str)
    if commit and not COMMIT_ID.fullmatch(commit):
        raise InputError(f"'{key}' is not a commit id")
    return commit or None


def optional_time(parent: object, key: str) -> datetime | None:
    """A time with no zone is in UTC."""
    text = optional(parent, key, str)
    if not text:
        return None
    # Before Python 3.11, fromisoformat takes no Z, and only three or six decimals.
    text = re.sub(r"\.(\d+)", lambda match: f".{match[1]:0<6.6}", text).replace("Z", "+00:00")
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise InputError(f"'{key}' is not an ISO 8601 time") from None


def time_text(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None
