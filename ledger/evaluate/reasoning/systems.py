"""The systems that answer inside a scratch ledger: the rule worker, and a model behind the ladder."""

from dataclasses import dataclass, replace

from ledger import llm
from ledger.core.formula import parse_query
from ledger.core.vocabulary import Label, Status, Truth
from ledger.db.session import Session
from ledger.evaluate.reasoning.cases import Rendered, Response, Step
from ledger.evaluate.reasoning.oracle import opposite, read
from ledger.evaluate.reasoning.scratch import Graph, loaded
from ledger.prose.answers import Ladder, ProseAnswer
from ledger.prose.ask import StoreDesk
from ledger.prose.graders import entailment
from ledger.prose.ladder.parties import Brief
from ledger.prose.ladder.proposer import ModelProposer
from ledger.prose.ladder.rungs import climb
from ledger.prose.questions import Known
from ledger.rules.answers import answer
from ledger.rules.passes import apply_rules

# The lowest tier with a counter-derivation, which is how the ladder notices a conflict in prose.
_TIER = 3
_SERVED = (Status.SUPPORTED, Status.CONDITIONAL)
_NO_ANSWER = Response(Truth.UNKNOWN, Status.REJECTED)


@dataclass(frozen=True, slots=True)
class Worked:
    """`supported` is every step that the ledger supports afterwards, whether or not the answer rests on it."""

    response: Response
    supported: tuple[Step, ...]


def rule_worker(scratch: Session, rendered: Rendered) -> Worked:
    """An answer comes with its proof, a conflict with both sides, and a refusal with the premises that were met."""
    with loaded(scratch, rendered):
        apply_rules(scratch)
        found = answer(scratch, parse_query(rendered.query))
        graph = Graph(scratch, rendered)
    met = [node.node_id for node in graph.nodes if node.words in found.established and node.status in _SERVED]
    response = graph.response(found.answer, found.status, found.node_ids or met)
    return Worked(response, graph.steps(node for node in graph.nodes if node.status is Status.SUPPORTED))


def has_grader() -> bool:
    return llm.Settings.from_env("judge") is not None or entailment.configured() is not None


def ask_model(scratch: Session, rendered: Rendered, model: llm.Model) -> Response:
    """The model is shown every record, so that retrieval is not what is measured. A provider's error is raised."""
    with loaded(scratch, rendered):
        shown = {record.id: record for record in rendered.records}
        evidence = tuple(
            Known(node.node_id, node.words, None, node.label, node.status, shown[node.name].source, None)
            for node in Graph(scratch, rendered).nodes
        )
        try:
            brief = Brief(_question(rendered), evidence)
            found = climb(brief, ModelProposer(model), StoreDesk(scratch), tier=_TIER, ladder=Ladder(paths=1))
        except llm.ModelError as error:
            if _wrote_nonsense(model, error):
                return _NO_ANSWER
            raise
        return _served(found, Graph(scratch, rendered), rendered)


def _wrote_nonsense(model: llm.Model, error: llm.ModelError) -> bool:
    """The proposer's own bad reply is a wrong answer. The judge's, or a gateway's error page, is not."""
    return bool(model.calls and model.calls[-1].error) and error.bad_reply


def _question(rendered: Rendered) -> str:
    return "\n".join(
        (
            rendered.question,
            'Give every step a "formula", though its parents have none. '
            f"The last is `{rendered.query}` or `not {rendered.query}`. The predicates are:",
            *rendered.vocabulary,
        )
    )


def _served(found: ProseAnswer, graph: Graph, rendered: Rendered) -> Response:
    """That only a model has checked a step is true of all prose, so here it weakens neither a status nor a label."""
    if found.status is Status.INSUFFICIENT and found.alternatives:
        return Response(Truth.UNKNOWN, Status.CONTRADICTED)
    unchecked = found.status is Status.PENDING and not has_grader()
    if found.node_id is None or not (found.status in _SERVED or unchecked):
        return Response(Truth.UNKNOWN, found.status)
    proof = graph.under([found.node_id])
    query = parse_query(rendered.query)
    truths = {query: Truth.TRUE, opposite(query): Truth.FALSE}
    if (conclusion := read(proof[-1].words)) is None or conclusion not in truths:
        return graph.response(Truth.UNKNOWN, Status.REJECTED, [found.node_id])
    assumes = any(condition.why.startswith("it assumes") for condition in found.conditions)
    hedged = _on_hearsay(graph, found.node_id) or assumes or bool(found.alternatives)
    response = graph.response(truths[conclusion], Status.CONDITIONAL if hedged else Status.SUPPORTED, [found.node_id])
    relabelled = (
        replace(node, label=Label.SPECULATIVE if _on_hearsay(graph, node.node_id) else Label.INFERRED) for node in proof
    )
    return replace(response, steps=graph.steps(relabelled))


def _on_hearsay(graph: Graph, node_id: int) -> bool:
    return any(node.status is not Status.SUPPORTED for node in graph.under([node_id]) if not node.is_step)
