"""LangChain, with every tool call going through the gateway. It reads OPENAI_API_KEY and OPENAI_BASE_URL."""

import asyncio

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

from agent_reach import Reach

WHO = {"user": "li", "agent": "assistant"}


def governed(reach, listed):
    async def call(**args):
        return (await reach.call(listed["name"], args, **WHO)).summary

    # A plain JSON Schema is not validated by LangChain, which leaves the gateway to repair the arguments.
    return StructuredTool(
        coroutine=call, name=listed["name"], description=listed["description"], args_schema=listed["parameters"]
    )


async def main(question, model="gpt-4.1-mini"):
    async with Reach.from_config("config.yaml") as reach:
        tools = [governed(reach, tool["function"]) for tool in reach.tools("openai", **WHO)]
        agent = create_agent(ChatOpenAI(model=model, use_responses_api=False), tools)
        return (await agent.ainvoke({"messages": [("user", question)]}))["messages"][-1].content


if __name__ == "__main__":
    print(asyncio.run(main("How many of 87234 are in stock?")))
