"""Adds to abduction what needs a database: the metered proposer, recording a result, and the log of solver calls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ledger.core.verdicts import log_calls
from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable
from ledger.llm import Model, spending
from ledger.logic.abduction import argos
from ledger.logic.abduction.results import Abduction, AbductionOptions, Library
from ledger.logic.problems import Contract
from ledger.rules import passes


def abduce(
    session: Session,
    problem: Contract | Mapping[str, Any],
    *,
    library: Library | Mapping[str, Any] | None = None,
    options: AbductionOptions | None = None,
    record: bool = False,
    source: str | None = None,
) -> Abduction:
    if record != bool(source and source.strip()) or (source is not None and not record):
        raise BadInput("record and source go together: the source is whose words the constraints are")
    if record:
        session.require("writer")
    contract = Contract.of(problem)
    rules = proposer(session) if library is None else Library.of(library)
    found = argos.abduce(contract, rules, AbductionOptions.of(options or {}), source)
    outcome = None
    try:
        if found.record:
            outcome = passes.derive(session, found.record)
    finally:
        log_calls(session, [replace(found.call, derivation_id=outcome.derivation_id if outcome else None)])
    return replace(found.abduction, recorded=outcome)


def proposer(session: Session) -> Model:
    if model := spending.model_for(session, "proposer"):
        return model
    raise Unavailable("abduction needs rules: give a library, or set LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL")
