"""Hooks and tools for an agent of the OpenAI Agents SDK."""

import asyncio
import json
from contextlib import suppress
from copy import copy
from itertools import takewhile
from typing import Any, Unpack
from weakref import WeakKeyDictionary

from agents import Agent, AgentHooks, FunctionTool, ItemHelpers, ModelResponse, RunContextWrapper, function_tool
from agents.tool_context import ToolContext
from agents.tracing import get_current_span, get_current_trace

from ledger.integrations.host import Host, Hosted, Options
from ledger.integrations.runs import Message, Run, calling_a_tool, field_of

_PROMPTERS = ("user", "system", "developer")
_FAILED = "An error occurred while"  # How the SDK gives the model a tool's exception.


class LedgerMemory(Hosted):
    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self._contexts: WeakKeyDictionary[RunContextWrapper[Any], str] = WeakKeyDictionary()  # By run, across handoffs.

    def attach(self, agent: Agent[Any]) -> Agent[Any]:
        """A copy of the agent, with memory. It keeps its own instructions, hooks and tools."""
        host = self._host
        contexts = self._contexts
        host.refuse_namesakes(tool.name for tool in agent.tools)

        async def instructions(wrapper: RunContextWrapper[Any], _: Agent[Any]) -> str:
            if wrapper not in contexts:
                begun = _run(host, wrapper), *_asked(wrapper.turn_input)
                contexts[wrapper] = await asyncio.to_thread(host.begin, *begun)
            return "\n\n".join(filter(None, (await agent.get_system_prompt(wrapper), contexts[wrapper])))

        tools = [*agent.tools, *(function_tool(tool, strict_mode=False) for tool in host.tools())]
        hooks: Any = _Hooks(host, agent.hooks or AgentHooks())
        return agent.clone(instructions=instructions, hooks=hooks, tools=[_marked(host, tool) for tool in tools])


class _Hooks(AgentHooks[Any]):
    def __init__(self, host: Host, inner: Any) -> None:
        self._host, self._inner = host, inner
        for name in vars(AgentHooks.__origin__):  # type: ignore[attr-defined]
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(inner, name))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        text = "\n\n".join(filter(None, map(ItemHelpers.extract_last_text, response.output)))
        calls = [(item.name, _parsed(item.arguments)) for item in response.output if item.type == "function_call"]
        await asyncio.to_thread(self._host.reply, _run(self._host, context), text, calls)
        await self._inner.on_llm_end(context, agent, response)

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Any, tool: Any, result: object) -> None:
        args, failed = (
            _parsed(field_of(context, "tool_arguments")),
            isinstance(result, str) and result.startswith(_FAILED),
        )
        await asyncio.to_thread(self._host.result, _run(self._host, context), tool.name, args, result, failed)
        await self._inner.on_tool_end(context, agent, tool, result)


def _marked(host: Host, tool: Any) -> Any:
    """Hooks run in tasks of their own, so only the tool itself can tell what it calls whose run this is."""
    if not isinstance(tool, FunctionTool):
        return tool
    marked = copy(tool)
    invoke = marked.on_invoke_tool

    async def call(context: ToolContext[Any], arguments: str) -> Any:
        with calling_a_tool(_run(host, context)):
            return await invoke(context, arguments)

    marked.on_invoke_tool = call
    return marked


def _run(host: Host, wrapper: RunContextWrapper[Any]) -> Run:
    thread = field_of(get_current_trace(), "group_id")
    return host.run(wrapper.context, thread=thread, in_a_tool=isinstance(wrapper, ToolContext) or _is_under_a_call())


def _is_under_a_call() -> bool:
    """Only the spans show that any agent's tool started this run. They are there even if tracing is off."""
    span: Any = get_current_span()
    while hasattr(span, "span_data") and span.span_data.type != "function":
        span = field_of(field_of(span, "_prev_span_token"), "old_value")
    return hasattr(span, "span_data")


def _asked(items: list[Any]) -> tuple[list[Message], list[Any]]:
    """The messages that nobody has answered, and the history before them."""
    start = len(items) - len(list(takewhile(lambda item: item.get("role") in _PROMPTERS, reversed(items))))
    return [
        Message(_text(item["content"]), item.get("name")) for item in items[start:] if item["role"] == "user"
    ], items[:start]


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)


def _parsed(arguments: str | None) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(arguments or "{}"), dict):
            return parsed
    return {"arguments": arguments}
