"""Middleware for LangChain's agents, on their own or in a LangGraph."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.types import Command

from ledger.integrations.host import Hosted, Options
from ledger.integrations.runs import Message, Run, calling_a_tool, field_of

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
        with calling_a_tool(self._run(request.runtime.context)):
            return _marked(handler(request))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[_Result]]) -> _Result:
        with calling_a_tool(self._run(request.runtime.context)):
            return _marked(await handler(request))

    def after_agent(self, state: _State, runtime: Any) -> None:
        self._capture_results(self._run(runtime.context), state["messages"])

    def _run(self, context: object) -> Run:
        settings = get_config().get("configurable", {})
        *outer, _ = settings.get("checkpoint_ns", "").split("|")
        in_a_tool = any(node.startswith("tools:") for node in outer)
        return self._host.run(context, settings.get("user_id"), settings.get("thread_id"), bool(outer), in_a_tool)

    def _with_context(self, run: Run, request: ModelRequest[Any]) -> ModelRequest[Any]:
        """All is captured as the model is about to see it, and so after any middleware that redacts."""
        own = [id(tool) for tool in self.tools]
        self._host.refuse_namesakes(field_of(tool, "name") for tool in request.tools if id(tool) not in own)
        said, ids = request.state["messages"], field_of(request.state, "ledger_asked") or ()
        asked = [Message(each.text, each.name, each.id) for each in said if each.id in ids]
        if any(each.id in ids for each in _since_the_reply(said)):
            context = self._host.begin(run, asked, [each.text for each in said[: -len(_since_the_reply(said))]])
        else:
            self._capture_results(run, said)
            context = self._host.context(run, asked)
        if not context:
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

    def _capture_results(self, run: Run, said: list[AnyMessage]) -> None:
        since = _since_the_reply(said)
        reply = said[-len(since) - 1] if len(since) < len(said) else None
        calls = {call["id"]: call for call in field_of(reply, "tool_calls") or ()}
        for message in since:
            call = calls.get(field_of(message, "tool_call_id"))
            if call and self._host.is_new({(run, message.id): message.text}):
                self._host.result(run, call["name"], call["args"], message.text, field_of(message, "status") == "error")


def _marked(result: _Result) -> _Result:
    """A tool may add a message in the user's role, to show a picture. The next run must not take it for the user's."""
    if isinstance(result, Command) and isinstance(result.update, dict) and "messages" in result.update:
        added = result.update["messages"]
        result.update["messages"] = convert_to_messages(added if isinstance(added, list) else [added])
        for message in filter(_is_humans, result.update["messages"]):
            message.additional_kwargs["lc_source"] = "tool"
    return result


def _is_humans(message: AnyMessage) -> bool:
    """LangChain marks what it writes itself, such as a summary."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _since_the_reply(said: list[AnyMessage]) -> list[AnyMessage]:
    return list(takewhile(lambda each: not isinstance(each, AIMessage), reversed(said)))[::-1]
