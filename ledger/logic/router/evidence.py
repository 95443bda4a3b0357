"""How strongly a task's shape calls for a solver. It does from 0 up.

The weights are a logistic regression's, rounded, on the development wordings in tests/logic/router.
"""

import re

from ledger.logic.router import cues
from ledger.logic.router.routes import RouteReason as Reason
from ledger.logic.router.shape import Shape

SEARCHES = frozenset({Reason.ASKS_FEASIBILITY, Reason.ASKS_CONSISTENCY, Reason.ASKS_ARRANGEMENT, Reason.ASKS_OPTIMUM})
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b")


def signs(shape: Shape, constraints: int) -> list[tuple[float, int]]:
    """Each with its weight."""

    def times(cue: re.Pattern[str], text: str, most: int) -> int:
        return min(len(cue.findall(text)), most)

    is_open = bool(cues.OPEN_QUESTION.search(shape.request))
    is_closed = (
        bool(shape.asks or shape.words.endswith("?")) and Reason.ASKS_JUDGEMENT not in shape.asks and not is_open
    )
    return [
        (-6.8, 1),
        (0.8, min(constraints, 4)),
        (-1, constraints == 0),
        (0.2, times(cues.BINDING, shape.words, 3)),
        (0.5, min(shape.statements, 5)),
        (0.8, min(shape.recurring, 3)),
        (0.9, min(shape.names, 4)),
        (1, min(shape.numbers, 4)),
        (1.1, Reason.FINITE_ASSIGNMENT in shape.kinds),
        (-0.7, Reason.QUANTIFIED_RULES in shape.kinds),
        (1.4, bool(shape.kinds & {Reason.PUZZLE, Reason.FORMAL_NOTATION})),
        (2.3, times(cues.WORK, shape.words, 2)),
        (2.5, bool(shape.asks & SEARCHES)),
        (1.8, Reason.ASKS_ENTAILMENT in shape.asks),
        (0.6, shape.vague),
        (1.4, is_closed and shape.grounded),
        (0.2, is_closed * min(constraints, 2)),
        (1.9, is_closed * min(shape.recurring, 2)),
        (-2, not is_closed and bool(cues.DILEMMA_OR_HABIT.search(shape.words))),
        (0.7, bool(shape.kinds & {Reason.ORDERING, Reason.AVAILABILITY, Reason.NUMERIC_BOUNDS})),
        (1.7, shape.requests > 1),
        (-1.7, times(cues.OPEN_QUESTION, shape.request, 2)),
        (-0.6, times(_FIRST_PERSON, shape.words, 2)),
        (-0.9, times(cues.NARRATIVE, shape.words, 3)),
        (-1, shape.words.endswith("?") and not is_closed),
        (2.2, bool(cues.MODAL_QUESTION.search(shape.request))),
    ]


def evidence(shape: Shape, constraints: int) -> float:
    return sum(weight * sign for weight, sign in signs(shape, constraints))
