"""Has the judge model label a sample. No transaction is open while it reads."""

from collections.abc import Callable

from ledger import progress
from ledger.audit.blind import queries, reports
from ledger.audit.blind.auditor import Auditor
from ledger.audit.blind.samples import Labelled, ReviewPacket
from ledger.core.vocabulary import Grader
from ledger.db.session import Session
from ledger.errors import Unavailable
from ledger.llm import ModelError, setbacks
from ledger.llm.calls import ModelFault
from ledger.llm.spending import model_for
from ledger.prose.faults import work_through

# These say that the next call will fare no better. Any other fault may be one packet's, and must not hold up the rest.
_OUT_OF_REACH = (ModelFault.OUTAGE, ModelFault.TIMEOUT, ModelFault.RATE_LIMITED, ModelFault.SPENDING_CAP)
_TRIES_IN_A_ROW = 3


def judge(session: Session, sample_id: int) -> Labelled:
    """Label the items that no model has. Each label is committed as it comes, so a run that is cut short resumes."""
    waiting = reports.packets(session, sample_id, unlabelled=True, grader=Grader.MODEL)
    model = model_for(session, "judge")
    if model is None:
        raise Unavailable("this needs a judge: set LEDGER_JUDGE_URL and LEDGER_JUDGE_MODEL")
    auditor, labelled, unreached, fault = Auditor(model), 0, 0, None
    for packet in progress.each("labelling", waiting):
        try:
            label = auditor.label(packet)
        except ModelError as error:
            fault, unreached = str(error), unreached + 1 if error.fault in _OUT_OF_REACH else 0
            if unreached == _TRIES_IN_A_ROW:
                break
            continue
        if label:
            reports.label(session, [label])
            labelled, unreached = labelled + 1, 0
    return Labelled(reports.sample(session, sample_id), labelled, len(waiting) - labelled, fault=fault)


def challenge(session: Session, should_stop: Callable[[], bool]) -> int:
    """For a worker: have the judge label its recent daily samples. Returns how many labels it gave."""
    model = model_for(session, "judge")
    if model is None:
        return 0
    auditor, given_up = Auditor(model), setbacks.given_up(session, "challenge", model.setup)

    def failed(packet: ReviewPacket, fault: ModelFault) -> None:
        setbacks.note(session, "challenge", packet.item_id, packet.item_id, model.setup, fault)

    def label(packet: ReviewPacket) -> bool:
        if found := auditor.label(packet):
            reports.label(session, [found])
        return bool(found)

    waiting = [packet for packet in queries.challenges(session) if packet.item_id not in given_up]
    return work_through(session, model, waiting, label, failed, should_stop)
