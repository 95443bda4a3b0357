"""Working through a backlog with a model that may fail: on one text, or on all."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from ledger import llm
from ledger.db.session import Session
from ledger.llm import spending
from ledger.llm.calls import ModelFault
from ledger.llm.spending import model_for
from ledger.prose.ladder import prompts
from ledger.prose.ladder.rungs import Stopped

_Item = TypeVar("_Item")
_OF_ONE_TEXT = (ModelFault.CUT_OFF, ModelFault.REFUSAL, ModelFault.UNREADABLE)


def work_through(
    session: Session,
    model: llm.Model,
    items: Iterable[_Item],
    do: Callable[[_Item], int],
    failed: Callable[[_Item, ModelFault], None],
    should_stop: Callable[[], bool],
) -> int:
    """A fault that any item would meet ends the run, and is held against none."""
    done = 0
    failure: llm.ModelError | None = None
    for place, item in enumerate(items):
        if should_stop():
            break
        if not place:
            _raise_if_the_judge_is_still_down(session)
        try:
            done += do(item)
        except llm.ModelError as error:
            if _affects_all(session, model, error):
                raise
            failed(item, error.fault)
            failure = error
        except Stopped:
            break
    if failure:
        raise failure
    return done


def _raise_if_the_judge_is_still_down(session: Session) -> None:
    """Or each run would pay the proposer for a draft that cannot be graded."""
    judge = model_for(session, "judge")
    if judge and spending.last_fault(session, "judge") not in (None, *_OF_ONE_TEXT):
        _probe(judge)


def _affects_all(session: Session, proposer: llm.Model, error: llm.ModelError) -> bool:
    """An endpoint may fail on one text alone, and in any way. A call that holds no text of ours tells which it is."""
    if error.general or error.fault in (ModelFault.SPENDING_CAP, ModelFault.RATE_LIMITED):
        return True
    if error.fault in _OF_ONE_TEXT:
        return False
    try:
        _probe(proposer if proposer.calls and proposer.calls[-1].error else model_for(session, "judge") or proposer)
    except llm.ModelError:
        return True
    return False


def _probe(model: llm.Model) -> None:
    """Raises unless the endpoint is up. A poor reply shows that it is."""
    try:
        model.ask(prompts.PROBE, "ready?", purpose="probe")
    except llm.ModelError as error:
        if error.general or error.fault not in _OF_ONE_TEXT:
            raise
