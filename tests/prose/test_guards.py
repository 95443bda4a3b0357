from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.vocabulary import Failure
from ledger.prose.graders.guards import objection

CASES = Path(__file__).with_name("guard_cases.txt")


def cases(path=CASES):
    parents = []
    for line in path.read_text().splitlines():
        if line.startswith("  "):
            guard, claim = line.strip().split(": ", 1)
            yield pytest.param(parents, claim, guard, id=claim)
        elif not line.startswith("#"):
            parents = line.split(" | ")


FAILURES = {
    Failure.UNSUPPORTED_BRIDGE: {"number", "date", "converse"},
    Failure.OVERREACH: {"hedge", "plan", "cause", "or", "scope"},
    Failure.INVALID_JOIN: {"identifier", "join"},
    Failure.QUANTIFIER_ERROR: {"some", "usually", "sample"},
    Failure.NEGATION_ERROR: {"no_record"},
    Failure.PROVENANCE_ERROR: {"report"},
}


@pytest.mark.parametrize(("parents", "claim", "guard"), list(cases()))
def test_overreach_is_vetoed_with_its_tag_and_sound_steps_are_not(parents, claim, guard):
    for order in (parents, parents[::-1]):
        found = objection(claim, order)
        assert (found.guard if found else "ok") == guard
        assert found is None or guard in FAILURES[found.failure]


def test_the_reason_names_what_no_parent_gives():
    assert "J-14" in objection("J-14 failed", ["J-41 failed"]).reason


def test_the_end_of_a_long_excerpt_is_read():
    excerpt = "The fan is quiet. " * 2000 + "Valve 88 may be stuck."
    assert objection("Valve 88 is stuck.", [excerpt]).guard == "hedge"


PIECES = "if then or and , . ; ' \" says no record of some 3 99:99 2024-13-45 May ٣ ² İ ſix -> , which per \n a db1"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=4), max_size=12).map(" ".join))
def test_no_text_overreaches_itself(text):
    assert objection(text, [text]) is None
