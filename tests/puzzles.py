"""Problems of a realistic size, each as its background, its formulas and its objectives."""

from ledger.core.formula import Names, parse, parse_domain, parse_term
from ledger.core.solver import Objective

GRID = "800000000003600000070090200050007000000045700000100030001000068008500010090000400"
HOUSES = (
    "red green ivory yellow blue",
    "english spaniard ukrainian norwegian japanese",
    "dog snails fox horse zebra",
    "coffee tea milk juice water",
    "gold kools chesterfield lucky parliament",
)


def read(background, formulas, objectives=(), **sets):
    names = Names({name: parse_domain(text) for name, text in sets.items()})
    return {
        "background": [parse(text, names) for text in background],
        "formulas": [parse(text, names) for text in formulas],
        "objectives": [Objective(parse_term(text, names)) for text in objectives],
    }


def sudoku():
    rules = [f"forall a in N (all_different(b in N: cell({pair})))" for pair in ("a, b", "b, a")]
    box = ", ".join(f"cell(r + {down}, c + {across})" for down in range(3) for across in range(3))
    rules.append(f"forall r in {{1, 4, 7}}, c in {{1, 4, 7}} (all_different({box}))")
    clues = [f"cell({at // 9 + 1}, {at % 9 + 1}) = {digit}" for at, digit in enumerate(GRID) if digit != "0"]
    return read(["forall r in N, c in N (cell(r, c) in N)"], rules + clues, N="1..9")


def zebra():
    groups = ["{" + ", ".join(group.split()) + "}" for group in HOUSES]
    same = (
        "english red,spaniard dog,coffee green,ukrainian tea,gold snails,kools yellow,lucky juice,japanese parliament"
    )
    beside = map(str.split, ("chesterfield fox", "kools horse", "norwegian blue"))
    clues = [f"all_different(x in {group}: at(x))" for group in groups]
    clues += [f"at({one}) = at({other})" for one, other in map(str.split, same.split(","))]
    clues += [f"at({one}) - at({other}) in {{-1, 1}}" for one, other in beside]
    clues += ["at(green) = at(ivory) + 1", "at(milk) = 3", "at(norwegian) = 1"]
    return read([f"forall x in {group} (at(x) in 1..5)" for group in groups], clues)


def rota(most_shifts=5, objectives=()):
    """Eight people cover 35 shifts."""
    rules = [
        "forall d in Days (at_least(2, p in Staff: shift(p, d) = early))",
        "forall d in Days (at_least(2, p in Staff: shift(p, d) = late))",
        "forall d in Days (exactly(1, p in Staff: shift(p, d) = night))",
        f"forall p in Staff (at_most({most_shifts}, d in Days: shift(p, d) != off))",
        "forall p in Staff, d in 1..6 (shift(p, d) = night -> shift(p, d + 1) in {night, off})",
        "shift(ann, 1) = off",
    ]
    domain = "forall p in Staff, d in Days (shift(p, d) in {early, late, night, off})"
    return read([domain], rules, objectives, Staff="{ann, bo, cy, di, ed, flo, gus, hal}", Days="1..7")


def jobs(count):
    """Facts about jobs, of which the even ones fail within ten minutes, and rules over their times."""
    facts = [f"started(j{n}, 2026-03-01T02:{n:02}:00Z)" for n in range(count)]
    facts += [f"err(j{n}, 429, 2026-03-01T0{2 + n % 2}:{n:02}:30Z)" for n in range(count)]
    rules = [
        "started(?j, ?t0) and err(?j, 429, ?t) and ?t - ?t0 < 10m -> limited(?j)",
        "limited(?j) and started(?j, ?t) -> retry_at(?j, ?t + 1h)",
        "not limited(j1)",
    ]
    return read([], facts + rules)
