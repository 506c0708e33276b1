"""Pydantic AI, with every tool call going through the gateway. It reads OPENAI_API_KEY and OPENAI_BASE_URL."""

import asyncio

from pydantic_ai import Agent, Tool

from agent_reach import Reach

WHO = {"user": "li", "agent": "assistant"}


def governed(reach, listed):
    async def call(**args):
        return (await reach.call(listed["name"], args, **WHO)).summary

    # A tool made from a schema is not validated by Pydantic AI, which leaves the gateway to repair its arguments.
    return Tool.from_schema(call, listed["name"], listed["description"], listed["parameters"])


async def main(question, model="openai-chat:gpt-4.1-mini"):
    async with Reach.from_config("config.yaml") as reach:
        tools = [governed(reach, tool["function"]) for tool in reach.tools("openai", **WHO)]
        return (await Agent(model, tools=tools).run(question)).output


if __name__ == "__main__":
    print(asyncio.run(main("How many of 87234 are in stock?")))
