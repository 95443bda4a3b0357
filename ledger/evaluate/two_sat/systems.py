"""The systems under test. Each is given only what is rendered, and gives a decision with a witness."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ledger.errors import BadInput
from ledger.evaluate.runs import Journal
from ledger.evaluate.two_sat.texts import Rendered
from ledger.llm import Model, ModelError
from ledger.llm.replies import json_object
from ledger.logic.problems import Constraint, Contract
from ledger.logic.solve import solve

_DECISIONS = {"SAT": True, "UNSAT": False, "UNKNOWN": None}
_MAX_TOKENS = 16_384  # Room to reason aloud: a tight limit would measure the limit.


@dataclass(frozen=True, slots=True)
class Response:
    """`satisfiable` is None where the system decided nothing. The witness is as given: scoring judges its values."""

    satisfiable: bool | None = None
    witness: Mapping[str, object] | None = None


Responses = Mapping[str, Response | None]
"""By the case's id. None stands for a provider's error. A case that is absent was not put to the system."""


def as_answer(case: str, response: Response | None) -> dict[str, object]:
    """As `read_answer` reads it."""
    if response is None:
        return {"id": case, "error": "no reply"}
    decision = next(word for word, said in _DECISIONS.items() if said is response.satisfiable)
    return {"id": case, "decision": decision, "witness": response.witness}


def ask_gate(shown: Rendered) -> Response:
    rules = (Constraint(id=f"rule-{n}", source_span=rule, formula=rule) for n, rule in enumerate(shown.rules, 1))
    solution = solve(Contract(id=shown.id, constraints=tuple(rules))).solution
    return Response(_DECISIONS.get(solution.status), solution.witness)


def ask_model(shown: Rendered, model: Model, journal: Journal) -> Response | None:
    """None where no whole reply came. The journal keeps the reply's own words, which are read afresh each run."""
    rules = "\n".join(shown.rules)
    reply = journal.answer(
        shown.id,
        lambda: model.ask(shown.question, rules, purpose="eval two-sat", max_tokens=_MAX_TOKENS),
        seen=shown,
    )
    if reply is None:
        return None
    with suppress(ModelError, BadInput):
        return _response(json_object(str(reply)))
    return Response()


def read_answer(fields: Mapping[str, Any]) -> Response | None:
    """A line of an answers file. None where it reports an error in place of an answer."""
    if unknown := fields.keys() - {"decision", "witness", "error"}:
        raise BadInput(f"{min(unknown)[:80]}: unknown field. An answer has id, decision and witness, or id and error.")
    if fields.get("error") is not None:
        if fields.get("decision") is not None:
            raise BadInput("error: it cannot go with a decision")
        return None
    if not isinstance(fields.get("witness"), dict | None):
        raise BadInput("witness: expected an object that gives each variable true or false")
    return _response(fields)


def _response(fields: Mapping[str, Any]) -> Response:
    decision, witness = fields.get("decision"), fields.get("witness")
    if not isinstance(decision, str) or decision.upper() not in _DECISIONS:
        raise BadInput("decision: expected SAT, UNSAT or UNKNOWN")
    return Response(_DECISIONS[decision.upper()], witness if isinstance(witness, dict) else None)
