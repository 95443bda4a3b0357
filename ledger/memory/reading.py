"""More of a captured text, around one of its passages."""

from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.search import passages
from ledger.search.recall import BUDGETS, SHORTEST_LINE, Sheet, within
from ledger.search.results import Match


def around(session: Session, node_id: int, reach: int, turns: bool) -> list[Match]:
    ((ids,),) = session.call("reader", "ledger_client.passages_around", node_id, reach, turns)
    return list(passages.read(session, ids).values())


def read(session: Session, node_id: int, conditional: bool, budget: int) -> str:
    """The passage and its neighbours, nearest first for as long as they fit.

    Unless `conditional`, none is weaker than the one asked for.
    """
    run = around(session, node_id, within("budget", budget, BUDGETS) // SHORTEST_LINE // 2, turns=True)
    places = {match.node_id: place for place, match in enumerate(run)}
    middle = places.get(node_id, 0)
    wanted = {Status.SUPPORTED, run[middle].status} | ({Status.CONDITIONAL} if conditional else set())
    shown = [match for match in run if match.status in wanted]
    weaker = sum(match.status is Status.CONDITIONAL for match in run) if Status.CONDITIONAL not in wanted else 0
    closing = [f"Conditional passages left out: {weaker}. Ask with conditional=true."] * bool(weaker)
    more = "Left out: {} more. Read on from the first or the last of these."
    sheet = Sheet(budget - len("\n".join([*closing, more])) - 2, budget)
    for match in sorted(shown, key=lambda match: abs(places[match.node_id] - middle)):
        if not sheet.add(match):
            break
    text = [sheet.lines[match.node_id] for match in shown if match.node_id in sheet.lines]
    if not text:
        return "The budget is too small for that passage."
    return "\n".join(text + [more.format(len(shown) - len(text))] * (len(text) < len(shown)) + closing)
