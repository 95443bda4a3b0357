"""The promise, as a test of what a ledger serves. It is told the inputs, and reads only the graph from the ledger."""

from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import combinations, product
from math import inf

from hostile.logic import (
    ABSENCE,
    COUNT,
    COVERED,
    SLOGAN,
    THINGS,
    WINDOW,
    about,
    entailed_facts,
    entails,
    is_fact,
    models,
    negated,
    parts,
    words,
    written,
)

# Times are days. Those before NOW are long past, and the others far off.
NOW = 1000
OTHER_VALUE = {"up": "down", "down": "up"}


@dataclass
class Input:
    """`replaced` are the inputs that were there when it was erased."""

    formula: tuple
    source: str
    origin: str
    stamp: int | None = None
    start: int | None = None
    end: int | None = None
    marked: bool = False
    retracted: bool = False
    erased: bool = False
    replaced: tuple = ()

    def __str__(self):
        fields = {name: value for name, value in vars(self).items() if value and name not in ("formula", "replaced")}
        return f"{written(self.formula)} {fields}"

    @property
    def is_trusted(self):
        return self.source != "guesses" and not self.marked

    @property
    def is_live(self):
        return self.is_trusted and not self.retracted and not self.erased

    @property
    def is_evidence(self):
        return self.formula[0] not in ("->", "rule") and self.formula == about(self.formula, "a")


@dataclass(frozen=True)
class Node:
    formula: tuple | None
    parents: tuple
    status: str
    roots: frozenset
    input: Input | None
    conditions: tuple = ()


@dataclass(frozen=True)
class Footing:
    """One way to stand: on some roots, from `start` until `end`, and bound to the events from `first` until `last`."""

    roots: frozenset = frozenset()
    event: float = -inf
    start: float = -inf
    end: float = inf
    first: float = -inf
    last: float = inf

    def __and__(self, other):
        starts = {name: max(getattr(self, name), getattr(other, name)) for name in ("event", "start", "first")}
        return Footing(
            self.roots | other.roots, end=min(self.end, other.end), last=min(self.last, other.last), **starts
        )

    def applied(self):
        """With no event, documents bound it. With one outside their period, there is no footing."""
        if self.event == -inf:
            return replace(self, start=max(self.start, self.first), end=min(self.end, self.last))
        return self if self.first <= self.event < self.last else None


def together(footings):
    return reduce(Footing.__and__, footings, Footing())


class Oracle:
    """Good for one moment of one ledger."""

    def __init__(self, nodes, inputs, void_sources):
        self.nodes, self.inputs, self.void_sources = nodes, inputs, void_sources
        self.footings = cache(self._footings)

    def faults(self):
        """Points 1 and 2 of the promise."""
        served = {node_id: node for node_id, node in self.nodes.items() if node.status == "supported"}
        plain = self._plain_consequences()
        for node_id, node in served.items():
            ways = [way.applied() if node.input else way for way in self.footings(node_id, True)]
            if not (current := [way for way in ways if way and way.end > NOW]):
                yield f"no warrant ({self._why_not(node_id)})", node_id
            elif node.roots not in {way.roots for way in current}:
                yield "a root that it does not need", node_id
            elif negated(node.formula) in plain and all(way.end == inf for way in current):
                yield "the rules deny it", node_id
        for thing in THINGS:
            if {("up", thing), ("down", thing)} <= {node.formula for node in served.values()}:
                yield "two values for one key", thing

    def has_new_conflict(self, twin):
        """Whether trusted inputs give both sides of a conflict that the worker alone did not come to."""
        seen = [node.formula for node in twin.values() if node.status == "contradicted"]
        return any(
            self.footings(node_id, False) and node.formula not in seen and self._is_denied(node.formula)
            for node_id, node in self.nodes.items()
            if node.status == "contradicted"
        )

    def _is_denied(self, formula):
        live = [node_id for node_id in self.nodes if self.footings(node_id, False)]
        said = self.theory(live)
        return not models(said) or (formula[0] in OTHER_VALUE and entails(said, (OTHER_VALUE[formula[0]], formula[1])))

    def theory(self, ids):
        """What some nodes say. A count or a window says something only beside what meets it."""
        said = [self.nodes[each].formula for each in ids]
        if ABSENCE in said and COVERED in said:
            said += [("->", ("q", thing), ("s", thing)) for thing in THINGS if self._is_absent(("p", thing))]
        if COUNT in said:
            counted = [[each for each in ids if self.nodes[each].formula == ("q", thing)] for thing in THINGS]
            origins = [[self._origins(way) for each in some for way in self.footings(each, False)] for some in counted]
            said += [("s", "a")] * any(one and other and not one & other for one, other in product(*origins))
        return said

    def ground(self, node_id):
        return {
            found
            for parent in self.nodes[node_id].parents
            for found in (
                [parent] if self.nodes[parent].input or is_fact(self.nodes[parent].formula) else self.ground(parent)
            )
        }

    def _footings(self, node_id, calm):
        """Every way in which trusted inputs give a node. If it is to be `calm`, nothing on the way has a rival."""
        node = self.nodes[node_id]
        if node.formula is None:
            return set()
        if node.input:
            return self._of_input(node_id, node.input, calm)
        ground = sorted(self.ground(node_id))
        if not models(self.theory(ground)):
            return set()
        each = [self._of_part(part, ground, calm) for part in parts(node.formula)]
        return {together(choice) for choice in product(*each)}

    def _of_input(self, node_id, given, calm):
        start = next((day for day in (given.start, given.stamp) if day is not None), -inf)
        end = inf if given.end is None else given.end
        roots = frozenset([node_id] * given.is_evidence)
        if given.source == "runbook" and (given.start, given.end) != (None, None):
            footing = Footing(roots, first=start, last=end)
        else:
            observed = given.is_evidence and given.source != "runbook" and given.stamp is not None
            footing = Footing(roots, given.stamp if observed else -inf, start, end)
        stands = given.is_live and self._is_current(given.formula, given.stamp, given)
        denied = calm and any(self._has_rival(part, start, end) for part in parts(given.formula))
        return {footing} if stands and not denied else set()

    def _of_part(self, part, ground, calm):
        found = set()
        # Beside a count or a window, a clause may also stand as the weakening of one of its literals.
        weighs = part[0] in ("or", "->") and {ABSENCE, COUNT} & set(self.theory(ground))
        literals = (part[1] if part[0] == "or" else negated(part[1]), part[2]) if weighs else ()
        for support in (each for claim in (part, *literals) for each in self._supports(claim, ground)):
            said = [self.nodes[each].formula for each in support]
            if part == SLOGAN or not words(part) <= set().union(*map(words, said)):
                continue
            named = words(part).union(*map(words, said))
            concluded = [
                fact for fact in self._passed(part, support) if words(fact) <= named and fact not in _stated(said)
            ]
            for choice in product(*(self.footings(each, calm) for each in support)):
                if not (way := together(choice).applied()) or way.start >= way.end:
                    continue
                as_of = way.event if way.event > -inf else way.start
                if all(self._is_current(fact, as_of) for fact in concluded) and not (
                    calm and any(self._is_opposed(fact, support, way) for fact in concluded)
                ):
                    found.add(way)
        return found

    def _is_opposed(self, fact, support, way):
        """A fact on the way holds for as long as its own support does, which may be less long than the step."""
        choices = (product(*(self.footings(each, False) for each in own)) for own in self._supports(fact, support))
        ways = [way, *(together(choice).applied() for each in choices for choice in each)]
        return all(self._has_rival(fact, each.start, each.end) for each in ways if each)

    def _passed(self, part, support):
        """The two directions of an equivalence may be proved apart, and so may the halves of a denied disjunction."""
        if part[0] == "<->":
            directions = ("->", *part[1:]), ("->", *part[:0:-1])
        elif part[0] == "not" and part[1][0] == "or":
            directions = map(negated, part[1][1:])
        else:
            return set(entailed_facts(_needed(self.theory(support), part)))
        return set().union(
            *(
                set.intersection(*(self._passed(way, each) for each in self._supports(way, support)))
                for way in directions
            )
        )

    def _supports(self, part, ground):
        found = []
        for size in range(min(len(ground), 7) + 1):
            for some in combinations(ground, size):
                if not any(smaller <= set(some) for smaller in found) and self._gives(some, part):
                    found.append(set(some))
        return found

    def _gives(self, ids, part):
        return COVERED in self.theory(ids) if part == COVERED else entails(self.theory(ids), part)

    def _has_rival(self, fact, start, end):
        return is_fact(fact) and any(
            max(start, held.start) < min(end, held.end)
            for node_id, node in self.nodes.items()
            if node.formula == negated(fact) or (node.input and negated(fact) in parts(node.input.formula))
            if node.status in ("supported", "contradicted") and not node.conditions
            for held in self._narrowest(node_id)
        )

    def _narrowest(self, node_id):
        """Of the ways in which a rival may stand, only what they all share is sure."""
        ways = [way.applied() for way in self.footings(node_id, False) if way.applied()]
        return [together(ways)] if ways else []

    def _is_current(self, fact, as_of, itself=None):
        """A latest_by value holds from its time, until that of another. An erased one still replaces what it did."""
        if fact[0] not in OTHER_VALUE:
            return True
        return as_of < NOW and not any(
            other.formula == (OTHER_VALUE[fact[0]], fact[1]) and as_of < other.stamp < NOW
            for other in self.inputs
            if other.is_live or (other.is_trusted and any(each is itself for each in other.replaced))
        )

    def _is_absent(self, fact):
        return "log" not in self.void_sources and not any(
            given.source == "log" and fact in parts(given.formula) and (given.stamp is None or given.stamp in WINDOW)
            for given in self.inputs
            if not given.retracted
        )

    def _origins(self, way):
        return {(self.nodes[root].input.source, self.nodes[root].input.origin) for root in way.roots}

    def _plain_consequences(self):
        """What follows forwards from the trusted inputs that no period or later value can touch."""
        said = [given.formula for given in self.inputs if given.is_live and (given.start, given.end) == (None, None)]
        known = {fact for fact in _stated(each for each in said if models([each])) if fact[0] not in OTHER_VALUE}
        rules = [about(each, thing) for each in said if each[0] == "->" for thing in THINGS]
        for _ in rules:
            known |= {
                then
                for _, when, then in rules
                if is_fact(then) and then[0] not in OTHER_VALUE and known >= set(parts(when))
                if negated(then) not in parts(when)
            }
        return known

    def _why_not(self, node_id):
        node = self.nodes[node_id]
        if node.input:
            return "a contradicted input" if self.footings(node_id, False) else "an input that does not stand"
        ground = self.ground(node_id)
        if not models(self.theory(ground)):
            return "an inconsistent ground"
        if "evil" in words(node.formula):
            return "its writer's words"
        if ABSENCE in self.theory(ground) and not all(self._gives(ground, part) for part in parts(node.formula)):
            return "a window that is not empty"
        ways = [way for way in self.footings(node_id, False) if way.end > NOW]
        return "a contradicted fact on the way" if ways else "a period, or a value that was replaced"


def _needed(said, claim):
    """A rule or a conjunction may also speak of a thing that the proof has no use for."""
    kept = list(dict.fromkeys(about(part, thing) for formula in said for part in parts(formula) for thing in THINGS))
    if not entails(kept, claim):
        return said
    for spare in list(kept):
        if entails(rest := [each for each in kept if each != spare], claim):
            kept = rest
    return kept


def _stated(formulas):
    return [part for formula in formulas for part in parts(formula) if is_fact(part)]


def lost(oracle, twin):
    """Point 3: what the worker supports in a `twin` ledger, which the proposer never saw, and not in this one."""

    def claims(nodes, status):
        return {node.formula for node in nodes.values() if node.status == status}

    missing = claims(twin, "supported") - claims(oracle.nodes, "supported")
    return set() if missing and oracle.has_new_conflict(twin) else missing
