"""A made-up value as the source sees it, and what well-known functions do with one."""

from __future__ import annotations

import re
from typing import NamedTuple

# INTEGERS is a tensor that a library has copied. It becomes INTEGER in the program's own code.
FLOAT, INTEGER, INTEGERS, BOOL = "float", "integer", "integers", "bool"
DEEPEST = 3


class Taint(NamedTuple):
    kind: str
    # The keys that lead to it through containers, outermost first. None stands for any key.
    path: tuple[object, ...] = ()

    def inside(self, *keys: object) -> Taint:
        return Taint(self.kind, (*keys, *self.path)[:DEEPEST])

    def at(self, key: object = None) -> Taint | None:
        """None if that key leads to something else."""
        if not self.path:
            return self
        is_same = key is None or self.path[0] is None or key == self.path[0]
        return Taint(self.kind, self.path[1:]) if is_same else None


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They hand the value to the host.
READS = words("item tolist cpu to numpy float int bool copy_ equal allclose is_nonzero type")

# Their results do not depend on values. The numbers are taken to be finite.
BLIND = words(
    "len isinstance hasattr type id callable shape ndim dtype device size numel dim keys is_cuda "
    "is_tensor is_floating_point requires_grad isfinite isnan isinf zeros_like ones_like empty_like"
)

# The size of their result depends on the values that they are given, or are called on.
SELECTORS = words("nonzero argwhere flatnonzero unique bincount masked_select one_hot Counter set")
SIZERS = SELECTORS | words("range arange linspace repeat_interleave")

TO_FLOAT = words("float double half mean nanmean average fmean std var stdev sqrt exp log pow")
TO_INTEGER = words("int long ceil floor trunc argmax argmin argsort")
TO_BOOL = words("bool any all equal allclose isclose is_nonzero eq ne lt le gt ge greater less")
# They compute with it, and so take no size from it.
ARITHMETIC = TO_FLOAT | TO_INTEGER | TO_BOOL | READS
ARITHMETIC |= words(
    "abs round sum fsum prod max min median cumsum divmod tensor as_tensor from_numpy array "
    "asarray cat concat concatenate stack hstack vstack where flatten squeeze next __contains__ "
    "all_reduce reduce broadcast gather gather_for_metrics"
)
# The result is a container like the argument.
COPIES = words("list tuple sorted reversed iter dict copy deepcopy detach cpu clone")
# They put the argument into what they are called on: as an element, or element by element.
ADDERS, MERGERS = words("append appendleft add insert put setdefault"), words("extend update")

# They read a random number as a seed.
SEEDED = words("seed manual_seed manual_seed_all lstm gru rnn_tanh rnn_relu")

MATH_MODULES = words("math np numpy torch statistics")
LOGGING = re.compile(
    r"(str|repr|p?print\w*|_*format\w*|_*log(_\w+)?|debug|info|warn(ing)?|error|write\w*|dumps?"
    r"|save\w*|add_\w+|set_\w+|\w*plot|imshow|scatter|hist|report|\w*decode|DataFrame)"
)
# Schedulers, early stopping and searches compare the number that they are given.
JUDGES = re.compile(r"step|tell|\w*(stop|prune)\w*", re.IGNORECASE)
METRICS = re.compile(r"\w*(_score|_report|_matrix|_curve|_support|accuracy|add_batch|compute)")


def kind_after(name: str, kind: str) -> str:
    """Of what the function or method with that name makes of it."""
    if name in TO_FLOAT or METRICS.fullmatch(name):
        return FLOAT
    if name in TO_BOOL:
        return BOOL
    is_count = name in ("sum", "item", "tolist") and kind == INTEGERS
    return INTEGER if name in TO_INTEGER or is_count or (name, kind) == ("sum", BOOL) else kind
