"""The dashboard's page: which figures it shows, and what each means."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response

from ledger.audit.blind.samples import SampleKind
from ledger.server.pages.dashboard_trends import Unit, plot
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import by_offset, render

router = pages()


@dataclass(frozen=True, slots=True)
class _Figure:
    """`noun` is what a median is taken over."""

    column: str
    name: str
    meaning: str
    unit: Unit = Unit.RATE
    noun: str = "step"

    @property
    def counted(self) -> str | None:
        """The name of the list of what it counts."""
        return None if self.column.startswith("median") else self.column.removesuffix("_rate")


_ROWS = 50
_AUDITED = (
    (SampleKind.RANDOM, "Blind audit supported", "Beliefs drawn at random, and labelled from their evidence alone."),
    (SampleKind.CONSEQUENTIAL, "Consequential audit supported", "The beliefs with the most riding on them."),
    (SampleKind.DAILY, "Daily challenge supported", "A few new beliefs each day. A worker's judge labels them."),
)
_SECTIONS = (
    (
        "What was derived",
        (
            _Figure(
                "steps",
                "Derived steps",
                "New steps, passed or not. One that is sent again counts once.",
                Unit.NUMBER,
            ),
            _Figure(
                "auditable_rate",
                "Auditable derivations",
                "Steps that rest on evidence, all of which can still be read in its own words.",
            ),
            _Figure(
                "traced_rate",
                "Source-lineage completeness",
                "Steps whose evidence all leads back to a named place in a source, and none to a guess.",
            ),
            _Figure(
                "median_depth",
                "Median derivation depth",
                "The longest path from a step down to an input.",
                unit=Unit.NUMBER,
            ),
        ),
    ),
    (
        "What the checks found",
        (
            _Figure("verified_rate", "Verified derivations", "Steps that passed, as did every step under them."),
            _Figure(
                "verified_by_model",
                "Verified on a model's word",
                "Verified steps that need a model's pass, their own or one under them.",
                Unit.NUMBER,
            ),
            _Figure("rejected_rate", "Verifier reject rate", "Of the steps that have a verdict, those that failed."),
            _Figure(
                "repaired_rate",
                "Repaired after reject",
                "Failed steps whose claim was later verified from other premises.",
            ),
            _Figure(
                "unbridged_rate",
                "Unsupported bridge rate",
                "Of the steps that have a verdict, those that do not follow from their parents (R-3).",
            ),
            _Figure(
                "assuming_rate",
                "Assumption injection rate",
                "Of the steps judged as prose, those that needed an undeclared premise (R-3, R-4).",
            ),
            _Figure(
                "median_cost",
                "Median verification cost",
                "One call to the model judge, at your prices. Checks without a price are left out.",
                unit=Unit.MONEY,
                noun="call",
            ),
        ),
    ),
    (
        "What was stopped",
        (
            _Figure(
                "insufficient",
                "Insufficient-evidence exits",
                "Records that named the missing evidence and concluded nothing.",
                unit=Unit.NUMBER,
            ),
            _Figure(
                "refused",
                "Refused records",
                "Different records that broke a write rule. Their steps are in no rate above.",
                Unit.NUMBER,
            ),
            _Figure(
                "circular",
                "Circular derivations",
                "Attempts to rest a claim on itself (R-16), which were refused or failed.",
                Unit.NUMBER,
            ),
        ),
    ),
)
# Each table has a heading, the counter without which it has no data, and its rows.
_LOGIC = (
    (
        "Routing",
        "routed",
        (
            ("routed", "Tasks routed", "Each decision on how to answer a task."),
            ("formal_candidates", "Formal candidates", "They showed formal structure, wherever they were sent."),
            ("routed_to_solver", "To the solver", "Classed as formal or hybrid."),
            ("routed_to_arithmetic", "To arithmetic", "Classed as an exact calculation."),
            ("routed_to_code_check", "To a code check", "Classed as a question about code."),
            (
                "answered_without_solver",
                "Answered without the solver",
                "The ledger does not see what agents answer alone.",
            ),
        ),
    ),
    (
        "Solving",
        "solver_calls",
        (
            ("solver_calls", "Solver calls", "Problems and steps put to it, routed first or not."),
            ("sat", "Satisfiable", "The constraints can all hold."),
            ("unsat", "Unsatisfiable", "They cannot."),
            ("entailed", "Entailed", "The query follows."),
            ("contradicted", "Contradicted", "Its negation follows."),
            ("both_possible", "Left open", "Neither follows."),
            ("optimum_found", "Optimum found", "A best solution was found."),
        ),
    ),
    (
        "Faults, repairs and use",
        "solver_calls",
        (
            ("unknown", "Unknown", "The solver could not decide."),
            ("timeout", "Timed out", "It ran out of time."),
            ("formalization_failed", "Formalization failed", "No usable formulas reached it."),
            ("repair_attempts", "Repair attempts", "Corrections to formulas, as callers reported them."),
            ("successful_repairs", "Successful repairs", "Corrected formulas that reached the solver."),
            ("acted_upon", "Acted upon", "Its conclusions that were then used while they stood."),
        ),
    ),
)


_FIGURES = {figure.counted: figure for _, figures in _SECTIONS for figure in figures}


@router.get("/dashboard")
def last_seven_days(request: Request, visit: Visiting) -> Response:
    with visit.open() as ledger:
        board, beliefs, work = ledger.inspector().dashboard(), ledger.inspector().by_status(), ledger.status()
        failed = ledger.inspector().awaiting_review(True) - work.awaiting_review
        labelled = [each for each in ledger.samples() if each.human_labelled or each.model_labelled]
        latest = {each.kind: each.sample_id for each in reversed(labelled)}
        audits = [(*words, kind in latest and ledger.sample_report(latest[kind])) for kind, *words in _AUDITED]
    values: dict[str, Any] = {"board": board, "beliefs": beliefs, "work": work, "failed": failed, "audits": audits}
    return render(request, "dashboard.html", sections=_SECTIONS, logic=_LOGIC, plot=plot, **values)


@router.get("/dashboard/results")
def results(request: Request, visit: Visiting, old: str = "", new: str = "") -> Response:
    with visit.open() as ledger:
        found = ledger.inspector().results()
    judged = {each.name: each for each in found["version"] if each.passed.total}
    return render(request, "results.html", found=found, judged=judged, old=judged.get(old), new=judged.get(new))


@router.get("/dashboard/{counted}")
def behind(
    request: Request, visit: Visiting, counted: str, skip: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    if counted not in _FIGURES:
        raise HTTPException(404, "there is no such figure")
    with visit.open() as ledger:
        found = ledger.inspector().behind(counted, skip, _ROWS)
    return render(
        request, "figure.html", figure=_FIGURES[counted], found=found, paging=by_offset(request, found, _ROWS)
    )
