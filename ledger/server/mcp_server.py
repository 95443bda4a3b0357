"""The one place where errors become replies to an agent. The SDK would hide their text, and log a crash."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent
from pydantic import ValidationError

from ledger.errors import BadInput, LedgerError, NotAllowed
from ledger.server import mcp_advice, mcp_text

Call = Context[Any, Any]
Turn = Callable[[Call], AbstractAsyncContextManager[None]]

_log = logging.getLogger("ledger.server")


class Refused(ToolError):
    """Its message is the whole reply."""


class Server(MCPServer[Any]):
    """A tool that is not read-only may be slow, and first waits for its `turn`."""

    def __init__(self, instructions: str, turn: Turn | None) -> None:
        super().__init__("belief-ledger", instructions=instructions, version=version("belief-ledger"), log_level=None)
        self._turn = turn

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        tools = {tool.name: tool for tool in await self.list_tools()}
        if name not in tools:
            return _error(mcp_text.refusal("There is no such tool.", f"Call one of {', '.join(tools)}."))
        takes, hints = tools[name].input_schema["properties"], tools[name].annotations
        call_again = f"Call `{name}` again. It takes {', '.join(takes)}."
        # The SDK drops unknown arguments, and a misspelt `dry_run` must not retract.
        if unknown := [key for key in arguments if key not in takes]:
            return _error(
                mcp_text.refusal(mcp_text.sentence(f"{unknown[0][:100]}: there is no such argument"), call_again)
            )
        quick = hints and hints.read_only_hint
        try:
            async with self._turn(context) if self._turn and context and not quick else nullcontext():
                return await super().call_tool(name, arguments, context)
        except (ToolError, LedgerError) as error:
            match cause := error.__cause__ if isinstance(error, ToolError) else error:
                case Refused():
                    return _error(str(cause))
                case ValidationError():
                    first = cause.errors()[0]
                    return _error(mcp_text.refusal(f"{first['loc'][0]}: {first['msg']}", call_again))
                case BadInput() | NotAllowed():
                    return _error(mcp_text.refusal(mcp_text.sentence(str(cause)), mcp_advice.on_error(name, cause)))
                case LedgerError():
                    _log.warning("%s: %r", name, str(cause))  # It may name the database's address.
                    return _error(mcp_text.refusal("The ledger is down or busy.", mcp_advice.on_error(name, cause)))
            raise


def _error(words: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=words)], is_error=True)
