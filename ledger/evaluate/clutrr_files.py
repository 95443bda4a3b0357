"""Reads CLUTRR's own files. A problem's label is kept apart from the story that the system is shown."""

import ast
import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ledger.errors import BadInput, Unavailable

_COLUMNS = ("story_edges", "edge_types", "genders", "query_edge", "target")
GENDERS = ("male", "female")


@dataclass(frozen=True, slots=True)
class Story:
    """People are numbered. The edge `(0, "sister", 1)` says that 1 is the sister of 0."""

    edges: tuple[tuple[int, str, int], ...]
    genders: tuple[str, ...]
    query: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Problem:
    story: Story
    label: str


@dataclass(frozen=True, slots=True)
class Relation:
    """`sister` is the `sibling` who is `female`."""

    name: str
    kind: str
    gender: str


@dataclass(frozen=True, slots=True)
class Kinship:
    """Over kinds of relation. An inverse holds both ways, and a composition is `(first, second, result)`."""

    inverses: tuple[tuple[str, str], ...]
    compositions: tuple[tuple[str, str, str], ...]


def read_problems(text: str, name: str, relations: tuple[Relation, ...]) -> list[Problem]:
    rows = csv.DictReader(io.StringIO(text, newline=""))
    known = {relation.name for relation in relations}
    try:
        if missing := [column for column in _COLUMNS if column not in (rows.fieldnames or ())]:
            raise BadInput(f"there is no column {missing[0]}")
        return [Problem(_story(row, known), _relation(row["target"], "target", known)) for row in rows]
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{name}, line {max(rows.line_num, 1)}: {error}") from None


def _story(row: Mapping[str, str | None], known: set[str]) -> Story:
    genders = tuple(person.rpartition(":")[2].strip() for person in (row["genders"] or "").split(","))
    if not set(genders) <= set(GENDERS):
        raise BadInput("genders: expected a list such as Ann:female,Bob:male")
    pairs, names = _sequence(row, "story_edges"), _sequence(row, "edge_types")
    if len(pairs) != len(names) or not pairs:
        raise BadInput("edge_types: expected one for each of story_edges, and at least one")
    edges = []
    for pair, name in zip(pairs, names, strict=True):
        start, end = _pair(pair, "story_edges", len(genders))
        edges.append((start, _relation(name, "edge_types", known), end))
    return Story(tuple(edges), genders, _pair(_sequence(row, "query_edge"), "query_edge", len(genders)))


def _sequence(row: Mapping[str, str | None], column: str) -> tuple[object, ...]:
    try:
        value = ast.literal_eval(row[column] or "")
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        value = None
    if not isinstance(value, list | tuple):
        raise BadInput(f"{column}: expected a list or a tuple, as Python writes them")
    return tuple(value)


def _pair(value: object, column: str, people: int) -> tuple[int, int]:
    match value:
        case (int(start), int(end)) if 0 <= start < people and 0 <= end < people:
            return int(start), int(end)
    raise BadInput(f"{column}: expected a pair of the {people} people in genders, such as (0, 1)")


def _relation(value: object, column: str, known: set[str]) -> str:
    if not isinstance(value, str) or _spelt(value) not in known:
        raise BadInput(f"{column}: {value!r} is not among the relations")
    return _spelt(value)


def _spelt(name: str) -> str:
    return "niece" if name == "neice" else name  # CLUTRR's files have both.


def read_relations(text: str, name: str) -> tuple[Relation, ...]:
    found = []
    for kind, genders in _entries(_yaml(text, name), name):
        for gender, entry in _entries(genders, f"{name}: {kind}"):
            if gender not in GENDERS or not isinstance(entry, dict) or not isinstance(entry.get("rel"), str):
                raise BadInput(f"{name}: {kind}.{gender}: expected male or female, each with a rel")
            if kind != "no-relation":
                found.append(Relation(_spelt(entry["rel"]), kind, gender))
    if not found:
        raise BadInput(f"{name}: it holds no relation")
    return tuple(found)


def read_kinship(text: str, name: str) -> Kinship:
    sections = dict(_entries(_yaml(text, name), name))

    def family(section: str) -> Iterator[tuple[str, Any]]:
        groups = dict(_entries(sections.get(section, {}), f"{name}: {section}"))
        return _entries(groups.get("family", {}), f"{name}: {section}.family")

    def kind(value: object, section: str) -> str:
        if not isinstance(value, str):
            raise BadInput(f"{name}: {section}.family: expected the name of a relation, and found {value!r}")
        return value

    inverses = [
        (first, kind(second, section))
        for section in ("symmetric", "inverse-equivalence")
        for first, second in family(section)
    ]
    compositions = [
        (first, second, kind(result, "compositional"))
        for first, rest in family("compositional")
        for second, result in _entries(rest, f"{name}: compositional.family.{first}")
    ]
    if not compositions:
        raise BadInput(f"{name}: there are no rules under compositional.family")
    return Kinship(tuple(inverses), tuple(compositions))


def _entries(value: object, where: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise BadInput(f"{where}: expected a mapping")
    return ((str(key), item) for key, item in value.items())


def _yaml(text: str, name: str) -> object:
    try:
        import yaml
    except ImportError:
        raise Unavailable("reading CLUTRR needs PyYAML: pip install 'belief-ledger[eval]'") from None
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise BadInput(f"{name}: malformed YAML: {' '.join(str(error).split())}") from None
