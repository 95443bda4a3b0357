"""The figures and tables of a run. What the oracle's formulas achieve is never shown as the system's own."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ledger.audit.blind.rates import Rate
from ledger.evaluate.logic.arms import Arm, Responses
from ledger.evaluate.logic.equivalence import Fidelity
from ledger.evaluate.logic.failures import Fault, faults
from ledger.evaluate.logic.items import WITH_WITNESS, Item, Response, Verdict
from ledger.evaluate.logic.score import CAP, Marks, accuracy, faithfulness
from ledger.evaluate.results import Basis, Cell, Figure, Plot, Result, Table
from ledger.logic.solutions import SolverStatus

_ORACLES = (Arm.ROUTED_ORACLE, Arm.ORACLE)
_STATUS = re.compile(rf"\b({'|'.join([*SolverStatus, *Verdict])})\b")
_ALSO_CALLED = {Verdict.UNIQUE: "SAT", Verdict.MULTIPLE: "SAT", Verdict.OPTIMUM: "OPTIMUM_FOUND"}


def report(seed: int, system: str, items: Sequence[Item], arms: Mapping[Arm, Responses]) -> Result:
    marks = {arm: Marks(items, arms[arm]) for arm in Arm if arm in arms}
    whole = marks.get(Arm.ANSWERS) or marks.get(Arm.GATE)
    routed = marks.get(Arm.ANSWERS) or marks[Arm.ROUTED_ORACLE]
    figures = [*_acceptance(whole, routed), *_score(whole, routed)]
    if whole and len(whole.all) < len(items):
        figures.append(Figure("items left out for a provider's error", Basis.MEASURED, len(items) - len(whole.all)))
    tables = [_arms(marks), _requests(routed), *_breakdowns(whole, marks)]
    if Arm.ANSWERS not in marks and (absent := [arm for arm in Arm if arm not in (*marks, Arm.ANSWERS)]):
        why = "replay withheld an answer, which cannot be had without it" if whole else "needs a model's replies"
        tables.append(Table("Other arms", Basis.NOT_MEASURED, ("arm", "why"), tuple((arm, why) for arm in absent)))
    ceiling = marks.get(Arm.ORACLE)
    headline = {
        "cases": len(items),
        "score": whole.score if whole else None,
        "final_correctness": whole.correctness.value if whole else None,
        "formalization_fidelity": whole.fidelity.value if whole else None,
        "verified_wrong_rate": whole.verified_wrong.value if whole else None,
        "failures": dict(Counter(fault.split()[0] for mark in (whole or routed).all for fault in faults(mark))),
        "route_recall": routed.recall.value,
        "route_precision": routed.precision.value,
        "oracle_correctness": ceiling.correctness.value if ceiling else None,
        "oracle_verified_wrong_rate": ceiling.verified_wrong.value if ceiling else None,
    }
    return Result("logic", seed, system, headline, tuple(figures), tuple(tables))


def _acceptance(whole: Marks | None, routed: Marks) -> Iterator[Figure]:
    for name, rate in (
        ("route recall, requests", routed.recall),
        ("route recall, generated problems", routed.recall_of_problems),
        ("route precision, requests", routed.precision),
        ("final correctness", whole.correctness if whole else None),
        ("formalization fidelity", whole.fidelity if whole else None),
        ("unsupported and ambiguous cases", whole.handling if whole else None),
    ):
        yield _figure(name, rate, "at least 90%", rate is not None and rate.hits * 10 >= rate.total * 9)
    wrong = whole.verified_wrong if whole else None
    yield _figure("verified-wrong rate", wrong, "under 1%", wrong is not None and wrong.hits * 100 < wrong.total)


def _figure(name: str, rate: Rate | None, target: str, met: bool) -> Figure:
    if rate is None or not rate.total:
        why = "needs a model's replies" if rate is None else "there was nothing to count"
        return Figure(name, Basis.NOT_MEASURED, target=target, note=why)
    return Figure(name, Basis.MEASURED, rate, target, met=met)


def _score(whole: Marks | None, routed: Marks) -> Iterator[Figure]:
    yield Figure("right one of five routes", Basis.MEASURED, routed.routing)
    capped = f"low route recall caps it at {CAP}"
    if whole is None or whole.score is None:
        note = "it needs fidelity, and so a model" + (f"; {capped}" if routed.is_capped else "")
        yield Figure("score out of 100", Basis.NOT_MEASURED, note=note)
        return
    note = "50 × {:.2f} correct + 20 × {:.2f} routed + 20 × {:.2f} faithful + 10 × {:.2f} handled".format(*whole.parts)
    yield Figure("score out of 100", Basis.MEASURED, whole.score, note=f"{note}; {capped}" if whole.is_capped else note)


def _arms(marks: Mapping[Arm, Marks]) -> Table:
    rows = tuple(
        (arm, each.correctness, each.verified_wrong, None if arm in _ORACLES else each.score)
        for arm, each in marks.items()
    )
    note = "An arm that is handed the right formulas has no score: it shows what the rest can lose."
    columns = ("arm", "correct", "verified wrong", "score")
    return Table("Arms", Basis.MEASURED, columns, rows, Plot.BARS, note if Arm.ORACLE in marks else None)


def _requests(routed: Marks) -> Table:
    rows = []
    for track, kind in sorted({(mark.item.track, mark.item.kind) for mark in routed.requests}):
        marks = [mark for mark in routed.requests if mark.item.kind == kind]
        right = Rate.of(mark.response.route is mark.item.route for mark in marks)
        rows.append((track, kind, right, Rate.of(mark.sent_to_solver for mark in marks)))
    return Table("Routing of requests", Basis.MEASURED, ("track", "kind", "right", "sent to the solver"), tuple(rows))


def _breakdowns(whole: Marks | None, marks: Mapping[Arm, Marks]) -> Iterator[Table]:
    chosen = (Arm.ANSWERS, Arm.GATE, Arm.MODEL_ONLY, Arm.ORACLE) if whole else _ORACLES
    shown = {arm: marks[arm] for arm in chosen if arm in marks}
    columns = [dict(_diagnostics(each, arm)) for arm, each in shown.items()]
    rows = tuple((name, *(column[name] for column in columns)) for name in columns[0])
    yield Table("Diagnostics", Basis.MEASURED, ("measure", *shown), rows)
    tallies = [Counter(fault for mark in each.all for fault in faults(mark)) for each in shown.values()]
    by_fault: tuple[tuple[Cell, ...], ...] = tuple((fault, *(tally[fault] for tally in tallies)) for fault in Fault)
    yield Table("Failures", Basis.MEASURED, ("cause", *shown), by_fault)

    first = next(iter(shown.values()))
    kinds = sorted({(mark.item.track, mark.item.kind) for mark in first.all if mark.item.problem})
    by_kind: tuple[tuple[Cell, ...], ...] = tuple(
        (
            track,
            kind,
            *(accuracy(m for m in each.all if (m.item.track, m.item.kind) == (track, kind)) for each in shown.values()),
        )
        for track, kind in kinds
    )
    yield Table("Correct, by kind of problem", Basis.MEASURED, ("track", "kind", *shown), by_kind)
    if whole:
        found = Counter(mark.fidelity for mark in whole.formal if mark.fidelity)
        shares = tuple((each, Rate(found[each], found.total())) for each in Fidelity)
        yield Table("Formalizations", Basis.MEASURED, ("the contract", "share"), shares, Plot.BARS)
        tracks = sorted({mark.item.track for mark in whole.formal})
        by_track = tuple((track, faithfulness(m for m in whole.formal if m.item.track is track)) for track in tracks)
        yield Table("Fidelity, by track", Basis.MEASURED, ("track", "equivalent"), by_track)


def _diagnostics(marks: Marks, arm: Arm) -> Iterator[tuple[str, Cell]]:
    """A measure that the oracle settles, or that had nothing to count, is left blank."""
    responses = [mark.response for mark in marks.all]
    timed = [each for each in responses if each.latency_ms is not None]
    faithful = (mark for mark in marks.formal if mark.sent_to_solver and mark.fidelity is Fidelity.EQUIVALENT)
    worded = (each for each in responses if each.text and each.answer not in (Verdict.ABSTAIN, Verdict.AMBIGUOUS))
    numbers = (mark for mark in marks.all if mark.item.value is not None and mark.response.value is not None)
    rates = {
        "right, given a faithful contract": accuracy(faithful),
        "text states the result": Rate.of(map(_states_result, worded)),
        "abstains where it should": None if arm in _ORACLES else marks.of_verdicts(Verdict.ABSTAIN),
        "SAT, with a valid witness": marks.of_verdicts(*WITH_WITNESS),
        "UNSAT": marks.of_verdicts(Verdict.UNSAT),
        "entailed or contradicted": marks.of_verdicts(Verdict.ENTAILED, Verdict.CONTRADICTED),
        "underdetermined": marks.of_verdicts(Verdict.UNDERDETERMINED),
        "ambiguous": marks.of_verdicts(Verdict.AMBIGUOUS),
        "solver timed out": Rate.of(each.timed_out for each in timed),
        "malformed drafts repaired": Rate.of(each.repaired for each in responses if each.repaired is not None),
        "probability": None if arm is Arm.ORACLE else marks.values("probability"),
        "arithmetic": None if arm is Arm.ORACLE else marks.values("arithmetic"),
        "wrong, of the numbers given": Rate.of(not mark.has_right_value for mark in numbers),
    }
    yield from ((name, rate if rate and rate.total else None) for name, rate in rates.items())
    yield "median solver ms", round(statistics.median(each.latency_ms or 0 for each in timed)) if timed else None


def _states_result(response: Response) -> bool:
    named = _STATUS.search(response.text or "")
    return named is not None and named[0] in (response.answer, _ALSO_CALLED.get(response.answer))
