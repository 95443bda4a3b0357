import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.memory import passages
from ledger.memory.passages import packed
from ledger.search.sentences import sentences

PIECES = ["One.", "Two words!", "x" * 700, "y" * 1200, " ", " " * 1100, "\n", "\n\n", "# Head", "so:", "句。", ","]


def by_paragraph(text, earlier):
    return [passage for passage, _ in passages.by_paragraph(text, earlier)]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_passages_are_short_and_lose_nothing_but_space(text):
    for cut in packed(text), by_paragraph(text, list), by_paragraph(text, lambda: packed(text[9:])):
        assert all(0 < len(passage) <= 1000 for passage in cut)
        assert "".join("".join(cut).split()) == "".join(text.split())


def test_a_message_is_kept_whole_and_a_version_is_cut_by_paragraph():
    text = "# Refunds\n\nThey take 14 days.\n\nThis is false:\n\nParcels fly."
    assert packed(text) == [text]
    assert by_paragraph(text, list) == ["# Refunds\n\nThey take 14 days.", "This is false:\n\nParcels fly."]


@pytest.mark.parametrize("joint", [". ", "\n", " "])
@pytest.mark.parametrize("seed", range(10))
def test_an_edit_changes_only_the_passage_that_it_touches(joint, seed):
    chance = random.Random(seed)
    parts = [f"Part {n} is {'very ' * chance.randrange(20)}plain" for n in range(150)]
    earlier = by_paragraph(joint.join(parts), list)
    place = chance.randrange(len(parts))
    parts[place] = parts[place].replace(" is ", " was " + "not " * chance.choice([0, 3, 100]))
    later = by_paragraph(joint.join(parts), lambda: earlier)
    assert len(set(earlier) - set(later)) == 1


def test_a_title_an_initial_or_a_number_ends_no_sentence():
    text = 'Dr. Lee met J. Doe at 3.30, e.g. for tea. "Really?" She left.'
    assert [each.strip() for each in sentences(text)] == [text[:41], '"Really?"', "She left."]
