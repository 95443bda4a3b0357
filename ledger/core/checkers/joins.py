"""Find the ways in which premises hold among facts. Proofs and the search for a model both rest on this."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from ledger.core.checkers.parents import Met, Parents
from ledger.core.checkers.premises import Each, Opaque, Part, Plan, Test, Window
from ledger.core.checkers.values import (
    Binding,
    Fact,
    Gap,
    Literal,
    Signed,
    Value,
    Var,
    compare,
    evaluate,
    ground,
    match,
)
from ledger.core.checkers.work import Work

_Owner = TypeVar("_Owner")


class Facts:
    """Facts in the order in which they were added."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.order: list[Fact] = []
        self._known: set[Fact] = set()
        self._index: dict[Hashable, list[Fact]] = defaultdict(list)
        for fact in facts:
            self.add(fact)

    def __contains__(self, fact: Fact) -> bool:
        return fact in self._known

    def add(self, fact: Fact) -> None:
        if fact not in self._known:
            self.order.append(fact)
            self._known.add(fact)
            for entry in _entries(fact):
                self._index[entry].append(fact)

    def truncate(self, size: int) -> None:
        while len(self.order) > size:
            fact = self.order.pop()
            self._known.remove(fact)
            for entry in _entries(fact):
                self._index[entry].pop()

    def candidates(self, pattern: Literal, binding: Binding) -> Sequence[Fact]:
        """Facts of the pattern's key, among which are all that match it."""
        fact = ground(pattern, binding)
        if not isinstance(fact, Gap):
            return [fact] if fact in self._known else []
        key = pattern.key
        fewest = self._index.get(key, [])
        for position, arg in enumerate(pattern.args):
            if len(fewest) > 1 and not isinstance(value := evaluate(arg, binding), Gap):
                fewest = min(fewest, self._index.get((key, position, value), []), key=len)
        return fewest


def _entries(fact: Fact) -> list[Hashable]:
    key = fact.key
    return [key, *[(key, position, value) for position, value in enumerate(fact.args)]]


class Triggers(Generic[_Owner]):
    """Which plans a new fact can take part in, so that only those are tried again."""

    def __init__(self, plans: Iterable[tuple[Plan, _Owner]], work: Work) -> None:
        self._work = work
        self._index: dict[Hashable, list[tuple[Literal, _Owner]]] = defaultdict(list)
        for steps, owner in plans:
            work.spend(1 + len(steps))
            for step in steps:
                if isinstance(step, Signed):
                    self._index[step.key if isinstance(ground(step, {}), Gap) else step].append((step, owner))

    def of(self, fact: Fact) -> Iterator[tuple[_Owner, Binding]]:
        for premise, owner in (*self._index.get(fact, ()), *self._index.get(fact.key, ())):
            self._work.spend()
            if (binding := match(premise, fact, {})) is not None:
                yield owner, binding


class Solution(NamedTuple):
    binding: Binding
    certain: bool = True


class Matcher:
    """Given `values` to try for unbound variables, it finds only what certainly holds, as a proof needs.

    Given none, it misses nothing that may hold, as a model needs: such variables stay unbound, and a premise that
    cannot be decided leaves the solution uncertain.
    """

    def __init__(self, facts: Facts, parents: Parents, work: Work, values: Callable[[], Iterable[Value]] | None):
        self._facts = facts
        self._parents = parents
        self._work = work
        self._values = values

    def solutions(self, steps: Plan, binding: Binding) -> Iterator[Solution]:
        """The facts must not change while these are being taken."""
        return (solution for met, solution in self.progress(steps, binding) if met == len(steps))

    def progress(self, steps: Plan, binding: Binding) -> Iterator[tuple[int, Solution]]:
        """Every partial solution, with the number of steps that it meets. A loop, as a rule can be very long."""
        stack = [iter([Solution(binding)])]
        while stack:
            solution = next(stack[-1], None)
            if solution is None:
                stack.pop()
            elif solution.certain or self._values is None:
                met = len(stack) - 1
                self._work.spend()
                yield met, solution
                if met < len(steps):
                    stack.append(self._extend(steps[met], solution))

    def _extend(self, step: Part | Each, so_far: Solution) -> Iterator[Solution]:
        binding, certain = so_far
        if isinstance(step, Signed):
            for fact in self._facts.candidates(step, binding):
                self._work.spend()
                if (extended := match(step, fact, binding)) is not None:
                    yield Solution(extended, certain)
        elif isinstance(step, Test):
            yield from tested(step, so_far)
        elif isinstance(step, Each):
            if step.variable in binding or self._values is None:
                yield so_far
            else:
                yield from (Solution({**binding, step.variable: value}, certain) for value in self._values())
        elif isinstance(step, Opaque):
            yield Solution(binding, False)
        elif isinstance(judged := self._parents.judge(step, binding), Met):
            if isinstance(step, Window) and step.result and judged.result:
                yield from tested(Test("=", step.result, judged.result), so_far)
            else:
                yield so_far
        elif not judged.certain:
            yield Solution(binding, False)


def tested(test: Test, so_far: Solution) -> list[Solution]:
    binding, certain = so_far
    left, right = evaluate(test.left, binding), evaluate(test.right, binding)
    if test.sign == "=":
        for target, value in ((test.left, right), (test.right, left)):
            if isinstance(target, Var) and target not in binding and not isinstance(value, Gap):
                return [Solution({**binding, target: value}, certain)]
    holds = compare(test.sign, left, right)
    return [] if holds is False else [Solution(binding, certain and holds is True)]
