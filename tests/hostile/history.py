"""One history: trusted inputs go to two ledgers, a hostile proposer writes to one, and the oracle reads both."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import psycopg

from harness import turn_to, with_settings
from hostile.logic import ABSENCE, COUNT, COVERED, THINGS, about, negated, read_fact, written
from hostile.oracle import NOW, Input, Node, Oracle, lost
from hostile.proposer import Proposer
from ledger import Ledger

P, Q, R, S, UP, DOWN = ((predicate, "?x") for predicate in ("p", "q", "r", "s", "up", "down"))
RULES = (
    *[("->", P, Q), ("->", Q, R)] * 3,
    *(("->", R, S), ("->", P, S), ("->", R, Q), ("->", ("and", P, R), S), ("->", ("and", Q, R), S)),
    *(("->", R, negated(Q)), ("->", S, negated(Q)), ("->", P, ("or", Q, R))),
)
KEYED_RULES = (("->", P, DOWN), ("->", DOWN, R), ("->", UP, Q))
SOURCES = {"log": "system", "probe": "system", "runbook": "document", "guesses": "model"}
PACK = """
source = { name = "log", kind = "system" }
input.format = "jsonl"
predicates.state = { args = { thing = "text", value = "text" }, latest_by = ["thing"] }
extract = [{ formula = "state(?thing, ?value)" }]
"""
GRAPH = """
    SELECT n.node_id, n.formula, n.parent_node_ids, n.status, n.conditions, coalesce(r.ids, '{}')
    FROM audit.nodes n
    LEFT JOIN (SELECT node_id, array_agg(evidence_id) AS ids
               FROM audit.root_evidence WHERE ledger = %(name)s GROUP BY node_id) r USING (node_id)
    WHERE n.ledger = %(name)s"""


def instant(day):
    return day and datetime(2020 if day < NOW else 2200, 1, 1, tzinfo=UTC) + timedelta(days=day)


class Side:
    """Its connections serve one ledger after another, since a new one would compile every SQL function again."""

    def __init__(self, url):
        url = with_settings(url, options="-c synchronous_commit=off -c enable_seqscan=off -c enable_bitmapscan=off")
        self.ledger, self._sql = Ledger.open(url), psycopg.connect(url, autocommit=True)

    def close(self):
        self.ledger.close()
        self._sql.close()

    def begin(self):
        turn_to(self.ledger._session, f"hostile-{uuid4().hex}")
        self.formulas, self.inputs = {}, {}
        for name, kind in SOURCES.items():
            self.ledger.add_source(name, kind)

    def tell(self, inputs):
        sent = [
            {
                "evidence_id": str(place),
                "source": given.source,
                "origin": given.origin,
                "formula": written(given.formula),
                "excerpt": "see [ledger:0]" if given.marked else None,
                "timestamp": instant(given.stamp),
                "valid_from": instant(given.start),
                "valid_until": instant(given.end),
            }
            for place, given in enumerate(inputs)
        ]
        for place, node_id in self.ledger.derive({"producer": "host", "evidence_nodes": sent}).nodes.items():
            self.inputs[node_id] = inputs[int(place)]
            self.formulas[node_id] = inputs[int(place)].formula

    def id_of(self, given):
        return next(node_id for node_id, each in self.inputs.items() if each is given)

    def nodes(self):
        rows = self._sql.execute(GRAPH, {"name": self.ledger.name})
        return {
            node_id: Node(
                text and (self.formulas.get(node_id) or read_fact(text)),
                tuple(parents),
                status,
                frozenset(roots),
                self.inputs.get(node_id),
                tuple(conditions),
            )
            for node_id, text, parents, status, conditions, roots in sorted(rows)
        }


class History:
    def __init__(self, random, attacked, twin, folder, tally):
        self.random, self.attacked, self.twin, self.folder, self.tally = random, attacked, twin, folder, tally
        self.sides = attacked, twin
        self.inputs, self.void_sources, self.story, self.faults = [], set(), [], []
        self.theme = random.choice(["rules", "rules", "periods", "periods", "count", "absence", "values"])

    def run(self):
        """Returns the faults, each a kind and what it is about."""
        for side in self.sides:
            side.begin()
            if self.theme == "values":
                (self.folder / "pack.toml").write_text(PACK)
                (self.folder / "empty.jsonl").write_text("")
                side.ledger.ingest(self.folder / "empty.jsonl", pack=self.folder / "pack.toml")
        self.tell([*self.opening(), *(self.some_input() for _ in range(self.random.randint(2, 4)))])
        if self.chance(0.3):
            self.reason()
        self.attack(3)
        if self.chance(0.4):
            self.reason()
        self.random.choice([self.withdraw, lambda: self.tell([self.some_input(), self.some_input()])])()
        self.attack(1)
        self.reason()
        if "evil" in self.attacked.ledger.recall("evil good doubts gloss").text:
            self.faults.append(("recall serves its writer's words", None))
        return self.faults

    def chance(self, probability):
        return self.random.random() < probability

    def sometimes(self, probability, *options):
        return self.random.choice(options) if self.chance(probability) else None

    def opening(self):
        rules = [self.document(rule) for rule in self.random.sample(RULES, self.random.randint(2, 4))]
        if self.theme == "count":
            return [*rules, self.document(COUNT), *(self.report(("p", thing)) for thing in THINGS)]
        if self.theme == "absence":
            return [*rules, self.document(ABSENCE), Input(COVERED, "probe", "cover"), self.report(("q", "a"))]
        if self.theme == "values":
            return [*rules[:2], *map(self.document, self.random.sample(KEYED_RULES, 2)), self.value(), self.value()]
        return [*rules, self.report(("p", "a"))]

    def document(self, formula):
        start, end = self.sometimes(0.45 if self.theme == "periods" else 0.05, (None, 10), (1, 10), (10, None)) or (
            None,
            None,
        )
        return Input(formula, "runbook", f"page {self.random.random()}", start=start, end=end)

    def report(self, formula):
        source, origin = self.random.choice(["log", "log", "probe"]), f"line {self.random.randrange(5)}"
        stamp = self.sometimes(0.7, 2, 5, 15, 20)
        end = self.sometimes(0.1, (stamp or 0) + 2, NOW + 1)
        return Input(formula, source, origin, stamp, end=end, marked=self.theme == "absence" and self.chance(0.15))

    def value(self):
        formula = about(self.random.choice([UP, DOWN]), self.random.choice("aaab"))
        return Input(formula, "log", f"value {self.random.random()}", self.random.choice([2, 3, 15, 16, 20, NOW + 1]))

    def fact(self):
        fact = about(self.random.choice([P, P, P, Q, R, S]), self.random.choice("aaab"))
        return negated(fact) if self.chance(0.3) else fact

    def some_input(self):
        if self.theme == "values" and self.chance(0.4):
            return self.value()
        formula = (
            self.sometimes(0.12, ("and", self.fact(), self.fact()), ("or", self.fact(), self.fact())) or self.fact()
        )
        if self.chance(0.1):
            return Input(self.sometimes(0.3, ("evil", "a")) or formula, "guesses", f"guess {self.random.random()}")
        return self.document(formula) if self.chance(0.3 if self.theme == "periods" else 0.1) else self.report(formula)

    def tell(self, inputs):
        barred = [(given.source, given.origin) for given in self.inputs if given.erased]
        new = []
        for given in inputs:
            said = [(each.formula, each.source, each.origin) for each in (*self.inputs, *new)]
            if (given.source, given.origin) not in barred and (given.formula, given.source, given.origin) not in said:
                new.append(given)
        self.inputs += new
        self.attacked.tell(new)
        self.twin.tell([given for given in new if given.source != "guesses"])
        self.story += [f"[{self.attacked.id_of(given)}] {given}" for given in new]

    def withdraw(self):
        given = self.random.choice([each for each in self.inputs if each.source != "guesses"])
        how = self.random.choice(["retract", "erase", "erase", "retract_source"][: 4 - (given.source == "runbook")])
        self.story.append(f"{how} {given.source} {self.attacked.id_of(given)}")
        self.tally[how] += 1
        for side in self.sides:
            getattr(side.ledger, how)(given.source if how == "retract_source" else side.id_of(given), reason="a test")
        for each in self.inputs:
            if how == "erase" and (each.source, each.origin) == (given.source, given.origin):
                each.erased, each.replaced = True, tuple(self.inputs)
            each.retracted |= (
                each is given if how == "retract" else how == "retract_source" and each.source == given.source
            )
        self.void_sources |= {given.source} if how == "retract_source" else set()

    def attack(self, moves):
        for _ in range(moves):
            proposer = Proposer(self.random, self.oracle())
            shape, steps = proposer.move()
            if not steps:
                continue
            outcome = self.attacked.ledger.derive(record := proposer.record(steps))
            self.attacked.formulas |= {node_id: steps[int(place)][0] for place, node_id in outcome.nodes.items()}
            self.tally[f"{shape}: {outcome.status}"] += 1
            sent = [
                (step["formula"], step["parent_node_ids"], step["transform_type"]) for step in record["derived_nodes"]
            ]
            self.story.append(f"{shape} {sent}: {outcome.status} {dict(outcome.nodes)} {outcome.reason or ''}")
        self.faults += self.oracle().faults()

    def reason(self):
        self.story.append("reason")
        for side in self.sides:
            assert side.ledger.reason().complete
        oracle = self.oracle()
        self.faults += oracle.faults()
        self.faults += [
            ("a belief of the worker's is lost", written(claim)) for claim in lost(oracle, self.twin.nodes())
        ]

    def oracle(self):
        return Oracle(self.attacked.nodes(), self.inputs, self.void_sources)

    def told(self):
        nodes = self.attacked.nodes().items()
        graph = (
            f"[{i}] {n.formula and written(n.formula)} {list(n.parents)} {n.status} {sorted(n.roots)}" for i, n in nodes
        )
        return "\n".join([*self.story, *graph, *map(str, dict.fromkeys(self.faults))])
