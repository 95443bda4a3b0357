"""Tracks B and E, and the ambiguous rules of F: statements about who is on duty, and in which slot each reports."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from random import Random

from ledger.evaluate.logic.balance import Filler, balanced, listed
from ledger.evaluate.logic.items import Problem, Statement, Unknown, Verdict, space_of
from ledger.evaluate.logic.space import BOOLEAN, Space


@dataclass(frozen=True, slots=True)
class _Form:
    """`holds` takes the values of `cells`, and then the number `k`. Wordings are separated by `|`."""

    formula: str
    cells: str
    holds: Callable[..., object]
    wordings: str
    other_reading: str | None = None


_TRIO = "on_duty({a}) on_duty({b}) on_duty({c})"
_PAIR = "on_duty({a}) on_duty({b})"
_SLOTS = "slot({a}) slot({b})"
_FORMS = {
    "on": _Form("on_duty({a})", "on_duty({a})", lambda a, k: a, "{a} is on duty.|{a} has duty today."),
    "off": _Form("not on_duty({a})", "on_duty({a})", lambda a, k: not a, "{a} is not on duty.|{a} is off duty."),
    "exactly one": _Form(
        "exactly(1, p in {{{a}, {b}, {c}}}: on_duty(p))",
        _TRIO,
        lambda a, b, c, k: a + b + c == 1,
        "Exactly one of {a}, {b} and {c} is on duty.|Of {a}, {b} and {c}, one is on duty and the other two are not.",
    ),
    "at most one": _Form(
        "at_most(1, p in {{{a}, {b}, {c}}}: on_duty(p))",
        _TRIO,
        lambda a, b, c, k: a + b + c <= 1,
        "At most one of {a}, {b} and {c} is on duty.|No two of {a}, {b} and {c} are on duty together.",
    ),
    "implication": _Form(
        "on_duty({a}) -> on_duty({b})",
        _PAIR,
        lambda a, b, k: b or not a,
        "If {a} is on duty, then so is {b}.|{b} is on duty whenever {a} is.|{a} is never on duty without {b}.",
    ),
    "biconditional": _Form(
        "on_duty({a}) <-> on_duty({b})",
        _PAIR,
        lambda a, b, k: a == b,
        "{a} is on duty if and only if {b} is.|{a} and {b} are either both on duty or both off.",
    ),
    "exclusion": _Form(
        "not (on_duty({a}) and on_duty({b}))",
        _PAIR,
        lambda a, b, k: not (a and b),
        "{a} and {b} are not both on duty.|Having {a} on duty rules out having {b} on duty.",
    ),
    "ordering": _Form(
        "slot({a}) < slot({b})",
        _SLOTS,
        lambda a, b, k: a < b,
        "{a} reports in an earlier slot than {b}.|{b} reports later than {a}."
        "|By the time the slot of {b} begins, that of {a} is over.",
    ),
    "quantifier": _Form(
        "forall p in {{{a}, {b}}} (on_duty(p) -> slot(p) > {k})",
        f"{_PAIR} {_SLOTS}",
        lambda a, b, at_a, at_b, k: all(at > k for on, at in ((a, at_a), (b, at_b)) if on),
        "Whichever of {a} and {b} are on duty report after slot {k}."
        "|Neither {a} nor {b} is on duty with a slot of {k} or lower.",
    ),
    "bounds": _Form(
        "slot({a}) <= {k}",
        "slot({a})",
        lambda a, k: a <= k,
        "{a} reports no later than slot {k}.|The slot of {a} is at most {k}.",
    ),
    "membership": _Form(
        "slot({a}) in {{{k}, 4}}",
        "slot({a})",
        lambda a, k: a in (k, 4),
        "{a} reports in slot {k} or slot 4.|The only slots open to {a} are {k} and 4.",
    ),
    "all different": _Form(
        "all_different(p in {{{a}, {b}, {c}}}: slot(p))",
        "slot({a}) slot({b}) slot({c})",
        lambda a, b, c, k: len({a, b, c}) == 3,
        "{a}, {b} and {c} report in three different slots.|No two of {a}, {b} and {c} share a slot.",
    ),
    "only if": _Form(
        "on_duty({a}) -> on_duty({b})",
        _PAIR,
        lambda a, b, k: b or not a,
        "{a} is on duty only if {b} is.|For {a} to be on duty, it is necessary that {b} is.",
    ),
    "unless": _Form(
        "not on_duty({b}) -> on_duty({a})",
        _PAIR,
        lambda a, b, k: a or b,
        "{a} is on duty unless {b} is, in which case {a} may or may not be.|Unless {b} is on duty, {a} has to be.",
    ),
    "exclusive or": _Form(
        "on_duty({a}) xor on_duty({b})",
        _PAIR,
        lambda a, b, k: a != b,
        "Either {a} or {b} is on duty, but not both.|{a} is on duty just when {b} is not.",
    ),
    "double negative": _Form(
        "not (not on_duty({a}) and not on_duty({b}))",
        _PAIR,
        lambda a, b, k: a or b,
        "It is not true that neither {a} nor {b} is on duty.|It is false that {a} and {b} both fail to be on duty.",
    ),
    "vacuous truth": _Form(
        "not on_duty({a}) and (on_duty({a}) -> on_duty({b}))",
        _PAIR,
        lambda a, b, k: not a,
        "If {a} is on duty then {b} is too, though in fact {a} is off duty.",
    ),
    "redundant rule": _Form(
        "(on_duty({a}) -> on_duty({b})) and (not on_duty({b}) -> not on_duty({a}))",
        _PAIR,
        lambda a, b, k: b or not a,
        "If {a} is on duty then {b} is, and if {b} is off duty then {a} is off too.",
    ),
    "open or": _Form(
        "on_duty({a}) or on_duty({b})", _PAIR, lambda a, b, k: a or b, "Either {a} or {b} is on duty.", "exclusive or"
    ),
    "open count": _Form(
        "at_least(1, p in {{{a}, {b}, {c}}}: on_duty(p))",
        _TRIO,
        lambda a, b, c, k: a or b or c,
        "One of {a}, {b} and {c} is on duty.",
        "exactly one",
    ),
}
_ASKS_DUTY = (
    _Form("on_duty({a})", "on_duty({a})", lambda a, k: a, "{a} is on duty"),
    _Form("not on_duty({a})", "on_duty({a})", lambda a, k: not a, "{a} is not on duty"),
)
_ASKS_SLOT = (
    _Form("slot({a}) < slot({b})", _SLOTS, lambda a, b, k: a < b, "{a} reports in an earlier slot than {b}"),
    _Form(
        "not slot({a}) < slot({b})", _SLOTS, lambda a, b, k: a >= b, "{a} does not report in an earlier slot than {b}"
    ),
)
QUESTIONS = ("Does it follow that {}?", "Is it true, false or left open that {}?", "Can we conclude that {}?")
_ASIDES = ("", " The depot was repainted last spring.", " The canteen does not open before noon.")

_ON_DUTY = ("exactly one", "at most one", "implication", "biconditional", "exclusion")
_ON_SLOTS = ("ordering", "quantifier", "bounds", "membership", "all different")
CONSTRUCTS = (*_ON_DUTY, *_ON_SLOTS)
TRAPS = (
    *("only if", "unless", "exclusive or", "double negative", "vacuous truth", "redundant rule"),
    *("similar names", "long conflict"),
)
AMBIGUITIES = ("open or", "open count")
THREE_WAYS = (Verdict.ENTAILED, Verdict.CONTRADICTED, Verdict.UNDERDETERMINED)
FOUR_WAYS = (*THREE_WAYS, Verdict.UNSAT)


def construct(kind: str, wanted: Verdict, people: Sequence[str], rng: Random) -> Problem:
    """Track B. No statement follows from the others, so to drop one changes the meaning."""

    def sentences() -> Filler:
        if kind in _ON_DUTY:
            kinds = [kind, rng.choice(_ON_DUTY), rng.choice(("on", "off"))]
        else:
            kinds = [kind, "ordering", rng.choice(("ordering", "bounds", "membership"))]
        return _filler(kinds + ["on"] * (kind == "quantifier"), people[:4], rng, _each_is_needed)

    return balanced(sentences, THREE_WAYS, wanted, rng)


def trap(kind: str, wanted: Verdict, people: Sequence[str], rng: Random) -> Problem:
    """Track E. Where the statements conflict, no two of them do."""
    if kind == "similar names":
        people = [people[0], people[0] + "n", people[1], people[1] + "s", people[2]]

    def sentences() -> Filler:
        rules = [kind] * 2 if kind in _FORMS else rng.choices(_ON_DUTY, k=4 if kind == "long conflict" else 2)
        kinds = [*rules, rng.choice(_ON_DUTY), *rng.choices(("on", "off"), k=2)]
        return _filler(kinds, people[:5], rng, _no_two_conflict)

    return balanced(sentences, FOUR_WAYS, wanted, rng)


def ambiguity(kind: str, wanted: Verdict, people: Sequence[str], rng: Random) -> Problem:
    """One rule has two readings, which may or may not give one answer."""

    def sentences() -> Filler:
        kinds = [kind, rng.choice(_ON_DUTY), *rng.choices(("on", "off"), k=2)]
        return _filler(kinds, people[:5], rng, _consistent_either_way)

    return balanced(sentences, (Verdict.AMBIGUOUS, Verdict.ENTAILED, Verdict.CONTRADICTED), wanted, rng)


def _filler(
    kinds: list[str], people: Sequence[str], rng: Random, is_fit: Callable[[Space, Sequence[Statement]], bool]
) -> Filler:
    rng.shuffle(kinds)
    forms = [(_FORMS[kind], rng.choice(_FORMS[kind].wordings.split("|"))) for kind in kinds]
    has_slots = any(kind in _ON_SLOTS for kind in kinds)
    crew = (tuple(people),)
    unknowns = [Unknown("slot", crew, (1, 2, 3, 4), "the slot in which x reports")] * has_slots
    if any("on_duty" in form.cells for form, _ in forms):
        unknowns.append(Unknown("on_duty", crew, BOOLEAN, "x being on duty"))
    space = space_of(*unknowns)
    scene = f"The crew is {listed(people)}.{' Each reports in one of slots 1 to 4.' * has_slots}{rng.choice(_ASIDES)}"
    asked, question = rng.choice(_ASKS_SLOT if has_slots else _ASKS_DUTY), rng.choice(QUESTIONS)
    subjects = permutations(people, 2) if has_slots else ((person,) for person in people)
    queries = [_state(asked, asked.wordings, names, 0, space) for names in subjects]

    def fill() -> Iterator[Problem]:
        said = tuple(_state(form, words, rng.sample(people, 3), rng.randint(1, 3), space) for form, words in forms)
        if is_fit(space, said):
            for query in queries:
                # No one statement may give the answer away.
                if all(each.truth & query.truth not in (0, each.truth) for each in said):
                    yield Problem(scene, tuple(unknowns), space, said, question.format(query.words), query)

    return fill


def _state(form: _Form, words: str, names: Sequence[str], k: int, space: Space) -> Statement:
    blanks = {**dict(zip("abc", names, strict=False)), "k": k}
    truth = space.where(lambda *values: form.holds(*values, k), *form.cells.format(**blanks).split())
    statement = Statement(words.format(**blanks), form.formula.format(**blanks), truth)
    if form.other_reading:
        return replace(statement, other_reading=_state(_FORMS[form.other_reading], words, names, k, space))
    return statement


def _each_is_needed(space: Space, said: Sequence[Statement]) -> bool:
    whole = space.both(each.truth for each in said)
    rests = (space.both(each.truth for each in rest) for rest in combinations(said, len(said) - 1))
    return bool(whole) and whole not in rests


def _no_two_conflict(space: Space, said: Sequence[Statement]) -> bool:
    return all(one.truth & other.truth and one.truth != other.truth for one, other in combinations(said, 2))


def _consistent_either_way(space: Space, said: Sequence[Statement]) -> bool:
    return _no_two_conflict(space, said) and bool(space.both((each.other_reading or each).truth for each in said))
