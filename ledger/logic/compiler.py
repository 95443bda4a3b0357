"""A contract's texts to formulas. Every fault that is found is a `Diagnostic`, so that one repair can mend them all."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ledger.core.formula import FormulaError, Names, free_variables, parse, parse_term, walk
from ledger.core.formula.syntax import Absent, Aggregate, AtLeast, Comparison, Domain, Formula, Range, Term, Text
from ledger.errors import BadInput
from ledger.logic.declarations import Declared, declare, read_assignment, read_domain
from ledger.logic.problems import Constraint, Contract, Goal
from ledger.logic.solutions import Code, Diagnostic, Severity
from ledger.logic.sorts import type_errors
from ledger.logic.spelling import slips

PREFERENCES = "preferences"

Rule = tuple[Constraint, Formula]


@dataclass(frozen=True, slots=True)
class Aim:
    """An objective. One with no `term` is the total weight of the preferences that are broken."""

    wording: str
    term: Term | None
    maximize: bool = False


@dataclass(frozen=True, slots=True)
class Compiled:
    """What parsed. `constraints` holds the preferences too, and `readings` the other readings of each, by its id."""

    problem: Contract
    names: Names
    variables: tuple[Declared, ...]
    constraints: tuple[Rule, ...]
    assumptions: tuple[Rule, ...]
    readings: Mapping[str, tuple[Rule, ...]]
    query: Formula | None
    objectives: tuple[Aim, ...]
    proposed: tuple[Formula, ...] | None
    diagnostics: tuple[Diagnostic, ...]

    @property
    def ok(self) -> bool:
        return all(found.severity != Severity.ERROR for found in self.diagnostics)

    @property
    def background(self) -> tuple[Formula, ...]:
        """The variables' domains."""
        return tuple(bounds for variable in self.variables if (bounds := variable.bounds()))

    @property
    def hard(self) -> tuple[Rule, ...]:
        """What every solution obeys: the assumptions, and the constraints that have no weight."""
        return (*(rule for rule in self.constraints if rule[0].weight is None), *self.assumptions)

    @property
    def soft(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.constraints if rule[0].weight is not None)


def compile(problem: Contract) -> Compiled:
    return _Compiler(problem).run()


class _Compiler:
    def __init__(self, problem: Contract) -> None:
        self._problem = problem
        self._faults: list[Diagnostic] = []
        self._sets: dict[str, Domain] = {}
        self._variables: dict[str, Declared] = {}
        self._names = Names()
        self._typed: list[tuple[str, str, Formula]] = []

    def run(self) -> Compiled:
        problem = self._problem
        self._declare()
        if self._faults:  # Each use of a broken declaration would be reported too.
            return Compiled(problem, self._names, (), (), (), {}, None, (), None, tuple(self._faults))
        constraints, assumptions = self._rules(problem.constraints), self._rules(problem.assumptions)
        readings = {rule.id: tuple(self._readings(rule)) for rule, _ in constraints if rule.readings}
        query = self._formula("query", problem.query) if problem.query else None
        aims = [self._aim(f"objectives[{place}]", goal) for place, goal in enumerate(problem.objectives)]
        proposed = None if problem.proposed is None else tuple(self._proposed())
        self._check_types()
        return Compiled(
            problem,
            self._names,
            tuple(self._variables.values()),
            constraints,
            assumptions,
            readings,
            query,
            tuple(filter(None, aims)),
            proposed,
            tuple(dict.fromkeys(self._faults)),
        )

    def _declare(self) -> None:
        for name, values in self._problem.entities.items():
            with self._reading(f"entities.{name}"):
                self._sets[unicodedata.normalize("NFC", name)] = read_domain(values, self._sets)
        for signature, values in self._problem.variables.items():
            with self._reading(f"variables.{signature}"):
                declared = declare(signature, values, self._sets)
                if self._variables.setdefault(declared.name, declared) is not declared:
                    raise BadInput(f"{declared.name} is declared twice")
        constants = [v for v in self._variables.values() if not v.args and v.values is not None]
        domains = [*self._sets.values(), *(v.values for v in self._variables.values() if v.values is not None)]
        listed = {value for domain in domains if not isinstance(domain, Range) for value in domain}
        for constant in constants:
            if Text(constant.name) in listed:
                self._fault(Code.TYPE, constant.id, f"{constant.name} is both a variable and a value")
        self._names = Names(self._sets, frozenset(constant.name for constant in constants))

    def _rules(self, rules: tuple[Constraint, ...]) -> tuple[Rule, ...]:
        return tuple((rule, formula) for rule in rules if (formula := self._formula(rule.id, rule.formula)))

    def _readings(self, rule: Constraint) -> Iterator[Rule]:
        for place, reading in enumerate(rule.readings):
            text = reading.formula or rule.formula
            if formula := self._formula(f"{rule.id}.readings[{place}]", text):
                changed = {"formula": text, "weight": reading.weight, "normalized_meaning": reading.normalized_meaning}
                yield rule.model_copy(update=changed), formula

    def _formula(self, where: str, text: str) -> Formula | None:
        with self._reading(where):
            formula = parse(text, self._names)
            if self._admit(where, text, formula):
                self._typed.append((where, text, formula))
                return formula
        return None

    def _aim(self, where: str, goal: Goal) -> Aim | None:
        if goal.minimize == PREFERENCES and PREFERENCES not in self._variables:
            return Aim(PREFERENCES, None)
        text = goal.minimize or goal.maximize or ""
        with self._reading(where):
            term = parse_term(text, self._names)
            if loose := free_variables(term):
                self._fault(Code.UNDECLARED, where, f"nothing binds ?{loose[0]}", _column(text, loose[0]))
            elif self._admit(where, text, term):
                self._typed.append((where, text, Comparison("<=", term, term)))
                wording = goal.source_span or f"{'maximize' if goal.maximize else 'minimize'} {text}"
                return Aim(wording, term, goal.maximize is not None)
        return None

    def _proposed(self) -> Iterator[Formula]:
        for key, value in (self._problem.proposed or {}).items():
            with self._reading(where := f"proposed.{key}"):
                formula = read_assignment(key, value, self._names)
                # A value outside its domain is a fault of the proposal, to be named among what it breaks.
                if self._admit(where, key, formula.left if isinstance(formula, Comparison) else formula):
                    yield formula

    def _admit(self, where: str, text: str, node: Formula | Term) -> bool:
        if any(isinstance(part, AtLeast | Absent | Aggregate) for part in walk(node)):
            problem = "a count or a window of stored evidence means nothing to the solver: count over a set instead"
            self._fault(Code.UNSUPPORTED, where, problem, _column(text, "at_least") or _column(text, "absent") or 1)
            return False
        found = list(slips(node, self._variables, self._sets))
        for slip in found:
            self._fault(slip.code, where, slip.message, _column(text, slip.word))
        return not found

    def _check_types(self) -> None:
        bounds = [(v.id, "", formula) for v in self._variables.values() if (formula := v.bounds())]
        typed = [*bounds, *self._typed]
        for error in type_errors([formula for _, _, formula in typed]):
            where, text, _ = typed[error.index]
            self._fault(Code.TYPE, where, error.problem, _column_of_quoted(text, error.problem))

    @contextmanager
    def _reading(self, where: str) -> Iterator[None]:
        try:
            yield
        except FormulaError as error:
            self._fault(Code.PARSE, where, error.problem, error.column)
        except BadInput as error:
            self._fault(Code.PARSE, where, str(error))

    def _fault(self, code: Code, where: str, message: str, column: int | None = None) -> None:
        self._faults.append(Diagnostic(Severity.ERROR, code, where, message, column))


def _column(text: str, word: str) -> int | None:
    found = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)
    return found.start() + 1 if found else None


def _column_of_quoted(text: str, problem: str) -> int | None:
    """Trees keep no positions, so look for the longest beginning of the part that a type error quotes."""
    quoted = re.search("`(.+?)`", problem)
    tokens = [re.escape(token) for token in re.findall(r"\w+|[^\w\s?']", quoted[1] if quoted else "")]
    for length in range(len(tokens), 0, -1):
        if found := re.search(r"(?<!\w)" + r"""[\s?'"]*""".join(tokens[:length]) + r"(?!(?<=\w)\w)", text):
            return found.start() + 1
    return 1 if text else None
