"""The command with which a person judges steps in prose."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say, status, table
from ledger.core.vocabulary import Failure
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger import Ledger, Node
    from ledger.prose.questions import Review

app = typer.Typer()

_EXCERPT_SHOWN = 2000
_EXACT = (
    "  An audit's label doubts this step, but an exact check outranks a person's verdict. If a rule or a fact under it"
    " is wrong, skip it and withdraw that with `ledger retract`."
)


@app.command()
def review(
    node_id: Annotated[int | None, typer.Argument(metavar="ID", help="One step, with --pass or --fail.")] = None,
    passes: Annotated[bool, typer.Option("--pass", help="The claim follows from its parents.")] = False,
    fails: Annotated[bool, typer.Option("--fail", help="It does not. Give a --reason.")] = False,
    failure: Annotated[str | None, typer.Option(metavar="R-N", help="How it fails. R-3 unless given.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is kept with the verdict.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Print the queue, and judge nothing.")] = False,
    vetoes: Annotated[
        bool, typer.Option("--vetoes", help="Add the steps that a guard, a model or an audit failed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Judge, as a person, the steps that no exact check can."""
    if node_id is None and (passes or fails or failure is not None or reason is not None):
        raise BadInput("--pass, --fail, --failure and --reason need the ID of a step")
    if node_id is not None and (passes == fails or listing or vetoes):
        raise BadInput("with an ID, give either --pass or --fail, and neither --list nor --vetoes")
    with open_ledger() as ledger:
        if node_id is not None:
            step = ledger.review(node_id, passed=passes, failure=failure, reason=reason)
            (print_json if as_json else _report)(step)
        elif listing or as_json:
            _list(ledger, vetoes, as_json)
        else:
            _work_through(ledger, vetoes)


def _list(ledger: "Ledger", vetoes: bool, as_json: bool) -> None:
    queue = ledger.review_queue(vetoes=vetoes)
    if not as_json:
        table(("node", "tier", "why", "claim"), ((s.node_id, s.consequence_tier, s.why, s.claim) for s in queue))
        return
    for step in queue:
        print_json(step)


def _work_through(ledger: "Ledger", vetoes: bool) -> None:
    answers: Counter[str] = Counter()
    failed: set[int] = set()
    for step in ledger.review_queue(vetoes=vetoes):
        if failed and not failed.isdisjoint(node.node_id for node in ledger.why(step.node_id).nodes):
            continue  # It has fallen since the queue was read.
        _show(step)
        try:
            if step.exact:
                say(_EXACT)
                answer = _ask("Is the label mistaken?", "dismiss", "skip", "quit")
            else:
                answer = _ask("Does it follow?", "pass", "fail", "skip", "quit")
            if answer == "dismiss":
                ledger.dismiss(step.node_id)
                say(f"node {step.node_id}: dismissed")
            elif answer == "pass":
                _report(ledger.review(step.node_id, passed=True, seen=step.seen))
            elif answer == "fail":
                say((", ".join(f"{failure} {failure.description}" for failure in Failure), "dim"))
                tag = _choose(f"Tag [{Failure.UNSUPPORTED_BRIDGE}]:", _tag)
                reason = _choose("Reason:", lambda text: text or None)
                _report(ledger.review(step.node_id, passed=False, failure=tag, reason=reason, seen=step.seen))
                failed.add(step.node_id)
        except BadInput as changed:
            say((str(changed), "yellow"))
            answer = "skip"
        except EOFError:
            answer = "quit"
        if answer == "quit":
            say(_tally(answers))
            return
        answers[answer] += 1
    say(f"{_tally(answers)} That is the end of the queue.")


def _tally(answers: Counter[str]) -> str:
    dismissed = f", and {answers['dismiss']:,} dismissed" if answers["dismiss"] else ""
    return f"{count(answers['pass'] + answers['fail'], 'step')} judged{dismissed}."


def _show(step: "Review") -> None:
    """What a model made of the step is left out, so that it cannot sway the person who checks that model."""
    say()
    say((f"node {step.node_id}", "bold"), f", tier {step.consequence_tier}")
    if step.why.startswith("audit"):
        say((f"  A blind audit's label {'failed it' if step.why == 'audit_fail' else 'sent it back'}.", "yellow"))
    for parent in step.parents:
        where = f"  [{parent.node_id}, {parent.source or 'a step'}, {parent.epistemic_label}]"
        say(f"  given    {parent.claim}", (where, "dim"))
        if parent.excerpt and parent.excerpt != parent.claim:
            rest = len(parent.excerpt) - _EXCERPT_SHOWN
            more = f"… ({count(rest, 'more character')})" if rest > 0 else ""
            say(f"           in its words: {parent.excerpt[:_EXCERPT_SHOWN]}{more}")
    for assumption in step.assumptions:
        say(f"  assuming {assumption}")
    say("  claim    ", (step.claim, "bold"))


def _choose(question: str, read: Callable[[str], str | None]) -> str:
    while (chosen := read(input(f"{question} ").strip())) is None:
        pass
    return chosen


def _ask(question: str, *answers: str) -> str:
    """There is no default, so that a held key passes nothing."""
    offered = ", ".join(f"[{word[0]}]{word[1:]}" for word in answers)
    meanings = {typed: word for word in answers for typed in (word, word[0])}
    return _choose(f"{question} {offered}:", lambda text: meanings.get(text.lower()))


def _tag(text: str) -> str | None:
    tag = text.upper() or Failure.UNSUPPORTED_BRIDGE
    return tag if tag in tuple(Failure) else None


def _report(step: "Node") -> None:
    say(f"node {step.node_id}: ", status(step.status), f", as {step.reason}" if step.reason else "")
