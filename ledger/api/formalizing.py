"""Adds to the formalizer what needs a database: the metered model, recording a result, and the log."""

from dataclasses import replace

from ledger.api import solving
from ledger.api.metering import model_for
from ledger.errors import Unavailable
from ledger.propose import formalizer
from ledger.records.formalizations import Formalization
from ledger.store.session import Session


def formalize(session: Session, text: str, solve: bool, record: bool, source: str | None) -> Formalization:
    solving.require_recordable(session, record, source)
    model = model_for(session, "proposer")
    if model is None:
        raise Unavailable("formalizing needs a proposer: set LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL")
    done = formalizer.formalize(model, text, source=source)
    result = done.formalization
    outcome = solving.submit_and_log(session, done.record, done.call)
    if result.solution and (solve or record or result.contract is None):
        return replace(result, solution=replace(result.solution, recorded=outcome))
    return replace(result, solution=None)
