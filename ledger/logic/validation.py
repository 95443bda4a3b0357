"""Tests a problem's formulas against its words. The solver is only ever right about the formulas."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from ledger.core.formula.syntax import Formula, Not
from ledger.core.solver import Answer, Limits
from ledger.core.solver.shapes import closed
from ledger.errors import BadInput
from ledger.logic.compiler import Compiled, Rule
from ledger.logic.findings import Change, Check, Effect, Mutation, Review, Unchecked, Validation
from ledger.logic.illustration import Trial, illustrate, trial
from ledger.logic.mutation import Mutator, mutants
from ledger.logic.paraphrase import paraphrase
from ledger.logic.probes import Prober, Unsettled
from ledger.logic.solutions import Code, Diagnostic, Severity, Witness
from ledger.logic.suspicions import near_misses, vague_rules

MOST_MUTATIONS = 24


def validate(compiled: Compiled, limits: Limits) -> Validation:
    """`limits` bound all the checks together. What compiling and `coverage.uncovered` report is not repeated."""
    return _Validator(compiled, limits).run()


class _Validator:
    def __init__(self, compiled: Compiled, limits: Limits) -> None:
        self._compiled = compiled
        self._rules = (*compiled.constraints, *compiled.assumptions)
        self._prober = Prober(compiled.background, limits)
        self._mutator = Mutator(compiled, self._prober)
        self._found = [*near_misses(compiled), *vague_rules(compiled)]
        self._unchecked: dict[tuple[Check, str], list[str]] = {}

    def run(self) -> Validation:
        """The checks that find plain faults go first, as the time may not last."""
        compiled, rules = self._compiled, self._rules
        if not compiled.problem.text:
            self._unchecked[Check.COVERAGE, "the problem has no text"] = []
        passed = [list(self._passed_examples(rule)) for rule in rules]
        consistent = self._consistent()
        idle = {rule[0].id for rule in rules if self._is_idle(rule)}
        self._check_redundancy(consistent, idle)
        shown = [self._illustrate(rule) for rule in rules]
        reviews = tuple(
            Review(rule[0].id, rule[0].source_span, self._read(rule[1]), *examples, tuple(self._mutate(rule, trials)))
            for rule, examples, trials in zip(rules, shown, passed, strict=True)
        )
        return Validation(
            reviews,
            self._read(compiled.query) if compiled.query else None,
            consistent,
            tuple(self._found),
            tuple(Unchecked(check, tuple(dict.fromkeys(ids)), why) for (check, why), ids in self._unchecked.items()),
        )

    def _passed_examples(self, rule: Rule) -> Iterator[tuple[Trial, bool]]:
        constraint, formula = rule
        for place, example in enumerate(constraint.examples):
            where = f"{constraint.id}.examples[{place}]"
            try:
                tried = trial(example.assignment, self._compiled)
            except BadInput as error:
                self._report(Severity.ERROR, Code.EXAMPLE, where, str(error))
                continue
            with self._checking(Check.EXAMPLES, constraint.id):
                if tried.allowed_by(closed(formula), self._prober) == example.holds:
                    yield tried, example.holds
                else:
                    does = "forbids" if example.holds else "allows"
                    problem = f"the formula {does} this example, which should {'hold' if example.holds else 'fail'}"
                    self._report(Severity.ERROR, Code.EXAMPLE, where, problem)

    def _consistent(self) -> bool | None:
        hard = self._compiled.hard
        with self._checking(Check.CONSISTENCY):
            result = self._prober.ask(*(formula for _, formula in hard), want_core=True)
            # With no query, "there is no solution" is an answer and may well be the right one.
            severity = Severity.ERROR if self._compiled.query else Severity.WARNING
            if result.answer is Answer.UNSAT:
                core = ", ".join(hard[place][0].id for place in sorted(result.core))
                self._report(
                    severity, Code.INCONSISTENT, None, f"the premises are inconsistent: {core} cannot all hold"
                )
            return result.answer is Answer.SAT
        return None

    def _is_idle(self, rule: Rule) -> bool:
        """Whether it is true, or false, whatever the variables are."""
        name, formula = rule[0].id, closed(rule[1])
        with self._checking(Check.VACUITY, name):
            if not self._prober.possible(formula):
                self._report(Severity.WARNING, Code.IMPOSSIBLE, name, "it can never hold, even with no other rule")
                return True
            if not self._prober.possible(Not(formula)):
                self._report(Severity.WARNING, Code.VACUOUS, name, "it can never fail, so it rules nothing out")
                return True
        return False

    def _check_redundancy(self, consistent: bool | None, idle: set[str]) -> None:
        if not consistent:
            self._unchecked[Check.REDUNDANCY, "the premises are not known to be consistent"] = []
            return
        kept = {rule.id: closed(formula) for rule, formula in self._compiled.hard if rule.id not in idle}
        # A redundant rule leaves `kept`, so of two that say the same only the later is named, and all named can go.
        for name in reversed(list(kept)):
            others = [other for other in kept if other != name]
            with self._checking(Check.REDUNDANCY, name):
                result = self._prober.ask(*(kept[other] for other in others), Not(kept[name]), want_core=True)
                causes = [others[place] for place in sorted(result.core) if place < len(others)]
                if result.answer is Answer.UNSAT and causes:
                    self._report(Severity.WARNING, Code.REDUNDANT, name, f"it follows from {', '.join(causes)}")
                    del kept[name]

    def _illustrate(self, rule: Rule) -> tuple[tuple[Witness, ...], tuple[Witness, ...]]:
        with self._checking(Check.ASSIGNMENTS, rule[0].id):
            return illustrate(closed(rule[1]), self._compiled, self._prober)
        return (), ()

    def _mutate(self, rule: Rule, passed: list[tuple[Trial, bool]]) -> Iterator[Mutation]:
        changes: list[tuple[Change, Formula | None]] = [(Change.DROP_PREMISE, None)]
        changes += islice(mutants(rule[1]), MOST_MUTATIONS)
        if len(changes) > MOST_MUTATIONS:
            self._skip(Check.MUTATIONS, rule[0].id, f"only the first {MOST_MUTATIONS} of a constraint are tried")
        for change, mutant in changes[:MOST_MUTATIONS]:
            effect = Effect.NOT_CHECKED
            with self._checking(Check.MUTATIONS, rule[0].id):
                effect = self._mutator.effect(rule, mutant, passed)
            yield Mutation(change, self._read(mutant) if mutant else None, effect)

    def _read(self, formula: Formula) -> str:
        return paraphrase(formula, self._compiled.names)

    @contextmanager
    def _checking(self, check: Check, name: str | None = None) -> Iterator[None]:
        try:
            yield
        except (Unsettled, BadInput) as why:  # BadInput: a question made here is past what the solver takes.
            self._skip(check, name, str(why))

    def _skip(self, check: Check, name: str | None, reason: str) -> None:
        self._unchecked.setdefault((check, reason), []).extend([name] if name else [])

    def _report(self, severity: Severity, code: Code, where: str | None, message: str) -> None:
        self._found.append(Diagnostic(severity, code, where, message))
