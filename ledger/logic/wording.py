"""A solution in words. Every value in them is copied from the structured result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ledger.core.formula import show, values_of
from ledger.logic.compiler import PREFERENCES, Compiled
from ledger.logic.declarations import Declared
from ledger.logic.solutions import Breach, Diagnostic, Solution, SolverStatus, Witness

_MOST_LISTED = 200
# By whether the solution is unique.
_SOLUTIONS = {
    True: "there is exactly one solution.",
    False: "this is one solution of several.",
    None: "there is a solution.",
}
_OPTIMA = {
    True: "this is the one best solution.",
    False: "this is a best solution; others tie.",
    None: "this is a best solution.",
}


def describe(solution: Solution, compiled: Compiled | None = None) -> str:
    """The first line is the status, and what it means for this problem."""
    lines = [f"{solution.status}: {_headline(solution, compiled)}", *_details(solution, compiled)]
    if solution.reason:
        lines.append(f"Note: {_folded(solution.reason)}")
    if solution.replayed is not None and (solution.witness is not None or not solution.replayed):
        replay = "Replayed apart from the solver." if solution.replayed else "Not replayed: this is the solver's word."
        lines.append(replay)
    lines += _readings(solution)
    if solution.formalization_confidence is not None:
        lines.append(f"The translation into formulas has confidence {solution.formalization_confidence:g}.")
    return "\n".join([*lines, *map(_diagnostic, solution.diagnostics)])


def _headline(solution: Solution, compiled: Compiled | None) -> str:
    proposed = bool(compiled and compiled.proposed)
    match solution.status:
        case SolverStatus.SAT if proposed and solution.unique and compiled and _is_all_proposed(solution, compiled):
            return "the proposal meets every rule."
        case SolverStatus.SAT if proposed:
            return "the proposal can be completed to a solution."
        case SolverStatus.SAT:
            return _SOLUTIONS[solution.unique]
        case SolverStatus.OPTIMUM_FOUND:
            return _OPTIMA[solution.unique]
        case SolverStatus.UNSAT if proposed:
            return "the proposal breaks the rules." if solution.breaks else "no solution agrees with the proposal."
        case SolverStatus.UNSAT if compiled and compiled.query:
            return "the constraints conflict, so they say nothing about the query."
    return {
        SolverStatus.UNSAT: "there is no solution.",
        SolverStatus.ENTAILED: "the query follows from the constraints.",
        SolverStatus.CONTRADICTED: "the constraints rule the query out.",
        SolverStatus.UNDERDETERMINED: "the constraints let the query be true, and let it be false.",
        SolverStatus.UNKNOWN: "the solver could not decide.",
        SolverStatus.TIMEOUT: "the solver did not decide in the time allowed.",
        SolverStatus.FORMALIZATION_FAILED: "the problem has errors, and was not solved.",
    }[solution.status]


def _is_all_proposed(solution: Solution, compiled: Compiled) -> bool:
    return len(set(compiled.proposed or ())) >= len(solution.witness or ())


def _details(solution: Solution, compiled: Compiled | None) -> Iterator[str]:
    variables = compiled.variables if compiled else ()
    if solution.status is SolverStatus.UNDERDETERMINED:
        yield from _section("It is true if:", _assignment(solution.witness or {}, variables))
        yield from _section("It is false if:", _assignment(solution.counterexample or {}, variables))
    else:
        yield from (f"  {line}" for line in _assignment(solution.witness or {}, variables))
    yield from _section("It breaks:", _breaches(solution.breaks, solution.spans))
    if not solution.breaks:
        title = "These cannot all hold" if solution.status is SolverStatus.UNSAT else "These settle it"
        title += " with it" if compiled and compiled.proposed else ""
        title += ", and each is needed:" if solution.core_is_minimal else ", though fewer may do:"
        cited = _breaches(map(Breach, solution.core), solution.spans) if compiled else _listed(solution.core)
        yield from _section(title, cited)
    scores = (
        f"{'Weight of the preferences not met' if s.objective == PREFERENCES else _folded(s.objective).rstrip('.')}: "
        f"{'no value that can be written' if s.value is None else s.value}"
        for s in solution.objectives
    )
    yield from _section("Objectives, in order:", scores)
    yield from _section("Preferences not met:", _breaches(solution.unmet_preferences, solution.spans))


def _readings(solution: Solution) -> Iterator[str]:
    title = {
        True: "The answer depends on how a rule is read:",
        False: "The answer is the same under every reading:",
        None: "It was not settled whether the answer depends on how a rule is read:",
    }[solution.answer_changes]
    effect = {True: "another answer", False: "the same answer", None: "not settled"}
    ambiguous = dict.fromkeys(name for other in solution.alternatives for name in other.readings)
    lines = list(_breaches(map(Breach, ambiguous), solution.spans))
    for other in solution.alternatives:
        taken = " and ".join(f"reading {number} of {_folded(name)}" for name, number in other.readings.items())
        lines.append(f"With {taken}: {other.status}, {effect[other.changes_answer]}.")
    return _section(title, lines)


def _assignment(witness: Witness, variables: Sequence[Declared]) -> list[str]:
    """Variables of two arguments are each a table. Those of one, over the same set, are the columns of a table."""
    if not witness:
        return []
    tables, columns, tabled = [], dict[object, list[Declared]](), set()

    def at(key: str) -> str:
        tabled.add(key)
        return _value(witness.get(key, "?"))

    for variable in variables:
        if len(variable.args) == 1:
            columns.setdefault(variable.args[0], []).append(variable)
        elif len(variable.args) == 2:
            down, across = map(values_of, variable.args)
            rows = [[show(row), *(at(show(variable.cell(row, column))) for column in across)] for row in down]
            tables.append(_table([[variable.name, *map(show, across)], *rows]))
    for group in columns.values():
        rows = [[show(row), *(at(show(v.cell(row))) for v in group)] for row in values_of(group[0].args[0])]
        tables.append(_table([["", *(variable.name for variable in group)], *rows]))
    rest = [
        key if value is True else f"not {key}" if value is False else f"{key} = {value}"
        for key, value in witness.items()
        if key not in tabled
    ]
    blocks = [*tables, _listed(rest)] if rest else tables
    return [line for block in blocks for line in ("", *block)][1:]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _listed(items: Sequence[str]) -> list[str]:
    lines: list[str] = []
    more = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    for item in (*map(_folded, items[:_MOST_LISTED]), *more):
        if lines and len(lines[-1]) + len(item) < 100:
            lines[-1] += f"; {item}"
        else:
            lines.append(item)
    return lines


def _breaches(breaches: Iterable[Breach], spans: Mapping[str, str]) -> Iterator[str]:
    for breach in breaches:
        yield _folded(f"{breach.id}: {spans[breach.id]}")
        yield from (f"    for {case}" for case in breach.cases)


def _diagnostic(found: Diagnostic) -> str:
    place = ", ".join(filter(None, (found.where, f"column {found.column}" if found.column else None)))
    return _folded(f"{found.severity}: {place}{': ' if place else ''}{found.message}")


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if listed := list(lines):
        yield title
        yield from (f"  {line}" for line in listed)


def _value(value: bool | int | str) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _folded(words: str) -> str:
    """On one line, so that a source's words cannot pass for a line of the answer."""
    return " ".join(words.split())
