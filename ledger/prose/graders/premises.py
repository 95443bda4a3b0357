"""A step as each grader is shown it. A formal node is its formula, since nothing checks the words beside one."""

from dataclasses import replace

from ledger.core.formula import show
from ledger.core.verification import Parent, StepToCheck
from ledger.prose.graders import guards, numbers
from ledger.prose.graders.entailment import Shown
from ledger.prose.graders.speech import Speech

# A longer excerpt would make the step too long for a model, though its parent's claim may be all that it needs.
_EXCERPT_CHARACTERS = 1000
_TURN_CHARACTERS = 500


def for_the_judge(step: StepToCheck) -> tuple[str, list[str]]:
    claim, premises = _shown(step, spaced=False)
    spoken = [each for each in (step.turn_before, *step.parents) if each and each.is_passage]
    return claim, premises + [
        f"The words of {each.source}, "
        + (f"on {each.timestamp:%A %Y-%m-%d}" if each.timestamp else "the turn before")
        + f": {each.claim}"
        for each in spoken
    ]


def as_words(step: StepToCheck) -> Shown:
    """For graders that know only English, `rate_limited` is two words and not an identifier."""
    claim, premises = _shown(step, spaced=True)
    is_speech = all(parent.is_passage and Speech.of(parent).speaker for parent in step.parents)
    return Shown(claim, premises + numbers.lemmas(claim, premises), is_speech)


def objection(step: StepToCheck) -> guards.Objection | None:
    """The turn before may meet an objection, but it raises none."""
    if all(parent.is_passage and not guards.can_read(parent.claim) for parent in step.parents):
        return None
    speeches = [Speech.of(parent) for parent in step.parents]
    if all(parent.is_passage for parent in step.parents) and len({each.speaker for each in speeches}) == 1:
        words = " ".join(each.words for each in speeches)
        earlier = Speech.of(step.turn_before).speaker if step.turn_before else None
        if (speaker := speeches[0].speaker) and (found := guards.wrong_speaker(step.claim, words, speaker, earlier)):
            return found
    found = guards.objection(*as_words(alone(step))[:2])
    return guards.objection(*as_words(step)[:2]) if found and step.turn_before else found


def alone(step: StepToCheck) -> StepToCheck:
    return replace(step, turn_before=None)


def _shown(step: StepToCheck, *, spaced: bool) -> tuple[str, list[str]]:
    def said(node: StepToCheck | Parent) -> str:
        if node.formula is None:
            return node.claim
        return show(node.formula).replace("_", " ") if spaced else show(node.formula)

    premises = []
    if (turn := step.turn_before) and len(turn.claim) <= _TURN_CHARACTERS:
        premises.append(Speech.of(turn, step.parents[0]).retold())
    for parent in step.parents:
        if parent.is_passage:
            speech = Speech.of(parent, step.turn_before)
            premises += [speech.occasion(), speech.retold()]
            continue
        premises.append(said(parent))
        if parent.excerpt and len(parent.excerpt) <= _EXCERPT_CHARACTERS:
            premises.append(parent.excerpt)
    return said(step), list(dict.fromkeys([*premises, *step.assumptions]))
