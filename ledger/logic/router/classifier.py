"""The routing policy. No one word decides: a formal task states constraints, and asks something that they settle."""

from ledger.logic.router import cues
from ledger.logic.router.arithmetic import is_expression
from ledger.logic.router.evidence import SEARCHES, evidence
from ledger.logic.router.routes import Decision, TaskClass
from ledger.logic.router.routes import RouteReason as Reason
from ledger.logic.router.shape import Shape, shape_of

# Logged with each decision. Raise it when a change to the policy or its cues can change a class.
VERSION = "2"
CONSEQUENTIAL_TIER = 3

_JUST_SHORT = -3


def classify(text: str, tier: int = 1) -> Decision:
    if is_expression(text):
        return Decision(TaskClass.QUANT_EXACT, (Reason.ARITHMETIC,), candidate=False)
    shape = shape_of(text)
    exact = shape.asks - {Reason.ASKS_JUDGEMENT, Reason.ASKS_FACT}
    task_class, reasons = _code(text, shape) or _quantity(shape) or _logic(shape, exact, tier)
    passed_over = task_class is TaskClass.SEMANTIC_OPEN and shape.constraints + bool(exact) > 1
    candidate = task_class.needs_solver or passed_over
    return Decision(task_class, tuple(reason for reason in Reason if reason in reasons), candidate)


def _code(text: str, shape: Shape) -> tuple[TaskClass, set[Reason]] | None:
    has_code, names_language = cues.CODE.search(text), cues.LANGUAGE.search(shape.words)
    quotes_settings = text.count("`") > 2 and "```" not in text
    if Reason.ASKS_CONSISTENCY in shape.asks:
        return None
    if not names_language and (quotes_settings or Reason.ASKS_FEASIBILITY in shape.asks):
        return None
    if cues.SYNTAX.search(shape.words):
        # "Is the code valid, if its digits must all differ?" names a language only by chance.
        quotes_some = names_language and not shape.asks & {Reason.ASKS_JUDGEMENT, *SEARCHES} and shape.constraints < 2
        looks_like_code = names_language and any(sign in text for sign in "{}[]=") and shape.constraints < 3
        if has_code or quotes_some or looks_like_code:
            return TaskClass.CODE_CHECK, {Reason.ASKS_SYNTAX, *([Reason.CONTAINS_CODE] if has_code else [])}
    if has_code and not shape.asks - {Reason.ASKS_FACT} and (not shape.request or names_language):
        return TaskClass.CODE_CHECK, {Reason.CONTAINS_CODE}
    return None


def _quantity(shape: Shape) -> tuple[TaskClass, set[Reason]] | None:
    request = shape.request or shape.words
    judged = Reason.ASKS_JUDGEMENT in shape.asks
    if cues.PROBABILITY.search(request):
        random = bool(cues.RANDOM_THING.search(shape.words))
        if shape.numbers + 2 * random >= 2 + judged:
            return TaskClass.QUANT_EXACT, {Reason.PROBABILITY}
    if shape.numbers >= 2 and not judged and cues.STATISTIC.search(request):
        return TaskClass.QUANT_EXACT, {Reason.STATISTICS}
    # A sum has numbers and a few words like "each" and "after". A search has things that are ruled out.
    restricts = shape.kinds & {Reason.EXCLUSION, Reason.FORMAL_NOTATION, Reason.PUZZLE, Reason.AVAILABILITY}
    searches = shape.constraints >= 2 and (restricts or shape.asks & SEARCHES)
    if shape.numbers and not judged and not searches and cues.AMOUNT.search(request):
        return TaskClass.QUANT_EXACT, {Reason.ARITHMETIC}
    return None


def _logic(shape: Shape, exact: frozenset[Reason], tier: int) -> tuple[TaskClass, set[Reason]]:
    reasons = {*shape.kinds, *shape.asks}
    if shape.vague:
        reasons.add(Reason.VAGUE_TERMS)
    soft = bool(reasons & {Reason.ASKS_JUDGEMENT, Reason.VAGUE_TERMS})
    constraints = shape.constraints
    if exact and cues.GIVEN_RULES.search(shape.words):
        reasons.add(Reason.REQUIREMENTS)
        constraints += 2 if exact & SEARCHES else 1
    # Plain statements that chain through shared terms constrain each other, with no word to say so.
    if not soft and shape.statements >= 2 and shape.recurring >= 2 and (exact or shape.grounded or constraints):
        reasons.add(Reason.LINKED_FACTS)
        constraints += 1

    found = evidence(shape, constraints)
    if _JUST_SHORT <= found < 0 and constraints >= 2 and tier >= CONSEQUENTIAL_TIER and not soft:
        reasons.add(Reason.HIGH_CONSEQUENCE)
    elif found < 0:
        if not soft and not exact and shape.numbers >= 3 and not cues.OPEN_QUESTION.search(shape.request):
            return TaskClass.QUANT_EXACT, {Reason.ARITHMETIC}
        return TaskClass.SEMANTIC_OPEN, {*reasons, Reason.TOO_LITTLE_STRUCTURE}
    return TaskClass.HYBRID if soft else TaskClass.FORMAL_EXACT, reasons
