"""The one step in prose that passes exactly: a source said its own words."""

from ledger.records.verification import StepToCheck


def is_quotation(step: StepToCheck) -> bool:
    """Whether the claim is exactly `<source> says '<the whole excerpt>'`, for one of its parent inputs.

    A part proves nothing: "the backup completed" is a part of "I doubt that the backup completed".
    A step with a formula asserts the formula, whatever its words are.
    """
    return step.formula is None and any(
        parent.source and parent.excerpt and step.claim == f"{parent.source} says '{parent.excerpt}'"
        for parent in step.parents
    )
