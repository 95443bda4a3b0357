"""What the log keeps of each use of the Logic Gate: counts and names, and none of the problem's words."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SolverCall:
    """`task_id` is a digest of the problem. `derivation_id` is set where the result was recorded.

    `repair_attempts` is None unless whoever wrote the formulas said how often they were corrected.
    """

    task_id: str
    result: str
    solver_name: str
    solver_version: str
    logic_fragment: str
    latency_ms: float
    formalizer_model: str | None = None
    source_constraint_count: int | None = None
    formal_constraint_count: int | None = None
    parse_ok: bool = True
    type_ok: bool = True
    witness_checks: int = 0
    witness_failures: int = 0
    repair_attempts: int | None = None
    derivation_id: int | None = None
