"""A validation, for a person: each rule's words beside what its formula says, and then what was found."""

from ledger.cli.output import count, say
from ledger.logic.findings import Effect, Review, Validation
from ledger.logic.solutions import Severity, Witness


def show(validation: Validation) -> None:
    for review in validation.constraints:
        say()
        _review(review)
    say()
    if validation.query_reading:
        say(("query", "bold"))
        _row("reads", validation.query_reading)
        say()
    for found in validation.diagnostics:
        colour = "red" if found.severity is Severity.ERROR else "yellow"
        say((f"{found.severity}: ", colour), f"{found.where}: " if found.where else "", found.message)
    for left in validation.unchecked:
        which = f" of {', '.join(left.ids)}" if left.ids else ""
        say(("not checked: ", "yellow"), f"{left.check}{which}: {left.reason}")
    effects = [mutation.effect for review in validation.constraints for mutation in review.mutations]
    tried = len(effects) - effects.count(Effect.NOT_CHECKED)
    say(f"{count(tried, 'mutation')} tried, {effects.count(Effect.UNNOTICED):,} unnoticed.")


def _review(review: Review) -> None:
    say((review.id, "bold"), f": {' '.join(review.source_span.split())}")
    _row("reads", review.reading)
    for label, examples in (("allows", review.allows), ("forbids", review.forbids)):
        for example in examples:
            _row(label, _assignment(example))
    # With many solutions most mutations go unnoticed, so their readings are left to --json.
    unnoticed = [mutation.change for mutation in review.mutations if mutation.effect is Effect.UNNOTICED]
    if unnoticed:
        _row("unnoticed", ", ".join(change.replace("_", " ") for change in dict.fromkeys(unnoticed)))


def _row(label: str, text: str) -> None:
    say((f"  {label:<11}", "dim"), text)


def _assignment(example: Witness) -> str:
    return "; ".join(
        key if value is True else f"not {key}" if value is False else f"{key} = {value}"
        for key, value in example.items()
    )
