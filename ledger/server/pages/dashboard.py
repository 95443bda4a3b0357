"""The dashboard's page: which figures it shows, and what each means."""

from dataclasses import dataclass

from fastapi import Request, Response

from ledger.audit.blind.samples import SampleKind
from ledger.core.vocabulary import Grader
from ledger.server.pages.dashboard_trends import Unit, plot
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import render

router = pages()


@dataclass(frozen=True, slots=True)
class _Link:
    name: str
    path: str


@dataclass(frozen=True, slots=True)
class _Figure:
    """`rows` lists what is behind it. `noun` is what a median is taken over."""

    column: str
    name: str
    meaning: str
    rows: _Link | None = None
    unit: Unit = Unit.RATE
    noun: str = "step"


_AUDITS = _Link("Samples", "/ui/audits")
_REVIEW = _Link("Review queue", "/ui/review")
_FAILED = _Link("Failed beliefs", "/ui?status=verification_failed")
_REFUSED = _Link("Refused attempts", "/ui/refused")

_AUDITED = (
    (
        SampleKind.RANDOM,
        _Figure(
            "supported_rate",
            "Blind audit supported",
            "Beliefs drawn at random that a reviewer, shown only the evidence, labelled supported.",
            _AUDITS,
        ),
    ),
    (
        SampleKind.CONSEQUENTIAL,
        _Figure(
            "supported_rate",
            "Consequential audit supported",
            "The same, for the separate sample of beliefs with the most riding on them.",
            _AUDITS,
        ),
    ),
    (
        SampleKind.DAILY,
        _Figure(
            "supported_rate",
            "Daily audit supported",
            "The same, for the few new beliefs that are drawn each day.",
            _AUDITS,
        ),
    ),
    (
        SampleKind.RANDOM,
        _Figure(
            "accurate_rate",
            "Provenance accuracy",
            "Of the random sample's beliefs with a score for provenance, those given full marks.",
            _AUDITS,
        ),
    ),
)
_SECTIONS = (
    (
        "What was derived",
        (
            _Figure(
                "steps",
                "Derived steps",
                "New steps, passed or not. One that is sent again counts once.",
                _Link("Derived beliefs", "/ui?kind=derived"),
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
            _Figure(
                "verified_rate", "Verified derivations", "Steps that passed, as did every step under them.", _REVIEW
            ),
            _Figure(
                "verified_by_model",
                "Verified on a model's word",
                "Verified steps that need a model's pass, their own or one under them.",
                _REVIEW,
                Unit.NUMBER,
            ),
            _Figure(
                "rejected_rate", "Verifier reject rate", "Of the steps that have a verdict, those that failed.", _FAILED
            ),
            _Figure(
                "repaired_rate",
                "Repaired after reject",
                "Failed steps whose claim was later verified from other premises.",
            ),
            _Figure(
                "unbridged_rate",
                "Unsupported bridge rate",
                "Of the steps that have a verdict, those that do not follow from their parents (R-3).",
                _Link("Attempts tagged R-3", "/ui/refused?tag=R-3"),
            ),
            _Figure(
                "assuming_rate",
                "Assumption injection rate",
                "Of the steps judged as prose, those that needed an undeclared premise (R-3, R-4).",
                _FAILED,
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
                _REFUSED,
                Unit.NUMBER,
            ),
            _Figure(
                "circular",
                "Circular derivations",
                "Attempts to rest a claim on itself (R-16), which were refused or failed.",
                _Link("Circular attempts", "/ui/refused?tag=R-16"),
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


@router.get("/dashboard")
def last_seven_days(request: Request, visit: Visiting) -> Response:
    with visit.open() as ledger:
        board = ledger.inspector().dashboard()
    graders = ((Grader.HUMAN, "By people"), (Grader.MODEL, "By models"))
    return render(
        request,
        "dashboard.html",
        board=board,
        audited=_AUDITED,
        graders=graders,
        sections=_SECTIONS,
        logic=_LOGIC,
        plot=plot,
    )
