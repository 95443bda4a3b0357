"""What an agent can do about a refusal. It has the tools and a user to ask, but no shell."""

import re

from ledger.core.vocabulary import Failure, Status
from ledger.errors import BadInput, LedgerError, NotAllowed

FORMULAS = (
    "Formulas look like `down(db1)`, `not up('J-41')` and `timeout(?h) and load(?h, ?n) and ?n > 9 -> down(?h)`. "
    "Quote text that is not a plain name."
)

_FIND_PREMISE = (
    "Use `recall` to find the missing fact or rule, and `derive` again with it among the parents. If the ledger has "
    'none, claim less, or add the premise as an input with role "assumption", which makes the conclusion conditional.'
)

_REJECTED = {
    Failure.UNSUPPORTED_BRIDGE: "Use `recall` to find parents that stand, and `derive` again, citing each by the "
    "integer in its mark. If nothing stored supports the claim, keep it with `note`.",
    Failure.TEMPORAL_ERROR: "Use `recall` to find evidence and rules that hold at the same time, and `derive` again "
    "from those. If there are none, say that you cannot tell.",
    Failure.PROVENANCE_ERROR: "Call `derive` again without `source` and `epistemic_label`: an input is then your own "
    "word, and speculative. To rest on what a source said, find it with `recall` and cite it. Only the ledger's "
    "owner can grant you a source.",
    Failure.SOURCE_LAUNDERING: "One origin counts once, however often it is repeated. Use `why` on each parent, and "
    "`derive` again with one parent for each origin.",
    Failure.CIRCULAR_DERIVATION: "A claim cannot support itself. If it is already stored, cite its mark as it is. "
    "Otherwise use `why` to find the evidence beneath, and `derive` again from that.",
    Failure.STALE_EVIDENCE: "Stop relying on that node. Use `recall` to see what stands now, and `derive` again from "
    "that. If nothing does, say that you cannot tell.",
}

_FAILED = {
    Failure.CONTRADICTION_BLINDNESS: "The parents cannot all be true. Use `why` on each, `retract` any of your own "
    "that is wrong, and otherwise tell your user of the conflict rather than choosing a side.",
}

_BY_STATUS = {
    Status.SUPPORTED: "Cite its mark when you repeat it, and call `record_use` if you act on it.",
    Status.CONDITIONAL: "Do not state it as fact. `why` lists its conditions: name them when you repeat it, or "
    "`derive` it again from supported parents alone.",
    Status.PENDING: "Do not rely on it yet. A step in words, with a parent in words or with `assumptions` waits for a "
    "grader or a person: `derive` it again with a `formula`, from parents that have formulas, to have it checked "
    "exactly. Otherwise look again later with `why`.",
    Status.CONTRADICTED: "Do not rely on it. `why` shows what conflicts with it: `retract` your own input if that is "
    "the wrong one, and otherwise tell your user of the conflict.",
}
_SOURCES_WORDS = "Your claim is not served until it is supported. Meanwhile it helps to find the words that you quoted"
ON_STANDING = {
    Status.SUPPORTED: "It is served, beside the words that you quoted.",
    Status.PENDING: f"{_SOURCES_WORDS}, which are served if their source is trusted. There is nothing more to do.",
    Status.CONDITIONAL: f"{_SOURCES_WORDS}, which are served if their source is trusted. There is nothing more to do.",
}
_FALLEN = "Do not rely on it. `why` shows the cause, and `recall` what stands now."

_BAD_INPUT = {
    "recall": "Call `recall` again with a few words or identifiers.",
    "ask": f"`ask` takes a formula. For a question in words, use `recall`. {FORMULAS}",
    "remember": "Nothing was stored. Correct that, and call `remember` again.",
    "note": "Nothing was stored. Call `note` again with one short thought.",
    "derive": f"Nothing was stored. Correct that field, and call `derive` again. {FORMULAS}",
    "solve": "Correct that field, and call `solve` again.",
}

# The ends of messages that are meant for someone at a terminal.
_FOR_AN_OPERATOR = re.compile(r"(?<=\.) (?:An administrator can|Ask an administrator|Grant (?:it|one) with)\b.*", re.S)


def without_commands(message: str) -> str:
    return _FOR_AN_OPERATOR.sub("", message)


def on_status(status: Status) -> str:
    return _BY_STATUS.get(status, _FALLEN)


def on_refusal(status: Status, failure: Failure | None) -> str:
    advice = _REJECTED if status is Status.REJECTED else _FAILED
    return advice.get(failure, _FIND_PREMISE) if failure else _FIND_PREMISE


def on_memory(status: Status, failure: Failure | None) -> str:
    if status is not Status.REJECTED:
        return "Call `remember` again with a claim that says no more than the quoted words do."
    if failure is Failure.TEMPORAL_ERROR:
        return "Call `remember` again with a later `until`, or none."
    return "Use `recall` to find words that were said and still stand, and call `remember` again, quoting them exactly."


def on_error(tool: str, error: LedgerError) -> str:
    if isinstance(error, BadInput):
        return _BAD_INPUT.get(tool, f"Correct that, and call `{tool}` again. `recall` gives the marks of stored nodes.")
    if isinstance(error, NotAllowed) and tool == "retract":
        return (
            "`retract` takes back only your own notes, inputs and steps in words. A formal step falls with the input "
            "that is wrong, which `why` helps to find. If that is another's, say what is wrong in a `note` with its "
            "mark, and tell your user."
        )
    if isinstance(error, NotAllowed):
        return "Only the ledger's owner can allow this, so tell your user. Readers can use `recall`, `why` and `ask`."
    return (
        f"Call `{tool}` again in a moment. If it fails again, tell your user, and do not present anything as checked."
    )
