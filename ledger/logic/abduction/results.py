"""Abduction: the rules that may be assumed, the bounds on the search for them, and what it found."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ledger.core.formula import atom_of, free_variables, is_literal, show
from ledger.core.formula.syntax import Atom, Comparison, Connective, Formula, Not, Quantified, Value, Variable
from ledger.core.record import Fraction, Name, Text, _list, _Strict, parse_once
from ledger.core.results import Outcome
from ledger.errors import BadInput
from ledger.llm.calls import Usage
from ledger.logic.solutions import Solution

MOST_PREMISES = 2


@dataclass(frozen=True, slots=True)
class RuleParts:
    """`distinct` holds the rule's `!=` conditions, which are not premises."""

    premises: tuple[Atom | Not, ...]
    distinct: tuple[Comparison, ...]
    conclusion: Atom | Not


def rule_parts(formula: Formula) -> RuleParts:
    """Take apart `a and b and ?x != ?y -> c`. Raises `BadInput` for any other shape."""
    while isinstance(formula, Quantified) and formula.quantifier == "forall":
        formula = formula.body
    conditions: tuple[Formula, ...] = ()
    if isinstance(formula, Connective) and formula.operator == "->":
        body, formula = formula.operands
        conditions = body.operands if isinstance(body, Connective) and body.operator == "and" else (body,)
    distinct = tuple(part for part in conditions if _is_distinction(part) and isinstance(part, Comparison))
    premises = tuple(_literal(part) for part in conditions if part not in distinct)
    conclusion = _literal(formula)
    bound = {name for premise in premises for name in free_variables(premise)}
    for part in (conclusion, *distinct):
        if loose := [name for name in free_variables(part) if name not in bound]:
            raise BadInput(f"?{loose[0]} is in no premise")
    return RuleParts(premises, distinct, conclusion)


def _is_distinction(formula: Formula) -> bool:
    if not isinstance(formula, Comparison) or formula.operator != "!=":
        return False
    return all(isinstance(side, Value | Variable) for side in (formula.left, formula.right))


def _literal(formula: Formula) -> Atom | Not:
    if is_literal(formula) and all(isinstance(arg, Value | Variable) for arg in atom_of(formula).args):
        return formula
    raise BadInput(f"expected a literal over values and variables, such as not flies(?x), and found {show(formula)}")


def _rule(text: str) -> str:
    if (premises := len(rule_parts(parse_once(text)).premises)) > MOST_PREMISES:
        raise BadInput(f"{premises} premises is past the limit of {MOST_PREMISES}")
    return text


class LibraryRule(_Strict):
    """A rule that may be assumed. Its scores are held to the threshold as a model's are."""

    id: Name
    formula: Annotated[Text, AfterValidator(_rule)]
    source_span: Text | None = None
    commonsense: Fraction = 1.0
    relevance: Fraction = 1.0


class Library(_Strict):
    """Rules to draw on in place of a model's."""

    rules: Annotated[tuple[LibraryRule, ...], BeforeValidator(_list)]

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        for name, times in Counter(rule.id for rule in self.rules).items():
            if times > 1:
                raise ValueError(f"rules: the id {name!r} is used {times} times")
        return self


class AbductionOptions(_Strict):
    """`max_tries` counts the sets of premises put to a model. `votes`, a round, may be 0."""

    threshold: Fraction = 0.3
    max_rules: Annotated[int, Field(ge=0, le=1000, strict=True)] = 100
    max_tries: Annotated[int, Field(ge=0, le=10_000, strict=True)] = 50
    votes: Annotated[int, Field(ge=0, le=50, strict=True)] = 5
    decay: Fraction = 0.1


class AbductionStatus(StrEnum):
    SETTLED = "settled"  # By the contract alone.
    CONDITIONAL = "conditional"
    GUESS = "guess"
    UNDECIDED = "undecided"


class Stop(StrEnum):
    """Why no further rule was looked for."""

    DECIDED = "decided"
    NOT_STARTED = "not_started"
    NO_MORE_RULES = "no_more_rules"
    MAX_RULES = "max_rules"
    MAX_TRIES = "max_tries"
    SOLVER_LIMIT = "solver_limit"
    VOTE = "vote"


class Objection(StrEnum):
    """Why a rule was set aside."""

    UNREADABLE = "unreadable"
    MISFIT = "misfit"
    BEGS_THE_QUESTION = "begs_the_question"
    INCONSISTENT = "inconsistent"
    NOT_COMMONSENSE = "not_commonsense"
    IRRELEVANT = "irrelevant"


@dataclass(frozen=True, slots=True)
class AbducedRule:
    """One instance of a rule, with no variables. `origin` is the library rule's id, or the model's name."""

    id: str
    formula: str
    origin: str
    source_span: str | None
    commonsense: float
    relevance: float


@dataclass(frozen=True, slots=True)
class SetAside:
    formula: str
    objection: Objection


@dataclass(frozen=True, slots=True)
class Guess:
    """A model's vote. `share` is the majority's stated confidence, summed, over the number of votes."""

    leans: bool
    votes_for: int
    votes: int
    share: float


@dataclass(frozen=True, slots=True)
class Abduction:
    """`answer` is only ever the solver's, so it is None beside a `guess`.

    `needed` are the rules that the answer rests on, and `unused` the others that were kept. `solution` is the
    solver's last word on the contract with all of them.
    """

    id: str | int
    status: AbductionStatus
    answer: bool | None
    stopped: Stop
    solution: Solution
    needed: tuple[AbducedRule, ...] = ()
    unused: tuple[AbducedRule, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    guess: Guess | None = None
    usage: Usage | None = None
    recorded: Outcome | None = None
    not_recorded: str | None = None
