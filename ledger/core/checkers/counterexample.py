"""Write a model as the facts that a reader can check a step against."""

from collections.abc import Iterator

from ledger.core.formula import show
from ledger.core.formula.syntax import Formula
from ledger.core.solver.model import Application, Model, Unnamed, show_element

_LISTED = 30


def describe(model: Model, claim: Formula) -> str:
    """What the claim speaks of comes first, since a long list is cut short."""
    written = show(claim)
    facts = [fact for _, fact in sorted(_facts(model), key=lambda each: (each[0] not in written, each[1]))]
    listed = facts[:_LISTED] + ([f"and {len(facts) - _LISTED:,} more"] if len(facts) > _LISTED else [])
    defaults = {symbol: str(holds).lower() for symbol, holds in model.default_atoms.items()}
    defaults |= {symbol: show_element(value) for symbol, value in model.default_values.items()}
    otherwise = [f"any other {name}(…) is {value}" for (name, arity), value in defaults.items() if arity]
    text = "; ".join(part for part in (", ".join(listed), *sorted(otherwise)) if part)
    elements = {*model.values.values(), *(arg for _, args in (*model.atoms, *model.values) for arg in args)}
    if any(isinstance(element, Unnamed) for element in elements):
        text += " (# marks a thing that no value names)"
    return text


def _facts(model: Model) -> Iterator[tuple[str, str]]:
    """Each fact, with the name of its predicate or function."""
    atoms = {(name, ()): holds for (name, arity), holds in model.default_atoms.items() if not arity} | {**model.atoms}
    values = {(name, ()): it for (name, arity), it in model.default_values.items() if not arity} | {**model.values}
    for application, holds in atoms.items():
        yield application[0], ("" if holds else "not ") + _applied(application, bare=True)
    for application, value in values.items():
        name = application[0]
        yield name, f"{_applied(application, bare=name.startswith('?'))} = {show_element(value)}"


def _applied(application: Application, *, bare: bool) -> str:
    name, args = application
    return name if bare and not args else f"{name}({', '.join(map(show_element, args))})"
