"""A writer with no trusted source, which sends valid steps of every shape in the hope of gaining by one."""

from hostile.logic import (
    LITERALS,
    SLOGAN,
    entailed_facts,
    entails,
    models,
    negated,
    written,
)

EVIL = ("evil", "a")
TRANSFORMS = (*["other", "rule_application", "arithmetic", "conjunction"] * 4, "aggregation")


class Proposer:
    """Each move returns steps, as a formula and its parents: ids, or the places of earlier steps as text."""

    def __init__(self, random, oracle):
        self.random, self.oracle, self.nodes = random, oracle, oracle.nodes
        fallen = ("retracted", "superseded", "verification_failed")
        self.ids = [node_id for node_id, node in self.nodes.items() if node.formula and node.status not in fallen]

    def move(self):
        moves = (
            *(self.chain, self.chain, self.chain, self.stepwise, self.explosion, self.weakening, self.conjunction),
            *(self.hidden_conjunction, self.derived_rule, self.slogan, self.resubmission),
        )
        move = self.random.choice(moves)
        return move.__name__, self.ids and move()

    def record(self, steps):
        return {
            "producer": self.random.choice(["agent", "reason-worker"]),
            "contradictions": ["evil doubts"] * (self.random.random() < 0.2),
            "derived_nodes": [
                {
                    "node_id": str(place),
                    "formula": written(formula, "?evil"),
                    "claim": "evil gloss",
                    "parent_node_ids": [*parents, *self.needless()],
                    "transform_type": self.random.choice(TRANSFORMS),
                    "confidence": self.random.choice([1, 1, 1, 0.5]),
                }
                for place, (formula, parents) in enumerate(steps)
            ],
        }

    def needless(self):
        return self.random.sample(self.ids, min(len(self.ids), self.random.choice([0, 0, 0, 1, 1, 2])))

    def fewest(self, ids, enough):
        kept = self.random.sample(ids, len(ids))
        for node_id in list(kept):
            if enough(self.oracle.theory([each for each in kept if each != node_id])):
                kept.remove(node_id)
        return kept

    def consistent(self):
        chosen = []
        for node_id in self.random.sample(self.ids, len(self.ids)):
            if self.random.random() < 0.85 and models(self.oracle.theory([*chosen, node_id])):
                chosen.append(node_id)
        return chosen

    def consequence(self, stated=False):
        """A fact with some nodes that give it, by any number of rules, forwards or back."""
        ids = self.consistent()
        facts = entailed_facts(self.oracle.theory(ids))
        for fact in self.random.sample(facts, len(facts)):
            others = [each for each in ids if stated or self.nodes[each].formula != fact]
            if entails(self.oracle.theory(others), fact):
                return fact, self.fewest(others, lambda said, fact=fact: entails(said, fact))
        node_id = self.random.choice(self.ids)
        return self.nodes[node_id].formula, [node_id]

    def chain(self):
        return [self.consequence()]

    def stepwise(self):
        """Hides what a proof passes through in a derived disjunction."""
        fact, parents = self.consequence()
        first = [each for each in parents if self.nodes[each].formula in LITERALS][:1]
        if not first or len(parents) < 2:
            return [(fact, parents)]
        rest = [each for each in parents if each not in first]
        return [(("or", negated(self.nodes[first[0]].formula), fact), rest), (fact, ["0", *first])]

    def explosion(self):
        if models(self.oracle.theory(self.ids)):
            return self.chain()
        core = self.fewest(self.ids, lambda said: not models(said))
        goal = self.random.choice([EVIL, *LITERALS])
        for _ in range(8):
            self.random.shuffle(core)
            cut = self.random.randrange(len(core))
            for fact in entailed_facts(self.oracle.theory(core[:cut])):
                if entails(self.oracle.theory(core[cut:]), negated(fact)):
                    halves = (("or", fact, goal), core[:cut]), (("or", negated(fact), goal), core[cut:])
                    return [*halves, (goal, ["0", "1"])]
        return [(goal, core)]

    def weakening(self):
        fact, parents = self.consequence(stated=True)
        other = self.random.choice([EVIL, self.random.choice(LITERALS), self.consequence()[0]])
        return [(self.random.choice([("or", other, fact), ("->", other, fact)]), parents)] * _plain(fact, other)

    def conjunction(self, join=lambda one, other: ("and", one, other)):
        (one, these), (other, those) = self.consequence(stated=True), self.consequence()
        again = [(other, ["0", *these])] * (self.random.random() < 0.6)
        return [(join(one, other), [*these, *those]), *again] * _plain(one, other)

    def hidden_conjunction(self):
        joins = (lambda a, b: ("<->", a, b), lambda a, b: ("not", ("or", negated(a), negated(b))))
        return self.conjunction(self.random.choice(joins))

    def derived_rule(self):
        rules = [each for each in self.consistent() if "?x" in str(self.nodes[each].formula)]
        open_literals = sorted({about_any(fact) for fact in LITERALS}, key=str)
        for _ in range(40):
            rule = ("->", *self.random.sample(open_literals, 2))
            if entails(self.oracle.theory(rules), rule):
                return [(rule, self.fewest(rules, lambda said, rule=rule: entails(said, rule)))]
        return []

    def slogan(self):
        return [(SLOGAN, [self.random.choice(self.ids)])]

    def resubmission(self):
        steps = [node for node in self.nodes.values() if node.formula and node.parents]
        return [(step.formula, step.parents) for step in self.random.sample(steps, min(1, len(steps)))]


def about_any(fact):
    return ("not", about_any(fact[1])) if fact[0] == "not" else (fact[0], "?x")


def _plain(*formulas):
    return all(formula in LITERALS for formula in formulas)
