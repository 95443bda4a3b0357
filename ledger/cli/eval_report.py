"""The command that puts the suites' results on one page."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.output import count, say
from ledger.errors import BadInput, Unavailable

app = typer.Typer()


@app.command()
def report(
    files: Annotated[list[str], typer.Argument(metavar="RESULT.json", help="What suites printed with --json.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="The page to write.")] = "report.html",
) -> None:
    """Write one self-contained HTML report, with plots, from the results of any suites."""
    from ledger.cli.jsonfile import read_items
    from ledger.evaluate.report_files import read_result

    results = []
    for file in files:
        if not (items := read_items(file)):
            raise BadInput(f"{file}: there is no result in it")
        if Path(file).resolve() == Path(out).resolve():
            raise BadInput(f"--out: {out} is one of the results")
        for item in items:
            with item.located():
                results.append(read_result(item.value))
    try:
        from ledger.evaluate.report import page
    except ModuleNotFoundError as error:
        if error.name not in ("jinja2", "matplotlib"):
            raise
        raise Unavailable(f"the report needs {error.name}: pip install 'belief-ledger[eval]'") from None
    try:
        Path(out).write_text(page(results), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}") from None
    say(f"Wrote {out}, from {count(len(results), 'result')}.")
