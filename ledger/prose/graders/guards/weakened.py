"""Guards against stating plainly what a parent only hedges, reports, plans or has no record of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ledger.core.vocabulary import Failure
from ledger.prose.graders.guards import lexicon
from ledger.prose.graders.guards.clauses import Clause, Mark, clauses
from ledger.prose.graders.guards.objections import Objection
from ledger.prose.graders.guards.words import content


@dataclass(frozen=True, slots=True)
class _Guard:
    """A claim that rests on a clause with `mark` must have that mark or one of `kept_by`, if it `applies`."""

    mark: Mark
    kept_by: frozenset[Mark]
    applies: Callable[[Clause], bool]
    objection: Objection


_HEDGES = frozenset({Mark.MAYBE, Mark.REPORTED, Mark.NO_RECORD})
_MAYBE = Objection("hedge", Failure.OVERREACH, 'a parent says only that this may be so. Keep its "may" or "probably"')
_PLAN = Objection(
    "plan",
    Failure.OVERREACH,
    "a parent says only that this was planned or tried. Say that, or cite evidence that it was done",
)
SOME_MADE_ALL = Objection(
    "some",
    Failure.QUANTIFIER_ERROR,
    'a parent says this of only some. Keep its quantity, or say "at least one"',
)
_GUARDS = (
    _Guard(
        Mark.NO_RECORD,
        _HEDGES,
        lambda claim: claim.has(lexicon.NEGATIVE),
        Objection(
            "no_record",
            Failure.NEGATION_ERROR,
            "no record of a thing does not show that it did not happen. Say that none was found, and where",
        ),
    ),
    _Guard(
        Mark.REPORTED,
        _HEDGES,
        lambda claim: True,
        Objection(
            "report",
            Failure.PROVENANCE_ERROR,
            "a parent says only that someone said this. Say who said it, or cite evidence of the thing itself",
        ),
    ),
    _Guard(Mark.PLANNED, _HEDGES | {Mark.FUTURE, Mark.CAN}, lambda claim: not claim.has(lexicon.NEGATIVE), _PLAN),
    _Guard(Mark.FUTURE, _HEDGES | {Mark.PLANNED}, lambda claim: claim.has(lexicon.PAST), _PLAN),
    _Guard(Mark.MAYBE, _HEDGES | {Mark.CAN}, lambda claim: True, _MAYBE),
    _Guard(Mark.CAN, _HEDGES, lambda claim: claim.has(lexicon.ALWAYS), _MAYBE),
    _Guard(
        Mark.USUALLY,
        _HEDGES | {Mark.CAN, Mark.SOME},
        lambda claim: True,
        Objection(
            "usually",
            Failure.QUANTIFIER_ERROR,
            'a parent says only that this happens at times. Keep its "usually" or "sometimes"',
        ),
    ),
    _Guard(
        Mark.SOME, _HEDGES | {Mark.CAN, Mark.USUALLY}, lambda claim: not claim.has(lexicon.EXISTENTIAL), SOME_MADE_ALL
    ),
)
# Degrees within one mark: the claim has the stronger word, and no parent does.
_DEGREES = (
    (Mark.SOME, lexicon.MOST, SOME_MADE_ALL),
    (Mark.MAYBE, lexicon.PROBABLY, _MAYBE),
    (Mark.USUALLY, lexicon.MOST_TIMES, _GUARDS[-2].objection),
)


def strengthened(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    for guard in _GUARDS:
        if guard.mark in claim.marks or not guard.applies(claim):
            continue
        if _rests_on(claim, parents, guard.mark, claim.marks & guard.kept_by) and not _bridged(
            claim, parents, guard.mark
        ):
            return guard.objection
    for mark, stronger, objection in _DEGREES:
        if not claim.has(stronger) or any(parent.has(lexicon.STRONG) for parent in parents):
            continue
        if _rests_on(claim, parents, mark, frozenset()):
            return objection
    return None


def unmet_condition(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    """The claim is what a rule concludes, and the rule's condition is only reported, hedged or planned."""
    giving = [
        parent for parent in parents if parent.words and len(parent.words & claim.words) > 0.6 * len(parent.words)
    ]
    if len(giving) != 1 or not giving[0].condition or claim.condition or claim.marks:
        return None
    rest = [parent for parent in parents if parent is not giving[0]]
    for condition in clauses(giving[0].condition)[:4]:
        # "Some disks are full" does meet "if a disk is full".
        if (found := strengthened(condition, rest)) and found.failure is not Failure.QUANTIFIER_ERROR:
            return found
    return None


def dropped_scope(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    """What holds in mice, or on staging, is said to hold."""
    for parent in parents:
        if (claim.marks - parent.marks) & {Mark.MAYBE, Mark.CAN, Mark.SOME}:
            continue
        scope = lexicon.SETTING.search(parent.text) or (
            parent.has(lexicon.FINDING) and lexicon.WHERE.search(parent.text)
        )
        if not scope or parent.condition or content(scope[0]) & (claim.words | content(claim.condition)):
            continue
        finding = parent.words - content(scope[0])
        shared = finding & claim.words
        # Another parent may say it outright, or say more of the setting.
        settled = any(
            shared <= p.words or content(scope[0]) <= p.words
            for p in parents
            if p is not parent and not p.has(lexicon.SETTING)
        )
        if len(shared) >= max(2, 0.6 * len(finding)) and not settled:
            return Objection("scope", Failure.OVERREACH, "a parent says this only of one setting. Say where it holds")
    return None


def _rests_on(claim: Clause, parents: Sequence[Clause], mark: Mark, hedges: frozenset[Mark]) -> bool:
    """Whether the claim repeats a clause that has the mark, in words that no clause without the mark gives.

    The claim's `hedges` stand in for the mark, unless the parent has them too: "Sam says some" is not "Sam says all".
    """
    qualified = [parent for parent in parents if mark in parent.marks]
    if not qualified:
        return False
    weak = {mark} | (_HEDGES | {Mark.PLANNED}) - claim.marks
    plain = [parent for parent in parents if parent.words & claim.words and not parent.marks & weak]
    if mark is Mark.NO_RECORD:  # Only a denial can give a denial.
        plain = [parent for parent in plain if parent.has(lexicon.NEGATIVE)]
    described = frozenset().union(*(parent.words for parent in plain))
    stated = claim.words & described
    # The claim's own words, which no parent has: "the rotation was scheduled" made "the rotation happened".
    novel = claim.words.difference(stated, *(parent.words for parent in qualified))
    past = {parent.words & claim.words for parent in plain if parent.has(lexicon.PAST)}
    for parent in qualified:
        shared = parent.words & claim.words
        if not shared or hedges - parent.marks or (mark is Mark.SOME and not _quantifies(parent, claim)):
            continue
        repeats = len(shared) >= 0.6 * len(parent.words) or len(shared) >= max(2, 0.6 * len(claim.words))
        # "Checkout is broken" is repeated too by "a service that uses the API is broken", if checkout uses the API.
        repeats = repeats or (mark is not Mark.SOME and parent.words <= shared | described)
        if shared <= stated:
            if mark is Mark.PLANNED and novel & lexicon.DONE and not any(shared <= words for words in past):
                return True
        elif repeats or claim.words - stated - lexicon.DONE <= shared:
            return True
        elif mark is Mark.NO_RECORD or (mark in _HEDGES and not stated and not claim.words & _frame(parent)):
            return True  # The claim is in other words, but it has nothing else to rest on.
    return False


def _frame(parent: Clause) -> frozenset[str]:
    """The words around what a clause reports or hedges. A claim that has them is about the report itself."""
    return content(parent.text) - parent.words


def _quantifies(parent: Clause, claim: Clause) -> bool:
    """Whether the claim generalises over what the parent has only some of.

    "Some workers failed" bears on "the workers failed". "Ann ate some cake" bears only on a claim about all of it.
    """
    cue = lexicon.SOME.search(parent.text)
    if cue is None or claim.has(lexicon.UNIVERSAL):
        return True
    is_subject = not content(parent.text[: cue.start()]) - content("only")
    return is_subject and not claim.condition and len(parent.words & claim.words) >= min(2, len(parent.words))


def _bridged(claim: Clause, parents: Sequence[Clause], mark: Mark) -> bool:
    """Whether a parent licenses the step, as "the log records every login" does. A model or a person judges those."""
    for parent in parents:
        if mark.value.search(parent.condition) and parent.words & claim.words:
            return True
        speaker = mark is Mark.REPORTED and lexicon.OF_ONESELF.match(parent.text)
        if speaker and content(speaker[1]) and content(speaker[1]) <= claim.words:  # It is no hearsay.
            return True
        if mark is Mark.REPORTED and (parent.has(lexicon.VOUCHED) or lexicon.VOUCHED.search(parent.condition)):
            if mark not in parent.marks or parent.has(lexicon.WHATEVER) or parent.condition:
                return True
        elif mark not in parent.marks and mark is Mark.NO_RECORD and parent.has(lexicon.COMPLETE):
            if parent.has(lexicon.RECORDING):
                return True
        elif mark is Mark.PLANNED and parent.has(lexicon.CARRIED_OUT) and not parent.has(lexicon.NEGATIVE):
            return True
    return False
