"""A capability for Pydantic AI's agents."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from functools import partial
from itertools import dropwhile
from typing import Any, Self

from pydantic_ai import FunctionToolset, RunContext
from pydantic_ai._run_context import get_current_run_context
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, ModelResponse, TextContent, ToolCallPart, ToolReturn, UserPromptPart

from ledger.integrations.host import Hosted
from ledger.integrations.runs import Message, Run, calling_a_tool


class LedgerMemory(Hosted, AbstractCapability[Any]):
    """`Agent(model, capabilities=[LedgerMemory()])`"""

    _run: Run
    _begin: Callable[[], str]
    _context: str | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own, outer = copy(self), get_current_run_context()
        is_nested = outer is not None and outer.run_id != ctx.run_id
        own._run = self._host.run(ctx.deps, ctx.user_id, ctx.conversation_id, in_a_tool=is_nested)
        # Later, the prompt of a run that is resumed may be what a tool returned.
        answered = dropwhile(lambda message: isinstance(message, ModelRequest), reversed(ctx.messages))
        history = [getattr(part, "content", None) for message in answered for part in message.parts]
        own._begin = partial(self._host.begin, own._run, _asked(ctx), history)
        return own

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(self._host.tools())

    def get_instructions(self) -> Callable[[RunContext[Any]], Awaitable[str]]:
        async def context(ctx: RunContext[Any]) -> str:
            if self._context is None:
                self._context = await asyncio.to_thread(self._begin)
            return self._context

        return context

    async def after_model_request(self, ctx: RunContext[Any], *, response: ModelResponse, **_: Any) -> ModelResponse:
        calls = [(call.tool_name, call.args_as_dict()) for call in response.tool_calls]
        await asyncio.to_thread(self._host.reply, self._run, response.text or "", calls)
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: Any, **_: Any
    ) -> Any:
        with calling_a_tool(self._run):
            result = await handler(args)
        returned = [result.return_value, result.content] if isinstance(result, ToolReturn) else result
        await asyncio.to_thread(self._host.result, self._run, call.tool_name, call.args_as_dict(), returned)
        return result


def _asked(ctx: RunContext[Any]) -> list[Message]:
    """A chat page gives no prompt, but puts the new message last. One beside a tool's result is the tool's."""
    prompts = [ctx.prompt]
    if ctx.prompt is None:
        parts = ctx.messages[-1].parts if ctx.messages and isinstance(ctx.messages[-1], ModelRequest) else ()
        is_users = not any(hasattr(part, "tool_call_id") for part in parts)
        prompts = [part.content for part in parts if isinstance(part, UserPromptPart) and is_users]
    pieces = [piece for prompt in prompts if prompt for piece in ([prompt] if isinstance(prompt, str) else prompt)]
    return [
        Message(each if isinstance(each, str) else each.content)
        for each in pieces
        if isinstance(each, str | TextContent)
    ]
