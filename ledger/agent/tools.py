"""The tools that a talking agent needs, in Python and over MCP. Their docstrings are what it reads."""

import inspect
import logging
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, validate_call

from ledger.agent import advice, text
from ledger.errors import BadInput, LedgerError, NotAllowed

if TYPE_CHECKING:
    from ledger.agent.memory import Memory

Opener = Callable[[], AbstractContextManager["Memory"]]
_log = logging.getLogger("ledger.agent")


def _unmarked(value: object) -> object:
    """Agents pass an id as they saw it, and some have no whole numbers."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    found = isinstance(value, str) and re.fullmatch(r"\[?(?:ledger:)?([0-9]{1,18})\]?", value.strip())
    return int(found[1]) if found else value


NodeId = Annotated[int, Field(strict=True, description="The number in a [ledger:N] mark."), BeforeValidator(_unmarked)]
Budget = Annotated[int, Field(ge=500, le=16_000, description="The most characters to return.")]
Conditional = Annotated[bool, Field(description="Also show your own words, guesses and untrusted sources.")]
Claim = Annotated[str, Field(description="One sentence that stands alone, such as: Ann is vegetarian.")]
Quotes = Annotated[list[str] | None, Field(description="The exact words, from the user or a document, that say so.")]
Key = Annotated[str | None, Field(description="For what has one current value, such as `diet` or `home`.")]
Until = Annotated[str | None, Field(description="When it stops being true: ISO 8601, with a zone.")]


class Refused(LedgerError):
    """Its message is the whole reply."""


class Tools:
    """Each call has its own `Memory`, which must hold no more than the agent's rights."""

    def __init__(self, memory: Opener) -> None:
        self.memory = memory

    def recall(
        self,
        query: Annotated[str, Field(description="A few words or identifiers, such as `db1 down`.")],
        conditional: Conditional = False,
        budget: Budget = 4000,
    ) -> str:
        """Search what was said and what is known. Start here. Returns what is supported, each with its [ledger:N]
        mark, source and date or age, and counts the conditional matches that it left out."""
        with self.memory() as memory:
            return memory.recall(query, conditional=conditional, budget=budget).text

    def remember(self, claim: Claim, quotes: Quotes = None, key: Key = None, until: Until = None) -> str:
        """Remember something that was said, by quoting it. With a key, those words come before you in every later
        conversation, ahead of what had that key before. With no quote it is only your own note."""
        with self.memory() as memory:
            outcome = memory.remember(claim, quotes=quotes or (), key=key or None, until=until or None)
        reply = text.remembered(outcome, bool(quotes))
        if outcome.refused:
            raise Refused(reply)
        return reply

    def read(self, node_id: NodeId, conditional: Conditional = False, budget: Budget = 4000) -> str:
        """Read more of a document or conversation, around a passage that `recall` gave."""
        with self.memory() as memory:
            return memory.read(node_id, conditional=conditional, budget=budget)

    def why(self, node_id: NodeId) -> str:
        """Show how a node stands now, its formula, and all that it rests on, down to the evidence and its sources."""
        with self.memory() as memory:
            return text.proof(memory.ledger.why(node_id))


def functions(memory: Opener) -> list[Callable[..., str]]:
    """Plain functions, in which a refusal or a fault is a reply like any other."""
    tools = Tools(memory)
    return [_answering(tool) for tool in (tools.recall, tools.remember, tools.read, tools.why)]


def explained(tool: str, error: LedgerError) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, BadInput | NotAllowed):
        return text.refusal(text.sentence(str(error)), advice.on_error(tool, error))
    _log.warning("%s: %r", tool, str(error))  # It may name the database's address.
    return text.refusal("The ledger is down or busy.", advice.on_error(tool, error))


def misused(tool: str, error: ValidationError, takes: list[str]) -> str:
    first = error.errors()[0]
    problem = text.sentence(f"{str(first['loc'][0])[:100]}: {first['msg']}")
    return text.refusal(problem, f"Call `{tool}` again. It takes {', '.join(takes)}.")


def _answering(tool: Callable[..., str]) -> Callable[..., str]:
    checked, signature = validate_call(tool), inspect.signature(tool)

    @wraps(tool)
    def call(*args: Any, **options: Any) -> str:
        try:
            return checked(*args, **options)
        except ValidationError as error:
            return misused(tool.__name__, error, list(signature.parameters))
        except LedgerError as error:
            return explained(tool.__name__, error)

    call.__qualname__, call.__doc__ = tool.__name__, " ".join((tool.__doc__ or "").split())
    return call
