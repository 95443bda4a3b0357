"""Working through a backlog with a model that may fail: on one text, or on all."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from ledger import llm
from ledger.db.session import Session
from ledger.llm import probes, spending
from ledger.llm.calls import ModelFault
from ledger.llm.spending import model_for
from ledger.prose.ladder.rungs import Stopped

_Item = TypeVar("_Item")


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
    if judge and spending.last_fault(session, "judge") not in (None, *probes.OF_ONE_TEXT):
        probes.probe(judge)


def _affects_all(session: Session, proposer: llm.Model, error: llm.ModelError) -> bool:
    failed = proposer if proposer.calls and proposer.calls[-1].error else model_for(session, "judge") or proposer
    return probes.affects_all(failed, error)
