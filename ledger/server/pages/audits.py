"""The blind audit: draw a sample, label its packets one at a time, and read the rates."""

from typing import Annotated

from fastapi import Form, Path, Query, Request, Response

from ledger.audit.blind.samples import AuditLabel, Finding, SampleKind
from ledger.core.vocabulary import Failure
from ledger.errors import BadInput
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import link, pager, redirect, render

router = pages()

_SAMPLES_A_PAGE = 20
_LABELS_A_PAGE = 100
_Id = Annotated[int, Path(ge=1, lt=2**63)]
_Mark = Annotated[int, Query(ge=0, lt=2**63)]


@router.get("/audits")
def samples(request: Request, visit: Visiting, before: _Mark = 0) -> Response:
    with visit.open() as ledger:
        every = ledger.samples()
        ids = [each.sample_id for each in every if not before or each.sample_id < before]
        reports = [ledger.sample_report(sample_id) for sample_id in ids[:_SAMPLES_A_PAGE]]
    paging = pager(request, before=ids[_SAMPLES_A_PAGE - 1] if len(ids) > _SAMPLES_A_PAGE else None)
    return render(request, "audits.html", reports=reports, kinds=SampleKind, total=len(every), paging=paging)


@router.post("/audits")
def draw(
    visit: Visiting,
    kind: Annotated[SampleKind, Form()],
    size: Annotated[int | None, Form()] = None,
    seed: Annotated[int | None, Form()] = None,
    last_seen: Annotated[int | None, Form(ge=0, lt=2**63)] = None,
) -> Response:
    with visit.open() as ledger:
        drawn = ledger.inspector().draw(kind, size, seed, last_seen)
    return redirect(f"/ui/audits/{drawn.sample_id}")


@router.get("/audits/items/{item_id}")
def relabel(request: Request, visit: Visiting, item_id: _Id) -> Response:
    """The packet of an item that the visitor has already labelled."""
    with visit.open() as ledger:
        done = ledger.inspector().own_label(item_id, visit.visitor.name)
        if done is None:
            raise BadInput(f"item {item_id}: there is no such item among those that you have labelled")
        sample = ledger.inspector().sample(done.sample_id)
        # Packets come in order of id, so none past this many is needed.
        place = item_id - ledger.sample_packets(done.sample_id, limit=1)[0].item_id + 1
        (packet,) = (each for each in ledger.sample_packets(done.sample_id, limit=place) if each.item_id == item_id)
    return render(
        request,
        "audit_packet.html",
        sample=sample,
        packet=packet,
        done=None,
        own=done,
        skip=0,
        skipping=None,
        again=None,
    )


@router.post("/audits/items/{item_id}")
def label(
    visit: Visiting,
    item_id: _Id,
    finding: Annotated[Finding, Form()],
    provenance: Annotated[float | None, Form()] = None,
    failure: Annotated[Failure | None, Form()] = None,
    skip: Annotated[int, Form(ge=0, lt=2**63)] = 0,
    again: Annotated[bool, Form()] = False,
) -> Response:
    with visit.open() as ledger:
        ledger.label([AuditLabel(item_id, finding, provenance, failure)])
        done = ledger.inspector().own_label(item_id, visit.visitor.name)
    return redirect(
        f"/ui/audits/{done.sample_id}" if done else "/ui/audits", done=item_id, skip=skip or None, again=again or None
    )


@router.get("/audits/{sample_id}")
def next_packet(
    request: Request, visit: Visiting, sample_id: _Id, done: _Mark = 0, skip: _Mark = 0, again: bool = False
) -> Response:
    """The first unlabelled packet past the `skip` that were put off. `again` offers those that others have labelled."""
    here = f"/ui/audits/{sample_id}"
    with visit.open() as ledger:
        sample = ledger.inspector().sample(sample_id)
        waiting = ledger.inspector().unlabelled(sample, again, min(skip, sample.size) + 2)
        if not waiting:
            return redirect(f"{here}/results", done=done or None)
        last = ledger.inspector().own_label(done, visit.visitor.name) if done else None
    skip = skip if skip < len(waiting) else 0
    skipping = link(here, skip=skip + 1, again=again or None) if len(waiting) > 1 else None
    return render(
        request,
        "audit_packet.html",
        sample=sample,
        packet=waiting[skip],
        done=last,
        own=None,
        skip=skip,
        skipping=skipping,
        again=again,
    )


@router.get("/audits/{sample_id}/results")
def results(request: Request, visit: Visiting, sample_id: _Id, done: _Mark = 0, after: _Mark = 0) -> Response:
    with visit.open() as ledger:
        report = ledger.sample_report(sample_id)
        unfinished = bool(ledger.sample_packets(sample_id, unlabelled=True, limit=1))
        labels = ledger.inspector().labels(sample_id, after, _LABELS_A_PAGE + 1)
        last = ledger.inspector().own_label(done, visit.visitor.name) if done else None
    items = sorted({each.item_id for each in labels})
    end = items[-2] if len(labels) > _LABELS_A_PAGE and len(items) > 1 else None
    return render(
        request,
        "audit_results.html",
        report=report,
        unfinished=unfinished,
        done=last,
        labels=[each for each in labels if not end or each.item_id <= end],
        paging=pager(request, after=end),
    )


@router.get("/audits/{sample_id}/sheet.csv")
def sheet(visit: Visiting, sample_id: _Id) -> Response:
    with visit.open() as ledger:
        text = ledger.sample_sheet(sample_id)
    saved_as = {"Content-Disposition": f'attachment; filename="sample-{sample_id}.csv"'}
    return Response(text, 200, saved_as, "text/csv")
