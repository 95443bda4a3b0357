"""What the workers do. To add a job, write its function and name it in `JOBS`."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ledger.audit.blind import reports
from ledger.cli.output import count
from ledger.db.session import Session
from ledger.jobs import work
from ledger.llm import Settings
from ledger.prose import grades
from ledger.rules import passes
from ledger.search import queries
from ledger.search.meaning import settings as meaning
from ledger.search.meaning import steps

_EMBEDDING_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Turn:
    """What a job is given. It must be safe to cut short and run again.

    It asks `should_stop` between writes, and `should_yield` wherever stopping would waste nothing.
    """

    session: Session
    should_stop: Callable[[], bool]
    should_yield: Callable[[], bool]


@dataclass(frozen=True, slots=True)
class Done:
    """`summary` is for the log. `bound` says what ended the run early; it is kept, so it quotes no stored words.

    With `more`, it has work left, even if the ledger does not change.
    """

    summary: str
    bound: str | None = None
    more: bool = False


Job = Callable[[Turn], Done]


def verify(turn: Turn) -> Done:
    checked = work.verify_pending(turn.session, turn.should_yield)
    return Done(f"checked {count(checked, 'step')}", more=grades.any_await(turn.session))


def reason(turn: Turn) -> Done:
    done = passes.apply_rules(turn.session, turn.should_stop, turn.should_yield)
    queries.index_words(turn.session, turn.should_yield)  # So that the next search need not.
    return Done(f"derived {count(done.derived, 'step')}", None if done.set_aside else done.reason)


def answer(turn: Turn) -> Done:
    from ledger.prose import ask  # A worker with no proposer should not wait for its imports.

    return Done(f"answered {count(ask.answer_queued(turn.session, turn.should_stop, turn.should_yield), 'question')}")


def propose(turn: Turn) -> Done:
    from ledger.prose import ask, evidence

    drawn = ask.derive_from_new_prose(turn.session, turn.should_stop, turn.should_yield)
    return Done(f"drew {count(drawn, 'conclusion')}", more=bool(evidence.new_evidence(turn.session, 1)))


def remember(turn: Turn) -> Done:
    from ledger.memory import worker

    stored = worker.remember_new(turn.session, turn.should_yield)
    return Done(f"stored {count(stored, 'memory', 'memories')}", more=worker.any_unread(turn.session))


def embed(turn: Turn) -> Done:
    """Recall works without it, so a model that is down is no failure. Nor may a backlog keep the other jobs waiting."""
    deadline = time.monotonic() + _EMBEDDING_SECONDS
    try:
        done = steps.embed(turn.session, on_page=lambda _: turn.should_yield() or time.monotonic() > deadline)
    except meaning.ModelDown:
        return Done("embedded nothing, as the model cannot be used", more=True)
    return Done(f"embedded {count(done, 'text')}", more=time.monotonic() > deadline)


def sample(turn: Turn) -> Done:
    """The worker is a producer too, so the database decides what is due, and with which seed."""
    drawn = ", ".join(
        f"{one.kind} sample {one.sample_id} (size {one.size:,})" for one in reports.draw_due(turn.session)
    )
    return Done(f"drew {drawn or 'no sample'}")


def challenge(turn: Turn) -> Done:
    from ledger.audit.blind import judge

    return Done(f"labelled {count(judge.challenge(turn.session, turn.should_yield), 'item')}")


# In the order in which they run: rules may apply to what has just been checked, answers may cite what they derive,
# and a sample may take any of it.
JOBS: Mapping[str, Job] = {
    "verify": verify,
    "reason": reason,
    "answer": answer,
    "propose": propose,
    "remember": remember,
    "sample": sample,
    "challenge": challenge,
    "embed": embed,
}
_NEED_A_PROPOSER = ("answer", "propose", "remember")


def within_reach() -> list[str]:
    """A worker does not lease a job whose model it lacks, or it would use up another worker's tick."""
    lacking = _NEED_A_PROPOSER * (Settings.from_env("proposer") is None)
    lacking += ("challenge",) * (not os.environ.get("LEDGER_JUDGE_URL") or bool(grades.setup_problem()))
    lacking += ("embed",) * (meaning.source_of(meaning.EMBEDDING) is None)
    return [name for name in JOBS if name not in lacking]


def may_ask_a_model(job: str, session: Session) -> bool:
    if job == "verify":
        return bool(os.environ.get("LEDGER_JUDGE_URL")) and grades.any_await(session)
    return job in (*_NEED_A_PROPOSER, "challenge")
