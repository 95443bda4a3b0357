"""Runs one history on the model and on the product, and holds them to the same answers after every operation."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import fields
from random import Random

import hypothesis
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from ledger import BadInput
from model.author import Author
from model.cases import cases_in
from model.memory import EXACT, Memory
from model.state import Verdict
from model.write_rules import Malformed, Refused
from records import SOURCES

GRADERS = {("ann", "1"): "human", ("bob", "1"): "human", ("nli", "1"): "model", ("nli", "2"): "model"}


def run_histories(product, count, seed):
    """Returns in how many of them each case arose."""
    tally = Counter()
    try:
        run_state_machine_as_test(
            hypothesis.seed(seed)(lambda: History(product, seed, tally)),
            settings=hypothesis.settings(max_examples=count, stateful_step_count=14),
        )
    except Flaky as flaky:  # A history stopped where another of the same kinds of operation had gone on.
        raise flaky.__context__ or flaky from None
    return tally


class Disagreement(BaseException):
    """Not an `Exception`, which Hypothesis would try to replay and shrink. It could not: see `History`."""


class History(RuleBasedStateMachine):
    """Hypothesis chooses the kind of each operation, and a generator of the history's own chooses the rest.

    Hypothesis makes most of its examples by altering the one before, which would spend the database's time on repeats.
    """

    def __init__(self, product, seed, tally):
        super().__init__()
        self.product, self.ledger, self.tally = product, product.ledger, tally
        self.random = Random(f"{seed}/{tally['histories']}")
        self.memory = Memory(SOURCES)
        self.records, self.files, self.moments, self.story = [], [], [], []
        self.seen = set()
        self.disagrees = False

    @initialize()
    def begin(self):
        self.product.begin_ledger()
        if self.chance(0.5):
            self.ingest()
        self.write(Author.chain, Author.chain, Author.count, Author.absence, Author.under_a_document)
        while not self.memory.state.nodes:
            self.write(Author.chain)
        self.use()

    @rule()
    def report(self):
        if self.chance(0.15):
            self.write_again()
        else:
            self.write(Author.inputs, Author.second_witness, Author.summary, Author.faults, Author.faults)

    @rule()
    def infer(self):
        self.write(
            Author.chain, Author.chain, Author.under_a_document, Author.count, Author.absence, Author.late_record
        )

    @rule()
    def grade(self):
        if self.chance(0.3):
            self.random.choice([self.revoke, self.revoke, self.verify])()
            return
        if not self.unproved() or self.chance(0.3):
            self.write(Author.loose_step)
        if self.unproved():
            self.judge()

    @rule()
    def update(self):
        if self.chance(0.35):
            self.ingest()
            self.ingest()
        else:
            self.write(Author.values, Author.values, Author.two_values, Author.rival, Author.chain, Author.late_record)

    @rule()
    def dispute(self):
        if self.chance(0.4):
            self.write(Author.rival, Author.rival, Author.loose_step)
        else:
            self.random.choice([self.contradict, self.trust])()

    @rule()
    def withdraw(self):
        undo = self.restore if self.memory.state.retracted else self.retract
        self.random.choice([self.retract, self.retract, undo, undo, self.erase, self.use, self.write_again])()

    def teardown(self):
        if self.story and not self.disagrees:
            operations = len(self.story)
            self.compare_the_past()
            with self.telling("check"):
                report = self.ledger.check()
                assert report.ok, report
            self.tally.update(self.seen, histories=1, operations=operations)

    def chance(self, probability):
        return self.random.random() < probability

    def author(self):
        return Author(self.random, self.memory)

    def some_id(self, wanted=lambda node: True):
        return (self.chance(0.98) and self.author().stored(wanted)) or 999

    # Records

    def write(self, *ways):
        author = self.author()
        self.random.choice(ways)(author)
        self.records.append(author.finished())
        self.submit(self.records[-1])

    def write_again(self):
        self.submit(self.random.choice(self.records))

    def submit(self, record):
        checked, missing = self.chance(0.9), ["a witness"] * self.chance(0.1)

        def actual():
            outcome = self.product.derive(record, checked, missing_evidence=missing)
            concluded = outcome.belief_id and (outcome.belief_id, outcome.confidence)
            return outcome.status, outcome.failure, outcome.failed_node, dict(outcome.nodes), concluded

        nodes = "".join(f"\n    {name}: {_shown(node)}" for name, node in record.items())
        self.compare(f"derive, checked={checked}{nodes}", lambda: self.outcome(record, checked, missing), actual)

    def outcome(self, record, checked, missing):
        try:
            ids = self.memory.derive(record, checked)
        except Refused as refusal:
            self.seen |= {refusal.failure, f"{refusal.failure} {refusal.rule}"}
            return "rejected", refusal.failure, None, {}, None
        now, (last, conclusion) = self.memory.now, [*record.items()][-1]
        if not conclusion.is_step:
            return "insufficient" if missing else "recorded", None, None, ids, None
        concluded = self.memory.state.belief_ids[ids[last]], now.confidence(ids[last])
        for name, node_id in ids.items():
            if now.statuses[node_id] == "verification_failed":
                failure = now.verdict(node_id).failure or "R-7"
                self.seen.add(f"{failure} failed its check")
                return "verification_failed", failure, name, ids, concluded
        return now.statuses[ids[last]], None, None, ids, concluded

    def ingest(self):
        """A new file, or one that has grown, with a new pack or one from before."""
        author = self.author()
        pack, entries = author.pack(), author.entries()
        if self.files and author.chance(0.7):
            entries = [*dict.fromkeys(self.random.choice(self.files)[1] + entries[: author.one_of(0, 1)])]
        if self.files and author.chance(0.3):
            pack = self.random.choice(self.files)[0]
        self.files.append((pack, entries))
        self.compare(
            f"ingest {[*map(str, entries)]}, {pack.extracts}, {[*map(str, pack.rules)]}, latest_by={pack.latest_by}",
            lambda: self.memory.ingest(pack, entries),
            lambda: self.product.ingest(pack, entries),
        )

    # Verdicts

    def unproved(self):
        state = self.memory.state
        checked = {verdict.node_id for verdict in state.verdicts if verdict.verifier == EXACT}
        return [node_id for node_id, node in state.nodes.items() if node.is_step and node_id not in checked]

    def judge(self):
        node_id = self.random.choice(self.unproved()) if self.chance(0.85) else self.some_id()
        verifier, passed = self.random.choice([*GRADERS]), self.chance(0.7)
        score, failure = self.random.choice([None, 0.4, 0.7]), None if passed else "R-5"
        verdict = Verdict(node_id, verifier, GRADERS[verifier], passed, score, failure)
        self.compare(verdict, lambda: self.memory.judge(verdict), lambda: self.product.judge(verdict))

    def verify(self):
        self.compare("verify", lambda: self.memory.verify(self.memory.state.nodes), self.product.verify)

    def revoke(self):
        """Seldom the exact checker, since every formal step goes to the slower solver from then on."""
        verifiers = [verdict.verifier for verdict in self.memory.state.verdicts if verdict.verifier != EXACT]
        if verifiers or self.chance(0.4):
            self.change("revoke_verifier", *self.random.choice([*verifiers * 4, EXACT, ("nli", "2")]))
        else:
            self.write(Author.loose_step)

    # Changes of mind

    def retract(self):
        if self.chance(0.2):
            sources = [node.source for node in self.memory.state.nodes.values() if node.source]
            self.change("retract_source", self.random.choice(sources), dry_run=self.chance(0.3))
        else:
            self.change("retract", self.some_id(), dry_run=self.chance(0.2))

    def restore(self):
        retracted = sorted(self.memory.state.retracted)
        self.change("restore", self.random.choice(retracted) if self.chance(0.9) else self.some_id())

    def contradict(self):
        declared = sorted(map(sorted, self.memory.state.declared_conflicts))
        if declared and self.chance(0.5):
            self.change("contradict", *self.random.choice(declared), withdraw=True)
        else:
            self.change("contradict", self.some_id(), self.some_id(), withdraw=self.chance(0.05))

    def trust(self):
        source = self.random.choice(["operator", "owner"] * 10 + ["log"])
        trusted = source in self.memory.state.trusted_sources
        self.change("trust_source", source, withdraw=trusted == self.chance(0.9))

    def erase(self):
        step = self.chance(0.4)
        self.change("erase", self.some_id(lambda node: node.is_step == step))
        if self.chance(0.3):
            self.write_again()
        elif self.chance(0.3):
            self.write(Author.summary, Author.loose_step)

    def use(self):
        node_id = self.some_id()

        def actual():
            use = self.ledger.record_use(node_id, "answer")
            return use.belief_id, use.status

        self.compare(f"use {node_id}", lambda: self.memory.record_use(node_id), actual)

    def change(self, method, *args, **options):
        def expected():
            changes = getattr(self.memory, method)(*args, **options)
            if changes:
                self.seen.add(" ".join([method, *(option for option, given in options.items() if given)]))
            return changes

        def actual():
            reason = {"reason": "a test"} if method in ("retract", "retract_source", "restore", "erase") else {}
            return {it.node_id: it.status for it in getattr(self.ledger, method)(*args, **options, **reason)}

        self.compare(f"{method} {args} {options}", expected, actual)

    # Comparing

    @contextmanager
    def telling(self, description):
        self.story.append(f"{len(self.story) + 1}. {description}")
        try:
            yield
        except Exception as error:
            self.disagrees = True
            raise Disagreement("\n".join([f"history {self.tally['histories']}", *self.story, str(error)])) from error

    def compare(self, description, in_memory, in_product):
        with self.telling(description):
            expected, actual = _result(in_memory, Malformed), _result(in_product, BadInput)
            assert actual == expected, f"the product answers {actual}, and the model {expected}"
            self.compare_nodes()
            beliefs = _beliefs(self.memory.now)
            self.compare_beliefs(beliefs)
        if len(self.story) % 4 == 3:
            self.moments.append((len(self.story), self.product.clock(), beliefs))
        self.seen.update(cases_in(self.memory.now), ["bad input"] * (expected is Malformed))

    def compare_nodes(self):
        now, erased = self.memory.now, self.memory.state.erased
        _assert_same(
            "node (belief, status, label, confidence, conditions, roots)",
            {row[0]: (*row[1:5], None if row[0] in erased else row[5], row[6]) for row in self.product.nodes()},
            {
                node_id: (
                    self.memory.state.belief_ids[node_id],
                    status,
                    now.label(node_id),
                    now.confidence(node_id),
                    None if node_id in erased else now.conditions(node_id),  # Its assumptions went with its words.
                    now.roots(node_id),
                )
                for node_id, status in now.statuses.items()
            },
        )

    def compare_beliefs(self, expected, as_of=None):
        actual = {
            it.belief_id: (
                it.node_id,
                it.status,
                it.epistemic_label,
                it.assurance,
                it.confidence,
                it.root_evidence_ids,
                it.independent_confirmations,
            )
            for it in self.ledger.beliefs(all=True, as_of=as_of)
        }
        _assert_same("belief (best node, status, label, assurance, confidence, roots, confirmations)", actual, expected)

    def compare_the_past(self):
        for turn, moment, beliefs in self.moments:
            with self.telling(f"beliefs as of operation {turn}"):
                self.compare_beliefs(beliefs, as_of=moment)

        with self.telling("feed"):
            feed = {}
            for event in self.ledger.feed():
                feed.setdefault(event.belief_id, []).append((event.was, event.status))
                self.seen.add("feed")
            _assert_same("the feed for belief", feed, self.memory.feed)


def _beliefs(now):
    return {
        belief_id: (
            best,
            now.statuses[best],
            now.label(best),
            now.assurance(best),
            now.confidence(best),
            tuple(now.roots(best)),
            now.confirmations(belief_id),
        )
        for belief_id, (best, *_) in now.beliefs.items()
    }


def _result(call, bad_input):
    try:
        return call()
    except bad_input:
        return Malformed


def _assert_same(what, actual, expected):
    differences = [
        f"{what} {key}:\n  product {actual.get(key)}\n  model   {expected.get(key)}"
        for key in sorted(actual.keys() | expected.keys())
        if actual.get(key) != expected.get(key)
    ]
    assert not differences, "\n".join(differences)


def _shown(node):
    given = {it.name: getattr(node, it.name) for it in fields(node)[1:] if getattr(node, it.name) != it.default}
    return f"{node.claim} {given}"
