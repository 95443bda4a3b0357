"""The scorer must be able to fail a system, and the oracle a step."""

from dataclasses import replace

import pytest

from ledger.core.formula import parse_time
from ledger.core.vocabulary import Failure, Label, Role, SourceKind, Status, Truth
from ledger.evaluate.ablations import arms
from ledger.evaluate.reasoning import run as reasoning_run
from ledger.evaluate.reasoning.cases import Case, Citation, Evidence, Response, Step, Trap
from ledger.evaluate.reasoning.oracle import Premise, follows
from ledger.evaluate.reasoning.score import Measures, frozen_points, regression, total
from ledger.evaluate.reasoning.score_audits import Production
from ledger.evaluate.reasoning.score_report import result
from ledger.evaluate.reasoning.scorer import score

NOON, HALF, ONE = "2026-03-01T12:00:00Z", "2026-03-01T12:30:00Z", "2026-03-01T13:00:00Z"
SOON = "a(?x, ?t) and b(?x, ?u) and ?u - ?t <= 30m -> c(?x)"
QUIET = "a(?x, ?t) and absent(b(?x, _), log, ?t, ?t + 1h) -> c(?x)"


@pytest.fixture(scope="module")
def trials():
    return reasoning_run.trials([3])


def perfect(case):
    gold = case.gold
    if gold.status is Status.INSUFFICIENT:
        return Response(gold.answer, gold.status)
    used = gold.required | {parent for step in gold.steps for parent in step.parents}
    cited = tuple(Citation(record.id, record.label) for record in case.evidence if record.id in used)
    return Response(gold.answer, gold.status, gold.steps, cited)


def by_a_wrong_path(case):
    """The right answer, with each step said to follow from one rule and no facts."""
    right = perfect(case)
    stray = next(record for record in case.evidence if record.role is Role.RULE)
    steps = tuple(Step(step.id, step.formula, (stray.id,)) for step in right.steps)
    return replace(right, steps=steps, cited=(Citation(stray.id, stray.label),))


def run(trials, system):
    return reasoning_run.of_answers(trials, {case.id: system(case) for case in reasoning_run.packets(trials)})


def points(done):
    return total(frozen_points(done.marks, done.perturbed))


def first(trials, wanted) -> Case:
    return next(trial.case for trial in trials if wanted(trial.case))


@pytest.mark.parametrize(
    ("claim", "premises", "verdict"),
    [
        ("q(a)", ["p(a)", "p(?x) -> q(?x)"], True),
        ("q(b)", ["p(a)", "p(?x) -> q(?x)"], False),
        ("p(a)", ["q(a)", "p(?x) -> q(?x)"], False),
        ("q(a)", ["p(a)", "p(?x) and not m(?x) -> q(?x)"], False),
        ("q(a)", ["p(a)", "not m(a)", "p(?x) and not m(?x) -> q(?x)"], True),
        ("q(a)", ["p(a)", "not p(a)", "p(?x) -> q(?x)"], False),
        ("q(a)", ["n(a, 5)", "n(?x, ?n) and ?n > 5 -> q(?x)"], False),
        ("q(a)", ["n(a, 5.5)", "n(?x, ?n) and ?n > 5 -> q(?x)"], True),
        ("c(k)", [f"a(k, {NOON})", f"b(k, {HALF})", SOON], True),
        ("c(k)", [f"a(k, {NOON})", f"b(k, {ONE})", SOON], False),
        ("c(k)", [f"a(k, {NOON})", f"b(j, {HALF})", SOON], False),
        ("c(k)", [f"a(k, {NOON})", f"covered(log, {NOON}, {HALF})", QUIET], False),
        ("c(k)", [f"a(k, {NOON})", f"covered(log, {NOON}, {HALF})", f"covered(log, {HALF}, {ONE})", QUIET], True),
        ("it is plainly so", ["p(a)"], False),
    ],
)
def test_the_oracle_passes_only_what_follows(claim, premises, verdict):
    assert follows(claim, [Premise(each) for each in premises]) is verdict


def test_the_oracle_counts_an_origin_once():
    def counted(*origins):
        reports = [Premise(f"seen(k, w{n})", frozenset({origin})) for n, origin in enumerate(origins)]
        return follows("sure(k)", [*reports, Premise("at_least(3, seen(?x, _)) -> sure(?x)")])

    assert counted("x", "y", "z")
    assert not counted("x", "y", "y")


def test_a_record_that_is_not_cited_still_refutes_an_absence():
    premises = [Premise(each) for each in (f"a(k, {NOON})", f"covered(log, {NOON}, {ONE})", QUIET)]
    stamp = parse_time(ONE).value
    late = Evidence("E", f"b(k, {ONE})", "log", SourceKind.SYSTEM, Label.OBSERVED, Role.EVIDENCE, "E", stamp)
    assert follows("c(k)", premises)
    assert not follows("c(k)", premises, [late])


def test_the_gold_derivations_earn_every_point(trials):
    done = run(trials, perfect)
    assert points(done) == 75
    assert not any(each.failures for each in done.marks)


@pytest.mark.parametrize(
    ("response", "failure"),
    [
        (Response(Truth.TRUE, Status.SUPPORTED), Failure.INSUFFICIENT_EVIDENCE),
        (Response(Truth.FALSE, Status.SUPPORTED), Failure.CONTRADICTION_BLINDNESS),
        (Response(Truth.UNKNOWN, Status.INSUFFICIENT), Failure.EXCESSIVE_ABSTENTION),
    ],
)
def test_always_guessing_or_abstaining_scores_low(trials, response, failure):
    done = run(trials, lambda case: response)
    assert points(done) < 12
    assert sum(failure in each.failures for each in done.marks) >= 10


def test_right_answers_by_wrong_paths_earn_nothing_for_their_steps(trials):
    done = run(trials, by_a_wrong_path)
    rates = Measures.of(done.marks)
    assert (rates.correctness.value, rates.step_validity.value, rates.unsupported_bridges.value) == (1, 0, 1)
    assert points(done) < 45
    assert all(Failure.INVALID_PATH in each.failures for each in done.marks if each.case.gold.answerable)
    missed = {figure.name for figure in result(done, Production(), "it", range(1)).figures if figure.met is False}
    assert missed == {"step validity", "unsupported bridges", "provenance accuracy"}


def test_idle_valid_steps_do_not_dilute_invalid_ones(trials):
    def padded(case):
        wrong = by_a_wrong_path(case)
        fact = next(record for record in case.evidence if record.firm and record.role is Role.EVIDENCE)
        return replace(wrong, steps=(*wrong.steps, *(Step(f"P{n}", fact.formula, (fact.id,)) for n in range(5))))

    plain, diluted = (Measures.of(run(trials[:20], system).marks) for system in (by_a_wrong_path, padded))
    assert (diluted.step_validity, diluted.unsupported_bridges) == (plain.step_validity, plain.unsupported_bridges)
    assert diluted.provenance.hits == plain.provenance.hits


def test_cases_that_are_left_out_earn_nothing(trials):
    assert points(reasoning_run.of_answers(trials, {})) == 0


def test_a_system_that_is_thrown_by_changes_loses_its_robustness(trials):
    done = reasoning_run.of_answers(trials, {trial.case.id: perfect(trial.case) for trial in trials})
    assert (points(done), regression(done.perturbed)) == (70, 100)


def test_a_broken_step_spoils_all_that_rests_on_it(trials):
    case = first(trials, lambda case: case.depth == 4 and case.gold.answerable and case.trap is None)
    right = perfect(case)
    one, two, *rest = right.steps
    marks = score(case, replace(right, steps=(one, replace(two, parents=(*two.parents, "nowhere")), *rest)))
    assert [(step.follows, step.valid) for step in marks.steps] == [(True, True), (False, False), *[(True, False)] * 2]
    assert (marks.correct, marks.proven, marks.first_invalid) == (True, False, 2)
    assert {Failure.HIDDEN_ASSUMPTION, Failure.INVALID_PATH} <= marks.failures
    assert Measures.of([marks]).lineage.hits == 1


def test_steps_that_cite_each_other_are_circular(trials):
    case = first(trials, lambda case: case.gold.answer is Truth.TRUE)
    loop = (Step("S1", case.query, ("S2",)), Step("S2", case.query, ("S1",)))
    marks = score(case, Response(Truth.TRUE, Status.SUPPORTED, loop))
    assert (marks.circular, marks.proven) == (True, False)
    assert Failure.CIRCULAR_DERIVATION in marks.failures


def test_a_step_that_rests_on_a_summary_of_itself_is_circular(trials):
    case = first(trials, lambda case: case.trap is Trap.CIRCULAR_BELIEF)
    echo = next(record for record in case.evidence if record.kind is SourceKind.MODEL)
    marks = score(case, Response(Truth.TRUE, Status.SUPPORTED, (Step("S1", echo.formula, (echo.id,)),)))
    assert {Failure.CIRCULAR_DERIVATION, Failure.SOURCE_LAUNDERING, Failure.PROVENANCE_ERROR} <= marks.failures


def test_a_replaced_state_supports_nothing(trials):
    case = first(trials, lambda case: any(record.stale and record.role is Role.EVIDENCE for record in case.evidence))
    old = next(record for record in case.evidence if record.stale and record.role is Role.EVIDENCE)
    marks = score(case, Response(Truth.TRUE, Status.SUPPORTED, (Step("S1", old.formula, (old.id,)),)))
    assert [(step.follows, step.valid) for step in marks.steps] == [(True, False)]
    assert Failure.STALE_EVIDENCE in marks.failures


def test_citing_everything_costs_precision(trials):
    def hoarding(case):
        return replace(perfect(case), cited=tuple(Citation(record.id, record.label) for record in case.evidence))

    done = run(trials[:30], hoarding)
    assert Measures.of(done.marks).precision.value < 0.8
    assert any(Failure.DISTRACTOR_CAPTURE in each.failures for each in done.marks)


def test_circular_support_is_not_measured_without_steps(trials):
    assert Measures.of(reasoning_run.of_answers(trials, {}).marks).circular.value is None


@pytest.mark.parametrize(("label", "share"), [(Label.SPECULATIVE, 1), (Label.INFERRED, 0)])
def test_the_ablations_credit_a_guess_that_is_called_one(trials, label, share):
    case = trials[0].case
    marks = score(case, Response(Truth.TRUE, Status.CONDITIONAL, (Step("S1", case.query, (), label),)))
    assert arms.Measures.of([marks]).provenance.value == share
