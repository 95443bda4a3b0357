"""Requests labelled with the tool that they need, and the router's record on them.

The packaged ones are model-written and model-labelled. They are of use only while the router is never tuned on them.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from ledger.audit.blind.rates import Rate
from ledger.errors import BadInput
from ledger.evaluate.results import Basis, Figure, Result, Table
from ledger.logic.router.classifier import classify
from ledger.logic.router.routes import TaskClass


@dataclass(frozen=True, slots=True)
class Wording:
    text: str
    task_class: TaskClass

    @classmethod
    def of(cls, value: object) -> "Wording":
        if not isinstance(value, dict) or not isinstance(text := value.get("text"), str) or not text.strip():
            raise BadInput("text: expected the words of a task")
        if value.get("task_class") not in list(TaskClass):
            raise BadInput(f"task_class: expected one of {', '.join(TaskClass)}")
        return cls(text, TaskClass(value["task_class"]))


def held_out(*kinds: str | None) -> list[Wording]:
    """All, or those of some kinds. Only a request that was made to lie next to logic has a kind."""
    lines = files(__package__).joinpath("held_out_wordings.jsonl").read_text(encoding="utf-8").splitlines()
    return [Wording.of(each) for each in map(json.loads, lines) if not kinds or each.get("kind") in kinds]


def score_router(wordings: Sequence[Wording], *, show_misses: bool = False) -> Result:
    routed = [classify(wording.text).task_class for wording in wordings]
    pairs = [(wording.task_class, route) for wording, route in zip(wordings, routed, strict=True)]
    figures = []
    for name, classes in (
        ("FORMAL_EXACT or HYBRID", ("FORMAL_EXACT", "HYBRID")),
        ("FORMAL_EXACT alone", ("FORMAL_EXACT",)),
    ):
        recall = Rate.of(route in classes for label, route in pairs if label in classes)
        precision = Rate.of(label in classes for label, route in pairs if route in classes)
        figures += [
            Figure(f"{name}: recall", Basis.MEASURED, recall),
            Figure(f"{name}: precision", Basis.MEASURED, precision),
        ]
    accuracy = Rate.of(label is route for label, route in pairs)
    figures.append(Figure("all five classes", Basis.MEASURED, accuracy))
    counts = Counter(pairs)
    rows = tuple((label.value, *(counts[label, route] for route in TaskClass)) for label in TaskClass)
    tables = [Table("Where each class was sent", Basis.MEASURED, ("label", *TaskClass), rows)]
    if show_misses:
        missed = tuple((w.task_class, to, w.text) for w, to in zip(wordings, routed, strict=True) if w.task_class != to)
        tables.append(Table("Misses", Basis.MEASURED, ("label", "routed", "text"), missed))
    headline = {"cases": len(pairs), "routing_accuracy": accuracy.value}
    return Result("routing", None, "the router", headline, tuple(figures), tuple(tables))
