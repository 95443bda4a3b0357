"""The few kinds of claim that histories make, and what follows from them. Prose is a plain `str`."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

THINGS = ("a", "b")

# Times are whole hours. Those before NOW are long past and the others far off, so no result depends on the clock.
NOW = 1000


def instant(hour):
    return datetime(2020 if hour < NOW else 2200, 1, 1, tzinfo=UTC) + timedelta(hours=hour)


def written(value):
    return f"{instant(value):%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, int) else value


@dataclass(frozen=True)
class Fact:
    """An argument is a name or an hour. In a rule it may also be `?x` or `_`."""

    predicate: str
    args: tuple = ()
    holds: bool = True

    def __str__(self):
        args = f"({', '.join(map(written, self.args))})" if self.args else ""
        return f"{'' if self.holds else 'not '}{self.predicate}{args}"

    def negated(self):
        return Fact(self.predicate, self.args, not self.holds)

    def about(self, thing):
        return Fact(self.predicate, tuple(thing if arg == "?x" else arg for arg in self.args), self.holds)

    def matches(self, claim):
        return (
            isinstance(claim, Fact)
            and (claim.predicate, claim.holds) == (self.predicate, self.holds)
            and all(mine in ("_", theirs) for mine, theirs in zip(self.args, claim.args, strict=True))
        )


@dataclass(frozen=True)
class AtLeast:
    count: int
    pattern: Fact

    def __str__(self):
        return f"at_least({self.count}, {self.pattern})"


@dataclass(frozen=True)
class Absent:
    pattern: Fact
    source: str
    start: int
    end: int

    def __str__(self):
        return f"absent({self.pattern}, {self.source}, {written(self.start)}, {written(self.end)})"

    def about(self, thing):
        return Absent(self.pattern.about(thing), self.source, self.start, self.end)

    def is_refuted_by(self, node):
        return (
            node.is_report
            and node.source == self.source
            and self.pattern.matches(node.claim)
            and (node.timestamp is None or self.start <= node.timestamp <= self.end)
        )


@dataclass(frozen=True)
class Rule:
    """No premise is negative, so applying rules forwards finds every positive consequence and every inconsistency."""

    premises: tuple
    conclusion: Fact

    def __str__(self):
        return f"{' and '.join(map(str, self.premises))} -> {self.conclusion}"


def is_prose(claim):
    return isinstance(claim, str)


def weighs(claim):
    return isinstance(claim, Rule) and not all(isinstance(premise, Fact) for premise in claim.premises)


def normal(claim):
    return " ".join(claim.split()) if is_prose(claim) else claim


def repeats(claim, other):
    if is_prose(claim) or is_prose(other):
        return str(claim).lower() == str(other).lower()
    return claim == other


def clash(facts):
    return any(fact.negated() in facts for fact in facts)


def is_routine(claim, parents):
    """Whether a step is checked before it is stored. `parents` are claims."""
    facts = {parent for parent in parents if isinstance(parent, Fact)}
    rules = [parent for parent in parents if isinstance(parent, Rule)]
    if clash(facts) or not all(isinstance(premise, Fact) for rule in rules for premise in rule.premises):
        return False
    signs = {(fact.predicate, fact.holds) for fact in [*facts, *(rule.conclusion for rule in rules)]}
    if any((rule.conclusion.predicate, not rule.conclusion.holds) in signs for rule in rules):
        return False
    if len(rules) != 1 or claim in facts:
        return False
    needs = [
        {premise.about(thing) for premise in rules[0].premises}
        for thing in THINGS
        if rules[0].conclusion.about(thing) == claim
    ]
    return any(each <= facts and len(each) + 1 == len(parents) for each in needs)


def satisfiable(claims, weighed):
    """As the solver sees it. Counts and windows are all met if `weighed`, and otherwise none is."""
    known = {claim for claim in claims if isinstance(claim, Fact)}
    rules = [claim for claim in claims if isinstance(claim, Rule)]

    def met(premise, thing):
        if isinstance(premise, Fact):
            return premise.about(thing) in known
        return weighed and (isinstance(premise, Absent) or any(map(premise.pattern.matches, known)))

    for _ in rules:
        known |= {r.conclusion.about(x) for r in rules for x in THINGS if all(met(each, x) for each in r.premises)}
    return not clash(known)


def consequences(parents, origins, *supposed):
    """Each fact that follows, with the windows that it takes to be empty. `origins` has each parent's."""
    known = {parent.claim: frozenset() for parent in parents if isinstance(parent.claim, Fact)}
    known |= dict.fromkeys(supposed, frozenset())
    rules = [parent.claim for parent in parents if isinstance(parent.claim, Rule)]

    def needs(premise, thing):
        if isinstance(premise, Fact):
            return known.get(premise.about(thing))
        if isinstance(premise, AtLeast):
            return frozenset() if _counts(premise, parents, origins) else None
        window = premise.about(thing)
        return frozenset([window]) if _is_empty(window, parents) else None

    for _ in rules:
        for rule in rules:
            for thing in THINGS:
                windows = [needs(premise, thing) for premise in rule.premises]
                if None not in windows:
                    known.setdefault(rule.conclusion.about(thing), frozenset().union(*windows))
    return known


def _counts(premise, parents, origins):
    def extend(chosen, taken):
        return len(chosen) == premise.count or any(
            extend(chosen | {parent.claim}, taken | own)
            for parent, own in zip(parents, origins, strict=True)
            if premise.pattern.matches(parent.claim) and parent.claim not in chosen and own and not own & taken
        )

    return extend(set(), set())


def _is_empty(window, parents):
    coverage = Fact("covered", (window.source, "_", "_"))
    spans = [
        parent.claim.args[1:]
        for parent in parents
        if coverage.matches(parent.claim) and parent.role != "assumption" and parent.label != "speculative"
    ]
    covered = all(any(start <= hour < end for start, end in spans) for hour in range(window.start, window.end))
    return covered and not any(window.is_refuted_by(parent) and parent.is_root for parent in parents)
