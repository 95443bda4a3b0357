"""Adds to the formalizer what needs a database: the metered model, recording a result, and the log."""

from dataclasses import replace

from ledger.db.session import Session
from ledger.errors import Unavailable
from ledger.llm.spending import model_for
from ledger.logic import gate
from ledger.logic.formalizer import drafts
from ledger.logic.formalizer.results import Formalization


def formalize(session: Session, text: str, solve: bool, record: bool, source: str | None) -> Formalization:
    gate.require_recordable(session, record, source)
    model = model_for(session, "proposer")
    if model is None:
        raise Unavailable("formalizing needs a proposer: set LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL")
    done = drafts.formalize(model, text, source=source)
    result = done.formalization
    outcome = gate.submit_and_log(session, done.record, done.call)
    if result.solution and (solve or record or result.contract is None):
        return replace(result, solution=replace(result.solution, recorded=outcome))
    return replace(result, solution=None)
