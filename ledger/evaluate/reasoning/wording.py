"""Says a case's formulas in English. Each fact has two wordings or more."""

import re
from collections.abc import Sequence

from ledger.evaluate.reasoning.builder import CONDITIONS

# A predicate, its arguments' names, and its wordings. The first is also how rules and the vocabulary say it.
_PREDICATES = {
    "event": ("service kind time", "{0} logged a {1} at {2}", "at {2} there was a {1} on {0}"),
    "load": ("service number time", "{0} had a load of {1} at {2}", "at {2} the load on {0} stood at {1}"),
    "state": ("service state", "{0} is {1}", "the state of {0} is {1}"),
    "setting": ("service key number", "the {1} setting of {0} is {2}", "{0} has {1} set to {2}"),
    "member": ("service group", "{0} is in the {1} group", "the {1} group includes {0}"),
    "muted": ("service", "{0} is muted", "alerts are off for {0}"),
    "not muted": ("service", "{0} is known not to be muted", "alerts are on for {0}"),
    "flag": ("service kind", "{0} has the {1} flag", "{0} is flagged for {1}"),
    "link": ("service kind other", "{0} has a {1} link to {2}", "a {1} link runs from {0} to {2}"),
    "reported": ("service kind reporter", "{2} reported a {1} on {0}", "a {1} on {0} was reported by {2}"),
    "causes": ("service other", "by trial, faults in {0} cause faults in {1}", "in a trial, breaking {0} broke {1}"),
    "coincides": ("service other", "faults in {0} coincide with faults in {1}", "{0} and {1} fail together"),
    "due": ("service action", "{0} is due for {1}", "{1} is due for {0}"),
    "not due": ("service action", "{0} is not due for {1}", "{1} is not due for {0}"),
    "covered": ("source from to", "the {0} is complete from {1} to {2}", "the {0} lost nothing between {1} and {2}"),
    **{
        name: ("service", f"{{0}} is {name.replace('_', ' ')}", f"{{0}} counts as {name.replace('_', ' ')}")
        for name in CONDITIONS
    },
}  # fmt: skip
_PREMISES = (
    (r"at_least\((\d+), reported\((\S+), (\S+), _\)\)", r"at least \1 independent reports tell of a \3 on \2"),
    (r"absent\(event\((\S+), (\S+), _\), \w+, (\S+), .*", r"no \2 took place on \1 in the hour from \3"),
    (r"(\S+) - (\S+) <= (\d+)m", r"\1 is at most \3 minutes after \2"),
    (r"(\S+) > (\S+)", r"\1 is above \2"),
    (r"(\S+) < (\S+)", r"\1 is before \2"),
)
_RULES = ("if {0}, then {1}", "{1} whenever {0}", "where {0}, it follows that {1}")

VOCABULARY = (
    *(
        f"{name}({', '.join(arguments.split())}): {says.format(*(f'<{each}>' for each in arguments.split()))}"
        for name, (arguments, says, _) in _PREDICATES.items()
    ),
    "A service's later state replaces its earlier one. A dated rule applies only to events of its period.",
)


def split(literal: str) -> tuple[str, list[str]]:
    """A literal's predicate, with its `not`, and its arguments."""
    name, _, arguments = literal.removesuffix(")").partition("(")
    return name, arguments.split(", ")


def say(formula: str, variant: int) -> str:
    premises, arrow, conclusion = formula.partition(" -> ")
    if not arrow:
        name, arguments = split(formula)
        return pick(_PREDICATES[name][1:], variant).format(
            *("some time" if each == "_" else each for each in arguments)
        )
    text = pick(_RULES, variant).format(" and ".join(map(_premise, premises.split(" and "))), say(conclusion, 0))
    return re.sub(r"\?(\w)", lambda variable: variable[1].upper(), text)


def pick(wordings: Sequence[str], variant: int) -> str:
    return wordings[variant % len(wordings)]


def _premise(premise: str) -> str:
    for pattern, words in _PREMISES:
        if found := re.fullmatch(pattern, premise):
            return found.expand(words)
    return say(premise, 0)
