"""The formalization contract: a problem's formulas, each beside the words that it translates.

Only its shape is validated here. A formula that does not parse is a `Diagnostic`, for its author to repair.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from ledger import limits
from ledger.core.record import Fraction, Name, Text, _citation, _list, _Strict, _text
from ledger.text import storable

Scalar = bool | int | float | str
"""A value, as JSON has it. Text is read as a value of the formula language if it is one, such as `10m`."""

MOST_READINGS = 64


def _scalar(value: object) -> Scalar:
    if isinstance(value, date):  # TOML has times and dates of its own.
        return value.isoformat()
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError("expected a name, a number, true or false")


def _values(value: object) -> str | tuple[Scalar, ...]:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, list | tuple) or not value or any(isinstance(item, bool) for item in value):
        raise ValueError('expected a list of names or numbers, a range such as "1..7", or the name of a set')
    return tuple(map(_scalar, value))


def _readings(value: object) -> object:
    items = _list(value)
    assert isinstance(items, list | tuple)
    return [{"formula": item} if isinstance(item, str) else item for item in items]


def _assumptions(value: object) -> object:
    items = _list(value)
    assert isinstance(items, list | tuple)
    return [
        {"id": f"assumption-{number}", "formula": item, "source_span": item} if isinstance(item, str) else item
        for number, item in enumerate(items, 1)
    ]


Values = Annotated[str | tuple[Scalar, ...], PlainValidator(_values)]
Assignment = Mapping[Text, Annotated[Scalar, PlainValidator(_scalar)]]
"""Such as `{"shift(ann, mon)": "early", "on_call(bob)": True}`. A witness has the same form."""
Weight = Annotated[float, Field(gt=0, le=1e12, strict=True)]


class Example(_Strict):
    """An assignment, and whether the source's words hold under it."""

    assignment: Assignment
    holds: Annotated[bool, Field(strict=True)]


class Interpretation(_Strict):
    """Another reading of a rule. `formula` defaults to the rule's own. It is hard unless it has a `weight`."""

    formula: Text | None = None
    weight: Weight | None = None
    normalized_meaning: Text | None = None


class Constraint(_Strict):
    """A rule. With a `weight` it is a preference, which costs that much to break."""

    id: Name
    source_span: Text
    formula: Text
    normalized_meaning: Text | None = None
    weight: Weight | None = None
    readings: Annotated[tuple[Interpretation, ...], BeforeValidator(_readings)] = ()
    examples: Annotated[tuple[Example, ...], BeforeValidator(_list)] = ()


class Goal(_Strict):
    """A term to make least or greatest. `minimize = "preferences"` gives the preferences their place in the order."""

    minimize: Text | None = None
    maximize: Text | None = None
    source_span: Text | None = None

    @model_validator(mode="after")
    def _has_one_direction(self) -> Self:
        if (self.minimize is None) == (self.maximize is None):
            raise ValueError("an objective needs either minimize or maximize")
        return self


class Contract(_Strict):
    """A problem for the solver. `text` is the source's whole wording, of which each `source_span` is a part."""

    id: Annotated[str | int, PlainValidator(_citation)] = "problem"
    text: Annotated[str, _text(limits.EXCERPT_BYTES)] | None = None
    entities: Mapping[Name, Values] = {}
    variables: Mapping[Text, Values] = {}
    constraints: Annotated[tuple[Constraint, ...], BeforeValidator(_list)]
    assumptions: Annotated[tuple[Constraint, ...], BeforeValidator(_assumptions)] = ()
    query: Text | None = None
    objectives: Annotated[tuple[Goal, ...], BeforeValidator(_list)] = ()
    proposed: Assignment | None = None
    timeout_ms: Annotated[int, Field(ge=1, le=86_400_000, strict=True)] = 10_000
    formalizer_model: Name | None = None
    formalization_confidence: Fraction | None = None

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        for name, times in Counter(rule.id for rule in (*self.constraints, *self.assumptions)).items():
            if times > 1:
                raise ValueError(f"constraints: the id {name!r} is used {times} times")
        for place, rule in enumerate(self.assumptions):
            if rule.weight or rule.readings:
                raise ValueError(f"assumptions[{place}]: only a constraint may have a weight or readings")
        if self.query and (self.objectives or self.proposed is not None):
            raise ValueError("query: it is judged over every solution, so it cannot go with objectives or proposed")
        if math.prod(len(rule.readings) + 1 for rule in self.constraints) > MOST_READINGS:
            raise ValueError(f"constraints: their readings combine in more than the limit of {MOST_READINGS} ways")
        return self


@dataclass(frozen=True, slots=True)
class Script:
    """A problem in a solver's own language."""

    id: str
    language: Literal["dimacs", "smtlib"]
    text: str
    timeout_ms: int = 10_000
