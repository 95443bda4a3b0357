"""Mermaid and DOT. A node's label and status are written in it. Its shape, border and colour only repeat them."""

import re
import textwrap
from typing import NamedTuple

from ledger.audit.certificates.format import Certificate, CertifiedInput, CertifiedNode
from ledger.audit.exports.text import claim_of
from ledger.core.vocabulary import Grader, Label, Status
from ledger.text import visible

_LONGEST = 240
_WIDTH = 60
_GRADERS = {Grader.EXACT: "an exact check", Grader.HUMAN: "a person", Grader.MODEL: "a model"}
# Mermaid reads HTML, Markdown, icons and formulas in a label, so only what is known to be plain is left. It also
# takes any line that has "direction TB" for a statement, and Markdown takes "www." for a link.
_MERMAID_SYNTAX = re.compile(r"[^\w ,.()'?=/+-]|(?<![^\W_])_|_(?![^\W_])|(?<=direction) |(?<=www)\.", re.IGNORECASE)


class _Shape(NamedTuple):
    dot: str
    opening: str
    closing: str


class _Look(NamedTuple):
    name: str
    fill: str
    border: str
    dashes: str


_SHAPES = {
    Label.OBSERVED: _Shape("cylinder", "[(", ")]"),
    Label.STATED: _Shape("note", "[[", "]]"),
    Label.INFERRED: _Shape("box", "[", "]"),
    Label.SPECULATIVE: _Shape("hexagon", "{{", "}}"),
}
_STANDS = _Look("stands", "#e3f4e6", "solid", "0")
_UNSURE = _Look("unsure", "#fdf3d7", "dashed", "8 4")
_FALLEN = _Look("fallen", "#fbe3e1", "dotted", "2 3")
_LOOKS = {Status.SUPPORTED: _STANDS, Status.CONDITIONAL: _UNSURE, Status.PENDING: _UNSURE}


def mermaid(certificate: Certificate) -> str:
    lines = ["flowchart TD"]
    for node in certificate.nodes:
        shape = _SHAPES[node.epistemic_label]
        label = "<br/>".join(_MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line) for line in _caption(node))
        lines.append(f'n{node.node_id}{shape.opening}"{label}"{shape.closing}')
        lines.append(f"class n{node.node_id} {_LOOKS.get(node.status, _FALLEN).name}")
        lines += (f"n{parent} --> n{node.node_id}" for parent in node.parent_node_ids)
    for look in (_STANDS, _UNSURE, _FALLEN):
        lines.append(f"classDef {look.name} fill:{look.fill},color:#111,stroke:#111,stroke-dasharray:{look.dashes}")
    return "\n    ".join(lines) + "\n"


def dot(certificate: Certificate) -> str:
    lines = ["digraph proof {", 'node [fontname="Helvetica"];']
    for node in certificate.nodes:
        shape, look = _SHAPES[node.epistemic_label], _LOOKS.get(node.status, _FALLEN)
        wrapped = (part for line in _caption(node) for part in textwrap.wrap(line, _WIDTH, break_on_hyphens=False))
        label = r"\n".join(map(_dot_text, wrapped))
        style = f'shape={shape.dot}, style="filled,{look.border}", fillcolor="{look.fill}"'
        lines.append(f'n{node.node_id} [label="{label}", {style}];')
        lines += (f"n{parent} -> n{node.node_id};" for parent in node.parent_node_ids)
    return "\n    ".join(lines) + "\n}\n"


def _dot_text(text: str) -> str:
    """Graphviz reads HTML entities even in a quoted label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _caption(node: CertifiedNode) -> list[str]:
    """The ledger's own words come first, so that no claim can pass for them."""
    if isinstance(node, CertifiedInput):
        basis = f"{node.role} from {node.source}" + (f" at {node.source_ref}" if node.source_ref else "")
    elif node.verdict:
        basis = f"{'passed' if node.verdict.passed else 'failed'} by {_GRADERS[node.verdict.grader_tier]}"
    else:
        basis = "no verdict"
    lines = (f"node {node.node_id}, {node.epistemic_label}, {node.status}", claim_of(node), basis)
    return [visible(line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…") for line in lines]
