"""Paired tests of decisions: between variants, between forms, and between systems."""

from collections.abc import Iterator, Mapping, Sequence

from ledger.evaluate import paired
from ledger.evaluate.results import Basis, Cell, Table
from ledger.evaluate.two_sat.cases import Case, Origin
from ledger.evaluate.two_sat.systems import Responses
from ledger.evaluate.two_sat.texts import Form
from ledger.evaluate.two_sat.variants import Variant

_Rights = Mapping[tuple[Origin, Variant | None], bool]
_COLUMNS = ("comparison", "pairs of twins", "difference", "from", "to", "p", "adjusted p")
_NOTE = (
    "In points of accuracy, on the cases that both sides were scored on. "
    "p is exact. The 95% interval is approximate, so where they disagree, go by p."
)
_Contrast = tuple[str, _Rights, _Rights]


def table(cases: Sequence[Case], own: Responses, others: Mapping[str, Responses]) -> Table:
    def rights(responses: Responses, form: Form, only: Variant | None = None) -> _Rights:
        return {
            (case.origin, None if only else case.variant): response.satisfiable is case.origin.satisfiable
            for case in cases
            if case.shown.form is form and only in (None, case.variant) and (response := responses.get(case.shown.id))
        }

    systems = [
        (f"this minus {name}, {form}", rights(own, form), rights(responses, form))
        for name, responses in others.items()
        for form in Form
    ]
    arms = [("words minus formulas", rights(own, Form.WORDS), rights(own, Form.FORMULAS))] + [
        (f"{variant} minus as built, {form}", rights(own, form, variant), rights(own, form, Variant.AS_BUILT))
        for form in Form
        for variant in list(Variant)[1:]
    ]
    return Table("Paired comparisons", Basis.MEASURED, _COLUMNS, (*_rows(systems), *_rows(arms)), note=_NOTE)


def _rows(contrasts: Sequence[_Contrast]) -> Iterator[tuple[Cell, ...]]:
    """Their p are adjusted together."""
    found = []
    for name, one, other in contrasts:
        twins: dict[object, list[int]] = {}
        for (origin, variant), right in one.items():
            if (origin, variant) in other:
                built = origin.family, origin.parameter, origin.pair
                twins.setdefault(built, []).append(right - other[origin, variant])
        if twins:
            found.append((name, len(twins), paired.difference(list(twins.values()))))
    for (name, pairs, each), adjusted in zip(found, paired.adjusted([each.p for *_, each in found]), strict=True):
        yield name, pairs, 100 * each.value, 100 * each.low, 100 * each.high, each.p, adjusted
