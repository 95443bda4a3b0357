"""Builds an incident from a seed: its events, the questions about it, and what its records can establish."""

from collections.abc import Iterator, Mapping
from random import Random

from ledger.evaluate.drill.files import DUE, GAPS, RETRY, STOP, WARNING, error_times, tell
from ledger.evaluate.drill.incident import Brief, Event, Incident, Point
from ledger.evaluate.drill.runbook import VOCABULARY
from ledger.evaluate.drill.world import World, draw

_QUESTION = (
    "Reconstruct what can be established about the incident. What failed, what did not fail, and what remains "
    "unknown? Cite the evidence supporting each derived conclusion."
)


def incident(seed: int) -> Incident:
    random = Random(f"drill {seed}")
    world = draw(random)
    told = tell(world, random)
    proofs: dict[str, tuple[frozenset[str], ...]] = {}
    for literal, parents in _proofs(world):
        rule = told.ids[f"rule {literal.partition('(')[0]}"]
        proof = frozenset({rule, *(parent if parent in proofs else told.ids[parent] for parent in parents)})
        proofs[literal] = (*proofs.get(literal, ()), proof)
    brief = Brief(f"drill-{seed}", _QUESTION, tuple(_points(world)), VOCABULARY, told.files, told.records)
    events = sorted(_events(world, told.ids), key=lambda event: event.at)
    return Incident(seed, brief, tuple(events), told.evidence, proofs)


def _points(w: World) -> Iterator[Point]:
    for run in (w.run, w.retry):
        for predicate, did, did_not, bad in (
            ("rate_limited", "was rate limited", "was not rate limited", True),
            ("met_outage", "met an outage of the API", "met no outage of the API", True),
            ("checkpointed", "saved its checkpoint", "saved no checkpoint", False),
            ("published", "published its result", "published no result", False),
        ):
            yield Point(f"{predicate}('{run}')", f"{run} {did}", f"{run} {did_not}", bad)
    run = w.run
    yield Point(f"out_of_attempts('{run}')", f"{run} used up its attempts", f"{run} had attempts left", True)
    yield Point(f"abandoned('{run}')", f"{run} was abandoned", f"{run} was not abandoned", True)
    for part in sorted((w.fresh, w.stale)):
        up, down = (f"the {part} was {state} during {run}" for state in ("up", "down"))
        yield Point(f"up_during({part}, '{run}')", up, down, False)
    did, did_not = (f"{w.process} {verb} {run} of memory" for verb in ("starved", "did not starve"))
    yield Point(f"starved_by('{run}', {w.process})", did, did_not, True)
    did, did_not = (f"{w.retry} {verb} the work of {run}" for verb in ("finished", "did not finish"))
    yield Point(f"made_good_by('{run}', '{w.retry}')", did, did_not, False)
    yield Point(f"late({w.job})", f"the result of {w.job} was late", f"the result of {w.job} was on time", True)


def _proofs(w: World) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each literal that the records establish, with the names of records, and the literals, that it needs."""
    for run, status, errors in ((w.run, w.status, w.attempts), (w.retry, w.retry_status, 1)):
        for predicate, code in (("rate_limited", 429), ("met_outage", 503)):
            if status == code:
                yield from ((f"{predicate}('{run}')", (f"error {run} {number}",)) for number in range(errors))
            else:
                yield f"not {predicate}('{run}')", (f"launch {run}", "gateway covered")

    run, launch = f"'{w.run}'", f"launch {w.run}"
    for predicate, what, covered in (
        ("checkpointed", "checkpoint", "before the gap"),
        ("published", "result", "after the gap"),
    ):
        yield f"{predicate}('{w.retry}')", (f"{what} {w.retry}",)
        if what != w.lost and what in w.written:
            yield f"{predicate}({run})", (f"{what} {w.run}",)
        elif what != w.lost:
            yield f"not {predicate}({run})", (launch, covered)

    yield f"{'not ' if w.fresh in w.down else ''}up_during({w.fresh}, {run})", (launch, "stop", f"tile {w.fresh}")
    if w.process_host != w.host:
        yield f"not starved_by({run}, {w.process})", (launch, "stop", "warning")

    made_good = f"made_good_by({run}, '{w.retry}')"
    yield made_good, (launch, "stop", f"launch {w.retry}", f"published('{w.retry}')")
    if w.lost != "result":
        yield f"late({w.job})", (launch, f"not published({run})", made_good)

    if w.attempts < w.limit:
        yield f"not out_of_attempts({run})", (launch, "stop", "new limit")
        yield f"not abandoned({run})", (f"not out_of_attempts({run})",)
    else:
        yield f"out_of_attempts({run})", (launch, "stop", "new limit")
        if w.lost != "result":
            yield f"abandoned({run})", (f"out_of_attempts({run})", f"not published({run})")


def _events(w: World, ids: Mapping[str, str]) -> Iterator[Event]:
    def event(name: str, minutes: float, what: str, causes: tuple[str, ...], *records: str) -> Event:
        return Event(name, w.at(minutes), what, causes, tuple(ids[record] for record in records if record in ids))

    yield event("change", -600, f"the attempt limit goes from {w.old_limit} to {w.limit}", (), "new limit")
    yield event("launch", 0, f"{w.run} is launched on {w.host}", (), f"launch {w.run}")
    begins, ends = GAPS[w.lost]
    what = f"the ledger of outputs records nothing for {ends - begins} minutes"
    yield event("gap", begins, what, (), "before the gap", "after the gap")
    for what in w.written:
        yield event(what, DUE[what], f"{w.run} writes its {what}", ("launch",), f"{what} {w.run}")
    for part in w.down:
        yield event(part, 5, f"the {part} goes down", (), *([f"tile {part}"] if part == w.fresh else []))
    yield event("warning", WARNING, f"{w.process} runs out of memory on {w.process_host}", (), "warning")
    errors = (f"error {w.run} {number}" for number in range(w.attempts))
    what = f"the API answers {w.run} with {w.status}, {w.attempts} times"
    yield event("errors", error_times(w)[0], what, ("launch",), *errors)
    yield event("stop", STOP, f"the watchdog stops {w.run}", ("errors",), "stop")
    yield event("retry", RETRY, f"{w.retry} is launched", ("stop",), f"launch {w.retry}")
    if w.retry_status:
        what = f"the API answers {w.retry} with {w.retry_status}, once"
        yield event("stumble", RETRY + 7, what, ("retry",), f"error {w.retry} 0")
    records = "success", f"checkpoint {w.retry}", f"result {w.retry}"
    yield event("success", RETRY + DUE["result"], f"{w.retry} completes", ("retry",), *records)
    yield event("digest", 240, f"a digest blames {w.process}", ("warning",), "digest")
    yield event("report", 360, "a report repeats the digest", ("digest",), "report")
