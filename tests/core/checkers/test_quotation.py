from dataclasses import replace

import pytest

from ledger.core.checkers.quotation import quotation
from ledger.core.formula.syntax import Atom
from ledger.core.verification import Parent, StepToCheck

WORDS = "I doubt that it's done"
SAID = Parent(1, "it is done", source="operator", excerpt=WORDS)
OTHER = Parent(2, "disk full", source="probe", excerpt="disk full")
QUOTED = f"operator says '{WORDS}'"


def step(claim, *parents):
    return StepToCheck(9, claim, None, parents)


def test_a_source_said_its_whole_excerpt():
    assert quotation(step(QUOTED, OTHER, SAID))


@pytest.mark.parametrize(
    "claim",
    [
        "operator says 'it's done'",
        "operator says 'I doubt'",
        "operator says 'it is done'",
        f"probe says '{WORDS}'",
        f"{QUOTED}, and it is",
        f"the co{QUOTED}",
        QUOTED.upper(),
        WORDS,
    ],
)
def test_anything_else_is_no_quotation(claim):
    assert not quotation(step(claim, SAID, OTHER))


def test_only_an_input_with_words_of_its_own_can_be_quoted():
    assert not quotation(step("None says 'None'", Parent(1, "None")))
    assert not quotation(step("operator says 'it is done'", replace(SAID, excerpt=None)))


def test_a_quotation_cannot_carry_a_formula():
    assert not quotation(replace(step(QUOTED, SAID), formula=Atom("done", ())))
