"""What comes of reading a file: into the ledger, or only to try a pack."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ingested:
    """One file: entries read, entries that gave a fact, and new evidence nodes.

    `erased` entries were left out. `superseded` counts earlier readings of these entries that no longer come out.
    `warnings` are signs that the pack does not fit the file.
    """

    file: str
    entries: int
    matched: int
    stored: int
    erased: int
    superseded: int
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Followed(Ingested):
    """What one look at the file brought. An entry that has grown is read, and counted in `entries`, again.

    `unreadable` names the line and the cause of each entry that was left out. `notices` tell of rotations and outages.
    """

    unreadable: tuple[str, ...]
    notices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Imported:
    """One table: its rows, and how many are new nodes.

    Rows were `skipped` for their label, or left out as `erased`. `superseded` counts earlier versions of rows that have
    changed. `columns` gives the column that each field was read from, and `unread` names the others.
    """

    file: str
    source: str
    rows: int
    stored: int
    skipped: int
    erased: int
    superseded: int
    columns: Mapping[str, str]
    unread: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SampleFact:
    line: int
    formula: str


@dataclass(frozen=True, slots=True)
class ExtractCount:
    """`facts` counts them all, and `sample` holds the first few."""

    extract: str
    predicate: str
    facts: int
    sample: tuple[SampleFact, ...]


@dataclass(frozen=True, slots=True)
class NotedLine:
    """`text` is the first line of an entry that gave no fact, or why an entry cannot be read."""

    line: int
    text: str


@dataclass(frozen=True, slots=True)
class PackWarning:
    """`field` is a key of the pack, such as `extract[2]` or `rules.slow`."""

    field: str
    message: str


@dataclass(frozen=True, slots=True)
class PackCheck:
    """Each of the `entries` is `matched`, `unmatched` or `unreadable`. Every unreadable one is in `problems`."""

    file: str
    entries: int
    matched: int
    unmatched: int
    unreadable: int
    extracts: tuple[ExtractCount, ...]
    unmatched_sample: tuple[NotedLine, ...]
    problems: tuple[NotedLine, ...]
    warnings: tuple[PackWarning, ...]
