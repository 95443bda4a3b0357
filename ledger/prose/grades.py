"""Shows stored prose steps to the graders that this process is set up with. No transaction is open while they read."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence

from ledger.core import verdicts
from ledger.core.checkers.chain import QUOTATION
from ledger.core.results import Outcome
from ledger.core.verification import Parent, StepToCheck, Verdict
from ledger.db.session import Session
from ledger.errors import LedgerError
from ledger.llm import ModelError, Settings, setbacks, spending
from ledger.llm.calls import ModelCall, ModelFault
from ledger.llm.spending import model_for
from ledger.prose.graders import entailment, guards
from ledger.prose.graders.judge import Judge
from ledger.prose.graders.panel import Panel

_log = logging.getLogger(__name__)
# The entailment model reads this many steps at once, and cannot be stopped while it does.
_BATCH_STEPS = 16
_BATCH_SECONDS = 1
# The signature of no graders, which have therefore abstained from nothing.
_NO_GRADERS = "none"


def grade(session: Session, node_ids: Sequence[int], submitted: Sequence[int]) -> list[Outcome]:
    """Grade those of some nodes that await it. If any gets a verdict, return what has become of the `submitted`."""
    found = [each for batch in _batches(session, node_ids, session.out_of_time) for each in batch]
    return _record(session, found, submitted)[1]


def grade_pending(session: Session, should_stop: Callable[[], bool]) -> Iterator[int]:
    """Grade every step that awaits it. After each batch, yield how many got a verdict."""
    for batch in _batches(session, None, should_stop):
        yield _record(session, batch)[0]


def any_await(session: Session) -> bool:
    """Whether these graders have yet to decide some step, or to give it up."""
    return bool(verdicts.steps_to_grade(session, _signature(_panel(session))))


def would_pass(session: Session, claim: str, parents: Sequence[str]) -> bool | None:
    """What the graders would say of a step, which is not stored. None if they cannot decide. A fault is raised."""
    step = StepToCheck(0, claim, None, tuple(Parent(0, text) for text in parents))
    (graded,) = _panel(session).grade([step])
    if graded.fault:
        raise graded.fault
    return graded.verdict.passed if graded.verdict else None


def setup_problem() -> str | None:
    """What is wrong with the judge's settings. No call is made with such settings, so none can log the fault."""
    try:
        Settings.from_env("judge")
    except LedgerError as error:
        return f"No prose step can pass, as the judge is set up wrongly: {error}"
    return None


def _panel(session: Session) -> Panel:
    revoked = verdicts.revoked(session) if "verifier" in session.roles else frozenset()
    try:
        model = model_for(session, "judge")
    except LedgerError as error:  # A judge that is set up wrongly is still one that must be heard.
        return Panel(revoked=revoked, outage=error)
    return Panel(entailment.configured(), Judge(model) if model else None, revoked)


def _signature(panel: Panel) -> str:
    """Differs for graders that might decide a step which these could not. To read it loads no model."""
    local = panel.entailment and (panel.entailment.source, entailment.RULE)
    graders = (
        QUOTATION.version(),
        guards.VERSION,
        local,
        panel.judge and (panel.judge.version, panel.judge.model.setup),
        sorted(panel.revoked),
    )
    return hashlib.sha256(repr(graders).encode()).hexdigest()[:16]


def _batches(session: Session, among: Sequence[int] | None, should_stop: Callable[[], bool]) -> Iterator[list[Verdict]]:
    """About a second's verdicts at a time. Steps that these graders cannot decide are noted as such."""
    panel = _panel(session)
    graders, warned, logged = _signature(panel), False, None
    for steps in _awaiting(session, graders, among):
        if should_stop():
            return
        batch: list[Verdict] = []
        undecided, began = [], time.monotonic()
        for graded in panel.grade(steps, may_probe=among is None):
            if graded.verdict:
                batch.append(graded.verdict)
            elif not graded.fault:
                undecided.append(graded.node_id)
            elif isinstance(graded.fault, ModelError) and graded.fault is not panel.outage:
                setbacks.note(session, "verify", graded.node_id, graded.node_id, graders, graded.fault.fault)
            if graded.fault and not warned:
                _log.warning("Steps in prose stay pending. %s", graded.fault)
                warned = True
            if should_stop():
                break
            if time.monotonic() - began > _BATCH_SECONDS:
                yield batch
                batch, began = [], time.monotonic()
        if panel.entailment and panel.entailment_worked != logged:
            logged = panel.entailment_worked
            _log_entailment(session.payer or session, panel.entailment.source, failed=not logged)
        if undecided:
            verdicts.abstain_from_grading(session, graders, undecided)
        yield batch


def _log_entailment(session: Session, model: str, *, failed: bool) -> None:
    """`ledger status` may run on another machine, and learns from this log that the model fails, or works again."""
    if failed or spending.last_fault(session, "entailment"):
        fault = ModelFault.OUTAGE if failed else None
        spending.log(session, ModelCall("entailment", "grade", "local", model, None, None, None, 0, fault))


def _awaiting(session: Session, graders: str, among: Sequence[int] | None) -> Iterator[Sequence[StepToCheck]]:
    after = 0
    while page := verdicts.steps_to_grade(session, graders, among=among, after=after):
        yield from (page[start : start + _BATCH_STEPS] for start in range(0, len(page), _BATCH_STEPS))
        if among is not None:
            return
        after = page[-1].node_id


def _record(session: Session, given: Sequence[Verdict], submitted: Sequence[int] = ()) -> tuple[int, list[Outcome]]:
    """Of two verdicts by models the later decides, so a pass is dropped if another process has graded the step."""
    if not given:
        return 0, []
    with session.transaction("verifier"):
        verdicts.judge(session, [])  # Takes the ledger's head, so that no verdict comes between the look and the write.
        steps = verdicts.steps_to_grade(session, _NO_GRADERS, among=[verdict.node_id for verdict in given])
        waiting = {step.node_id for step in steps}
        given = [verdict for verdict in given if verdict.node_id in waiting or not verdict.passed]
        return len(given), verdicts.judge(session, given, submitted)
