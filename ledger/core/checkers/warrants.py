"""Finds what a valid step really stands on, so that its writer gains nothing by how it is put.

The step's *ground* is the inputs and derived facts under it, seen through every other derived formula. Each part of
its claim is proved again from the ground, and what that proof cannot do without is its *support*.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ledger import limits
from ledger.core.checkers.findings import Premise, Proof
from ledger.core.checkers.instances import conjuncts
from ledger.core.checkers.words import own_words
from ledger.core.formula import free_variables, is_fact, uses_finite_sets
from ledger.core.formula.syntax import Comparison, Connective, Formula, Not, Quantified
from ledger.core.verification import Lemma, Parent, Part, StepToCheck, Warrant, Watch
from ledger.core.vocabulary import Transform


class Prover(Protocol):
    def clash(self, nodes: Sequence[Parent]) -> str | None:
        """Why the nodes cannot all be true, or None if they can."""

    def refutes(self, claim: Formula, nodes: Sequence[Parent]) -> bool:
        """True only if the claim is shown not to follow."""

    def prove(self, part: Formula, nodes: Sequence[Parent]) -> Proof | None:
        """A proof from nodes of which none can be left out."""


class Undecided(Exception):
    """The prover cannot tell."""


@dataclass(frozen=True, slots=True)
class Warranted:
    warrant: Warrant
    watches: tuple[Watch, ...]


def ground_of(
    step: StepToCheck, is_own_ground: Callable[[Formula, list[Parent]], bool] = lambda *_: False
) -> list[Parent]:
    if len(step.beneath) > limits.GROUND_NODES:
        raise Undecided
    nodes = _by_id(step)
    ground, waiting = {}, [parent.node_id for parent in step.parents]
    seen = set(waiting)
    while waiting:
        node = nodes[waiting.pop()]
        if node.formula is None:
            continue
        if not node.parent_ids or is_own_ground(node.formula, [nodes[each] for each in node.parent_ids]):
            ground[node.node_id] = node
        else:
            waiting += set(node.parent_ids) - seen
            seen.update(node.parent_ids)
    return [ground[node_id] for node_id in sorted(ground)]


def warrant(step: StepToCheck, claim: Formula, prover: Prover) -> Warranted | str:
    """For a claim that follows from its parents, which are consistent. A text says why its ground is not."""
    ground = ground_of(step)
    found = _from_ground(step, claim, ground, prover)
    if found is None and any(parent.parent_ids for parent in step.parents):
        # A formula that does not follow from its own parents is there on a grader's word, if it stands at all.
        found = _from_ground(step, claim, ground_of(step, prover.refutes), prover)
    if found is None:
        raise Undecided
    return found


def irredundant(nodes: Sequence[Parent], proof: Proof, prove: Callable[[Sequence[Parent]], Proof | None]) -> Proof:
    """Leave out each node that can be, the newest first. So the result does not depend on the first proof."""
    kept = list(nodes)
    for node in reversed(nodes):
        rest = [each for each in kept if each is not node]
        if other := proof if node.node_id not in proof.node_ids else prove(rest):
            kept, proof = rest, other
    return proof


def _from_ground(step: StepToCheck, claim: Formula, ground: Sequence[Parent], prover: Prover) -> Warranted | str | None:
    if any(parent.parent_ids for parent in step.parents) and (clash := prover.clash(ground)):
        return clash
    proofs = {}
    for part in conjuncts(claim):
        if (proof := prover.prove(part, ground)) is None:
            return None
        proofs[part] = proof
    formulas = {node.node_id: node.formula for node in ground if node.formula}
    support = {node_id for proof in proofs.values() for node_id in proof.node_ids}
    parts, lemmas = _numbered(claim, proofs)
    needless = tuple(_needless(step, support))
    # PostgreSQL reads a step that names no parts as one use of all its parents, or as a conjunction of them.
    found = _transform(claim, proofs, formulas)
    is_one_use = _is_clause(claim) or (found is Transform.CONJUNCTION and isinstance(claim, Connective))
    if is_one_use and support == formulas.keys() and not lemmas and not needless:
        parts = ()
    own = any(
        own_words(part, (formulas[each] for each in (formulas if _is_calculation(part) else proof.node_ids)), proof)
        for part, proof in proofs.items()
    )
    watches = tuple(dict.fromkeys(watch for proof in proofs.values() for watch in proof.watches))
    return Warranted(Warrant(parts, lemmas, needless, own, None if found is step.transform else found), watches)


def _numbered(claim: Formula, proofs: Mapping[Formula, Proof]) -> tuple[tuple[Part, ...], tuple[Lemma, ...]]:
    """Each part keeps its own lemmas. The claim itself is none."""
    parts: list[Part] = []
    lemmas: list[Lemma] = []
    for part, proof in proofs.items():
        places: dict[Premise, int] = {}
        premises = proof.premises
        for fact, needs in proof.lemmas.items():
            if fact == claim:
                premises = needs
            else:
                lemmas.append(Lemma(fact, _cited(needs, places)))
                places[fact] = -len(lemmas)
        parts.append(Part(_cited(premises, places), _is_clause(part)))
    return tuple(parts), tuple(lemmas)


def _cited(premises: Sequence[Premise], places: Mapping[Premise, int]) -> tuple[int, ...]:
    return tuple(sorted({each if isinstance(each, int) else places[each] for each in premises}))


def _needless(step: StepToCheck, support: set[int]) -> Iterator[int]:
    needed = set(support)
    for node_id, node in sorted(_by_id(step).items()):
        if not needed.isdisjoint(node.parent_ids):
            needed.add(node_id)
    return (parent.node_id for parent in step.parents if parent.node_id not in needed)


def _by_id(step: StepToCheck) -> dict[int, Parent]:
    return {node.node_id: node for node in (*step.beneath, *step.parents)}


def _is_clause(formula: Formula, positive: bool = True) -> bool:
    """Whether it says one thing, and could not be written as a conjunction."""
    match formula:
        case Not(operand):
            return _is_clause(operand, not positive)
        case Quantified(_, _, body):
            return _is_clause(body, positive)
        case Connective("->", (left, right)):
            return positive and _is_clause(left, False) and _is_clause(right)
        case Connective(sign, operands):
            return sign == ("or" if positive else "and") and all(_is_clause(each, positive) for each in operands)
    return True


def _is_calculation(part: Formula) -> bool:
    """`5 > 3` has no support. It may compare the values of its ground, and takes no root from them."""
    return isinstance(part, Comparison) and not free_variables(part) and not uses_finite_sets(part)


def _transform(claim: Formula, proofs: Mapping[Formula, Proof], formulas: Mapping[int, Formula]) -> Transform | None:
    """Known only for a claim of facts that parents state, or for one fact that rules of one kind give."""
    used = {transform for proof in proofs.values() for transform in proof.transforms}
    if is_fact(claim) and len(used) == 1:
        return used.pop()
    stated = {part for formula in formulas.values() for part in conjuncts(formula) if is_fact(part)}
    return Transform.CONJUNCTION if stated >= proofs.keys() else None
