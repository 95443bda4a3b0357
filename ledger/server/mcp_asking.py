"""`remember` for a client that captures nothing: the server asks the user, and is the host of what they confirm.

It is for standard input and output alone. Over HTTP an agent could answer its own question.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver.resolve import Elicit, Resolve
from pydantic import BaseModel, Field, create_model

from ledger.agent import text
from ledger.agent.memory import Memory
from ledger.agent.tools import Claim, Key, Quotes, Refused, Tools, Until
from ledger.errors import BadInput
from ledger.limits import PASSAGE_CHARACTERS
from ledger.memory.memories import Remembered
from ledger.server.mcp_server import Call
from ledger.text import storable


def asking(host: Memory, user: str, tools: Tools) -> Callable[..., str]:
    def remember(
        claim: Claim,
        answer: Annotated[ElicitationResult[Any], Resolve(_ask)],
        quotes: Quotes = None,
        key: Key = None,
        until: Until = None,
    ) -> str:
        """Remember something that the user told you. Give no quote, and they are asked to confirm your claim, which
        then counts as their word. With a key, it comes before you in every later conversation, ahead of what had that
        key before. To rest on words that `recall` shows, quote them."""
        if isinstance(answer, AcceptedElicitation) and answer.data is None:
            return tools.remember(claim, quotes, key, until)
        confirmed = isinstance(answer, AcceptedElicitation) and answer.data.text.strip()
        if not confirmed:
            raise Refused(text.refusal("The user did not confirm it, and nothing was stored.", "Do not rely on it."))
        host.observe(confirmed, role="user", name=user)
        return tools.remember(confirmed, [confirmed], key, until)

    return remember


def _ask(
    call: Call, claim: str, quotes: list[str] | None, key: str | None, until: str | None
) -> Elicit[BaseModel] | None:
    can = call.client_capabilities.elicitation if call.client_capabilities else None
    if quotes or can is None or (can.form is None and can.url is not None):
        return None
    ends = Remembered.of({"claim": claim, "key": key or None, "until": until or None}).until
    if ends and ends <= datetime.now(UTC):
        raise BadInput("until: that time has passed")
    # The user vouches for all of it, so all of it must be plain to see.
    shown = " ".join(storable(claim).split())
    if len(shown) > PASSAGE_CHARACTERS or not shown.isprintable():
        raise BadInput(f"claim: the user is shown at most {PASSAGE_CHARACTERS:,} characters, and no hidden ones")
    form = create_model("Confirmation", text=(str, Field(shown, title="Your words")))
    return Elicit(f"Store this in the assistant's memory as your own words? You may change it first.\n\n{shown}", form)
