"""One encoding of a problem in one Z3 solver, and what may be concluded from that solver's answers."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import z3

from ledger.core.formula.syntax import Formula
from ledger.core.solver.circuits import Circuits, Truth
from ledger.core.solver.cores import check_by
from ledger.core.solver.encoding import Encoding, OutOfTime
from ledger.core.solver.evaluation import evaluate
from ledger.core.solver.results import Answer, Objective, Result
from ledger.core.solver.symbols import Symbol
from ledger.core.solver.universe import STRANGER, Universe
from ledger.core.solver.witness import Irrational, Unwritable, Witness


@dataclass(frozen=True, slots=True)
class Question:
    """`given` always holds. Each of `optional` can be switched off, and so can be named in a core."""

    given: tuple[Formula, ...]
    optional: tuple[Formula, ...] = ()
    objectives: tuple[Objective, ...] = ()


class Attempt:
    def __init__(self, question: Question, deadline: float, *, sample: bool) -> None:
        self.question, self.deadline = question, deadline
        self.circuits = circuits = Circuits()
        self.encoding = encoding = Encoding(circuits, Universe(circuits, sample=sample), question.given, deadline)
        truths = [encoding.formula(formula) for formula in question.given]
        self.switches = [circuits.fresh() for _ in question.optional]
        truths += map(circuits.implies, self.switches, map(encoding.formula, question.optional))
        self.goals = [encoding.term(objective.term) for objective in question.objectives]
        truths += encoding.axioms()
        symbols = encoding.symbols
        self.finite = not (circuits.arithmetic or encoding.quantified or symbols.functions or symbols.has_unknowns)
        self._defined = 0
        self.solver = z3.SimpleSolver(ctx=circuits.context)
        if sample:
            # Matching would chase `n(?x) -> n(?x + 1)` for ever, where a model of the sample is at hand.
            self.solver.set("ematching", False)
        self.require(circuits.all(truths))

    @property
    def fragment(self) -> str:
        if self.finite:
            return "finite domains" if self.encoding.symbols.values else "propositional"
        logic = "first-order" if self.encoding.quantified else "quantifier-free"
        if self.circuits.nonlinear:
            return f"{logic} with nonlinear arithmetic"
        return f"{logic} with linear arithmetic" if self.encoding.universe.opened or self.circuits.arithmetic else logic

    @property
    def is_exact(self) -> bool:
        """Whether Z3's `sat` alone shows that there is a model."""
        universe = self.encoding.universe
        return not self.circuits.nonlinear and not (
            universe.sample and (universe.opened or self.encoding.equates_members)
        )

    def require(self, truth: Truth) -> None:
        circuits = self.circuits
        self.solver.add(circuits.term(circuits.all([*circuits.definitions[self._defined :], truth])))
        self._defined = len(circuits.definitions)

    def search(self, assumptions: Sequence[z3.BoolRef] = ()) -> z3.CheckSatResult:
        return check_by(self.solver, self.deadline, [*self.switches, *assumptions])

    def allow(self, work: int) -> None:
        """Bound each search by Z3's own count of work, which unlike time is the same in every run. 0 is no bound."""
        self.solver.set(rlimit=work)

    def witness(self) -> Witness:
        return Witness(self.encoding, self.solver.model(), self.deadline)

    def decide(self) -> Result:
        outcome = self._search_sparsely() if self.encoding.universe.sample else self.search()
        if outcome == z3.sat:
            # A predicate that kept both its wishes holds only of its cells.
            wishes = self._standing_wishes if self.encoding.universe.sample else {}
            listed = {symbol for symbol, each in wishes.items() if len(each) == 2}
            return self.replay(Witness(self.encoding, self.solver.model(), self.deadline, listed))
        if outcome == z3.unknown:
            return self.gave_up()
        if self.circuits.nonlinear and self.encoding.quantified and not self.encoding.universe.sample:
            # Z3's variables range over the reals, where `?x * ?x != 2` is false. Ours range over fractions.
            return self._result(Answer.UNKNOWN, "there is no model in real numbers, but there may be one in fractions")
        return self._result(Answer.UNSAT)

    def gave_up(self) -> Result:
        reason = self.solver.reason_unknown()
        if time.monotonic() >= self.deadline or any(
            word in reason for word in ("timeout", "canceled", "resource limit")
        ):
            return self._result(Answer.TIMEOUT, "no answer within the time limit")
        return self._result(Answer.UNKNOWN, f"the solver gave up: {reason}")

    def replay(self, witness: Witness) -> Result:
        """Return SAT with the model if the evaluator bears it out, and without it only if Z3's word is enough."""
        if self.encoding.quantified and not self.encoding.universe.sample:
            return self._unreplayed("it is not a finite table")
        try:
            model = witness.tables()
        except Irrational as error:
            return self._result(Answer.UNKNOWN, f"the only model found is not one in exact numbers: {error}")
        except Unwritable as error:
            return self._unreplayed(str(error))
        except OutOfTime:
            return self._unreplayed("time ran out")
        verdicts = {evaluate(formula, model) for formula in (*self.question.given, *self.question.optional)}
        if False in verdicts:
            return replace(self._result(Answer.UNKNOWN, "the solver's model failed its replay"), replay_failed=True)
        if None in verdicts:
            return self._unreplayed("the evaluator could not decide every formula in it")
        return Result(Answer.SAT, model, replayed=True, fragment=self.fragment)

    def _unreplayed(self, why: str) -> Result:
        answer = Answer.SAT if self.is_exact else Answer.UNKNOWN
        return self._result(answer, f"the solver's model could not be replayed: {why}")

    def _result(self, answer: Answer, reason: str | None = None) -> Result:
        return Result(answer, reason=reason, fragment=self.fragment)

    def _search_sparsely(self) -> z3.CheckSatResult:
        """Prefer a model whose predicates hold of little: its tables are short, and it extends beyond the sample."""
        wishes = self._standing_wishes
        while (outcome := self.search([each[0] for each in wishes.values()])) == z3.unsat:
            core = {literal.get_id() for literal in self.solver.unsat_core()}
            blamed = [symbol for symbol, each in wishes.items() if each[0].get_id() in core]
            if not blamed:
                break
            concluded = [symbol for symbol in blamed if symbol in self.encoding.concluded]
            for symbol in concluded or blamed:
                del wishes[symbol][0]
                if not wishes[symbol]:
                    del wishes[symbol]
        return outcome

    @cached_property
    def _standing_wishes(self) -> dict[Symbol, list[z3.BoolRef]]:
        return {symbol: self._wishes(symbol) for symbol in self.encoding.symbols.functions if symbol.is_predicate}

    def _wishes(self, symbol: Symbol) -> list[z3.BoolRef]:
        """Switches for: the predicate holds only where a formula names it; and, failing that, not of strangers."""
        circuits, universe, symbols = self.circuits, self.encoding.universe, self.encoding.symbols
        members = [universe.fresh() for _ in range(symbol.arity)]
        named = circuits.any(
            circuits.all(member == universe.name(point) for member, point in zip(members, points, strict=True))
            for each, points in symbols.atoms
            if each == symbol
        )
        familiar = circuits.all(member != universe.name(STRANGER) for member in members)
        switches = []
        for wish in (familiar,) if symbol in self.encoding.concluded else (named, familiar):
            switches.append(circuits.fresh())
            only = circuits.implies(symbols.functions[symbol](*members), wish)
            self.require(circuits.implies(switches[-1], z3.ForAll(members, only)))
        return switches
