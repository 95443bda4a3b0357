"""A ledger with an incident in it, and scripted models for the ladder to talk to."""

import json

from ledger.prose import ask
from ledger.prose.answers import Ladder
from records import derive, prose

QUESTION = "Was the export job delayed?"
RUNS = "The export job runs on the Borealis cluster."
DRAINED = "The Borealis cluster was drained."
POLICY = "Whatever runs on a drained cluster is delayed."
LUNCH = "The export team ordered pizza."
BRIDGE = "The export job runs on a drained cluster."
DELAYED = "The export job was delayed."
DELETED = "The export job was deleted."

ENOUGH = {"sufficient": True}
NO_RIVAL = {"alternative": None}


def says(name, claim, *parents, **fields):
    return {"node_id": name, "claim": claim, "parent_node_ids": list(parents), "transform_type": "other"} | fields


def steps(*nodes):
    return {"derived_nodes": list(nodes)}


class Scene:
    """The judge passes a claim if it is shown all the premises of one of the ways in `follows`."""

    def __init__(self, ledger, proposer, judge, monkeypatch):
        self.ledger, self.session, self.proposer, self.judge = ledger, ledger._session, proposer, judge
        self.follows = {BRIDGE: [{RUNS, DRAINED}], DELAYED: [{BRIDGE, POLICY}, {RUNS, DRAINED, POLICY}]}
        self.runs, self.drained, self.policy, self.lunch = (self.add(each) for each in (RUNS, DRAINED, POLICY, LUNCH))
        judge.answer_with(self._verdict)
        self._monkeypatch = monkeypatch
        for name, value in (proposer.env("proposer") | judge.env("judge")).items():
            monkeypatch.setenv(name, value)

    def add(self, claim, source="log", **fields):
        return derive(self.ledger, prose("E", claim, source, source_ref=claim[:100], **fields)).nodes["E"]

    def without(self, role):
        for name in self.judge.env(role):
            self._monkeypatch.delenv(name)

    def ask(self, *replies, question=QUESTION, tier=1, without=(), paths=None):
        self.proposer.script(*replies)
        return ask.ask_prose(self.session, question, tier=tier, ladder=Ladder.of(without, paths))

    def sound(self):
        return steps(says("D1", BRIDGE, self.runs, self.drained), says("D2", DELAYED, "D1", self.policy))

    def lie(self):
        return steps(says("D1", DELETED, self.runs, self.drained))

    def trust_judge(self):
        """Its name is known once it has given a verdict."""
        self.follows["There was pizza for the export team."] = [{LUNCH}]
        derive(self.ledger, says("D", "There was pizza for the export team.", self.lunch))
        (row,) = self.ledger.sql("SELECT verifier_type, verifier_version FROM audit.verifier_results")
        self.ledger.trust_verifier(row["verifier_type"], row["verifier_version"])

    def sent(self, place=-1):
        return json.loads(self.proposer.requests[place].user)

    def log(self):
        return self.ledger.sql("SELECT * FROM audit.derivations WHERE producer = 'prose-ladder' ORDER BY derivation_id")

    def _verdict(self, request):
        step = json.loads(request.user)
        shown = json.dumps(step["premises"])
        if any(all(premise in shown for premise in way) for way in self.follows.get(step["claim"], ())):
            return {"follows": True, "confidence": 0.9}
        return {"follows": False, "failure": "R-3", "reason": "the premises do not say so"}
