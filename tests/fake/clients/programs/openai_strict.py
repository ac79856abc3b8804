"""The OpenAI SDK with strict validation: create, the stream helper and parse."""

import json
import sys

import openai
import pydantic

client = openai.OpenAI(base_url=sys.argv[1], api_key="none", max_retries=0, _strict_response_validation=True)
TOOLS = [{"type": "function", "name": "weather", "parameters": {"type": "object"}, "strict": False}]


class Forecast(pydantic.BaseModel):
    degrees: int


def streamed(**request):
    with client.responses.stream(**request) as stream:
        deltas = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        response = stream.get_final_response()
    assert deltas == response.output_text
    return response


def round_trip(respond):
    history = [{"role": "user", "content": "What is the weather?"}]
    first = respond(model="m", input=history, tools=TOOLS)
    call = first.output[-1]
    history += [item.model_dump(exclude_none=True, exclude={"parsed_arguments"}) for item in first.output]
    history.append({"type": "function_call_output", "call_id": call.call_id, "output": f"sunny {call.arguments}"})
    return respond(model="m", input=history, tools=TOOLS).output_text


def chained():
    first = client.responses.create(model="m", input="What is the weather?", tools=TOOLS)
    output = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": "sunny Oslo"}
    return client.responses.create(model="m", input=[output], previous_response_id=first.id).output_text


ways = [client.responses.create, streamed, client.responses.parse]
result = {
    "texts": [respond(model="m", input="Say hello").output_text for respond in ways],
    "round_trips": [*map(round_trip, ways), chained()],
    "degrees": client.responses.parse(model="m", input="Give JSON", text_format=Forecast).output_parsed.degrees,
    "kinds": [item.type for item in streamed(model="m", input="Every kind").output],
    "models": [model.id for model in client.models.list()],
}
print(json.dumps(result))
