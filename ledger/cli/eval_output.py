"""What the suites share: their options, the system under test, and how a result is shown."""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ledger.cli.output import count, say, table
from ledger.errors import BadInput, Unavailable
from ledger.text import visible

if TYPE_CHECKING:
    from ledger.evaluate.results import Figure, Result
    from ledger.evaluate.runs import Journal
    from ledger.llm import Model

_Answer = TypeVar("_Answer")

Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same cases.")]
UseModel = Annotated[bool, typer.Option("--model", help="Test the configured proposer model.")]
AnswersFile = Annotated[
    str | None, typer.Option("--answers", metavar="FILE", help="Score another system's answers, as JSON Lines.")
]
CasesFile = Annotated[
    str | None, typer.Option("--write-cases", metavar="FILE", help="Write what another system may see, and stop.")
]
JournalFile = Annotated[
    str | None,
    typer.Option("--journal", metavar="FILE", help="With --model: save each result here, and resume from it."),
]
OneJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, which `ledger eval report` reads.")]


def check_options(
    model: bool, answers: str | None = None, write_cases: str | None = None, journal: str | None = None
) -> None:
    given = {"--model": model, "--answers": answers is not None, "--write-cases": write_cases is not None}
    if len(chosen := [name for name in given if given[name]]) > 1:
        raise BadInput(f"{' and '.join(chosen)} cannot be used together")
    if journal is not None and not model:
        raise BadInput("--journal needs --model: only a model's results are saved")


@contextmanager
def configured_model() -> Iterator["Model"]:
    """The proposer. Its calls are metered in the ledger, so that they count towards the spending cap."""
    from ledger.db.session import Session
    from ledger.llm.spending import model_for

    with closing(Session()) as session:
        if (model := model_for(session, "proposer")) is None:
            raise Unavailable("--model needs a proposer. Set LEDGER_PROPOSER_URL and LEDGER_PROPOSER_MODEL.")
        yield model


def read_answers(file: str, cases: Collection[str], read: Callable[[Any], _Answer]) -> Mapping[str, _Answer]:
    """Each object's answer, by its `id`. `read` is given the object's other fields. A case may be left out."""
    from ledger.cli.jsonfile import read_items

    answers: dict[str, _Answer] = {}
    for item in read_items(file):
        with item.located():
            if not isinstance(item.value, dict) or not isinstance(case := item.value.get("id"), str):
                raise BadInput("id: each answer is an object with the id of its case")
            if case not in cases:
                raise BadInput(f"id: there is no case {case[:80]!r}. Were the cases written with other options?")
            if case in answers:
                raise BadInput(f"id: {case} is answered twice")
            answers[case] = read({name: value for name, value in item.value.items() if name != "id"})
    if not answers:
        raise BadInput(f"{file}: there are no answers")
    return answers


def warn_of_errors(journal: "Journal") -> None:
    if journal.errors:
        first = next(iter(journal.errors.values()))
        left = f"{count(len(journal.errors), 'case')} got no reply, and went unscored"
        print(visible(f"warning: {left}. A run with the same --journal asks only those. {first}"), file=sys.stderr)


def show(result: "Result", as_json: bool) -> None:
    from ledger.evaluate.results import Basis, written

    if as_json:
        print(json.dumps(result.as_json()), flush=True)
        return
    say((result.suite, "bold"), "" if result.seed is None else f", seed {result.seed}", f": {result.system}")
    for basis in Basis:
        figures, tables = result.on(basis)
        if figures or tables:
            say()
            say((basis.words.upper(), "bold" if basis is Basis.MEASURED else "bold yellow"))
        _figures(figures)
        for place, each in enumerate(tables):
            if figures or place:
                say()
            say((each.title, "bold"), "" if basis is Basis.MEASURED else f" ({basis.words})")
            if each.rows:
                table(each.columns, ([written(value) for value in row] for row in each.rows))
            if each.note:
                say((each.note, "dim"))
    sys.stdout.flush()


def _figures(figures: list["Figure"]) -> None:
    from ledger.evaluate.results import written

    width = max((len(figure.name) for figure in figures), default=0)
    for figure in figures:
        parts: list[str | tuple[str, str]] = [figure.name.ljust(width)]
        if figure.value is not None:
            parts.append(f"  {written(figure.value)}")
        if figure.target:
            parts.append(f"  target: {figure.target}")
        if figure.met is not None:
            parts += ["  ", ("met", "green") if figure.met else ("MISSED", "red")]
        if figure.note:
            parts.append((f"  {figure.note}", "dim"))
        say(*parts)
