"""Two conversations of a Pydantic AI agent. A scripted model stands in for yours."""

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from ledger.integrations.pydantic_ai import LedgerMemory

remember = {"claim": "Cal is vegetarian", "quotes": ["I'm vegetarian"], "key": "diet"}
script = iter([ToolCallPart("remember", remember), TextPart("Noted."), TextPart("At Verde.")])

agent = Agent(FunctionModel(lambda *_: ModelResponse([next(script)])), capabilities=[LedgerMemory()])
for message in ("I'm vegetarian.", "Where should I book dinner?"):
    result = agent.run_sync(message, user_id="cal@example.org")
print(result.all_messages()[0].instructions)
