"""Folding, layout and wrapping, on graphs of any shape."""

import random
import re
from itertools import combinations

import pytest
from rich.cells import cell_len

from ledger.audit.views.details import Joint
from ledger.audit.views.folds import WHOLE, Gap, MoreParents, fold
from ledger.server.pages.graph import wrap
from ledger.server.pages.graph_layout import lay_out


def proof_of(parents):
    """The last node, and what it rests on."""
    kept = {max(parents)}
    for id in sorted(parents, reverse=True):
        kept.update(parents[id] if id in kept else ())
    return {id: Joint(id, tuple(parents[id]), None, None, False, False) for id in sorted(kept)}


def random_case(seed):
    chance = random.Random(seed)
    size, reach, fan = chance.choice([5, 20, 60, 400]), chance.choice([2, 8, 400]), chance.choice([1, 3, 12])
    earlier = {id: range(max(1, id - reach), id) for id in range(1, size + 1)}
    proof = proof_of({id: chance.sample(ids, min(len(ids), chance.randint(1, fan))) for id, ids in earlier.items()})
    return proof, size, chance.choice([None, *proof])


def test_a_fold_shows_the_focus_invents_no_line_and_accounts_for_every_parent():
    for seed in range(200):
        proof, top, focus = random_case(seed)
        parts = fold(proof, top, focus)
        drawn = {part for part in parts if isinstance(part, int)}
        assert {top, focus or top} <= drawn
        assert len(drawn) <= WHOLE
        assert drawn == set(proof) or len(proof) > WHOLE
        assert {lower for below in parts.values() for lower in below} == set(parts) - {top}
        for id in drawn:
            assert {p for p in parts[id] if isinstance(p, int)} == drawn & set(proof[id].parent_ids)
            assert sum(p.count if isinstance(p, MoreParents) else 1 for p in parts[id]) == len(proof[id].parent_ids)


def test_a_deep_chain_is_drawn_as_its_top_a_gap_and_its_fault():
    parts = fold(proof_of({id: [id - 1] if id > 1 else [] for id in range(1, 10_001)}), 10_000, 40)
    assert set(parts) == {10_000, 9_999, 9_998, Gap(9_997, 9_956), 41, 40, 39, MoreParents(39, 1)}


def test_a_wide_step_is_drawn_with_the_parent_at_fault():
    parts = fold(proof_of({id: [] for id in range(1, 5_001)} | {5_001: range(1, 5_001)}), 5_001, 3_456)
    assert parts[5_001] == (1, 2, 3, 3_456, MoreParents(5_001, 4_996))


@pytest.mark.parametrize("per_row", [1, 4])
def test_boxes_never_overlap_and_lines_run_down_between_them(per_row):
    for seed in range(60):
        parts = fold(*random_case(seed))
        layout = lay_out(parts, {part: 40 + 20 * (place % 3) for place, part in enumerate(parts)}, per_row)
        at = {place.part: place for place in layout.places}
        assert set(at) == set(parts)
        assert all(0 <= p.x <= layout.width - p.width and 0 <= p.y <= layout.height - p.height for p in at.values())
        for a, b in combinations(layout.places, 2):
            assert abs(a.x - b.x) >= a.width or a.y + a.height < b.y or b.y + b.height < a.y
        for line in layout.lines:
            upper, lower = at[line.upper], at[line.lower]
            assert upper.y + upper.height < lower.y
            *passed, end = [(int(x), int(y)) for x, y in re.findall(r"(\d+) (\d+)(?:V|$)", line.path)][1:]
            assert end == (pytest.approx(lower.x + lower.width / 2, abs=1), lower.y)
            assert not [p for p in at.values() for x, y in passed if p.y == y and p.x <= x <= p.x + p.width]


@pytest.mark.parametrize("text", ["W" * 999, "日本語" * 99, "\x1b[2J" * 99, "a\u202eb " * 99, "two words\n" * 99])
def test_long_text_is_cut_to_its_box_and_says_so(text):
    lines = wrap(text, 30, 4)
    assert len(lines) == 4
    assert lines[-1].endswith("…")
    assert all(cell_len(line) <= 30 and line.isprintable() for line in lines)


def test_short_text_is_whole():
    assert wrap("the watchdog stopped export-4117", 30, 4) == ("the watchdog stopped", "export-4117")
