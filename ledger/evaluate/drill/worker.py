"""The rule worker's reconstruction, made in a ledger of its own that is never committed."""

from contextlib import closing

from ledger.core.formula import parse_query
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.evaluate.drill.incident import Brief, Reconstruction, Unknown
from ledger.evaluate.reasoning.cases import Citation, Rendered
from ledger.evaluate.reasoning.scratch import Graph, loaded, scratch_session
from ledger.rules.answers import answer
from ledger.rules.passes import apply_rules


def reconstruct(brief: Brief, url: str | None = None) -> Reconstruction:
    case = Rendered(brief.id, brief.question, query="", files=brief.files, records=brief.records)
    with closing(Session(url)) as session, scratch_session(session) as scratch, loaded(scratch, case):
        apply_rules(scratch)
        answers = {point.formula: answer(scratch, parse_query(point.formula)) for point in brief.points}
        graph = Graph(scratch, case)
    # Every step that is served as supported is handed in, whether or not it was asked about.
    proofs = graph.under(node.node_id for node in graph.nodes if node.is_step and node.status is Status.SUPPORTED)
    unknown = (
        Unknown(atom, found.missing_evidence) for atom, found in answers.items() if found.status is not Status.SUPPORTED
    )
    cited = (Citation(node.name, node.label) for node in proofs if not node.is_step)
    return Reconstruction(graph.steps(proofs), tuple(unknown), tuple(cited))
