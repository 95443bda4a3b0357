"""Takes a proof away, and shows what a check of one found."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.options import Json, open_ledger
from ledger.cli.output import count, print_json, say, status
from ledger.errors import BadInput, Unavailable

if TYPE_CHECKING:
    from ledger.audit.certificates.results import CertificateReport

app = typer.Typer()

_INPUTS_SHOWN = 20


@app.command()
def export(
    node_id: Annotated[int, typer.Argument(metavar="ID", help="A belief's id, or a node's.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="Where to write it. The default is standard output.")] = "-",
    format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="certificate, prov, mermaid, dot or graphml.")
    ] = "certificate",
    node: Annotated[bool, typer.Option("--node", help="This very node, even if its belief has a better one.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Write a belief's whole proof: as a certificate for `check FILE`, or for other tools."""
    from ledger.files import new_file

    if as_json and out == "-":
        raise BadInput("--json prints the digest, so the proof needs a file: give --out FILE")
    with open_ledger() as ledger:
        done = ledger.export(node_id, format, node=node)
    if out == "-":
        sys.stdout.buffer.write(done.content)
        return
    try:
        with new_file(Path(out), force) as target:
            target.write(done.content)
    except OSError as error:
        raise Unavailable(f"cannot write {out}: {error.strerror}") from error
    if as_json:
        print_json({"digest": done.digest, "node_id": done.node_id, "status": done.status, "nodes": done.nodes})
    else:
        say(f"Wrote node {done.node_id}, which is ", status(done.status), f", to {out}: {count(done.nodes, 'node')}.")
        say(f"digest {done.digest}")


def check_file(file: str, digest: str | None, as_json: bool) -> bool:
    """Print what a replay of a certificate finds, and return whether it holds."""
    from ledger.audit.certificates import replay
    from ledger.audit.certificates.file import read_digest
    from ledger.files import opened

    digest = None if digest is None else read_digest(digest)
    with opened(file) as (stream, name):
        content = stream.read()
    try:
        report = replay.check(content, digest)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    if as_json:
        print_json(report, ok=report.ok)
    else:
        _show(report)
    return report.ok


def _show(report: "CertificateReport") -> None:
    if report.exported_at:
        say((f"Node {report.node_id}", "bold"), f" of the ledger {report.ledger}: {report.claim or '(erased)'}")
        say(f"Stated to be {report.status} at {report.exported_at.isoformat(timespec='seconds')}.")
        say(f"Replayed and passed: {count(report.replayed, 'exact step')}.")
        _show_trust(report)
    for flaw in report.problems:
        say((f"node {flaw.node_id}" if flaw.node_id else "the file", "bold"), ": ", (flaw.detail, "red"))
    if report.unchanged is None:
        say(("Without --digest, it was not checked that the file is unchanged.", "yellow"))
    elif report.unchanged:
        say("The file is unchanged: it matches the digest.")
    if not report.ok:
        say((f"The certificate fails, with {count(len(report.problems), 'problem')}.", "red"))
    elif report.status == "supported":
        say(("The certificate holds: the claim was supported.", "green"))
    else:
        say((f"The certificate is consistent, but the claim was not supported: it was {report.status}.", "yellow"))


def _show_trust(report: "CertificateReport") -> None:
    say(("Steps that rest on a model's or a person's word:", "bold"), "" if report.on_word else " none.")
    for step in report.on_word:
        who = "a model" if step.grader_tier == "model" else "a person"
        say(f"  node {step.node_id}, passed by {who} ({step.verifier} {step.version}): {step.claim}")
    say(("Inputs taken on trust:", "bold"), "" if report.on_trust else " none.")
    # The word of a person or a model is never among those left out.
    words = [each for each in report.on_trust if each.source_kind in ("person", "model")]
    others = [each for each in report.on_trust if each.source_kind not in ("person", "model")]
    for each in (*words, *others[:_INPUTS_SHOWN]):
        where = ", ".join(filter(None, (each.source_kind, each.source_ref)))
        say(f"  node {each.node_id}, {each.epistemic_label} {each.role} from {each.source} ({where}): {each.claim}")
    if len(others) > _INPUTS_SHOWN:
        say(f"  and {len(others) - _INPUTS_SHOWN:,} more from systems and documents, which --json lists")
    say(("A file cannot show:", "bold"))
    for limit in report.not_shown:
        say(f"  {limit}")
