"""Counts iterations where several optimizers, or several models, take turns."""

from __future__ import annotations

import weakref

from .probe import Probe

MOST_FOLLOWERS = 32  # As in harness/probe/lead.h.


class Turns:
    def __init__(self, probe: Probe, *, of_models: bool) -> None:
        self._probe = probe
        self._of_models = of_models
        self._leader: weakref.ref[object] | None = None
        self._followers: list[weakref.ref[object]] = []

    def take(self, member: object) -> int:
        """How many iterations this turn ends. A leader that is gone is succeeded at once."""
        is_vacant = self._leader is None or self._leader() is None
        # A new member may get a dead one's address, but not that of a reference that is kept.
        reference = weakref.ref(member)
        count = self._probe.ended_iterations(reference, self._of_models, is_vacant)
        if count > 0:
            self._leader = reference
            self._followers.clear()
        else:
            self._followers.append(reference)
            del self._followers[:-MOST_FOLLOWERS]
        return count
