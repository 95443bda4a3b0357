"""The real ledger, driven in the model's terms."""

import json
from uuid import uuid4

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness import turn_to, with_settings
from ledger import Ledger
from ledger.core import pending
from ledger.core.record import Record
from ledger.db.session import Session
from ledger.rules import passes
from model.claims import is_prose, written
from model.memory import ARITIES, KEYED, PACK_SOURCE
from records import add_sources, record, submit_unchecked

_NODES = """
    SELECT n.node_id, n.belief_id, n.status, n.epistemic_label, n.confidence, n.conditions, coalesce(r.ids, '{}')
    FROM audit.nodes n
    LEFT JOIN (SELECT node_id, array_agg(evidence_id ORDER BY evidence_id) AS ids
               FROM audit.root_evidence WHERE ledger = %(name)s GROUP BY node_id) r USING (node_id)
    WHERE n.ledger = %(name)s"""
_ARGS = (("thing", "text"), ("value", "text"), ("timestamp", "time"))


class Product:
    """Its connections serve one ledger after another, since a new one would compile every SQL function again.

    The model has no reason-worker, so no write here applies a rule. `tests/hostile` has histories in which they do.
    """

    def __init__(self, url, folder):
        url = with_settings(url, options="-c synchronous_commit=off")
        self._session = Session(url)
        self._sql = psycopg.connect(url, autocommit=True)
        self._folder = folder
        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(passes, "apply_contested", lambda _: 0)
        self.ledger = Ledger(self._session)

    def close(self):
        self._patch.undo()
        self.ledger.close()
        self._sql.close()

    def begin_ledger(self):
        turn_to(self._session, f"history-{uuid4().hex}")
        add_sources(self.ledger)

    def derive(self, nodes, checked, **fields):
        """The guards read English, which the model does not. Histories give prose their own verdicts, by `judge`."""
        sent = Record.of(record(*(_sent(name, node) for name, node in nodes.items()), **fields))
        return passes.derive(self._session, sent) if checked else submit_unchecked(self._session, sent)

    def verify(self):
        pending.verify_formal(self._session, lambda: False)

    def judge(self, verdict):
        sent = {
            "node_id": verdict.node_id,
            "verifier_type": verdict.verifier[0],
            "verifier_version": verdict.verifier[1],
            "grader_tier": verdict.grader,
            "result": "pass" if verdict.passed else "fail",
            "score": verdict.score,
            "failure": verdict.failure,
        }
        self._session.call("verifier", "ledger.judge", Jsonb(sent))

    def ingest(self, pack, entries):
        (self._folder / "pack.toml").write_text(_toml(pack))
        (self._folder / "app.log").write_text("".join(f"{entry}\n" for entry in entries))
        return self.ledger.ingest(self._folder / "app.log", pack=self._folder / "pack.toml")[0].stored

    def nodes(self):
        return self._sql.execute(_NODES, {"name": self.ledger.name}).fetchall()

    def clock(self):
        return self._sql.execute("SELECT clock_timestamp()").fetchone()[0]


def _sent(name, node):
    sent = {
        "claim" if is_prose(node.claim) else "formula": str(node.claim),
        "epistemic_label": node.label,
        "confidence": node.confidence,
        "valid_until": written(node.valid_until),
    }
    if node.is_step:
        return sent | {
            "node_id": name,
            "parent_node_ids": node.parents,
            "transform_type": node.transform,
            "assumptions": node.assumptions,
        }
    return sent | {
        "evidence_id": name,
        "source": node.source,
        "origin": node.origin,
        "role": node.role,
        "timestamp": written(node.timestamp),
        "valid_from": written(node.valid_from),
        "derived_from": node.parents,
        "excerpt": " ".join(f"[ledger:{mark}]" for mark in node.marks) or None,
    }


def _toml(pack):
    lines = [
        f'source = {{ name = "{PACK_SOURCE}", kind = "system" }}',
        r"input.entry = '(?P<timestamp>\S+) (?P<thing>\S+) (?P<value>\S+)'",
    ]
    for predicate, arity in ARITIES.items():
        lines += [f'predicates.{predicate}.args.{name} = "{kind}"' for name, kind in _ARGS[:arity]]
        if pack.latest_by and predicate in KEYED:
            lines.append(f'predicates.{predicate}.latest_by = ["thing"]')
    lines += [f"rules.rule{place} = {json.dumps(str(rule))}" for place, rule in enumerate(pack.rules)]
    for predicate, value in pack.extracts:
        args = ", ".join(f"?{name}" for name, _ in _ARGS[: ARITIES[predicate]])
        lines += ["[[extract]]", f'formula = "{predicate}({args})"', 'field = "value"', f'match = "{value or "."}"']
    return "\n".join(lines)
