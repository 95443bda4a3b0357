"""The one step in prose that passes exactly: a source said its own words."""

from ledger.core.verification import Part, StepToCheck, Warrant


def quotation(step: StepToCheck) -> Warrant | None:
    """If the claim is exactly `<source> says '<the whole excerpt>'` for a parent, that parent alone is its support.

    A part proves nothing: "the backup completed" is a part of "I doubt that the backup completed".
    A step with a formula asserts the formula, whatever its words are.
    """
    for parent in step.parents if step.formula is None else ():
        if parent.source and parent.excerpt and step.claim == f"{parent.source} says '{parent.excerpt}'":
            needless = tuple(other.node_id for other in step.parents if other is not parent)
            return Warrant((Part((parent.node_id,)),), needless=needless) if needless else Warrant()
    return None
