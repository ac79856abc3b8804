"""The OpenAI Agents SDK, with and without streaming."""

import asyncio
import json
import sys

import agents
import openai

agents.set_tracing_disabled(True)
agents.set_default_openai_client(openai.AsyncOpenAI(base_url=sys.argv[1], api_key="none", max_retries=0))


@agents.function_tool
def weather(city: str) -> str:
    return f"sunny {city}"


async def both_ways(prompt):
    agent = agents.Agent(name="forecaster", model="m", tools=[weather])
    streamed = agents.Runner.run_streamed(agent, prompt)
    async for _ in streamed.stream_events():
        pass
    return [streamed.final_output, (await agents.Runner.run(agent, prompt)).final_output]


async def main():
    print(json.dumps({"texts": await both_ways("Say hello"), "round_trips": await both_ways("What is the weather?")}))


asyncio.run(main())
