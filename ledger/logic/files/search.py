"""The search for a file's answer, in the child. It yields each answer that it has, then tries for a better one."""

import re
import resource
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import z3

from ledger.core.solver.cores import check_by, minimal_core
from ledger.core.solver.results import Answer, Limits
from ledger.errors import BadInput
from ledger.logic.files.dimacs import Clause
from ledger.logic.files.results import FileResult, refuted
from ledger.logic.files.smtlib import Script
from ledger.logic.files.smtlib_replay import CannotTell, first_false

_NOT_MINIMAL = "the core could not be shown minimal within the limits"
_NOT_REPLAYED = "the witness rests on z3 alone"


def search_clauses(clauses: Sequence[Clause], limits: Limits) -> Iterator[FileResult]:
    deadline = time.monotonic() + limits.timeout_ms / 1000
    context = z3.Context()
    variables = sorted({abs(literal) for clause in clauses for literal in clause.literals})
    # As text, since z3 reads that far faster than Python can build its terms.
    text = [f"(declare-const x{variable} Bool)" for variable in variables]
    for clause in clauses:
        literals = (f"x{literal}" if literal > 0 else f"(not x{-literal})" for literal in clause.literals)
        text.append(f"(assert (or false {' '.join(literals)}))")
    formulas = z3.parse_smt2_string("\n".join(text), ctx=context)
    solver = z3.SolverFor("QF_FD", ctx=context)
    solver.add(formulas)
    outcome = check_by(solver, deadline)
    if outcome == z3.sat:
        model = solver.model()
        true = {symbol.name() for symbol in model.decls() if z3.is_true(model[symbol])}
        yield FileResult(Answer.SAT, {str(variable): f"x{variable}" in true for variable in variables})
    elif outcome == z3.unsat:
        yield from _cores(formulas, [clause.name for clause in clauses], deadline)
    else:
        yield _undecided(solver, deadline, limits)


def search_script(script: Script, limits: Limits) -> Iterator[FileResult]:
    deadline = time.monotonic() + limits.timeout_ms / 1000
    with _no_files():
        formulas = _parse(script)
        solver = z3.Solver(ctx=formulas.ctx)
        solver.add(formulas)
        outcome = check_by(solver, deadline)
        if outcome == z3.sat:
            yield from _witnesses(script, formulas, solver.model())
        elif outcome == z3.unsat:
            yield from _cores(formulas, [assertion.name for assertion in script.assertions], deadline)
        else:
            yield _undecided(solver, deadline, limits)


@contextmanager
def _no_files() -> Iterator[None]:
    """A second guard, behind the list of allowed commands: the kernel lets this process open nothing."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def _parse(script: Script) -> z3.AstVector:
    try:
        # A context of its own, or one file's recursive functions and datatypes would outlive it.
        formulas = z3.parse_smt2_string(script.text, ctx=z3.Context())
    except z3.Z3Exception as error:
        message = error.value.decode(errors="replace") if isinstance(error.value, bytes) else str(error.value)
        found = re.search(r'\(error "line (\d+) column \d+: (.*?)"\)$', message, re.DOTALL | re.MULTILINE)
        if not found or "out of memory" in message:
            raise
        raise BadInput(f"line {found[1]}: {' '.join(found[2].split())[:300]}") from None
    if len(formulas) != len(script.assertions):
        raise RuntimeError(f"z3 read {len(formulas)} assertions of {len(script.assertions)}")
    return formulas


def _witnesses(script: Script, formulas: z3.AstVector, model: z3.ModelRef) -> Iterator[FileResult]:
    for assertion, formula in zip(script.assertions, formulas, strict=True):
        # This also gives a value to each symbol that the search had no need of.
        if z3.is_false(model.eval(formula, model_completion=True)):
            yield refuted(assertion.name)
            return
    witness = {symbol.name(): _shown(model, symbol) for symbol in sorted(model.decls(), key=lambda each: each.name())}
    found = FileResult(Answer.SAT, witness, reason=f"{_NOT_REPLAYED}: its replay did not end within the limits")
    yield found
    try:
        failed = first_false(script, model.sexpr())
    except (CannotTell, BadInput) as unknown:
        what = unknown if isinstance(unknown, CannotTell) else "this model"
        yield replace(found, reason=f"{_NOT_REPLAYED}: the replay cannot evaluate {what}")
    else:
        if failed is None:
            yield replace(found, replayed=True, reason=None)
        else:
            yield refuted(failed)


def _shown(model: z3.ModelRef, symbol: z3.FuncDeclRef) -> str | bool:
    if symbol.arity():
        arguments = [z3.Const(f"x!{index}", symbol.domain(index)) for index in range(symbol.arity())]
        table = model[symbol]
        value = z3.substitute_vars(table.else_value(), *arguments)
        for entry in map(table.entry, range(table.num_entries())):
            matches = [argument == entry.arg_value(index) for index, argument in enumerate(arguments)]
            value = z3.If(z3.And(matches) if len(matches) > 1 else matches[0], entry.value(), value)
        value = z3.Lambda(arguments, value)
    else:
        value = model.eval(symbol())
    if z3.is_true(value) or z3.is_false(value):
        return bool(z3.is_true(value))
    return str(value.sexpr()) if z3.is_string_value(value) else re.sub(r"\n\s*", " ", value.sexpr())


def _cores(formulas: z3.AstVector, names: Sequence[str], deadline: float) -> Iterator[FileResult]:
    """The whole file is a core. Tracking constraints slows z3, so a smaller one is sought only once that is known."""
    if len(names) == 1:
        yield FileResult(Answer.UNSAT, core=tuple(names), core_is_minimal=True)
        return
    yield FileResult(Answer.UNSAT, core=tuple(names), reason=_NOT_MINIMAL)
    solver = z3.Solver(ctx=formulas.ctx)
    # No symbol in a file can hold a backslash, so these are new.
    switches = [z3.Bool(f"\\{index}", formulas.ctx) for index in range(len(names))]
    for switch, formula in zip(switches, formulas, strict=True):
        solver.add(z3.Implies(switch, formula))
    if check_by(solver, deadline, switches) == z3.unsat:
        core, minimal = minimal_core(solver, switches, deadline)
        named = tuple(names[index] for index in core)
        yield FileResult(Answer.UNSAT, core=named, core_is_minimal=minimal, reason=None if minimal else _NOT_MINIMAL)


def _undecided(solver: z3.Solver, deadline: float, limits: Limits) -> FileResult:
    reason = solver.reason_unknown()
    if "memory" in reason or "bad_alloc" in reason:
        raise MemoryError
    if time.monotonic() >= deadline or reason == "timeout":
        return FileResult(Answer.TIMEOUT, reason=f"no answer within {limits.timeout_ms} ms")
    return FileResult(Answer.UNKNOWN, reason=f"the solver gave up: {reason}")
