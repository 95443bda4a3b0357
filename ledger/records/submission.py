"""A record that is ready to send."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ledger.formula.syntax import Formula


class Submission(NamedTuple):
    """`text` is its JSON. The rest is what a verifier needs, from the same trees: the `formulas` of its nodes by name,
    with None for prose, and the parents that each of its `steps` cites."""

    text: str
    formulas: Mapping[str, Formula | None]
    steps: Mapping[str, Sequence[str | int]]
