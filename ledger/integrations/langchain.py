"""Middleware for LangChain's agents, on their own or in a LangGraph."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from itertools import takewhile
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.types import Command

from ledger.integrations.host import Hosted, Options
from ledger.integrations.runs import Message, Run, calling_a_tool

_Result = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    """Only ids are kept, so that no checkpoint outlives an erasure."""

    ledger_asked: NotRequired[Annotated[list[str | None], PrivateStateAttr]]


class LedgerMemory(Hosted, AgentMiddleware[_State, Any]):
    """`create_agent(model, tools, middleware=[LedgerMemory()])`"""

    state_schema = _State

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.tools = [StructuredTool.from_function(tool) for tool in self._host.tools()]

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        """Later in the run, tools and other middleware may add messages that only look like the user's."""
        unanswered = takewhile(lambda each: not isinstance(each, AIMessage | ToolMessage), reversed(state["messages"]))
        return {"ledger_asked": [each.id for each in unanswered if _is_humans(each)]}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse]) -> ModelResponse:
        run = self._run(request.runtime.context)
        return self._replied(run, handler(self._with_context(run, request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        run = self._run(request.runtime.context)
        response = await handler(await asyncio.to_thread(self._with_context, run, request))
        return await asyncio.to_thread(self._replied, run, response)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], _Result]) -> _Result:
        with calling_a_tool(run := self._run(request.runtime.context)):
            return self._returned(run, request, handler(request))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[_Result]]) -> _Result:
        with calling_a_tool(run := self._run(request.runtime.context)):
            return await asyncio.to_thread(self._returned, run, request, await handler(request))

    def _run(self, context: object) -> Run:
        settings = get_config().get("configurable", {})
        *outer, _ = settings.get("checkpoint_ns", "").split("|")
        in_a_tool = any(node.startswith("tools:") for node in outer)
        return self._host.run(context, settings.get("user_id"), settings.get("thread_id"), bool(outer), in_a_tool)

    def _with_context(self, run: Run, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """A message is captured as the model is about to see it, and so after any middleware that redacts."""
        state: Any = request.state
        asked = [each for each in state["messages"] if each.id in state.get("ledger_asked", ())]
        is_first_call = not any(isinstance(each, AIMessage) for each in _after(asked, state["messages"]))
        messages = [Message(each.text, each.name, each.id) for each in asked]
        history = [each.text for each in state["messages"]]
        if not (
            context := self._host.begin(run, messages, history) if is_first_call else self._host.context(run, messages)
        ):
            return request
        given = request.system_message or SystemMessage("")
        block = {"type": "text", "text": context}
        content = (
            f"{given.content}\n\n{context}".lstrip() if isinstance(given.content, str) else [*given.content, block]
        )
        return request.override(system_message=given.model_copy(update={"content": content}))

    def _replied(self, run: Run, response: ModelResponse) -> ModelResponse:
        for message in response.result:
            if isinstance(message, AIMessage):
                self._host.reply(run, message.text, [(call["name"], call["args"]) for call in message.tool_calls])
        return response

    def _returned(self, run: Run, request: ToolCallRequest, result: _Result) -> _Result:
        call = request.tool_call
        update = getattr(result, "update", None) if isinstance(result, Command) else {"messages": [result]}
        for message in update.get("messages", ()) if isinstance(update, dict) else ():
            if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]:
                self._host.result(run, call["name"], call["args"], message.text, message.status == "error")
        return result


def _is_humans(message: AnyMessage) -> bool:
    """LangChain marks what it writes itself, such as a summary."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _after(asked: list[AnyMessage], messages: list[AnyMessage]) -> Iterator[AnyMessage]:
    return takewhile(lambda each: each not in asked, reversed(messages))
