"""Each framework's real agent with its scripted model, behind one way to talk to it.

A script is a list of the model's moves: a text, or a tool's name and arguments. Each agent replays its history in
its framework's usual way. `seen` has the instructions and the last input of each call of the model.
"""

import asyncio
import json
from collections import defaultdict, deque
from itertools import count

_ids = count()


class Chat:
    def __init__(self, memory, tools=()):
        self.memory, self.script, self.seen, self.histories = memory, deque(), [], defaultdict(list)
        self.agent = self.build(tools)

    def say(self, user, thread, text, *script, how="sync"):
        """Returns the instructions that the model had."""
        self.script += script
        self.seen.clear()
        done = self.send(user, thread, text, how)
        if how != "sync":
            asyncio.run(done)
        assert not self.script
        return self.seen[0][0]

    def move(self, instructions, last):
        self.seen.append((instructions or "", last))
        if isinstance(move := self.script.popleft(), Exception):
            raise move
        return move


class LangChain(Chat):
    module = "langchain"

    def build(self, tools, **options):
        from langchain.agents import create_agent
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult
        from langgraph.checkpoint.memory import InMemorySaver

        chat = self

        class Scripted(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, *_, **__):
                return self

            def _generate(self, messages, *_, **__):
                move = chat.move(messages[0].text, messages[-1].text)
                calls = [] if isinstance(move, str) else [{"name": move[0], "args": move[1], "id": f"c{next(_ids)}"}]
                reply = AIMessage("" if calls else move, tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=reply)])

        options = {"middleware": [self.memory], "checkpointer": InMemorySaver()} | options
        return create_agent(Scripted(), list(tools), system_prompt="Be brief.", **options)

    def send(self, user, thread, text, how):
        given = {"messages": [text]}, {"configurable": {"thread_id": f"{user} {thread}", "user_id": user}}

        async def stream():
            return [each async for each in self.agent.astream(*given, stream_mode="messages")]

        return stream() if how == "stream" else (self.agent.invoke if how == "sync" else self.agent.ainvoke)(*given)


class OpenAIAgents(Chat):
    module = "openai_agents"

    def build(self, tools, **options):
        from agents import Agent, FunctionTool, function_tool, set_tracing_disabled
        from agents.testing import ScriptedModel, assistant_message, function_call

        set_tracing_disabled(True)

        def respond(call):
            last = call.input[-1]
            move = self.move(call.system_instructions, last.get("output") or last.get("content"))
            if isinstance(move, str):
                return [assistant_message(move, item_id=f"m{next(_ids)}")]
            return [function_call(move[0], json.dumps(move[1]), call_id=f"c{next(_ids)}")]

        model = ScriptedModel([{"responder": respond}] * 100)
        tools = [each if isinstance(each, FunctionTool) else function_tool(each) for each in tools]
        return self.memory.attach(
            Agent(f"a{next(_ids)}", instructions="Be brief.", model=model, tools=tools, **options)
        )

    def send(self, user, thread, text, how):
        from agents import Runner

        items = [*self.histories[user, thread], {"role": "user", "content": text}]
        context = {"user_id": user, "thread_id": thread}

        async def run():
            if how == "stream":
                result = Runner.run_streamed(self.agent, items, context=context)
                [each async for each in result.stream_events()]
            else:
                result = await Runner.run(self.agent, items, context=context)
            self.histories[user, thread] = result.to_input_list()

        return asyncio.run(run()) if how == "sync" else run()


class PydanticAI(Chat):
    module = "pydantic_ai"

    def build(self, tools):
        from pydantic_ai import Agent
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        def respond(messages, info):
            move = self.move(info.instructions, messages[-1].parts[-1].content)
            return ModelResponse([TextPart(move) if isinstance(move, str) else ToolCallPart(*move)])

        async def stream(messages, info):
            (part,) = respond(messages, info).parts
            if isinstance(part, TextPart):
                yield part.content[:2]
                yield part.content[2:]
            else:
                yield {0: DeltaToolCall(part.tool_name, part.args_as_json_str())}

        model = FunctionModel(respond, stream_function=stream)
        return Agent(model, instructions="Be brief.", tools=tools, capabilities=[self.memory])

    def send(self, user, thread, text, how):
        options = {"user_id": user, "message_history": self.histories[user, thread]}

        async def run():
            if how == "stream":
                async with self.agent.run_stream(text, **options) as result:
                    await result.get_output()
            else:
                result = await self.agent.run(text, **options)
            self.histories[user, thread] = result.all_messages()

        return asyncio.run(run()) if how == "sync" else run()
