"""Makes up records and packs, from a vocabulary so small that they collide with what is already stored."""

from dataclasses import replace

from model.claims import NOW, THINGS, Absent, AtLeast, Fact, Rule
from model.memory import KEYED, PACK_SOURCE, Entry, Pack
from model.state import Node

P, Q, R = (Fact(predicate, ("?x",)) for predicate in "pqr")
UP = Fact("state", ("?x", "up"))
RULES = (
    Rule((P,), Q),
    Rule((Q,), R),
    Rule((P,), R),
    Rule((R,), P),
    Rule((P, Q), R),
    Rule((P,), Q.negated()),
    Rule((UP,), Q),
)
COUNT = Rule((AtLeast(2, Fact("p", ("_",))),), Fact("q", ("a",)))
ABSENCE = Rule((Q, Absent(P, PACK_SOURCE, 2, 4)), R)
COVERAGES = ([(2, 4)], [(1, 5)], [(1, 5)], [(1, 3), (3, 4)], [(1, 3)])
PROSE = ("It rains", "it rains", "It  rains", "It is wet", "The road is shut", "P(A)")

PAST = (1, 2, 3, 4, 5)
FUTURE = (NOW + 1, NOW + 2)
VALUES = ("up", "down")
ORIGINS = ("o1", "o2", "o3", "o4")
SOURCES = {"log": 6, "probe": 2, "runbook": 2, "operator": 2, "owner": 2, "summarizer": 1}
EXTRACTS = (("p", None), ("p", "up"), ("q", "down"), ("state", None), ("state", "up"), ("beat", None))


class Author:
    """Writes one record, which is a dict of nodes by name."""

    def __init__(self, random, memory):
        self.random, self.state, self.now = random, memory.state, memory.now
        self.record = {}

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, *options):
        return self.random.choice(options)

    def sometimes(self, probability, *options):
        return self.one_of(*options) if self.chance(probability) else None

    def stored(self, wanted=lambda node: True):
        """The id of some node that is wanted, more often one that stands. None if there is none."""
        ids = [node_id for node_id, node in self.state.nodes.items() if wanted(node)]
        weights = [4 if self.now.statuses[node_id] in ("supported", "conditional") else 1 for node_id in ids]
        return self.random.choices(ids, weights)[0] if ids else None

    def add(self, node):
        name = f"{'D' if node.is_step else 'E'}{len(self.record) + 1}"
        self.record[name] = node
        return name

    def finished(self):
        """Inputs first, as they are sent. Steps may come in any order."""
        steps = [name for name, node in self.record.items() if node.is_step]
        if self.chance(0.2):
            self.random.shuffle(steps)
        names = [name for name in self.record if name not in steps] + steps
        return {name: self.record[name] for name in names}

    # Inputs

    def thing(self):
        return self.one_of(*THINGS, THINGS[0])

    def fact(self):
        fact = self.one_of(P, P, Q, Q, R).about(self.thing())
        return fact.negated() if self.chance(0.15) else fact

    def input(self, claim, **fields):
        is_rule = isinstance(claim, Rule)
        source = "runbook" if is_rule and self.chance(0.8) else self.random.choices([*SOURCES], SOURCES.values())[0]
        keyed = isinstance(claim, Fact) and claim.predicate in KEYED
        dated = 0.15 if keyed or source == "runbook" else 0.07
        node = Node(
            claim,
            source=source,
            origin=self.one_of(*ORIGINS),
            label=self.sometimes(0.06, "speculative", "speculative" if source == "summarizer" else "stated"),
            role=self.sometimes(0.08, "assumption", "assumption", "evidence", "rule"),
            confidence=self.sometimes(0.25, 0.5, 0.8) or 1.0,
            timestamp=self.sometimes(0.95 if keyed else 0.1 if is_rule else 0.5, *PAST, *PAST, *PAST, FUTURE[0]),
            valid_from=self.sometimes(dated, *PAST[:4], FUTURE[0]),
            valid_until=self.sometimes(dated, *PAST[2:], 6, *FUTURE, FUTURE[1]),
        )
        return replace(node, **fields)

    def inputs(self):
        for _ in range(self.one_of(1, 2, 3)):
            self.add(self.input(self.one_of(self.fact(), self.fact(), self.fact(), self.one_of(*PROSE))))

    def values(self):
        thing = self.thing()
        for _ in range(self.one_of(1, 2, 3, 4)):
            args = (thing, self.one_of(*VALUES))
            fact = Fact("state", args) if self.chance(0.75) else Fact("beat", (*args, self.one_of(*PAST)))
            self.add(self.input(fact.negated() if self.chance(0.1) else fact))

    def two_values(self):
        """At one instant, and at times for periods that do not meet."""
        thing, timestamp, border = self.thing(), self.one_of(*PAST), self.sometimes(0.4, 6)
        self.add(self.input(Fact("state", (thing, "up")), timestamp=timestamp, valid_until=border))
        self.add(self.input(Fact("state", (thing, "down")), timestamp=timestamp, valid_from=border))

    def rival(self):
        node = self.state.nodes.get(self.stored(lambda node: isinstance(node.claim, Fact)))
        if node is None:
            self.inputs()
        elif node.claim.predicate in KEYED and self.chance(0.8):
            thing, value, *rest = node.claim.args
            other = replace(node.claim, args=(thing, VALUES[value == VALUES[0]], *rest))
            self.add(self.input(other, timestamp=self.one_of(node.timestamp, self.one_of(*PAST))))
        else:
            self.add(self.input(node.claim.negated()))

    def second_witness(self):
        """Says what a stored node says: on its own, or differing from a stored input in one field at most."""
        node = self.state.written.get(self.stored()) or self.input(self.fact())
        fresh = self.input(node.claim)
        field = self.one_of("origin", "source", "confidence", "timestamp", "valid_from", "valid_until", "role")
        self.add(fresh if node.is_step or self.chance(0.5) else replace(node, **{field: getattr(fresh, field)}))

    def summary(self):
        if self.chance(0.2):
            self.add(self.input(self.fact()))
        cited = self.one_of(*self.record, self.stored() or 1)
        claim = self.one_of(self.fact(), self.one_of(*PROSE))
        if self.chance(0.6) or cited in self.record:
            self.add(self.input(claim, parents=(cited,)))
        else:
            self.add(self.input(claim, marks=(self.one_of(cited, cited, len(self.state.nodes) + 2),)))

    def late_record(self):
        watched = [window.pattern for verdict in self.state.verdicts for window in verdict.windows]
        claim = self.one_of(*watched or [P.about(self.thing())])
        source = self.one_of(PACK_SOURCE, PACK_SOURCE, PACK_SOURCE, "probe")
        self.add(self.input(claim, source=source, timestamp=self.one_of(None, *PAST)))

    # Steps

    def cite(self, claim):
        """A parent with that claim: one of this record, a stored one by id or sent again, or a new input."""
        named = [name for name, node in self.record.items() if node.claim == claim]
        if named and self.chance(0.9):
            return named[-1]
        if (node_id := self.stored(lambda node: node.claim == claim)) and self.chance(0.75):
            return node_id if self.chance(0.8) else self.add(self.state.written[node_id])
        return self.add(self.input(claim))

    def step(self, claim, parents, transform="rule_application"):
        step = Node(
            claim,
            parents=tuple(parents),
            transform=self.sometimes(0.05, "aggregation", "other") or transform,
            label=self.sometimes(0.1, "speculative", "inferred"),
            assumptions=("Nothing else changed",) if self.chance(0.08) else (),
            confidence=self.sometimes(0.2, 0.6, 0.9) or 1.0,
            valid_until=self.sometimes(0.06, 3, 6, *FUTURE),
        )
        return self.add(step)

    def apply(self, rule, thing, more=(), transform="rule_application"):
        facts = [premise.about(thing) for premise in rule.premises if isinstance(premise, Fact)]
        parents = [self.cite(claim) for claim in (*facts, *more, rule)]
        conclusion = rule.conclusion.about(thing)
        # A negation that does not follow forwards may still follow, by contraposition. The model cannot tell.
        if conclusion.holds and self.chance(0.12):
            del parents[self.random.randrange(len(parents))]
        if self.chance(0.12):
            parents.append(self.one_of(self.stored() or parents[0], self.cite(conclusion.negated())))
        self.step(conclusion, parents, transform)
        return conclusion

    def chain(self):
        thing = self.thing()
        conclusion = self.apply(self.one_of(*RULES), thing)
        onward = [rule for rule in RULES if conclusion in [premise.about(thing) for premise in rule.premises]]
        if onward and self.chance(0.4):
            self.apply(self.one_of(*onward), thing)

    def under_a_document(self):
        thing, rule = self.thing(), self.one_of(*RULES[:3])
        period = {"valid_from": self.one_of(None, 1, 2), "valid_until": self.one_of(4, 5, 6)}
        self.add(self.input(rule, source="runbook", **period))
        self.add(self.input(rule.premises[0].about(thing), source="log", timestamp=self.one_of(*PAST, None)))
        self.apply(rule, thing)

    def count(self):
        things = self.one_of(THINGS, THINGS, THINGS, ("a", "b", "a"), ("a", "a"))
        self.apply(COUNT, "a", [P.about(thing) for thing in things], self.one_of("aggregation", "rule_application"))

    def absence(self):
        coverage = [Fact("covered", (PACK_SOURCE, *span)) for span in self.one_of(*COVERAGES)]
        self.apply(ABSENCE, self.thing(), coverage)

    def loose_step(self):
        """Prose, or a formula that most likely does not follow, from any parents."""
        parents = [self.stored() or self.cite(self.fact()) for _ in range(self.one_of(1, 1, 2))]
        if self.chance(0.3):
            parents.append(self.cite(self.one_of(*PROSE)))
        claim = self.one_of(*PROSE) if self.chance(0.7) else self.one_of(P, Q, R).about(self.thing())
        self.step(claim, parents, self.one_of("other", "other", "aggregation"))

    def faults(self):
        """A record that breaks a write rule, or two, so that their precedence shows."""
        self.chain()
        for _ in range(self.one_of(1, 1, 2)):
            name = self.one_of(*self.record)
            node = self.record[name]
            faults = [{"parents": (*node.parents, cited)} for cited in ("E99", 99, name, [*self.record][-1])]
            if node.is_step:
                faults += [{"label": "observed"}, {"label": "stated"}, {"parents": ()}, {"parents": ()}]
            else:
                faults += [{"source": "nobody"}, {"label": "inferred"}, {"label": "observed", "source": "owner"}]
            self.record[name] = replace(node, **self.one_of(*faults))

    # Packs

    def pack(self):
        return Pack(
            extracts=tuple(self.random.sample(EXTRACTS, self.one_of(1, 2, 3))),
            rules=tuple(self.random.sample([RULES[0], RULES[1], RULES[-1]], self.one_of(0, 1, 2))),
            latest_by=self.chance(0.85),
        )

    def entries(self):
        entries = [Entry(self.one_of(*PAST), self.thing(), self.one_of(*VALUES)) for _ in range(self.one_of(2, 3))]
        return [*dict.fromkeys(entries)]
