"""Two conversations of a LangChain agent. A scripted model stands in for yours."""

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from ledger.integrations.langchain import LedgerMemory


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        if messages[-1].text.startswith("Where"):
            print(messages[0].text)
        return super()._generate(messages, *args, **options)


remember = {"claim": "Ann is vegetarian", "quotes": ["I'm vegetarian"], "key": "diet"}
script = [AIMessage("", tool_calls=[{"name": "remember", "args": remember, "id": "1"}]), "Noted.", "At Verde."]

agent = create_agent(Scripted(messages=iter(script)), middleware=[LedgerMemory()])
for message in ("I'm vegetarian.", "Where should I book dinner?"):
    agent.invoke({"messages": [message]}, context={"user_id": "ann@example.org"})
