"""The one place where errors become replies to an agent. The SDK would hide their text, and log a crash."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool
from pydantic import ValidationError

from ledger.agent import text
from ledger.agent.tools import explained, misused
from ledger.errors import LedgerError

Call = Context[Any, Any]
Turn = Callable[[Call, bool], AbstractAsyncContextManager[None]]
# The call that a tool is answering. Its worker thread inherits it.
CALL: ContextVar[Call | None] = ContextVar("call")


class Server(MCPServer[Any]):
    """A tool first waits for its `turn`, which is told whether it only reads."""

    def __init__(self, instructions: str, turn: Turn | None) -> None:
        super().__init__("belief-ledger", instructions=instructions, version=version("belief-ledger"), log_level=None)
        self._turn = turn

    async def list_tools(self) -> list[Tool]:
        """Pydantic gives each field a title that repeats its name, and a model pays for every token."""
        listed = await super().list_tools()
        for tool in listed:
            for schema in (tool.input_schema, *tool.input_schema["properties"].values()):
                schema.pop("title", None)
        return listed

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        tools = {tool.name: tool for tool in await self.list_tools()}
        if name not in tools:
            return _error(text.refusal("There is no such tool.", f"Call one of {', '.join(tools)}."))
        takes, hints = tools[name].input_schema["properties"], tools[name].annotations
        call_again = f"Call `{name}` again. It takes {', '.join(takes)}."
        # The SDK drops unknown arguments, and a misspelt `dry_run` must not retract.
        if unknown := [key for key in arguments if key not in takes]:
            return _error(text.refusal(text.sentence(f"{unknown[0][:100]}: there is no such argument"), call_again))
        quick = bool(hints and hints.read_only_hint)
        try:
            async with self._turn(context, quick) if self._turn and context else nullcontext():
                CALL.set(context)
                return await super().call_tool(name, _as_meant(arguments), context)
        except (ToolError, LedgerError) as error:
            match cause := error.__cause__ if isinstance(error, ToolError) else error:
                case ValidationError():
                    return _error(misused(name, cause, list(takes)))
                case LedgerError():
                    return _error(explained(name, cause))
            raise


def _error(words: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=words)], is_error=True)


def _as_meant(value: Any) -> Any:
    """OpenAI's strict mode sends null for what it leaves out, and Gemini has no whole numbers."""
    if isinstance(value, dict):
        return {key: _as_meant(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_as_meant, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
