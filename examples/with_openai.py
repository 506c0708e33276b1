"""The OpenAI SDK, with every tool call going through the gateway. It reads OPENAI_API_KEY and OPENAI_BASE_URL."""

import asyncio

from openai import AsyncOpenAI

from agent_reach import Reach

WHO = {"user": "li", "agent": "assistant"}


async def main(question, model="gpt-4.1-mini"):
    async with Reach.from_config("config.yaml") as reach, AsyncOpenAI() as client:
        messages = [{"role": "user", "content": question}]
        tools = reach.tools("openai", **WHO)
        for _ in range(5):
            reply = await client.chat.completions.create(model=model, messages=messages, tools=tools)
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages += [message, *(await reach.dispatch("openai", reply, **WHO)).messages]
        return "The model did not finish in five turns."


if __name__ == "__main__":
    print(asyncio.run(main("How many of 87234 are in stock?")))
