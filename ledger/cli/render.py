"""The ledger's answers, for people."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ledger.cli.output import count, say, status, table

if TYPE_CHECKING:
    from ledger import Answer, Belief, Change, Ingested, Node, Outcome, Pass, Proof

_ERASED = "(erased)"
_EXCERPT_SHOWN = 240
_DEEPEST = 12  # A deeper branch goes on in a tree of its own, so a long chain costs no more than its length.


def outcome(result: "Outcome") -> None:
    belief = f", belief {result.belief_id}, confidence {result.confidence:g}" if result.belief_id else ""
    say(f"derivation {result.derivation_id}: ", status(result.status), "" if result.refused else belief)
    if result.failure:
        where = f"step {result.failed_node}: " if result.failed_node else ""
        say(f"  {result.failure} {result.failure.description}: {where}{result.reason}")
    elif result.reason:
        say(f"  {result.reason}")
    if result.nodes:
        say(("  nodes: " + ", ".join(f"{name} = {node_id}" for name, node_id in result.nodes.items()), "dim"))


def ingested(file: "Ingested") -> None:
    erased = f", {file.erased:,} left out as erased" if file.erased else ""
    superseded = f", {count(file.superseded, 'earlier reading')} superseded" if file.superseded else ""
    say(
        f"{file.file}: {count(file.entries, 'entry', 'entries')} read, {file.matched:,} matched, "
        f"{file.entries - file.matched:,} skipped{erased}; {count(file.stored, 'new fact')} stored{superseded}"
    )


def reasoned(done: "Pass") -> None:
    verified = f", {count(done.verified, 'pending step')} checked" if done.verified else ""
    say(f"{count(done.derived, 'step')} derived{verified}")
    if not done.complete:
        say((f"The pass is not complete: {done.reason}.", "yellow"))


def beliefs(found: Sequence["Belief"]) -> None:
    rows = (
        (b.node_id, b.status, b.epistemic_label, f"{b.confidence:g}", b.independent_confirmations, b.claim or _ERASED)
        for b in found
    )
    table(("node", "status", "label", "confidence", "confirmations", "claim"), rows)


def changes(changed: Sequence["Change"], *, dry_run: bool = False) -> None:
    if changed:
        table(("node", "was", "status", "claim"), ((c.node_id, c.was, c.status, c.claim or _ERASED) for c in changed))
    summary = count(len(changed), "status", "statuses")
    say(f"{summary} would change. Nothing was written." if dry_run else f"{summary} changed.")


def answer(found: "Answer") -> None:
    word = "cannot tell" if found.answer == "unknown" else found.answer.value
    nodes = f"; see node {', '.join(map(str, found.node_ids))}" if found.node_ids else ""
    say((word, "bold"), " (", status(found.status), f"){nodes}")
    for values in found.values:
        say("  " + ", ".join(f"?{name} = {value}" for name, value in values.items()))
    sections = {"established": found.established, "missing evidence": found.missing_evidence, "not met": found.unmet}
    for title, formulas in sections.items():
        if formulas:
            say((f"  {title}:", "bold"))
        for formula in formulas:
            say(f"    {formula}")
    if found.status == "insufficient" and found.complete and not any(sections.values()):
        say("  No belief that stands says so or denies it, and no rule that can be run forwards would.")
    if not found.complete:
        say(("  The rules have yet to be applied to the latest changes. `ledger status` shows the backlog.", "yellow"))


def proof(why: "Proof", already_drawn: Collection[int] = ()) -> None:
    nodes = {node.node_id: node for node in why.nodes}
    drawn = set(already_drawn)
    tops = [why.node_id]
    for top in tops:
        if top in drawn:
            continue
        if top != why.node_id:
            say()
        stack = [(top, "", "", 0)]
        while stack:
            node_id, branch, indent, depth = stack.pop()
            node = nodes[node_id]
            if node_id in drawn or (depth >= _DEEPEST and node.parent_node_ids):
                where = "above" if node_id in drawn else "below"
                say((branch, "dim"), (f"[{node_id}] ", "bold"), (f"(shown {where})", "dim"))
                tops.append(node_id)
                continue
            drawn.add(node_id)
            say((branch, "dim"), (f"[{node_id}] ", "bold"), node.claim or _ERASED, "  ", status(node.status))
            for detail in _details(node):
                say((indent + ("│   " if node.parent_node_ids else "    ") + detail, "dim"))
            for place, parent in enumerate(reversed(node.parent_node_ids)):
                corner, bar = ("└── ", "    ") if place == 0 else ("├── ", "│   ")
                stack.append((parent, indent + corner, indent + bar, depth + 1))
    say(f"roots: {', '.join(map(str, why.root_evidence_ids)) or 'none'}")
    if why.conditions:
        say(f"conditional on: {', '.join(map(str, why.conditions))}")


def _details(node: "Node") -> list[str]:
    if node.source is None:
        checked = f"{node.grader_tier} check" if node.grader_tier else "not checked"
        kind = f"{node.epistemic_label} by {node.transform_type}, {checked}"
    else:
        kind = f"{node.epistemic_label} {node.role} from {node.source}" + (
            f", {node.source_ref}" if node.source_ref else ""
        )
    details = [kind + (f", confidence {node.confidence:g}" if node.confidence < 1 else "")]
    if node.reason:
        details.append(
            node.reason + (f": {', '.join(f'[{rival}]' for rival in node.rival_ids)}" if node.rival_ids else "")
        )
    if node.needless_parent_ids:
        details.append(f"not needed: {', '.join(f'[{parent}]' for parent in node.needless_parent_ids)}")
    details += [f"its writer's doubt ({kind}): {text}" for kind, text in node.doubts]
    details += [f"assumes: {assumption}" for assumption in node.assumptions]
    if node.excerpt and node.excerpt != node.claim:
        details.append(f"> {node.excerpt[:_EXCERPT_SHOWN]}{'…' if len(node.excerpt) > _EXCERPT_SHOWN else ''}")
    return details


def served(text: str) -> None:
    for each in text.splitlines():
        say(each if each.startswith("[") else each.replace("conditional=true", "--conditional"))
