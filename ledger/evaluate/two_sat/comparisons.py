"""Paired tests of decisions: between variants, between forms, and between systems."""

from collections.abc import Iterator, Mapping, Sequence

from ledger.evaluate import paired
from ledger.evaluate.results import Basis, Table
from ledger.evaluate.two_sat.cases import Case, Origin
from ledger.evaluate.two_sat.systems import Responses
from ledger.evaluate.two_sat.texts import Form
from ledger.evaluate.two_sat.variants import Variant

_Rights = Mapping[tuple[Origin, Variant | None], bool]
_COLUMNS = ("comparison", "pairs of twins", "difference", "from", "to", "p", "adjusted p")
_NOTE = "In points of accuracy, with a 95% interval, on the cases that both sides were scored on."


def table(cases: Sequence[Case], own: Responses, others: Mapping[str, Responses]) -> Table:
    found = []
    for name, one, other in _contrasts(cases, own, others):
        twins: dict[object, list[int]] = {}
        for (origin, variant), right in one.items():
            if (origin, variant) in other:
                built = origin.family, origin.parameter, origin.pair
                twins.setdefault(built, []).append(right - other[origin, variant])
        if twins:
            found.append((name, len(twins), paired.difference(list(twins.values()))))
    rows = tuple(
        (name, twins, 100 * each.value, 100 * each.low, 100 * each.high, each.p, adjusted)
        for (name, twins, each), adjusted in zip(found, paired.adjusted([each.p for *_, each in found]), strict=True)
    )
    return Table("Paired comparisons", Basis.MEASURED, _COLUMNS, rows, note=_NOTE)


def _contrasts(
    cases: Sequence[Case], own: Responses, others: Mapping[str, Responses]
) -> Iterator[tuple[str, _Rights, _Rights]]:
    def rights(responses: Responses, form: Form, only: Variant | None = None) -> _Rights:
        return {
            (case.origin, None if only else case.variant): response.satisfiable is case.origin.satisfiable
            for case in cases
            if case.shown.form is form and only in (None, case.variant) and (response := responses.get(case.shown.id))
        }

    for form in Form:
        for name, responses in others.items():
            yield f"this less {name}, {form}", rights(own, form), rights(responses, form)
    yield "words less formulas", rights(own, Form.WORDS), rights(own, Form.FORMULAS)
    for form in Form:
        for variant in list(Variant)[1:]:
            yield f"{variant} less as built, {form}", rights(own, form, variant), rights(own, form, Variant.AS_BUILT)
