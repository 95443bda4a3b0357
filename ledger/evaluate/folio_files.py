"""Reads FOLIO's JSON Lines. The published files have faulty rows, so each is kept with its fault, to be counted."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ledger.errors import BadInput


class Label(StrEnum):
    TRUE = "True"
    FALSE = "False"
    UNCERTAIN = "Uncertain"


_SPELLINGS = {
    **dict.fromkeys(("true", "entailed"), Label.TRUE),
    **dict.fromkeys(("false", "contradicted"), Label.FALSE),
    **dict.fromkeys(("uncertain", "unknown", "underdetermined"), Label.UNCERTAIN),
}


@dataclass(frozen=True, slots=True)
class Argument:
    """In words, or in formulas."""

    premises: tuple[str, ...]
    conclusion: str


@dataclass(frozen=True, slots=True)
class Malformed:
    why: str


@dataclass(frozen=True, slots=True)
class Row:
    """Words and formulas are read apart, since a row may be sound in one and not in the other."""

    line: int
    label: Label | None
    words: Argument | Malformed
    formulas: Argument | Malformed

    @property
    def id(self) -> str:
        return f"line-{self.line}"


def read_rows(text: str, name: str) -> list[Row]:
    rows = [_row(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not rows:
        raise BadInput(f"{name}: there are no rows")
    return rows


def read_label(value: object, field: str) -> Label:
    if not isinstance(value, str | bool) or (label := _SPELLINGS.get(str(value).strip().lower())) is None:
        raise BadInput(f"{field}: expected True, False or Uncertain")
    return label


def _row(number: int, line: str) -> Row:
    try:
        fields = _object(line)
        as_contract = "constraints" in fields
        labelled_by = "expected" if as_contract else "label"
        label = read_label(fields.get(labelled_by), labelled_by)
    except BadInput as error:
        return Row(number, None, Malformed(str(error)), Malformed(str(error)))
    if not as_contract:
        words = _argument(fields, "premises", "conclusion")
        return Row(number, label, words, _argument(fields, "premises-FOL", "conclusion-FOL"))
    words = _argument(fields, "constraints", "conclusion", within="source_span")
    return Row(number, label, words, _argument(fields, "constraints", "query", within="formula"))


def _object(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise BadInput("the line is not a JSON object")
    return value


def _argument(
    fields: dict[str, Any], premises: str, conclusion: str, within: str | None = None
) -> Argument | Malformed:
    given, last = fields.get(premises), fields.get(conclusion)
    if isinstance(given, str):  # One release has lists, and another has lines.
        given = given.split("\n")
    if within and isinstance(given, list):
        given = [each.get(within) if isinstance(each, dict) else None for each in given]
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given) or not "".join(given).strip():
        return Malformed(
            f"{premises}: expected a list, " + (f"each with a {within}" if within else "or lines, of text")
        )
    if not isinstance(last, str) or not last.strip():
        return Malformed(f"{conclusion}: it is missing, or is not text")
    return Argument(tuple(each.strip() for each in given if each.strip()), last.strip())
