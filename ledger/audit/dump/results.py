"""What moving a ledger as JSON Lines deals in."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LineType:
    """A kind of line in a dump. If `numbered`, its first field counts from 1, with no gap."""

    name: str
    numbered: bool
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Moved:
    """`head` is where the file's chain ends. `replayed` counts the exact verdicts that a load gave again."""

    ledger: str
    head: str
    lines: int
    nodes: int
    replayed: int = 0
