"""Climbs the ladder for one question: the gate, then each path with its challenges and repairs, then the choice."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from ledger import limits
from ledger.core.record import Record, RecordUsage, Step
from ledger.core.results import Outcome
from ledger.core.vocabulary import Label, Status
from ledger.llm.calls import Usage
from ledger.prose.answers import Attempt, Ladder, ProseAnswer, Rung
from ledger.prose.ladder import challenges, drafts
from ledger.prose.ladder.answers import SERVED, as_it_stands
from ledger.prose.ladder.challenges import Contest
from ledger.prose.ladder.effort import effort_for
from ledger.prose.ladder.parties import Brief, Desk, Draft, Proposer, Setback
from ledger.prose.questions import Known

PRODUCER = "prose-ladder"
VERSION = "1"

_NOTHING_FOUND = "any supported or conditional evidence that shares a word with the question"
_NOTHING_NAMED = "evidence from which an answer follows"
# Of two paths that conclude nothing, the one that says what is missing helps more than the one that failed.
_BEST_FIRST = [
    *(status for status in Status if status not in (Status.VERIFICATION_FAILED, Status.REJECTED)),
    Status.VERIFICATION_FAILED,
    Status.REJECTED,
]


class Stopped(Exception):
    """The caller asked to stop. What was submitted stays logged, and submitting it again adds no node."""


def climb(
    brief: Brief,
    proposer: Proposer,
    desk: Desk,
    *,
    tier: int,
    ladder: Ladder,
    trigger: str | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> ProseAnswer:
    """`trigger` is logged in place of the question. What the proposer or the desk raises is not caught."""
    return _Climb(brief, proposer, desk, tier, ladder, trigger or brief.question, should_stop).run()


@dataclass(frozen=True, slots=True)
class _Try:
    """A draft as it was submitted, and what came of it."""

    steps: tuple[Step, ...]
    outcome: Outcome
    answer: ProseAnswer


class _Climb:
    def __init__(
        self,
        brief: Brief,
        proposer: Proposer,
        desk: Desk,
        tier: int,
        ladder: Ladder,
        trigger: str,
        should_stop: Callable[[], bool],
    ) -> None:
        self._brief, self._proposer, self._desk = brief, proposer, desk
        self._tier, self._trigger, self._should_stop = tier, trigger, should_stop
        self._effort = effort_for(tier, ladder)
        self._attempts: list[Attempt] = []
        self._contests: dict[str, Contest | None] = {}
        self._first_call = self._calls_logged = len(proposer.calls)
        self._path = self._repair = 0

    def run(self) -> ProseAnswer:
        missing = self._gate()
        answer = self._insufficient(missing).answer if missing else self._choose(self._paths())
        return replace(answer, attempts=tuple(self._attempts), usage=Usage.of(self._proposer.calls[self._first_call :]))

    def _gate(self) -> tuple[str, ...]:
        if not self._brief.evidence:
            return (_NOTHING_FOUND,)
        return self._proposer.missing(self._brief) if Rung.SUFFICIENCY in self._effort.rungs else ()

    def _paths(self) -> list[ProseAnswer]:
        answers: list[ProseAnswer] = []
        # After an alternative has been found, another path could only be a rewording that slips past it.
        while self._path < self._effort.paths and not any(answer.alternatives for answer in answers):
            self._path += 1
            answers.append(self._walk())
        return answers

    def _walk(self) -> ProseAnswer:
        """One path. A repair starts from the steps that passed, which it is shown as stored nodes."""
        brief = self._brief
        setbacks: list[Setback] = []
        self._repair = 0
        while True:
            if self._should_stop():
                raise Stopped
            tried = self._try(drafts.settled(self._proposer.propose(brief, self._path, setbacks), brief), brief)
            if not tried.outcome.refused or self._repair == self._effort.repairs:
                return tried.answer
            invalid = next((step for step in tried.steps if step.node_id == tried.outcome.failed_node), None)
            setback = Setback(invalid, tried.answer.reason or "")
            if setback in setbacks:
                return tried.answer
            setbacks.append(setback)
            brief = replace(brief, evidence=(*brief.evidence, *self._still_valid(tried.outcome, brief)))
            self._repair += 1

    def _still_valid(self, outcome: Outcome, brief: Brief) -> list[Known]:
        nodes = (self._desk.why(node_id).nodes[0] for node_id in sorted(set(outcome.nodes.values()) - brief.node_ids))
        return [
            Known(
                node_id=node.node_id,
                claim=node.claim,
                formula=node.formula,
                excerpt=None,
                label=node.epistemic_label,
                status=node.status,
                source=None,
                timestamp=None,
            )
            for node in nodes
            if node.claim and node.status in SERVED
        ]

    def _try(self, draft: Draft, brief: Brief) -> _Try:
        if stray := drafts.stray_citation(draft, brief):
            reason = f"step {stray[0].node_id} cites {stray[1]!r}, which the model was not shown"
            return self._submit(drafts.confined(draft.steps, brief), reason=reason)
        if not draft.steps and draft.answer_id is None:
            return self._insufficient(draft.missing_evidence or (_NOTHING_NAMED,))
        steps, contest = self._challenged(draft, brief)
        if contest is None:
            return self._submit(steps, draft.answer_id)
        alternatives = (contest.alternative,)
        if contest.established:
            return self._insufficient(("evidence that decides between two conclusions",), draft, alternatives)
        if steps:
            steps = (*steps[:-1], steps[-1].model_copy(update={"epistemic_label": Label.SPECULATIVE}))
        return self._submit(steps, draft.answer_id, alternatives=alternatives)

    def _challenged(self, draft: Draft, brief: Brief) -> tuple[tuple[Step, ...], Contest | None]:
        steps, rungs = draft.steps, self._effort.rungs & {Rung.MINIMAL_SUPPORT, Rung.COUNTER_DERIVATION}
        if not rungs or challenges.would_fail(steps, brief, self._desk):
            return steps, None
        if steps and Rung.MINIMAL_SUPPORT in rungs:
            steps = challenges.minimal_support(steps, brief, self._proposer, self._desk)
        if Rung.COUNTER_DERIVATION not in rungs or (steps and challenges.is_formal(steps, brief)):
            return steps, None
        conclusion = _conclusion(draft, brief)
        if conclusion not in self._contests:
            self._contests[conclusion] = challenges.contest(conclusion, self._brief, self._proposer, self._desk)
        return steps, self._contests[conclusion]

    def _insufficient(
        self, missing: tuple[str, ...], draft: Draft | None = None, alternatives: tuple[str, ...] = ()
    ) -> _Try:
        """A `draft` that was withheld is logged among the alternatives."""
        if draft and draft.steps:
            alternatives = (drafts.words_of(draft.steps[-1]), *alternatives)
        return self._submit((), missing=missing, alternatives=alternatives)

    def _submit(
        self,
        steps: tuple[Step, ...],
        answer_id: int | None = None,
        *,
        missing: tuple[str, ...] = (),
        alternatives: tuple[str, ...] = (),
        reason: str | None = None,
    ) -> _Try:
        """Each call to the proposer is charged to one record: the next."""
        calls = self._proposer.calls[self._calls_logged :]
        self._calls_logged += len(calls)
        outcome = self._desk.submit(
            Record(
                producer=PRODUCER,
                producer_version=VERSION,
                model_provider=self._proposer.provider,
                model_version=self._proposer.name,
                usage=RecordUsage.of(asdict(Usage.of(calls))),
                question_or_trigger=_marked(self._trigger, self._brief) if missing or alternatives else self._trigger,
                consequence_tier=self._tier,
                missing_evidence=missing,
                alternative_conclusions=alternatives,
                derived_nodes=steps,
            )
        )
        reason = (reason or outcome.reason) if outcome.refused else None
        self._attempts.append(
            Attempt(outcome.derivation_id, self._path, self._repair, outcome.status, outcome.failure, reason)
        )
        answer = ProseAnswer(
            outcome.status,
            outcome.derivation_id,
            self._tier,
            node_id=None if outcome.refused else outcome.nodes[steps[-1].node_id] if steps else answer_id,
            reason=reason,
            failure=outcome.failure,
            missing_evidence=missing,
            alternatives=alternatives,
        )
        return _Try(steps, outcome, answer)

    def _choose(self, ends: Sequence[ProseAnswer]) -> ProseAnswer:
        """The best status wins. Agreement only chooses among conclusions that passed, and raises nothing."""
        answers: list[tuple[ProseAnswer, int | None]] = []
        for end in ends:
            if end.node_id is None:
                answers.append((end, None))
            else:
                proof = self._desk.why(end.node_id)
                answer = as_it_stands(end, proof)
                answers.append((answer, proof.nodes[0].belief_id if answer.status in SERVED else None))
        votes = Counter(belief_id for _, belief_id in answers if belief_id)
        best, belief_id = min(answers, key=lambda each: (_BEST_FIRST.index(each[0].status), -votes[each[1] or 0]))
        others = {other: answer.node_id for answer, other in answers if other and other != belief_id}
        return replace(
            best,
            paths=len(ends),
            agreeing=votes[belief_id or 0],
            other_node_ids=tuple(node_id for node_id in others.values() if node_id),
        )


def _marked(trigger: str, brief: Brief) -> str:
    """A proposer's remarks may reword any node that it was shown. With these marks, erasing one reaches the record."""
    if not brief.evidence:
        return trigger
    marks = "\nShown: " + " ".join(f"[ledger:{node_id}]" for node_id in sorted(brief.node_ids))
    return trigger.encode()[: limits.CLAIM_BYTES - len(marks)].decode(errors="ignore") + marks


def _conclusion(draft: Draft, brief: Brief) -> str:
    if draft.steps:
        return drafts.words_of(draft.steps[-1])
    return next(known.claim for known in brief.evidence if known.node_id == draft.answer_id)
