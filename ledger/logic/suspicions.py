"""Signs in the wording that a translation is wrong: a vague word made exact, and a name that is nearly another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ledger.core.formula import walk
from ledger.core.formula.syntax import Apply, Atom, Text
from ledger.logic.compiler import Compiled
from ledger.logic.coverage import words
from ledger.logic.solutions import Code, Diagnostic, Severity

_VAGUE = re.compile(
    r"\b(?:fair(?:ly)?|reasonabl[ey]|sensibl[ey]|good|similar|balanced|adequate(?:ly)?|appropriate(?:ly)?|ideally"
    r"|prefer(?:s|red|ably)?|would (?:rather|like)|tr(?:y|ies) (?:not )?to|(?:if|where|when|as) possible|usually"
    r"|normally|generally|typically|mostly|often|rarely|probably|roughly|approximately|about(?= \d)|a few|several"
    r"|too (?:many|much|few|long|late|early)|soon)\b",
    re.IGNORECASE,
)
_SHORTEST_NAME, _LONGEST_NAME = 4, 64


def vague_rules(compiled: Compiled) -> Iterator[Diagnostic]:
    """An author who gives a meaning or other readings has already owned the choice."""
    for rule, _ in compiled.constraints:
        if rule.weight is not None or rule.normalized_meaning or rule.readings:
            continue
        # `good(x)` or `GoodFit(x)` leaves the word as vague as it was.
        kept = set(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", rule.formula)))
        if vague := [found for found in _VAGUE.findall(rule.source_span) if not kept.issuperset(words(found))]:
            problem = f'"{vague[0]}" is vague, but the rule is hard: give it a weight, readings or a normalized_meaning'
            yield Diagnostic(Severity.WARNING, Code.VAGUE, rule.id, problem)


def near_misses(compiled: Compiled) -> Iterator[Diagnostic]:
    """Names used once that are one letter from another. Where variables are declared, compiling refuses these."""
    if compiled.variables:
        return
    rules = (*compiled.constraints, *compiled.assumptions)
    formulas = [(rule.id, formula) for rule, formula in rules] + ([("query", compiled.query)] if compiled.query else [])
    uses: Counter[tuple[str, str]] = Counter()
    places = {}
    for where, formula in formulas:
        for node in walk(formula):
            match node:
                case Atom(name):
                    key = "predicate", name
                case Apply(name):
                    key = "function", name
                case Text(name):
                    key = "value", name
                case _:
                    continue
            uses[key] += 1
            places[key] = where
    source = set(words(" ".join([compiled.problem.text or "", *(rule.source_span for rule, _ in rules)])))
    alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for kind, name in uses:
        for shorter in _shortenings(name):
            alike[kind, shorter].append(name)
    reported: set[str] = set()
    # The name that the source does not use is the likelier slip, so it goes first.
    for kind, name in sorted((key for key in uses if uses[key] == 1), key=lambda key: source.issuperset(words(key[1]))):
        others = sorted({other for shorter in _shortenings(name) for other in alike[kind, shorter]} - {name} - reported)
        if other := next((other for other in others if _is_slip(name, other, source)), None):
            reported.add(name)
            problem = f"the {kind} {name} is used once, and is nearly {other}; the solver takes them to be unrelated"
            yield Diagnostic(Severity.WARNING, Code.NEAR_MISS, places[kind, name], problem)


def _shortenings(name: str) -> set[str]:
    folded = name.casefold()[:_LONGEST_NAME]
    return {folded, *(folded[:place] + folded[place + 1 :] for place in range(len(folded)))}


def _is_slip(name: str, other: str, source: set[str]) -> bool:
    one, two = name.casefold(), other.casefold()
    if one.replace("_", "") == two.replace("_", ""):
        return True
    if max(len(one), len(two)) < _SHORTEST_NAME or _series(name) == _series(other):
        return False
    if len(one) == len(two):
        differ = [place for place in range(len(one)) if one[place] != two[place]]
        if len(differ) > 1 and (differ != [differ[0], differ[0] + 1] or sorted(one) != sorted(two)):
            return False
    return one == two + "s" or two == one + "s" or not source.issuperset(words(f"{name} {other}"))


def _series(name: str) -> str:
    """What `room1` and `room2`, or `box_a` and `box_b`, have in common."""
    return re.sub(r"\d+|(?<![^\W_])[^\W_](?![^\W_])|(?<=[a-z])[A-Z]$", "", name)
