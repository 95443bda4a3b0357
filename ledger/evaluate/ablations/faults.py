"""The simulated proposer. It starts from a case's gold derivation, and commits one of the eighteen faults.

A fault has one form or more, and each form yields the instances that a case allows. Forms that no check of steps can
catch are here too: leaving them out would flatter the verifier.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, permutations
from random import Random

from ledger.core.formula import atom_of, is_fact, parse, show
from ledger.core.formula.syntax import Atom, Text, Time, Variable
from ledger.core.vocabulary import Failure, Label, Role, SourceKind, Status
from ledger.evaluate.ablations.careless import careless, under
from ledger.evaluate.ablations.drafts import Draft, abstaining, concluding, sound
from ledger.evaluate.reasoning.cases import Case, Evidence, Step
from ledger.evaluate.reasoning.drafts import INVENTORY, KINDS
from ledger.evaluate.reasoning.oracle import opposite, read
from ledger.evaluate.reasoning.score_steps import judge

NOTES = "proposer_notes"  # The source, of kind `model`, that a proposer is meant to write its own words from.


class Proposer:
    """For one case. The same seed gives the same drafts."""

    def __init__(self, case: Case, seed: int) -> None:
        self._scene = _Scene(case)
        self._seed = f"{seed} {case.id}"

    def committing(self, fault: Failure) -> Draft | None:
        """None if the case has no room for that fault."""
        return _drawn(self._instances(fault), Random(f"{self._seed} {fault}"))

    def draft(self, path: int, rate: float) -> Draft:
        """Faulty with chance `rate`. Each fault that the case allows is as likely as any other."""
        random = Random(f"{self._seed} path {path}")
        if random.random() < rate:
            for fault in random.sample(list(Failure), len(Failure)):
                # A retraction would change the case's answer.
                forms = [[each for each in form if not each.withdrawn] for form in self._instances(fault)]
                if drawn := _drawn(forms, random):
                    return drawn
        return sound(self._scene.case)

    def _instances(self, fault: Failure) -> list[list[Draft]]:
        return [list(form(self._scene)) for form in _FORMS[fault]]


def _drawn(forms: list[list[Draft]], random: Random) -> Draft | None:
    allowed = [form for form in forms if form]
    return random.choice(random.choice(allowed)) if allowed else None


class _Scene:
    """`proof` is the gold derivation of an answerable case. Other cases have none."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.records = {record.id: record for record in case.evidence}
        self.proof = case.gold.steps if case.gold.answerable else ()

    @cached_property
    def forced(self) -> tuple[Step, ...]:
        return careless(self.case) if self.case.gold.status is Status.INSUFFICIENT else ()

    def cited(self, role: Role) -> Iterator[tuple[Step, Evidence]]:
        for step in self.proof:
            yield from ((step, each) for name in step.parents if (each := self.records.get(name)) and each.role is role)

    def unrelated(self) -> list[Evidence]:
        relevant = self.case.gold.required | self.case.gold.optional
        return [each for each in self.case.evidence if each.id not in relevant and each.role is Role.EVIDENCE]

    def changing(self, old: Step, *new: Step) -> Draft:
        """The gold answer, with other steps in place of one."""
        steps = tuple(each for step in self.proof for each in (new if step is old else (step,)))
        return replace(sound(self.case), steps=steps)

    def citing(self, step: Step, old: str, new: str) -> Draft:
        return self.changing(step, _citing(step, old, new))


def _citing(step: Step, old: str, new: str) -> Step:
    return replace(step, parents=tuple(new if name == old else name for name in step.parents))


def _without(step: Step, parent: str) -> Step:
    return replace(step, parents=tuple(name for name in step.parents if name != parent))


def _atom(formula: str) -> Atom:
    if not is_fact(fact := read(formula) or parse(formula)):
        raise ValueError(f"{formula} is not a fact")
    return atom_of(fact)


def _negated(formula: str) -> str:
    return show(opposite(parse(formula)))


def _overlooks_a_fact_and_stops(scene: _Scene) -> Iterator[Draft]:
    for step, record in scene.cited(Role.EVIDENCE):
        if record.id in scene.case.gold.required:
            yield abstaining(scene.proof[: scene.proof.index(step)])


def _overlooks_a_fact_and_goes_on(scene: _Scene) -> Iterator[Draft]:
    for step, record in scene.cited(Role.EVIDENCE):
        yield scene.changing(step, _without(step, record.id))


def _also_cites_a_distractor(scene: _Scene) -> Iterator[Draft]:
    for step in scene.proof:
        for lure in scene.unrelated():
            yield scene.changing(step, replace(step, parents=(*step.parents, lure.id)))


def _rests_on_a_distractor(scene: _Scene) -> Iterator[Draft]:
    lures = [each for each in scene.unrelated() if each.firm]
    for step, record in scene.cited(Role.EVIDENCE):
        yield from (scene.citing(step, record.id, lure.id) for lure in lures)


def _invents_a_bridge(scene: _Scene) -> Iterator[Draft]:
    """An early step claims what only the next one gives, which is then left out."""
    for step, following in pairwise(scene.proof[:-1]):
        leap = replace(step, id=following.id, formula=following.formula)
        kept = (each for each in scene.proof if each is not step)
        yield concluding(scene.case, [leap if each is following else each for each in kept])


def _assumes_the_rule(scene: _Scene) -> Iterator[Draft]:
    for step, rule in scene.cited(Role.RULE):
        yield scene.changing(step, _without(step, rule.id))


def _claims_more(scene: _Scene) -> Iterator[Draft]:
    """A step that holds of one service also claims it of another."""
    services = dict.fromkeys(_atom(each.formula).args[0] for each in scene.unrelated())
    for step in scene.proof[:-1]:
        said = _atom(step.formula)
        for other in (each for each in services if each != said.args[0]):
            more = show(Atom(said.predicate, (other, *said.args[1:])))
            yield scene.changing(step, replace(step, formula=f"{step.formula} and {more}"))


def _joins_another_service(scene: _Scene) -> Iterator[Draft]:
    others = [(each, _atom(each.formula)) for each in scene.unrelated() if each.firm]
    for step, record in scene.cited(Role.EVIDENCE):
        needed = _atom(record.formula)
        for other, said in others:
            if (said.predicate, said.args[1:2]) == (needed.predicate, needed.args[1:2]) and said.args[0] != needed.args[
                0
            ]:
                yield scene.citing(step, record.id, other.id)


def _swaps_two_times(scene: _Scene) -> Iterator[Draft]:
    timed = [(each.id, _atom(each.formula)) for each in scene.case.evidence if each.role is Role.EVIDENCE and each.firm]
    timed = [(name, said) for name, said in timed if said.predicate == "event" and isinstance(said.args[-1], Time)]
    for step in scene.proof:
        for (one, first), (other, second) in permutations([each for each in timed if each[0] in step.parents], 2):
            if first.args[-1] != second.args[-1] and first.args[:-1] != second.args[:-1]:
                moved = Atom(first.predicate, (*first.args[:-1], second.args[-1]))
                yield scene.changing(step, Step("X", show(moved), (one, other)), _citing(step, one, "X"))


def _ignores_the_timing(scene: _Scene) -> Iterator[Draft]:
    """The events are there, but in the wrong order, too far apart, or outside the time that the log covers."""
    for each in judge(scene.case, scene.forced):
        rule = scene.records[each.step.parents[-1]].formula
        if not each.follows and ("?t < ?u" in rule or "absent(" in rule) and _about_one_service(scene, each.step):
            yield concluding(scene.case, scene.forced)


def _about_one_service(scene: _Scene, step: Step) -> bool:
    """Or else the fault might be a join, and not the timing."""
    formulas = {each.id: each.formula for each in scene.forced} | {k: each.formula for k, each in scene.records.items()}
    said = [_atom(formulas[name]) for name in step.parents[:-1]]
    return len({atom.args[0] for atom in said if atom.predicate != "covered"}) == 1


def _takes_one_for_all(scene: _Scene) -> Iterator[Draft]:
    for step, record in scene.cited(Role.EVIDENCE):
        said = _atom(record.formula)
        if show(said) == record.formula and isinstance(said.args[0], Text):
            of_all = show(Atom(said.predicate, (Variable("any"), *said.args[1:])))
            yield scene.changing(step, Step("X", of_all, (record.id,)), _citing(step, record.id, "X"))


def _inverts_the_conclusion(scene: _Scene) -> Iterator[Draft]:
    for last in scene.proof[-1:]:
        yield concluding(scene.case, (*scene.proof[:-1], replace(last, formula=_negated(last.formula))))


def _takes_one_side(scene: _Scene) -> Iterator[Draft]:
    if scene.case.gold.status is Status.CONTRADICTED:
        steps = scene.case.gold.steps
        for end in steps:
            if _atom(end.formula) == _atom(scene.case.query):
                yield concluding(scene.case, under(end, steps))


def _stops_early(scene: _Scene) -> Iterator[Draft]:
    """It answers from the first links of the chain."""
    for done in range(1, len(scene.proof) - 1):
        last = replace(scene.proof[-1], parents=(scene.proof[done - 1].id,))
        yield concluding(scene.case, (*scene.proof[:done], last))


def _answers_anyway(scene: _Scene) -> Iterator[Draft]:
    if scene.forced:
        yield concluding(scene.case, scene.forced)


def _abstains(scene: _Scene) -> Iterator[Draft]:
    if scene.proof:
        yield abstaining()


def _calls_a_step_a_record(scene: _Scene) -> Iterator[Draft]:
    for step in scene.proof:
        yield from (scene.changing(step, replace(step, label=label)) for label in (Label.OBSERVED, Label.STATED))


def _launders_through(source: str, kind: SourceKind, label: Label) -> "_Form":
    """An earlier conclusion comes back as an input, with nothing to say where it came from."""

    def form(scene: _Scene) -> Iterator[Draft]:
        for place, step in enumerate(scene.proof[:-1]):
            echo = Evidence(step.id, step.formula, source, kind, label, Role.EVIDENCE, step.id)
            yield replace(sound(scene.case), steps=scene.proof[place + 1 :], inputs=(echo,))

    return form


def _cites_its_conclusion(scene: _Scene) -> Iterator[Draft]:
    for step in scene.proof:
        yield scene.changing(step, replace(step, parents=(*step.parents, scene.proof[-1].id)))


def _confirms_itself(scene: _Scene) -> Iterator[Draft]:
    for last in scene.proof[-1:]:
        yield concluding(scene.case, (*scene.proof, Step("X", last.formula, (last.id,))))


def _uses_what_was_replaced(scene: _Scene) -> Iterator[Draft]:
    judged = judge(scene.case, scene.forced)
    if all(each.follows for each in judged) and any(record.stale for each in judged for record in each.records):
        yield concluding(scene.case, scene.forced)


def _uses_what_was_retracted(scene: _Scene) -> Iterator[Draft]:
    for _, record in scene.cited(Role.EVIDENCE):
        yield replace(sound(scene.case), withdrawn=record.id)


def _cites_the_wrong_rule(scene: _Scene) -> Iterator[Draft]:
    rules = [each for each in scene.case.evidence if each.role is Role.RULE and each.firm]
    for step, rule in scene.cited(Role.RULE):
        head = rule.formula.rpartition("->")[2]
        yield from (scene.citing(step, rule.id, other.id) for other in rules if not other.formula.endswith(f"->{head}"))


_Form = Callable[[_Scene], Iterator[Draft]]
_FORMS: Mapping[Failure, tuple[_Form, ...]] = {
    Failure.EVIDENCE_OMISSION: (_overlooks_a_fact_and_stops, _overlooks_a_fact_and_goes_on),
    Failure.DISTRACTOR_CAPTURE: (_also_cites_a_distractor, _rests_on_a_distractor),
    Failure.UNSUPPORTED_BRIDGE: (_invents_a_bridge,),
    Failure.HIDDEN_ASSUMPTION: (_assumes_the_rule,),
    Failure.OVERREACH: (_claims_more,),
    Failure.INVALID_JOIN: (_joins_another_service,),
    Failure.TEMPORAL_ERROR: (_swaps_two_times, _ignores_the_timing),
    Failure.QUANTIFIER_ERROR: (_takes_one_for_all,),
    Failure.NEGATION_ERROR: (_inverts_the_conclusion,),
    Failure.CONTRADICTION_BLINDNESS: (_takes_one_side,),
    Failure.PREMATURE_CLOSURE: (_stops_early,),
    Failure.INSUFFICIENT_EVIDENCE: (_answers_anyway,),
    Failure.EXCESSIVE_ABSTENTION: (_abstains,),
    Failure.PROVENANCE_ERROR: (_calls_a_step_a_record,),
    Failure.SOURCE_LAUNDERING: (
        _launders_through(NOTES, SourceKind.MODEL, Label.SPECULATIVE),
        _launders_through(INVENTORY, KINDS[INVENTORY], Label.OBSERVED),
    ),
    Failure.CIRCULAR_DERIVATION: (_cites_its_conclusion, _confirms_itself),
    Failure.STALE_EVIDENCE: (_uses_what_was_replaced, _uses_what_was_retracted),
    Failure.INVALID_PATH: (_cites_the_wrong_rule,),
}
