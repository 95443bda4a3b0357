"""Questions in prose: what `ask --prose` does, and the command that shows those that were queued."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say, status, table
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger import ProseAnswer, QueuedQuestion
    from ledger.llm.calls import Usage

app = typer.Typer()

_ERASED = "(erased)"


def ask_prose(question: str, tier: int, without: Sequence[str], paths: int | None, queue: bool, as_json: bool) -> None:
    question = text_or_input(question)
    with open_ledger() as ledger:
        if not queue:
            answer = ledger.ask_prose(question, tier=tier, without=without, paths=paths)
            (print_json if as_json else _show)(answer)
            raise typer.Exit(int(answer.refused))
        number = ledger.queue_question(question, tier=tier, without=without, paths=paths)
    if as_json:
        print_json({"question_id": number})
    else:
        say(f"Question {number} waits for a reason-worker that has a proposer. See `ledger questions {number}`.")


@app.command()
def questions(
    question_id: Annotated[int | None, typer.Argument(metavar="ID", help="Show this one's answer in full.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Remove its words and its answer's, for good.")] = False,
    as_json: Json = False,
) -> None:
    """List the questions left by `ask --prose --queue`, and their answers."""
    if erase and question_id is None:
        raise BadInput("--erase needs a question's ID")
    with open_ledger() as ledger:
        if erase and question_id is not None:
            ledger.erase_question(question_id)
        found = ledger.questions(question_id)
    if as_json:
        for asked in found:
            print_json(asked)
    elif question_id is not None:
        _show_queued(found[0])
    elif found:
        table(("id", "status", "question", "answer"), map(_row, found))
    else:
        say("No questions. `ledger ask --prose --queue QUESTION` leaves one for the reason-worker.")


def text_or_input(argument: str) -> str:
    from ledger.cli.jsonfile import read_text

    return read_text(argument)[0] if argument == "-" else argument


def spent(usage: "Usage") -> str:
    parts = [count(usage.calls, "model call")]
    if tokens := (usage.prompt_tokens or 0) + (usage.completion_tokens or 0):
        parts.append(count(tokens, "token"))
    if usage.cost is not None:
        parts.append(f"cost {usage.cost.normalize():f}")
    return ", ".join([*parts, f"{usage.latency_ms / 1000:.1f}s"])


def _row(asked: "QueuedQuestion") -> tuple[object, ...]:
    answer, words = asked.answer, " ".join((asked.question or _ERASED).split())
    return asked.question_id, answer.status if answer else asked.state, words, answer and answer.claim


def _show_queued(asked: "QueuedQuestion") -> None:
    say((f"question {asked.question_id}, tier {asked.tier}: {asked.question or _ERASED}", "dim"))
    if asked.answer:
        _show(asked.answer)
    elif asked.state == "failed":
        say("A model failed on it three times, which says nothing of the answer. `audit.questions` has the faults.")
        say("It will not be tried again unless you ask it again.")
    elif asked.question:
        say("It waits for a reason-worker that has a proposer. `ledger status` shows how the workers stand.")


def _show(answer: "ProseAnswer") -> None:
    node = f"; see node {answer.node_id}" if answer.node_id else ""
    say((answer.claim or "cannot tell", "bold"), " (", status(answer.status), f"){node}")
    if answer.candidate:
        say(f"  proposed, but not established: {answer.candidate}")
    if answer.failure:
        say(f"  {answer.failure} {answer.failure.description}", f": {answer.reason}" if answer.reason else "")
    elif answer.reason and answer.reason not in (each.why for each in answer.conditions):
        say(f"  {answer.reason}")
    if answer.claim and answer.assurance and answer.confidence is not None:
        roots = ", ".join(map(str, answer.root_evidence_ids)) or "none"
        say(f"  weakest check: {answer.assurance}; confidence {answer.confidence:g}; roots: {roots}")
    sections = {
        "conditional on": [f"[{each.node_id}] {each.claim or _ERASED} ({each.why})" for each in answer.conditions],
        "missing evidence (not checked)": answer.missing_evidence,
        "alternatives (not checked)": answer.alternatives,
        "other conclusions that passed": [f"node {node_id}" for node_id in answer.other_node_ids],
        "other attempts that failed": [
            f"derivation {each.derivation_id}: {each.failure} {each.failure.description}"
            for each in answer.attempts
            if each.failure and each.derivation_id != answer.derivation_id
        ],
    }
    for title, lines in sections.items():
        if lines:
            say((f"  {title}:", "bold"))
        for line in lines:
            say(f"    {line}")
    account = [f"derivation {answer.derivation_id}"]
    if answer.paths > 1:
        account.append(f"{answer.agreeing} of {answer.paths} paths reached this and passed")
    if answer.usage and answer.usage.calls:
        account.append(spent(answer.usage))
    say((f"  {'; '.join(account)}", "dim"))
