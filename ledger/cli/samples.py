"""The commands of the blind audit."""

import sys
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json, NodeId, open_ledger
from ledger.cli.output import count, print_json, say, status, table
from ledger.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from ledger.audit.blind.rates import Rate
    from ledger.audit.blind.samples import Labelled, Sample, SampleReport, Tally

app = typer.Typer()
audit = typer.Typer(help="Sample the ledger, label the sample blind, and report its rates.", no_args_is_help=True)
app.add_typer(audit, name="audit")

SampleId = Annotated[int, typer.Argument(metavar="SAMPLE", help="A sample's id, from `ledger audit list`.")]


@audit.command()
def draw(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="random, consequential, daily, deep, routing or imported.")
    ] = "random",
    size: Annotated[int | None, typer.Option(metavar="N", help="How many. Each kind has its default.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Unless given, the database makes one.")] = None,
    as_json: Json = False,
) -> None:
    """Draw a sample."""
    with open_ledger() as ledger:
        sample = ledger.draw_sample(kind, size=size, seed=seed)
    if as_json:
        print_json(sample)
    else:
        say(_heading(sample))
        number = sample.sample_id
        ways = f"Label it with `ledger audit sheet {number} --out FILE`, `ledger audit judge {number}` or `ledger ui`."
        say(ways if sample.size else "There was nothing of this kind to sample.")


@audit.command("list")
def list_samples(as_json: Json = False) -> None:
    """List the samples, newest first."""
    with open_ledger() as ledger:
        samples = ledger.samples()
    if as_json:
        for sample in samples:
            print_json(sample)
    elif samples:
        table(
            ("sample", "kind", "drawn", "by", "size", "out of", "people's labels", "models' labels"), map(_row, samples)
        )
    else:
        say("No sample has been drawn. `ledger audit draw` draws one.")


@audit.command()
def sheet(
    sample_id: SampleId,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")] = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Only what no person has labelled.")] = False,
    as_json: Json = False,
) -> None:
    """Write a sample's packets as CSV, for a reviewer to fill in."""
    if as_json and out:
        raise BadInput("--json prints the packets, and takes no --out")
    with open_ledger() as ledger:
        if as_json:
            for packet in ledger.sample_packets(sample_id, unlabelled=unlabelled):
                print_json(packet)
            return
        data = ledger.sample_sheet(sample_id, unlabelled=unlabelled).encode()
        findings = ledger.sample_report(sample_id).sample.kind.findings
    if out is None:
        sys.stdout.buffer.write(data)
        return
    try:
        with out.open("xb") as file:  # One that exists may hold an afternoon's labels.
            file.write(data)
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}") from None
    say(f"Wrote {out}. The labels are: {', '.join(findings)}.")
    say(f"Read it back with `ledger audit label {sample_id} {out}`.")


@audit.command()
def label(
    sample_id: SampleId,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The filled sheet, or - for standard input.")],
    by: Annotated[str | None, typer.Option(metavar="NAME", help="The person who filled it in.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that did, if no person did.")] = None,
    as_json: Json = False,
) -> None:
    """Record the labels of a filled sheet: all of them, or none."""
    if by is not None and model is not None:
        raise BadInput("give only one of --by and --model")
    with open_ledger() as ledger:
        grader = "human" if model is None else "model"
        done = ledger.read_sheet(sample_id, file, grader_tier=grader, grader_name=by or model)
    if as_json:
        print_json(done)
    else:
        say(f"Read {count(done.labelled, 'label')} and {count(done.skipped, 'blank row')}.")
        _show_progress(done)


@audit.command()
def judge(sample_id: SampleId, as_json: Json = False) -> None:
    """Have the judge model label what no model has. Run it again to resume."""
    with open_ledger() as ledger:
        done = ledger.judge_sample(sample_id)
    if as_json:
        print_json(done)
    else:
        say(f"The judge labelled {count(done.labelled, 'item')}, and left {done.skipped:,}.")
        if done.skipped and not done.fault:
            say("Those are for a person: each is too long to be read whole, or its words dictate a label.")
        _show_progress(done)
    if done.fault:
        raise Unavailable(f"{done.fault}\nThe labels so far are kept. Run this again for the rest.")


@audit.command()
def report(sample_id: SampleId, as_json: Json = False) -> None:
    """Show a sample's rates, with 95% confidence intervals."""
    with open_ledger() as ledger:
        found = ledger.sample_report(sample_id)
    (print_json if as_json else _show_report)(found)


@audit.command()
def dismiss(node_id: NodeId, as_json: Json = False) -> None:
    """Take a step that a label queued out of the review queue."""
    with open_ledger() as ledger:
        ledger.dismiss(node_id)
    if as_json:
        print_json({"node_id": node_id})
    else:
        say(f"The labels on node {node_id} no longer queue it for review.")


def _row(s: "Sample") -> tuple[object, ...]:
    when, by = f"{s.drawn_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "schedule" if s.scheduled else s.login
    return s.sample_id, s.kind, when, by, s.size, s.population, s.human_labelled, s.model_labelled


def _heading(sample: "Sample") -> str:
    return f"Sample {sample.sample_id}, {sample.kind}: {sample.size:,} of {sample.population:,}, seed {sample.seed}."


def _show_progress(done: "Labelled") -> None:
    for change in done.changes:
        say(f"node {change.node_id} is now ", status(change.status))
    if done.queued:
        say(f"These labels queued {count(len(done.queued), 'step')} for review. See `ledger review`.")
    sample = done.sample
    say(
        f"Of {count(sample.size, 'item')}, people have labelled {sample.human_labelled:,} and models "
        f"{sample.model_labelled:,}. See `ledger audit report {sample.sample_id}`."
    )


def _show_report(found: "SampleReport") -> None:
    say(_heading(found.sample))
    for graders, tally in (("People", found.human), ("Models", found.model)):
        say()
        if not tally.labelled:
            say((f"{graders}: ", "bold"), "no data")
            continue
        say((f"{graders}: ", "bold"), f"{tally.labelled:,} of {found.sample.size:,} labelled")
        table(("", "count", "rate", "95% interval"), ((name, *_figures(rate)) for name, rate in _rates(tally)))
        if tally.provenance is not None:
            say(f"Mean provenance: {tally.provenance:.2f} over {count(tally.provenance_scored, 'score')}")
        if tally.agreement.total:
            say(f"Where several labelled an item, they agreed on {tally.agreement}")
        if tally.failures:
            say("Failures: " + ", ".join(f"{f.failure} {f.failure.description} ({f.count:,})" for f in tally.failures))


def _rates(tally: "Tally") -> list[tuple[str, "Rate"]]:
    rates = [(str(one.finding), one.rate) for one in tally.findings]
    if tally.precision is None or tally.recall is None:
        return [*rates, ("full provenance", tally.full_provenance)]
    return [*rates, ("routing precision", tally.precision), ("routing recall", tally.recall)]


def _figures(rate: "Rate") -> tuple[str, str, str]:
    if rate.value is None:
        return "-", "no data", "-"
    return f"{rate.hits:,}/{rate.total:,}", f"{rate.value:.1%}", f"{rate.low:.1%} to {rate.high:.1%}"
