"""Random rules and facts, in random order. After each pass the beliefs are those that clingo finds."""

import os
from dataclasses import dataclass
from itertools import product
from random import Random

import clingo
import pytest

from records import derive, fact

SEEDS = int(os.environ.get("REASONING_SEEDS", 10))
ARITY = {"p": 1, "q": 1, "r": 2, "s": 2}
VALUES = ["0", "1", "2", "3"]
SUPPORTS = {"log": True, "runbook": True, "owner": True, "operator": False, "summarizer": False}

# The views judge conflicts and rules ignore them, so this reads each node's standing from the tables.
STANDING = """
    SELECT n.formula, bool_or(s.standing = 'supported')
    FROM ledger_private.ledgers l
    JOIN ledger_private.nodes n USING (ledger_id)
    CROSS JOIN ledger_private.state_at(ledger_id, node_id) s
    WHERE l.name = %s AND n.is_fact AND s.standing IN ('supported', 'conditional')
    GROUP BY n.formula"""


@dataclass(frozen=True)
class Literal:
    negative: bool
    predicate: str
    args: tuple

    def __str__(self):
        return f"{'not ' * self.negative}{self.predicate}({', '.join(self.args)})"

    def asp(self, wildcards=None):
        args = [f"W{next(wildcards)}" if arg == "_" else asp(arg) for arg in self.args]
        return f"{'not_' * self.negative}{self.predicate}({','.join(args)})", args


@dataclass(frozen=True)
class Input:
    formula: str
    program: str
    source: str = "log"
    confidence: float = 1
    timestamp: str | None = None


def asp(text):
    return text.replace("?", "V")


def literal(random, terms, negative=None, predicate=None):
    predicate = predicate or random.choice(list(ARITY))
    negative = random.random() < 0.2 if negative is None else negative
    return Literal(negative, predicate, tuple(random.choice(terms) for _ in range(ARITY[predicate])))


def random_fact(random):
    stated = literal(random, VALUES)
    return str(stated), f"{stated.asp()[0]}."


def random_rule(random):
    terms = ["?x", "?x", "?y", "?y", "?z", "_", random.choice(VALUES)]
    choices = [[literal(random, terms)] for _ in range(random.choice([1, 1, 2, 2, 3]))]
    if random.random() < 0.3:
        choices[0].append(literal(random, terms))
    bodies = list(product(*choices))
    bound = sorted(set.intersection(*({a for each in body for a in each.args if "?" in a} for body in bodies)))

    def calculation():
        return f"{random.choice(bound)} {random.choice('+-*')} {random.choice(bound + VALUES)}"

    tests, head_terms = [], bound * 3 + VALUES[:1]
    if bound and random.random() < 0.4:
        left = random.choice([random.choice(bound), calculation()])
        tests.append(f"{left} {random.choice(['=', '!=', '<', '<=', '>', '>='])} {random.choice(bound + VALUES)}")
    if bound and random.random() < 0.4:
        term = calculation()
        if random.random() < 0.5:
            tests.append(f"?n = {term}")
            term = "?n"
        tests += [f"{term} >= 0", f"{term} < 5"]  # So that recursion ends.
        head_terms += [term] * 6
    if bound and random.random() < 0.15:
        extra = literal(random, [calculation(), *bound])
        choices.append([extra])
        bodies = [(*body, extra) for body in bodies]

    head = literal(random, head_terms)
    if any(each.predicate == head.predicate and each.negative != head.negative for body in bodies for each in body):
        return random_rule(random)  # Such a rule may be inconsistent with its own premises.
    premises = [f"({' or '.join(map(str, choice))})" for choice in choices] + tests
    random.shuffle(premises)
    return f"{' and '.join(premises)} -> {head}", "\n".join(clause(head, body, tests) for body in bodies)


def clause(head, body, tests):
    """Nothing follows from a fact together with its own negation, since a step's parents must be consistent."""
    wildcards = iter(range(100))
    atoms = {place: each.asp(wildcards) for place, each in enumerate(body)}
    different = [
        f"t({','.join(atoms[i][1])}) != t({','.join(atoms[j][1])})"
        for i, j in product(atoms, repeat=2)
        if body[i].predicate == body[j].predicate and body[i].negative and not body[j].negative
    ]
    return f"{head.asp()[0]} :- {', '.join([*(atom for atom, _ in atoms.values()), *map(asp, tests), *different])}."


def consequences(inputs):
    control = clingo.Control(["--warn=none"])
    control.add("base", [], "\n".join(each.program for each in inputs))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        symbols = next(iter(models)).symbols(atoms=True)
    return {f"{s.name.replace('not_', 'not ')}({', '.join(map(str, s.arguments))})" for s in symbols}


def random_theory(random):
    """Most random rules never fire, so this draws until a good deal follows."""
    while True:
        drafts = [random_rule(random) for _ in range(8)] + [random_fact(random) for _ in range(16)]
        inputs = [Input(*draft, random.choice(list(SUPPORTS)), random.choice([1, 1, 0.5])) for draft in drafts]
        if len(consequences(inputs)) >= 32:
            return inputs


def hour(number):
    return f"2026-03-01T{number:02}:00:00Z"


# For clingo, slot(T) is the hour from T, and a record is sent(Job, Amount, Hour or none, Line).
SPANNED = "job(J,T), slot(T), slot(T+1)"
WINDOW_RULES = {
    "job(?j, ?t) and absent(sent(?j, _), log, ?t, ?t + 2h) -> idle(?j)": f"""
        idle(J) :- {SPANNED}, not sent(J,_,none,_), not sent(J,_,T,_), not sent(J,_,T+1,_), not sent(J,_,T+2,_).""",
    "job(?j, ?t) and ?n = sum(?b, sent(?j, ?b), log, ?t, ?t + 2h) -> total(?j, ?n)": f"""
        total(J,N) :- {SPANNED}, not sent(J,_,none,_), N = #sum {{ B,L : sent(J,B,T..T+1,L) }}.""",
    "job(?j, ?t) and ?n = max(?b, sent(_, ?b), log, ?t, ?t + 2h) and ?n > 1 -> peak(?j, ?n)": f"""
        peak(J,N) :- {SPANNED}, not sent(_,_,none,_), N = #max {{ B : sent(_,B,T..T+1,_) }}, N > 1.""",
    "at_least(2, sent(?j, _)) -> busy(?j)": "busy(J) :- sent(J,_,_,_), #count { B : sent(J,B,_,_) } >= 2.",
}


def random_windows(random):
    inputs = [Input(formula, program, "runbook") for formula, program in WINDOW_RULES.items()]
    for job, start in product("ab", random.sample(range(5), 2)):
        inputs.append(Input(f"job({job}, {hour(start)})", f"job({job},{start}).", random.choice(["log", "operator"])))
    for start in random.sample(range(5), 4):
        end = start + random.randint(1, 3)
        inputs.append(Input(f"covered(log, {hour(start)}, {hour(end)})", f"slot({start}..{end - 1})."))
    for line in range(7):
        job, amount, stamp = random.choice("ab"), random.randint(0, 3), random.choice([*range(7), *range(7), "none"])
        stamped = None if stamp == "none" else hour(stamp)
        inputs.append(Input(f"sent({job}, {amount})", f"sent({job},{amount},{stamp},{line}).", timestamp=stamped))
    return inputs


def history(ledger, random, inputs):
    """Stores the inputs a few at a time, retracts and restores some, and yields those that stand after each turn."""
    numbered = random.sample(list(enumerate(inputs)), len(inputs))
    third = len(inputs) // 3
    stored, retracted = {}, set()
    for arriving in (numbered[:third], numbered[third : 2 * third], numbered[2 * third :], [], []):
        for line, new in arriving:
            sent = fact(f"line {line}", new.formula, new.source, confidence=new.confidence, timestamp=new.timestamp)
            (node_id,) = derive(ledger, sent).nodes.values()
            stored[node_id] = new
        for node_id in random.sample(sorted(retracted), (len(retracted) + 1) // 2):
            ledger.restore(node_id, reason="right after all")
            retracted.remove(node_id)
        for node_id in random.sample(sorted(stored.keys() - retracted), random.randint(0, 3)):
            ledger.retract(node_id, reason="wrong")
            retracted.add(node_id)
        yield [each for node_id, each in stored.items() if node_id not in retracted]


def expected(inputs):
    """Each consequence, and whether it is supported."""
    supported = consequences(each for each in inputs if SUPPORTS[each.source])
    return {formula: formula in supported for formula in consequences(inputs)}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_after_every_pass_the_beliefs_are_those_that_clingo_finds(ledger, owner, full_pass, seed):
    random = Random(seed)
    for standing in history(ledger, random, random_theory(random)):
        full_pass(ledger)
        assert dict(owner.execute(STANDING, [ledger.name]).fetchall()) == expected(standing), standing


@pytest.mark.parametrize("seed", range(SEEDS))
def test_so_are_absences_totals_and_counts(ledger, owner, full_pass, seed):
    def concluded(beliefs):
        return {f: supported for f, supported in beliefs if f.startswith(("idle", "total", "peak", "busy"))}

    random = Random(seed)
    for standing in history(ledger, random, random_windows(random)):
        full_pass(ledger)
        assert concluded(owner.execute(STANDING, [ledger.name])) == concluded(expected(standing).items()), standing
