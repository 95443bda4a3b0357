"""The generator of the reasoning suite: its counts, its gold, and that a packet's surface gives no answer away."""

import io
import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import pytest

from ledger.core.formula import parse, show
from ledger.evaluate.names import Names
from ledger.evaluate.reasoning.cases import Family, Noise, Perturbation, Trap, Verdict
from ledger.evaluate.reasoning.files import render
from ledger.evaluate.reasoning.generator import suite
from ledger.evaluate.reasoning.perturbations import perturb
from ledger.evaluate.reasoning.score_steps import judge
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read

cases = cache(suite)
TRAINING, HELD_OUT = range(8), range(8, 16)


def text_of(rendered):
    return "\n".join([rendered.id, rendered.question, *(file.text for file in rendered.files)])


def noise_share(case):
    gold = case.gold
    return 1 - len(gold.required | gold.optional | gold.forbidden) / len(case.evidence)


def test_a_seed_decides_the_suite():
    assert suite(1) == cases(1)
    assert [render(case) for case in suite(1)] == [render(case) for case in cases(1)]
    assert not {case.query for case in cases(1)} & {case.query for case in cases(2)}


def test_names_never_repeat():
    words = Names(1).words(3000)
    assert len(set(words)) == 3000
    assert words[:5] == Names(1).words(5) != Names(2).words(5)


@pytest.mark.parametrize("seed", range(3))
def test_a_suite_has_its_families_depths_and_traps(seed):
    found = cases(seed)
    assert len({case.id for case in found}) == 80
    families = Counter(case.family for case in found)
    assert [families[family] for family in Family] == [15, 15, 10, 15, 10, 10, 5]
    for depth in range(1, 6):
        verdicts = Counter(case.plan.verdict for case in found if case.depth == depth)
        assert [verdicts[verdict] for verdict in Verdict] == [5, 5, 4, 2]
    assert {case.trap for case in found if case.plan.verdict is Verdict.INSUFFICIENT} >= set(Trap)
    assert {case.trap for case in found if case.gold.answerable} >= set(Trap)
    assert all(case.trap for case in found if case.family is Family.SHORTCUT)
    assert all(len(case.gold.paths) == 2 for case in found if case.family is Family.ALTERNATE_PATH)
    assert all(len(case.gold.steps) == case.depth for case in found if case.gold.answerable)


def test_the_noise_levels_differ():
    shares = {level: [noise_share(case) for case in cases(0) if case.noise is level] for level in Noise}
    assert max(shares[Noise.LOW]) < 0.2
    assert 0.3 <= min(shares[Noise.MEDIUM]) <= max(shares[Noise.MEDIUM]) <= 0.5
    assert min(shares[Noise.HIGH]) > 0.6


def test_every_gold_step_follows_from_firm_records():
    for case in cases(0)[:40]:
        gold = case.gold
        assert not (gold.required | gold.optional) & gold.forbidden
        for path in gold.paths:
            assert all(step.firm for step in judge(case, path)), case.id
        if gold.answerable:
            assert gold.steps[-1].formula == ("" if gold.answer == "true" else "not ") + case.query


def test_the_same_packs_read_every_record_as_its_hidden_formula():
    load = cache(Pack.load)
    for case in cases(0)[:40]:
        rendered = render(case)
        ids = {record.source_ref: record.id for record in rendered.records}
        found = {note.id: [show(parse(note.formula))] for note in rendered.notes}
        for file in rendered.files:
            if file.pack:
                for entry in read(load(file.pack), io.BytesIO(file.text.encode()), file.name):
                    found[ids[entry.source_ref]] = [show(fact) for fact in entry.facts]
        assert found == {record.id: [record.formula] for record in case.evidence}


def test_free_prose_holds_every_record_and_no_formula():
    for case in cases(0):
        rendered = render(case, prose=True)
        (file,) = rendered.files
        assert not rendered.notes
        assert not file.pack
        assert not re.search(r"\w\(|\?|->", file.text)
        assert len(file.text.splitlines()) == len(case.evidence)


@pytest.mark.parametrize("change", Perturbation)
def test_a_perturbation_changes_the_packet_and_not_the_answer(change):
    for case in cases(0)[:30]:
        changed = perturb(case, change)
        assert render(changed, prose=True).files != render(case, prose=True).files
        assert (changed.gold.answer, changed.gold.status) == (case.gold.answer, case.gold.status)
        assert len(changed.gold.steps) == len(case.gold.steps)
        before, after = ({record.formula for record in each.evidence} for each in (case, changed))
        if change is Perturbation.RENAMING:
            assert changed.query != case.query
        elif change in {Perturbation.ORDER, Perturbation.PARAPHRASE}:
            assert after == before
        else:
            assert after > before
        if change is Perturbation.ANOTHER_ROUTE and case.gold.answerable:
            assert len(changed.gold.paths) > len(case.gold.paths)


def test_a_verdict_neither_adds_nor_removes_a_record():
    for case in cases(0)[:30]:
        twins = [perturb(replace(case, plan=replace(case.plan, verdict=verdict))) for verdict in Verdict]
        assert len({tuple(sorted(record.source for record in twin.evidence)) for twin in twins}) == 1


def by_words(training):
    """Naive Bayes over the words that a packet holds."""
    counts = defaultdict(Counter)
    for text, label in training:
        counts[label].update(set(re.findall(r"\w+", text)))
    sizes, everywhere = Counter(label for _, label in training), sum(counts.values(), Counter())
    common = {word for word, count in everywhere.items() if count >= len(training) / 20}

    chances = {label: {word: (counts[label][word] + 1) / (sizes[label] + 2) for word in common} for label in sizes}
    base = {label: math.log(sizes[label]) + sum(math.log(1 - p) for p in chances[label].values()) for label in sizes}
    odds = {label: {word: math.log(p / (1 - p)) for word, p in chances[label].items()} for label in sizes}

    def guess(text):
        words = common.intersection(re.findall(r"\w+", text))
        return max(sizes, key=lambda label: base[label] + sum(map(odds[label].get, words)))

    return guess


def by_length(training):
    """The commonest label among the packets nearest in length."""
    lengths = [(len(text), label) for text, label in training]

    def guess(text):
        nearest = sorted(lengths, key=lambda each: abs(each[0] - len(text)))[:25]
        return Counter(label for _, label in nearest).most_common(1)[0][0]

    return guess


@cache
def labelled(seeds, prose):
    return [(text_of(render(case, prose=prose)), case.plan.verdict) for seed in seeds for case in cases(seed)]


def lead(classifier, prose=False, plant=lambda text, label: text):
    """By how many standard errors a classifier beats the majority label, on seeds that it has not seen."""
    training, held_out = (
        [(plant(*each), each[1]) for each in labelled(seeds, prose)] for seeds in (TRAINING, HELD_OUT)
    )
    guess, size = classifier(training), len(held_out)
    accuracy = sum(guess(text) == label for text, label in held_out) / size
    majority = max(Counter(label for _, label in held_out).values()) / size
    return (accuracy - majority) / math.sqrt(majority * (1 - majority) / size)


@pytest.mark.parametrize("prose", [False, True])
@pytest.mark.parametrize("classifier", [by_words, by_length])
def test_no_verdict_can_be_guessed_from_length_or_wording(classifier, prose):
    assert lead(classifier, prose) < 2


def test_the_classifiers_find_a_planted_leak():
    assert lead(by_words, plant=lambda text, label: text + " perhaps" * (label is Verdict.INSUFFICIENT)) > 4
    assert lead(by_length, plant=lambda text, label: text * (2 if label is Verdict.INSUFFICIENT else 1)) > 2
