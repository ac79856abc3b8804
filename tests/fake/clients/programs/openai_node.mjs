// The OpenAI SDK for JavaScript: create, and the stream helper.
import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.argv[2], apiKey: "none", maxRetries: 0 });
const tools = [{ type: "function", name: "weather", parameters: { type: "object" }, strict: false }];
const text = (response) => response.output.flatMap((item) => item.content ?? []).map((part) => part.text).join("");
const result = { texts: [], round_trips: [] };

for (const respond of [(body) => client.responses.create(body), (body) => client.responses.stream(body).finalResponse()]) {
  result.texts.push(text(await respond({ model: "m", input: "Say hello" })));
  const input = [{ role: "user", content: "What is the weather?" }];
  const { output } = await respond({ model: "m", input, tools });
  const call = output.at(-1);
  input.push(...output, { type: "function_call_output", call_id: call.call_id, output: `sunny ${call.arguments}` });
  result.round_trips.push(text(await respond({ model: "m", input, tools })));
}
console.log(JSON.stringify(result));
