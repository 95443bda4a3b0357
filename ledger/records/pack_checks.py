"""What a pack would make of a file."""

from dataclasses import dataclass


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
