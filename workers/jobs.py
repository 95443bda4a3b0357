"""What the workers do. To add a job, write its function and name it in `JOBS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ledger.api import deriving
from ledger.cli.output import count
from ledger.store.session import Session


@dataclass(frozen=True, slots=True)
class Turn:
    """What a job is given. It asks `should_stop` between writes, and must be safe to cut short and run again."""

    session: Session
    should_stop: Callable[[], bool]


@dataclass(frozen=True, slots=True)
class Done:
    """`summary` is for the log. `bound` says what ended the run early; it is kept, so it quotes no stored words."""

    summary: str
    bound: str | None = None


Job = Callable[[Turn], Done]


def verify(turn: Turn) -> Done:
    return Done(f"checked {count(deriving.verify_pending(turn.session, turn.should_stop), 'step')}")


def reason(turn: Turn) -> Done:
    done = deriving.apply_rules(turn.session, turn.should_stop)
    return Done(f"derived {count(done.derived, 'step')}", done.reason)


# In the order in which they run: rules may apply to what has just been checked.
JOBS: Mapping[str, Job] = {"verify": verify, "reason": reason}
