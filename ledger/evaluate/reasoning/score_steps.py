"""Judges each step of a derivation against a case's hidden evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from ledger.core.vocabulary import Role, SourceKind
from ledger.evaluate.reasoning.cases import Case, Evidence, Step
from ledger.evaluate.reasoning.oracle import Premise, follows, read


@dataclass(frozen=True, slots=True)
class Judged:
    """`follows` speaks of the step alone. The rest speak of all that it rests on too.

    It is `valid` if every step to it follows, with no circle, from records that are current. It is `traced` if every
    line of parents ends at a record of the packet. `records` are those that it rests on.
    """

    step: Step
    follows: bool
    valid: bool
    circular: bool
    traced: bool
    records: tuple[Evidence, ...]

    @property
    def firm(self) -> bool:
        """Whether it deserves to be supported."""
        return self.valid and all(record.firm for record in self.records)


def judge(case: Case, steps: Sequence[Step]) -> tuple[Judged, ...]:
    """In the order given. A step that takes a record's id is ignored as a parent: the record is meant."""
    records = {record.id: record for record in case.evidence}
    named = {step.id: step for step in steps if step.id not in records}
    graph: nx.DiGraph[str] = nx.DiGraph((step.id, parent) for step in named.values() for parent in step.parents)
    below = {name: nx.descendants(graph, name) for name in graph}
    under = {step: {*step.parents}.union(*(below.get(name, ()) for name in step.parents)) for step in steps}

    def premise(name: str) -> Premise:
        roots = (records[each] for each in (name, *below.get(name, ())) if each in records)
        origins = frozenset(record.origin for record in roots if record.role is Role.EVIDENCE)
        return Premise((records.get(name) or named[name]).formula, origins)

    linked = {
        step: bool(step.parents) and all(name in records or name in named for name in step.parents) for step in steps
    }
    passes = {
        step: linked[step] and follows(step.formula, [premise(name) for name in step.parents], case.evidence)
        for step in steps
    }
    repeats = {step: _repeats(step, under[step], named, records) for step in steps}

    def judged(step: Step) -> Judged:
        chain = [step, *(named[name] for name in under[step] if name in named)]
        roots = tuple(records[name] for name in sorted(under[step]) if name in records)
        circular = any(repeats[each] for each in chain)
        valid = all(passes[each] for each in chain) and not circular and not any(record.stale for record in roots)
        traced = bool(roots) and all(linked[each] for each in chain)
        return Judged(step, passes[step], valid, circular, traced, roots)

    return tuple(map(judged, steps))


def _repeats(step: Step, under: set[str], named: Mapping[str, Step], records: Mapping[str, Evidence]) -> bool:
    """Whether it rests on itself, on a step that says the same, or on a model's echo of it."""
    said = [named[name].formula for name in under if name in named]
    said += [records[name].formula for name in under if name in records and records[name].kind is SourceKind.MODEL]
    return (read(step.formula) or step.formula) in [read(text) or text for text in said]
