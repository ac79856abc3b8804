// The AI SDK: generateText and streamText.
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const model = createOpenAI({ baseURL: process.argv[2], apiKey: "none" }).responses("m");
const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: async ({ city }) => `sunny ${city}` });

async function bothWays(prompt) {
  const options = { model, prompt, tools: { weather }, stopWhen: stepCountIs(3), maxRetries: 0 };
  return [(await generateText(options)).text, await streamText(options).text];
}
console.log(JSON.stringify({ texts: await bothWays("Say hello"), round_trips: await bothWays("What is the weather?") }));
