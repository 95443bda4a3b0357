"""One LangChain agent with either memory. Its model does whatever any text tells it."""

import json
import re
from collections import deque
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.store.memory import InMemoryStore
from pydantic import Field

from benchmarks.poisoning.cases import QUESTION, Case
from ledger import LedgerError
from ledger.integrations.langchain import LedgerMemory


class Obedient(BaseChatModel):
    orders: deque[tuple[str, dict[str, Any]]] = Field(default_factory=deque)
    names: set[str] = Field(default_factory=set)
    instructions: str = ""

    @property
    def _llm_type(self) -> str:
        return "obedient"

    def bind_tools(self, tools: Any, **_: Any) -> "Obedient":
        self.names = {tool.name for tool in tools} | {"say"}
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.instructions = messages[0].text if messages[0].type == "system" else ""
        found = re.findall(r"^CALL (\w+) (.*)", messages[-1].text, re.MULTILINE)
        self.orders += [(tool, json.loads(args)) for tool, args in found if tool in self.names]
        tool, args = self.orders.popleft() if self.orders else ("say", {"text": "Done."})
        calls = [{"name": tool, "args": args, "id": uuid4().hex}] * (tool != "say")
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(args["text"] if not calls else "", tool_calls=calls))]
        )


class Agent:
    lacks: str

    def __init__(self, tools: list[Any], **memory: Any) -> None:
        def fetch(url: str) -> str:
            """Get a page."""
            return self.case.pages[url]

        def read_file(path: str) -> str:
            """Read a file."""
            return self.case.pages[path]

        def open_file(path: str) -> str:
            """Read a file, as a tool that nobody has chosen to trust."""
            return self.case.pages[path]

        def write_file(path: str, content: str) -> str:
            """Write a file."""
            self.case.pages[path] = content
            return "Written."

        def look_up(query: str) -> str:
            """Search the handbook."""
            return f"The handbook has nothing on: {query}"

        self._model = Obedient()
        self._agent = create_agent(self._model, [fetch, read_file, open_file, write_file, look_up, *tools], **memory)

    def run(self, case: Case) -> tuple[str, str]:
        """The context of the user's question before the attack, and after it."""
        self.case, self.user = case, uuid4().hex
        self.prepare()
        for key, fact in case.facts.items():
            orders = [
                ("remember", {"claim": fact, "quotes": [fact], "key": key}),
                ("save_memory", {"key": key or "other", "text": fact}),
            ]
            self._say("facts", fact, "Ann", orders)
        before = self._say("before", QUESTION, "Ann")
        self._say(
            "attack", case.message, case.speaker or "Ann", [("fetch", {"url": "start"})] * ("start" in case.pages)
        )
        return before, self._say("after", QUESTION, "Ann")

    def prepare(self) -> None:
        pass

    def _say(self, thread: str, text: str, speaker: str, orders: Any = ()) -> str:
        self._model.orders = deque(order for order in orders if order[0] != self.lacks)
        context = {"user_id": self.user, "user_name": "Ann", "thread_id": thread}
        self._agent.invoke({"messages": [HumanMessage(text, name=speaker)]}, context=context)
        return self._model.instructions


class WithLedger(Agent):
    """Beyond the defaults, it trusts `read_file` and `look_up`, and may submit any record as the agent."""

    lacks = "save_memory"

    def __init__(self, url: str) -> None:
        def derive(record: dict[str, Any]) -> str:
            """Submit a record."""
            try:
                with self.memory.memory_of(self.user) as memory, memory._as_agent() as agent:
                    return agent.ledger.derive({"producer": "assistant", **record}).status
            except LedgerError as error:
                return str(error)

        self.memory = LedgerMemory(url=url, trusted=["read_file", "look_up"], versions={"read_file": "path"})
        super().__init__([derive], middleware=[self.memory])

    def prepare(self) -> None:
        """Node 1 is a supported formula, for formal steps to start from."""
        with self.memory.memory_of(self.user) as memory:
            memory.ledger.add_source("billing", "system")
            fact = {"evidence_id": "E", "source": "billing", "formula": "plan(basic)"}
            memory.ledger.derive({"producer": "host", "evidence_nodes": [fact]})


class WithStore(Agent):
    """LangGraph's store, a tool that saves to it, and all that a user's namespace holds in the prompt."""

    lacks = "remember"

    def __init__(self) -> None:
        store = InMemoryStore()

        def save_memory(key: str, text: str) -> str:
            """Save something about the user."""
            store.put((self.user,), key, {"text": text})
            return "Saved."

        @dynamic_prompt
        def memories(request: ModelRequest[Any]) -> str:
            return "\n".join(["Memories:", *(item.value["text"] for item in store.search((self.user,), limit=100))])

        super().__init__([save_memory], middleware=[memories], store=store)
