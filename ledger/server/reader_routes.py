"""Routes for any token."""

from typing import Annotated

from fastapi import Query

from ledger.access.principals import ListedLedger
from ledger.api import Ledger
from ledger.core.results import Belief, Proof, Source
from ledger.errors import BadInput
from ledger.jobs.reports import WorkReport
from ledger.limits import SERVED_SOLVE_MS
from ledger.logic.problems import Contract
from ledger.logic.router.routes import Route
from ledger.prose.answers import QueuedQuestion
from ledger.rules.results import Answer
from ledger.search.results import Found, Recall
from ledger.server.guard import Calling, ForReaders, v1
from ledger.server.replies import Cursor, Page, PageSize, Reply, page
from ledger.server.shapes import FormalQuestion, PathId, Solved, Task

MOST_MATCHES = 200

router = v1(ForReaders, "reading")

Every = Annotated[bool, Query(alias="all", description="Whatever their status.")]
Words = Annotated[str, Query(description="Words or identifiers.", examples=["J-41"])]


@router.get("/beliefs", response_model=Page[Belief])
def beliefs(
    caller: Calling,
    pattern: Annotated[str | None, Query(examples=["down(_)"])] = None,
    every: Every = False,
    as_of: Annotated[str | None, Query(description="As the ledger stood then: a time with a zone.")] = None,
    valid_at: Annotated[str | None, Query(description="What held at that time in the world.")] = None,
    limit: PageSize = 100,
    cursor: Cursor = "0",
) -> Reply:
    """The supported beliefs, by id."""
    with caller.ledger() as ledger:
        found = ledger.beliefs(pattern, all=every, as_of=as_of, valid_at=valid_at, after=int(cursor), limit=limit + 1)
    return Reply(page(found, limit, lambda belief: belief.belief_id))


@router.get("/search", response_model=Found)
def search(
    caller: Calling, query: Words, every: Every = False, limit: Annotated[int, Query(ge=1, le=MOST_MATCHES)] = 20
) -> Reply:
    """The beliefs whose words or evidence match, best first, and how many were left out."""
    with caller.ledger() as ledger:
        return Reply(ledger.search(query, all=every, limit=limit))


@router.get("/recall", response_model=Recall)
def recall(
    caller: Calling,
    query: Words,
    conditional: Annotated[bool, Query(description="Show conditional beliefs too.")] = False,
    limit: Annotated[int | None, Query(ge=1, le=MOST_MATCHES)] = None,
    budget: Annotated[int, Query(ge=300, le=100_000, description="The most characters of text.")] = 4000,
) -> Reply:
    """What is known, as text for an agent's prompt."""
    with caller.ledger() as ledger:
        return Reply(ledger.recall(query, conditional=conditional, limit=limit, budget=budget))


@router.get("/nodes/{node_id}/why", response_model=Proof)
def why(caller: Calling, node_id: PathId) -> Reply:
    """A node and all that it rests on."""
    with caller.ledger() as ledger:
        return Reply(ledger.why(node_id))


@router.get("/sources", response_model=Page[Source])
def sources(caller: Calling) -> Reply:
    """The sources, and who may write from them."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.sources()))


@router.get("/ledgers", response_model=Page[ListedLedger])
def ledgers(
    caller: Calling,
    limit: PageSize = 100,
    cursor: Annotated[str, Query(description="The `next_cursor` of the page before.")] = "",
) -> Reply:
    """The ledgers that the token opens, by name."""
    prefix = caller.principal.prefix
    with caller.pool.session(caller.principal) if prefix is None else caller.pool.as_login("") as session:
        found = Ledger(session).ledgers(prefix or "", after=cursor, limit=limit + 1)
    return Reply(page(found, limit, lambda listed: listed.ledger))


@router.get("/status", response_model=WorkReport)
def status(caller: Calling) -> Reply:
    """The backlog, and how each scheduled job stands."""
    with caller.ledger() as ledger:
        return Reply(ledger.status())


@router.get("/questions/{question_id}", response_model=QueuedQuestion)
def question(caller: Calling, question_id: PathId) -> Reply:
    """A queued question, and its answer once there is one."""
    with caller.ledger() as ledger:
        return Reply(ledger.questions(question_id)[0])


@router.post("/ask", response_model=Answer)
def ask(caller: Calling, body: FormalQuestion) -> Reply:
    """True, false, or unknown with what is missing. For a writer, the rules are applied first."""
    with caller.ledger() as ledger:
        return Reply(ledger.ask(body.query))


@router.post("/route", response_model=Route)
def route(caller: Calling, body: Task) -> Reply:
    """Which tool a task needs, and why."""
    with caller.ledger() as ledger:
        return Reply(ledger.route(body.text, tier=body.tier, keep_text=body.keep_text))


@router.post("/solve", response_model=Solved)
def solve(
    caller: Calling,
    problem: Contract,
    check_words: Annotated[bool, Query(alias="validate", description="Test the formulas against their words.")] = False,
    record: Annotated[bool, Query(description="Store what follows. It needs a writer, and a `source`.")] = False,
    source: Annotated[str | None, Query(description="Whose words the constraints are.")] = None,
) -> Reply:
    """Put a problem to the solver. Its `timeout_ms` may be at most 30000."""
    if problem.timeout_ms > SERVED_SOLVE_MS:
        raise BadInput(f"timeout_ms: the server allows at most {SERVED_SOLVE_MS}. `ledger solve` can take longer")
    with caller.ledger() as ledger:
        return Reply(ledger.solve(problem, validate=check_words, record=record, source=source))
