"""A formula as a system sees it: in the formula language, or as rules about valves with fictional names."""

from dataclasses import dataclass
from enum import StrEnum
from random import Random

from ledger.evaluate.names import Names
from ledger.evaluate.two_sat.families import Clauses, variables_of


class Form(StrEnum):
    FORMULAS = "formulas"
    WORDS = "words"


_REPLY = (
    'Reply with one JSON object. If they cannot: {"decision": "UNSAT"}. If they can: {"decision": "SAT", "witness": '
    '{"NAME": true, ...}}, where the witness meets every rule and gives '
)
_QUESTIONS = {
    Form.FORMULAS: f"Each variable is true or false. Can all the rules hold at once? {_REPLY}each variable its value.",
    Form.WORDS: (
        f"Each valve is open or shut. Can all the rules hold at once? {_REPLY}each valve true if open, false if shut."
    ),
}
_SENTENCES = (
    "{a} is {a_holds} or {b} is {b_holds}, or both.",
    "If {a} is {a_fails}, then {b} is {b_holds}.",
    "{a} must be {a_holds} whenever {b} is {b_fails}.",
    "It cannot be that {a} is {a_fails} while {b} is {b_fails}.",
)


@dataclass(frozen=True, slots=True)
class Rendered:
    """All that a system sees. `variables` are in the order of their numbers."""

    id: str
    form: Form
    question: str
    variables: tuple[str, ...]
    rules: tuple[str, ...]


def render(case: str, clauses: Clauses, form: Form, random: Random) -> Rendered:
    """Twins that are given the same random state get the same names and sentences, and so texts of one length."""
    numbers = variables_of(clauses)
    if form is Form.FORMULAS:
        names = {number: f"x{number}" for number in numbers}
        rules = [" or ".join(f"not x{-each}" if each < 0 else f"x{each}" for each in clause) for clause in clauses]
    else:
        fictional = Names(random)
        names = {number: fictional.person() for number in numbers}
        rules = [
            random.choice(_SENTENCES).format(
                a=names[abs(a)],
                a_holds=_state(a),
                a_fails=_state(-a),
                b=names[abs(b)],
                b_holds=_state(b),
                b_fails=_state(-b),
            )
            for a, b in clauses
        ]
    return Rendered(case, form, _QUESTIONS[form], tuple(names.values()), tuple(rules))


def _state(literal: int) -> str:
    return "open" if literal > 0 else "shut"
