"""Where the router sends a task, and why."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction


class TaskClass(StrEnum):
    FORMAL_EXACT = "FORMAL_EXACT"
    QUANT_EXACT = "QUANT_EXACT"
    CODE_CHECK = "CODE_CHECK"
    SEMANTIC_OPEN = "SEMANTIC_OPEN"
    HYBRID = "HYBRID"

    @property
    def needs_solver(self) -> bool:
        return self in (TaskClass.FORMAL_EXACT, TaskClass.HYBRID)


class RouteReason(StrEnum):
    """What the router saw. These names are logged in place of the task's words."""

    CONDITIONAL_RULES = "conditional_rules"
    QUANTIFIED_RULES = "quantified_rules"
    CARDINALITY = "cardinality"
    EXCLUSION = "exclusion"
    REQUIREMENTS = "requirements"
    ORDERING = "ordering_constraints"
    AVAILABILITY = "availability"
    NUMERIC_BOUNDS = "numeric_bounds"
    FINITE_ASSIGNMENT = "finite_assignment"
    LINKED_FACTS = "linked_facts"
    FORMAL_NOTATION = "formal_notation"
    PUZZLE = "puzzle_structure"
    ASKS_FEASIBILITY = "asks_feasibility"
    ASKS_ENTAILMENT = "asks_entailment"
    ASKS_CONSISTENCY = "asks_consistency"
    ASKS_ARRANGEMENT = "asks_arrangement"
    ASKS_OPTIMUM = "asks_optimum"
    ASKS_FACT = "asks_fact"
    ASKS_JUDGEMENT = "asks_judgement"
    VAGUE_TERMS = "vague_terms"
    HIGH_CONSEQUENCE = "high_consequence"
    ARITHMETIC = "arithmetic"
    PROBABILITY = "probability"
    STATISTICS = "statistics"
    CONTAINS_CODE = "contains_code"
    ASKS_SYNTAX = "asks_syntax"
    TOO_LITTLE_STRUCTURE = "too_little_structure"


@dataclass(frozen=True, slots=True)
class Decision:
    """A `candidate` states some constraint and asks an exact question, or states several, whatever its class."""

    task_class: TaskClass
    reasons: tuple[RouteReason, ...]
    candidate: bool


@dataclass(frozen=True, slots=True)
class Route:
    """A decision, and what the exact tool for its class found. `answer` is None where none could be given.

    `detail` says how the task was read, or why there is no answer. `route_id` is None if the login cannot write.
    """

    task_class: TaskClass
    reasons: tuple[RouteReason, ...]
    answer: str | None
    detail: str
    value: Fraction | None
    task_id: str
    route_id: str | None
