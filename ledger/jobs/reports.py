"""How the scheduled work stands."""

from dataclasses import dataclass
from datetime import datetime

from ledger.llm.calls import ModelFault, ModelRole


@dataclass(frozen=True, slots=True)
class Backlog:
    """What waits for a worker and, in `awaiting_grader`, the pending steps that no exact verifier can decide.

    `window_ended` says that a window of time which a rule was waiting out is over.
    """

    unread_changes: int
    window_ended: bool
    awaiting_checker: int
    awaiting_grader: int


@dataclass(frozen=True, slots=True)
class JobReport:
    """`failed_tries` and `error` date from after the last success. The last `bounded_runs` ended early, at `bound`."""

    name: str
    holder: str | None
    held_since: datetime | None
    last_success_at: datetime | None
    next_due_at: datetime | None
    overdue: bool
    parked: bool
    failed_tries: int
    error: str | None
    bounded_runs: int
    bound: str | None


@dataclass(frozen=True, slots=True)
class FailingModel:
    """A role whose last call failed, and how many have failed since one succeeded."""

    role: ModelRole
    provider: str
    model: str
    fault: ModelFault
    failed_at: datetime
    failed_calls: int


@dataclass(frozen=True, slots=True)
class WorkReport:
    """Work is `stuck` if there are `problems`. Each says what is wrong and what to do."""

    stuck: bool
    problems: tuple[str, ...]
    backlog: Backlog
    jobs: tuple[JobReport, ...]
    queued_questions: int
    awaiting_review: int
    failing_models: tuple[FailingModel, ...]
    rules_set_aside: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Workload:
    """Of a whole database. The backlog is of changes that reasoning has not read."""

    backlog_ledgers: int
    backlog_changes: float
    overdue_ledgers: int
    parked_jobs: int
    lock_waits: int
    longest_write_seconds: float
    waiting_questions: int
    given_up_texts: int
