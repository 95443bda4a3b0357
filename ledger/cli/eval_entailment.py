"""The command that measures the verifier of prose."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.eval_output import OneJson, show
from ledger.cli.options import Encoding
from ledger.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from ledger.evaluate.entailment_steps import Step
    from ledger.prose.graders.entailment import Entailment
    from ledger.prose.graders.judge import Judge

app = typer.Typer()


class Half(StrEnum):
    TUNE = "tune"
    REPORT = "report"


@app.command()
def entailment(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="EntailmentBank's task 2 trees, or lines of {turns, claims} or {parents, claim, follows}.",
        ),
    ],
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the corruptions.")] = 0,
    half: Annotated[
        Half | None, typer.Option(help="Every other line: from the first (tune), or from the second (report).")
    ] = None,
    judge: Annotated[bool, typer.Option("--judge", help="Measure the LLM judge instead, at one call a step.")] = False,
    encoding: Encoding = None,
    as_json: OneJson = False,
) -> None:
    """Measure how often the guards and the entailment model pass valid steps in prose, and corrupt ones."""
    from ledger.evaluate.entailment import measure, result

    steps = _steps(file, half, seed)
    with _grader(judge) as grader:
        show(result(measure(steps, grader), grader, seed, half), as_json)


def _steps(file: str, half: Half | None, seed: int) -> list["Step"]:
    from ledger.cli.jsonfile import items_in, read_text
    from ledger.evaluate.entailment_steps import Tree, read, with_corruptions

    text, name = read_text(file)
    found = []
    for item in items_in(text, name):
        with item.located():
            found.append(read(item.value))
    if half:
        found = found[half is Half.REPORT :: 2]
    if not found:
        raise BadInput(f"{name}: there are no steps to measure")
    trees = [each for each in found if isinstance(each, Tree)]
    return [step for each in found if isinstance(each, list) for step in each] + with_corruptions(trees, seed)


@contextmanager
def _grader(judge: bool) -> Iterator["Entailment | Judge"]:
    from ledger.prose.graders.entailment import configured

    if not judge:
        if (local := configured()) is None:
            raise Unavailable(
                "no entailment model is set. Set LEDGER_ENTAILMENT_MODEL to a folder, or to a Hugging Face name "
                "such as MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli."
            )
        yield local
        return

    from ledger.db.session import Session
    from ledger.llm.spending import model_for
    from ledger.prose.graders.judge import Judge

    # The calls are metered in the ledger, so that they count towards the spending cap.
    with closing(Session()) as session:
        if (model := model_for(session, "judge")) is None:
            raise Unavailable("no judge is set. Set LEDGER_JUDGE_URL and LEDGER_JUDGE_MODEL.")
        yield Judge(model)
