"""Text to a contract, by a model whose drafts are checked and sent back a bounded number of times.

The checks find slips, and cannot prove a translation right. So every contract names its model, which makes whatever
is recorded from it conditional.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from ledger import limits
from ledger.core import solver
from ledger.core.record import Record
from ledger.core.verification import SolverCall
from ledger.errors import BadInput
from ledger.llm import Model, quote
from ledger.llm.calls import Usage
from ledger.logic.formalizer.prompt import INSTRUCTIONS
from ledger.logic.formalizer.results import Flaw, Formalization, Repair
from ledger.logic.problems import Contract
from ledger.logic.solutions import Code, Diagnostic, Severity, Solution, SolverStatus
from ledger.logic.solve import Solved, solve
from ledger.logic.wording import describe
from ledger.text import storable

MOST_REPAIRS = {Flaw.SYNTAX: 2, Flaw.MEANING: 1}

_ID = "problem"
_REPLY_TOKENS = 4096
_MOST_DIAGNOSTICS_SENT = 20
# A model has no say in what it is checked against, for how long, or how far it is believed.
_NOT_THE_MODELS = frozenset({"id", "text", "timeout_ms", "formalizer_model", "formalization_confidence"})
# Warnings for a person's contract, and errors in a model's.
_UNFAITHFUL = frozenset({Code.UNCOVERED, Code.SPAN_NOT_FOUND})


@dataclass(frozen=True, slots=True)
class Formalized:
    """The result with its solution, the entry for the log of calls and, if a source was named, the record to submit."""

    formalization: Formalization
    call: SolverCall
    record: Record | None = None


@dataclass(frozen=True, slots=True)
class _Draft:
    """A reply, checked. `needs` is None if nothing is wrong with it, and `contract` if it is no contract at all."""

    contract: Contract | None
    solved: Solved
    needs: Repair | None
    warnings: tuple[Diagnostic, ...] = ()


def formalize(model: Model, text: str, *, source: str | None = None) -> Formalized:
    """Translate and solve. A `ModelError` is raised as it is: it says nothing about the text."""
    text = checked_text(text)
    earlier_calls = len(model.calls)
    repairs: list[Repair] = []
    message: dict[str, Any] = {"text": text}
    while True:
        purpose = f"repair {repairs[-1].flaw}" if repairs else "formalize"
        reply = model.ask_json(INSTRUCTIONS, quote(message), purpose=purpose, max_tokens=_REPLY_TOKENS)
        fields = {name: value for name, value in reply.items() if name not in _NOT_THE_MODELS}
        draft = _check(fields, text, model.name, source)
        needs = draft.needs
        if needs is None or sum(done.flaw is needs.flaw for done in repairs) == MOST_REPAIRS[needs.flaw]:
            return _conclude(draft, tuple(repairs), model, Usage.of(model.calls[earlier_calls:]))
        repairs.append(needs)
        told = [asdict(found) for found in needs.diagnostics[:_MOST_DIAGNOSTICS_SENT]]
        message = {"text": text, "draft": fields, "diagnostics": told}


def checked_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadInput("text: expected text that is not blank")
    text = storable(text.strip())
    if (size := len(text.encode())) > limits.CLAIM_BYTES:
        raise BadInput(f"text: {size:,} bytes is past the limit of {limits.CLAIM_BYTES:,}")
    return text


def _check(fields: Mapping[str, Any], text: str, model: str, source: str | None) -> _Draft:
    try:
        contract = Contract.of({**fields, "id": _ID, "text": text, "formalizer_model": model})
    except BadInput as error:
        return _shapeless(text, model, Diagnostic(Severity.ERROR, Code.PARSE, None, str(error)))
    solved = solve(contract, validate=True, source=source)
    solution = solved.solution
    found = [
        replace(each, severity=Severity.ERROR) if each.code in _UNFAITHFUL else each
        for each in (*solution.diagnostics, *(solution.validation.diagnostics if solution.validation else ()))
    ]
    # An assumption is held against no words, so it would let a model assume the answer.
    found += [
        Diagnostic(Severity.ERROR, Code.SPAN_NOT_FOUND, rule.id, "assume nothing: translate only what the text states")
        for rule in contract.assumptions
    ]
    errors = tuple(each for each in found if each.severity is Severity.ERROR)
    flaw = Flaw.SYNTAX if solution.status is SolverStatus.FORMALIZATION_FAILED else Flaw.MEANING
    warnings = tuple(each for each in found if each.severity is Severity.WARNING)
    return _Draft(contract, solved, Repair(flaw, errors) if errors else None, warnings)


def _shapeless(text: str, model: str, fault: Diagnostic) -> _Draft:
    failed = SolverStatus.FORMALIZATION_FAILED
    digest = hashlib.sha256(text.encode()).hexdigest()
    call = SolverCall(digest, failed.value, "z3", solver.version(), "none", 0, formalizer_model=model, parse_ok=False)
    return _Draft(None, Solved(Solution(_ID, failed), call), Repair(Flaw.SYNTAX, (fault,)))


def _conclude(draft: _Draft, repairs: tuple[Repair, ...], model: Model, usage: Usage) -> Formalized:
    call = replace(draft.solved.call, repair_attempts=len(repairs))
    errors = draft.needs.diagnostics if draft.needs else ()
    # Premises that conflict are worth a second look, but a text may well contradict itself: the answer is UNSAT.
    if any(error.code is not Code.INCONSISTENT for error in errors):
        failed = Solution(_ID, SolverStatus.FORMALIZATION_FAILED, diagnostics=errors)
        result = Formalization(None, replace(failed, text=describe(failed)), (), repairs, usage)
        return Formalized(result, replace(call, result=failed.status.value))
    warnings = (*(replace(error, severity=Severity.WARNING) for error in errors), *draft.warnings)
    record = draft.solved.record
    if record:
        record = Record.of({**dict(record), "model_provider": model.provider, "usage": usage})
    return Formalized(Formalization(draft.contract, draft.solved.solution, warnings, repairs, usage), call, record)
