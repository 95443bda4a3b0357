"""Why no rule answers a question: which premises are met, which lack evidence, and which the evidence denies."""

from collections import deque
from collections.abc import Sequence

from ledger.core.formula import free_variables, is_fact, negate, show, substitute
from ledger.core.formula.syntax import Aggregate, Comparison, Formula, Wildcard
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.agenda import Rulebook
from ledger.rules.clauses import Bind, Clause, Condition, Pattern, bind, schedule
from ledger.rules.counts import independent
from ledger.rules.joins import apply
from ledger.rules.premises import Bindings, Premise
from ledger.rules.windows import Unmet, Windows

# This is an explanation for a person, not a proof: it follows only so many questions, and so many partial matches.
MOST_QUESTIONS = 40
MOST_MATCHES = 50
MOST_SHOWN = 3

# Values for a clause's variables, and the facts that gave them.
_Partial = tuple[Bindings, tuple[Formula, ...]]


class Gaps:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rulebook = Rulebook(queries.rules(session))
        self._windows = Windows(session, queries.bookmark(session).now)
        self._facts: dict[Pattern, list[Premise]] = {}
        self._contradicted: set[Formula] = set()
        self._asked: set[Pattern] = set()
        self._questions: deque[Pattern] = deque()
        self._established: list[Formula] = []
        self._missing: list[Formula] = []
        self._unmet: list[Formula] = []

    @property
    def established(self) -> tuple[str, ...]:
        return _shown(self._established)

    @property
    def missing(self) -> tuple[str, ...]:
        return _shown(self._missing)

    @property
    def unmet(self) -> tuple[str, ...]:
        return _shown(self._unmet)

    def explore(self, literal: Pattern) -> None:
        """Follow the rules that could show or refute a literal, then those that could give what they lack."""
        sides = [literal, negate(literal)] if is_fact(literal) else [literal]
        self._asked.update(sides)
        self._questions.extend(sides)
        self._follow_questions()

    def explore_premises(self, clauses: Sequence[Clause]) -> None:
        for clause in clauses:
            self._follow(clause, {})
        self._follow_questions()

    def _follow_questions(self) -> None:
        for _ in range(MOST_QUESTIONS):
            if not self._questions:
                return
            question = self._questions.popleft()
            for clause in self._rulebook.concluding(question):
                if (bindings := bind(clause.head, question)) is not None:
                    self._follow(clause, bindings)

    def _follow(self, clause: Clause, bindings: Bindings) -> None:
        partials: list[_Partial] = [(bindings, ())]
        for operation in clause.plan(bindings).operations:
            if isinstance(operation, Condition):
                partials = self._test(operation, partials)
            elif clause.at_least:
                self._count(clause, _filled(operation, bindings))
            else:
                partials = self._match(operation, partials)
        for known, facts in partials[:MOST_SHOWN]:
            self._established.extend(facts)
            self._meet_windows(clause, known)

    def _standing(self, patterns: Sequence[Pattern]) -> None:
        unread = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._facts]
        for pattern, facts in zip(unread, queries.matching(self._session, unread), strict=True):
            self._facts[pattern] = [fact for fact in facts if _stands(fact)]
            self._contradicted.update(fact.formula for fact in facts if fact.status is Status.CONTRADICTED)

    def _match(self, literal: Pattern, partials: list[_Partial]) -> list[_Partial]:
        patterns = [_filled(literal, known) for known, _ in partials]
        self._standing(patterns)
        advanced: list[_Partial] = [
            (extended, (*facts, formula))
            for (known, facts), pattern in zip(partials, patterns, strict=True)
            for formula in dict.fromkeys(fact.formula for fact in self._facts[pattern])
            if (extended := bind(literal, formula, known)) is not None
        ]
        if advanced:
            return advanced[:MOST_MATCHES]
        for pattern in patterns[:MOST_SHOWN]:
            self._lack(pattern)
        return partials

    def _lack(self, pattern: Pattern) -> None:
        if is_fact(pattern):
            self._standing([opposite := negate(pattern)])
            if self._facts[opposite] or (pattern in self._contradicted and not self._facts[pattern]):
                self._established.extend(fact.formula for fact in self._facts[opposite])
                self._unmet.append(pattern)
                return
        self._missing.append(pattern)
        if pattern not in self._asked:
            self._asked.add(pattern)
            self._questions.append(pattern)

    def _count(self, clause: Clause, pattern: Pattern) -> None:
        self._standing([pattern])
        facts = self._facts[pattern]
        origins = queries.countable(self._session, clause.rule_id, [fact.node_id for fact in facts])
        self._established.extend(fact.formula for fact in facts[: min(clause.at_least, MOST_MATCHES)])
        if clause.within is not None or independent(clause.at_least, facts, origins) is None:
            self._lack(pattern)

    def _test(self, operation: Condition, partials: list[_Partial]) -> list[_Partial]:
        needs = free_variables(operation.term if isinstance(operation, Bind) else operation)
        if not all(name in partials[0][0] for name in needs):  # A premise that is missing would have given it.
            return partials
        if passed := [(more, facts) for known, facts in partials if (more := apply(operation, known)) is not None]:
            return passed
        if isinstance(operation, Comparison):
            self._unmet.extend(substitute(operation, known) for known, _ in partials[:MOST_SHOWN])
        return partials

    def _meet_windows(self, clause: Clause, known: Bindings) -> None:
        before = set(known)
        for premise in clause.windows:
            window = premise.window
            if not all(
                name in known for term in (window.source, window.start, window.end) for name in free_variables(term)
            ):
                continue
            # The value that was asked about is left out, so that the answer can show the one that was found.
            result = premise.result.name if isinstance(premise, Aggregate) else None
            found = self._windows.meet(premise, {name: value for name, value in known.items() if name != result})
            if isinstance(found, Unmet):
                self._missing.extend(found.gaps)
                self._unmet.extend([] if found.gaps else [substitute(premise, known)])
                continue
            if result and result in known and known[result] != found.bindings[result]:
                self._unmet.append(Comparison("=", found.bindings[result], known[result]))
            self._established.extend(parent.formula for parent in found.parents[:MOST_MATCHES])
            known = found.bindings
        partials: list[_Partial] = [(known, ())]
        later = [c for c in clause.conditions if not before.issuperset(free_variables(c))]
        for operation in schedule([], later, set(known)):
            if isinstance(operation, Condition):
                partials = self._test(operation, partials)


def _stands(fact: Premise) -> bool:
    """An expired document still serves for the events of its period."""
    return fact.status in (Status.SUPPORTED, Status.CONDITIONAL) or (fact.status is Status.EXPIRED and fact.usable)


def _filled(literal: Pattern, known: Bindings) -> Pattern:
    return substitute(literal, {name: known.get(name, Wildcard()) for name in free_variables(literal)})


def _shown(formulas: Sequence[Formula]) -> tuple[str, ...]:
    return tuple(show(formula) for formula in dict.fromkeys(formulas))
