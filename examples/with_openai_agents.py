"""Two conversations of an agent of the OpenAI Agents SDK. A scripted model stands in for yours."""

import json

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from ledger.integrations.openai_agents import LedgerMemory

set_tracing_disabled(True)
remember = json.dumps({"claim": "Bea is vegetarian", "quotes": ["I'm vegetarian"], "key": "diet"})
moves = [function_call("remember", remember, call_id="1"), assistant_message("Noted."), assistant_message("At Verde.")]
model = ScriptedModel([move] for move in moves)

agent = LedgerMemory().attach(Agent("helper", model=model))
for message in ("I'm vegetarian.", "Where should I book dinner?"):
    Runner.run_sync(agent, message, context={"user_id": "bea@example.org"})
print(model.last_call.system_instructions)
