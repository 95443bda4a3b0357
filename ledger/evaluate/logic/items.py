"""An item with its hidden answer, the part of it that a system sees, and what a system says back."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt, StrictStr

from ledger.evaluate.logic.space import BOOLEAN, Space, Table, Value
from ledger.logic.problems import Contract
from ledger.logic.router.routes import TaskClass


class Track(StrEnum):
    ROUTING = "A routing"
    FORMALIZATION = "B formalization"
    DEDUCTION = "C deduction"
    CONSTRAINTS = "D constraints"
    TRAPS = "E traps"
    BOUNDARY = "F boundary"


class Verdict(StrEnum):
    ENTAILED = "ENTAILED"
    CONTRADICTED = "CONTRADICTED"
    UNDERDETERMINED = "UNDERDETERMINED"
    UNSAT = "UNSAT"
    UNIQUE = "UNIQUE"
    MULTIPLE = "MULTIPLE"
    OPTIMUM = "OPTIMUM"
    AMBIGUOUS = "AMBIGUOUS"
    ABSTAIN = "ABSTAIN"


WITH_WITNESS = (Verdict.UNIQUE, Verdict.MULTIPLE, Verdict.OPTIMUM)


@dataclass(frozen=True, slots=True)
class Statement:
    """One meaning, written three ways. `truth` is worked out from neither of the others."""

    words: str
    formula: str
    truth: Table
    other_reading: "Statement | None" = None


@dataclass(frozen=True, slots=True)
class Unknown:
    """A function or a predicate, and what it stands for."""

    name: str
    arguments: tuple[tuple[Value, ...], ...]
    values: tuple[Value, ...]
    gloss: str

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(braces, self.arguments))})"


def space_of(*unknowns: Unknown) -> Space:
    return Space(
        {
            f"{each.name}({', '.join(map(str, args))})": each.values
            for each in unknowns
            for args in product(*each.arguments)
        }
    )


def braces(values: tuple[Value, ...]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


@dataclass(frozen=True)
class Problem:
    """A finite world. It asks about `query`, or for the least value of the cell `least`, or else for its solutions."""

    scene: str
    unknowns: tuple[Unknown, ...]
    space: Space
    statements: tuple[Statement, ...]
    question: str
    query: Statement | None = None
    least: str | None = None

    @cached_property
    def solutions(self) -> Table:
        return self.space.both(statement.truth for statement in self.statements)

    @property
    def best(self) -> Table:
        if self.least is None:
            return self.solutions
        reached = (table & self.solutions for table in self.space.column(self.least).values())
        return next(filter(None, reached), 0)

    @property
    def verdict(self) -> Verdict:
        verdict = self._verdict(self.solutions)
        if not any(each.other_reading for each in self.statements):
            return verdict
        otherwise = self.space.both((each.other_reading or each).truth for each in self.statements)
        return verdict if self._verdict(otherwise) is verdict else Verdict.AMBIGUOUS

    def _verdict(self, solutions: Table) -> Verdict:
        if not solutions:
            return Verdict.UNSAT
        if self.query:
            holding = solutions & self.query.truth
            if holding == solutions:
                return Verdict.ENTAILED
            return Verdict.UNDERDETERMINED if holding else Verdict.CONTRADICTED
        if self.least:
            return Verdict.OPTIMUM
        return Verdict.UNIQUE if solutions.bit_count() == 1 else Verdict.MULTIPLE

    @property
    def text(self) -> str:
        return " ".join([self.scene, *(statement.words for statement in self.statements), self.question])

    @property
    def notation(self) -> str:
        """Fixes the names, without which two formalizations could not be compared."""
        parts = (
            f"{each.name}({', '.join('xy'[: len(each.arguments)])}) for {each.gloss}"
            + ("" if each.values == BOOLEAN else f", in {braces(each.values)}")
            for each in self.unknowns
        )
        return f"Write {'; '.join(parts)}."

    @property
    def contract(self) -> Contract:
        """The oracle's formalization."""
        constraints = [
            {
                "id": f"c{number}",
                "source_span": each.words if number > 1 else f"{self.scene} {each.words}",
                "formula": each.formula,
                "readings": [each.other_reading.formula] if each.other_reading else [],
            }
            for number, each in enumerate(self.statements, 1)
        ]
        return Contract.of(
            {
                "variables": {u.signature: "bool" if u.values == BOOLEAN else braces(u.values) for u in self.unknowns},
                "constraints": constraints,
                "query": self.query.formula if self.query else None,
                "objectives": [{"minimize": self.least}] if self.least else [],
            }
        )


@dataclass(frozen=True, slots=True)
class Shown:
    """All that a system sees. The router gets only `text`, as `notation` would give the route away."""

    id: str
    text: str
    notation: str | None

    @property
    def whole(self) -> str:
        return f"{self.notation} {self.text}" if self.notation else self.text


@dataclass(frozen=True, slots=True)
class Item:
    """`verdict` is None where only the route, or a `value`, is scored."""

    track: Track
    kind: str
    text: str
    route: TaskClass
    verdict: Verdict | None = None
    problem: Problem | None = None
    value: Fraction | None = None
    id: str = ""

    @classmethod
    def of(cls, track: Track, kind: str, problem: Problem) -> "Item":
        return cls(track, kind, problem.text, TaskClass.FORMAL_EXACT, problem.verdict, problem)

    @property
    def shown(self) -> Shown:
        return Shown(self.id, self.text, self.problem.notation if self.problem else None)


class Response(BaseModel):
    """A system's answer to one item, as a line of an answers file has it. What is left out counts as not given."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    route: TaskClass | None = None
    answer: Verdict = Verdict.ABSTAIN
    witness: Mapping[str, StrictBool | StrictInt | StrictStr] | None = None
    value: StrictStr | None = None
    contract: Mapping[str, Any] | None = None
    verified: StrictBool = False
    text: StrictStr | None = None
    latency_ms: float | None = None
    timed_out: StrictBool = False
    repaired: StrictBool | None = None
