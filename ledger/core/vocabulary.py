"""The closed sets of words that tables, classes and commands share."""

from enum import StrEnum


class SourceKind(StrEnum):
    SYSTEM = "system"
    DOCUMENT = "document"
    PERSON = "person"
    TOOL = "tool"
    MODEL = "model"


class Label(StrEnum):
    OBSERVED = "observed"
    STATED = "stated"
    INFERRED = "inferred"
    SPECULATIVE = "speculative"


class Role(StrEnum):
    EVIDENCE = "evidence"
    RULE = "rule"
    ASSUMPTION = "assumption"


class Transform(StrEnum):
    CONJUNCTION = "conjunction"
    COMPARISON = "comparison"
    TEMPORAL_ORDERING = "temporal_ordering"
    IDENTITY_JOIN = "identity_join"
    SUBSUMPTION = "subsumption"
    ARITHMETIC = "arithmetic"
    RULE_APPLICATION = "rule_application"
    ELIMINATION = "elimination"
    AGGREGATION = "aggregation"
    CONSISTENCY_CHECK = "consistency_check"
    DIRECT_ENTAILMENT = "direct_entailment"
    DOMAIN_SPECIFIC = "domain_specific"
    OTHER = "other"


class Status(StrEnum):
    """How a node or a belief stands, strongest first. The last three describe only a record or an answer."""

    SUPPORTED = "supported"
    CONDITIONAL = "conditional"
    CONTRADICTED = "contradicted"
    PENDING = "pending"
    EXPIRED = "expired"
    UNDERMINED = "undermined"
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    VERIFICATION_FAILED = "verification_failed"

    RECORDED = "recorded"
    INSUFFICIENT = "insufficient"
    REJECTED = "rejected"


class Grader(StrEnum):
    """Who checked a step, strongest first."""

    EXACT = "exact"
    HUMAN = "human"
    MODEL = "model"


class Truth(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNKNOWN = "unknown"


class UseKind(StrEnum):
    ANSWER = "answer"
    ALERT = "alert"
    DISPATCH = "dispatch"
    PROJECT = "project"
    EXPERIMENT = "experiment"


class Failure(StrEnum):
    """The ways that reasoning goes wrong."""

    EVIDENCE_OMISSION = "R-1"
    DISTRACTOR_CAPTURE = "R-2"
    UNSUPPORTED_BRIDGE = "R-3"
    HIDDEN_ASSUMPTION = "R-4"
    OVERREACH = "R-5"
    INVALID_JOIN = "R-6"
    TEMPORAL_ERROR = "R-7"
    QUANTIFIER_ERROR = "R-8"
    NEGATION_ERROR = "R-9"
    CONTRADICTION_BLINDNESS = "R-10"
    PREMATURE_CLOSURE = "R-11"
    INSUFFICIENT_EVIDENCE = "R-12"
    EXCESSIVE_ABSTENTION = "R-13"
    PROVENANCE_ERROR = "R-14"
    SOURCE_LAUNDERING = "R-15"
    CIRCULAR_DERIVATION = "R-16"
    STALE_EVIDENCE = "R-17"
    INVALID_PATH = "R-18"

    @property
    def description(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def meaning(self) -> str:
        return _MEANINGS[int(self[2:]) - 1]


_MEANINGS = (
    "Evidence that bears on the claim was left out.",
    "The step leans on evidence that has nothing to do with it.",
    "The claim does not follow from the parents that it cites, or cites one that is not there.",
    "It needs a premise that was neither given nor declared.",
    "It says more, or says it more surely, than its parents do.",
    "It takes two different things for one.",
    "It gets a time or an order wrong, or joins things that do not hold at the same time.",
    "It goes from some to all, or gets a count wrong.",
    "It gets a negation wrong, or takes the lack of a record for a denial.",
    "What it rests on cannot all be true.",
    "It settles on one answer while others are still possible.",
    "It gives an answer where the evidence allows none.",
    "It gives no answer, though the evidence settles one.",
    "An input names a source that its writer may not use, or claims more than that source can give.",
    "One origin is counted as several witnesses.",
    "The claim rests on itself.",
    "It rests on something that has been withdrawn, replaced or erased, or has expired.",
    "The claim may be true, but these steps do not lead to it.",
)
