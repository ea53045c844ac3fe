"""Runs a streamed tool loop with an official SDK: loop.py API BASE_URL < job.json

The job has the user's prompts, and the files that the tool read_file gives. Each reply is printed as a line of
JSON, as the SDK's own accumulator has it. What goes back to the provider is the accumulator's message too.
"""

import json
import sys

MISSING_SDK = 3
SYSTEM = "You read files for the user."
TOOL = {"name": "read_file", "description": "Read a file."}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def report(events, text, calls, input_tokens, output_tokens):
    wire = "\n".join(event.model_dump_json(warnings=False) for event in events)
    print(json.dumps({"text": text, "calls": calls, "input": input_tokens, "output": output_tokens, "events": wire}))


def chat_completions(url, prompts, files):
    import openai

    client = openai.OpenAI(base_url=url + "/v1", api_key="key", max_retries=0)
    tools = [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}]
    messages = [{"role": "system", "content": SYSTEM}]
    for prompt in prompts:
        messages.append({"role": "user", "content": prompt})
        while True:
            with client.chat.completions.stream(
                model="model", messages=messages, tools=tools, stream_options={"include_usage": True}
            ) as stream:
                events = list(stream)
                completion = stream.get_final_completion()
            message, usage = completion.choices[0].message, completion.usage
            calls = message.tool_calls or []
            names = [call.function.name for call in calls]
            report(events, message.content, names, usage.prompt_tokens, usage.completion_tokens)
            messages.append(message.to_dict(exclude_none=True))
            if not calls:
                break
            for call in calls:
                path = json.loads(call.function.arguments)["path"]
                messages.append({"role": "tool", "tool_call_id": call.id, "content": files[path]})


def responses(url, prompts, files):
    import openai

    client = openai.OpenAI(base_url=url + "/v1", api_key="key", max_retries=0)
    tools = [{"type": "function", **TOOL, "parameters": SCHEMA}]
    items = []
    for prompt in prompts:
        items.append({"role": "user", "content": prompt})
        while True:
            with client.responses.stream(
                model="model",
                instructions=SYSTEM,
                input=items,
                tools=tools,
                store=False,
                include=["reasoning.encrypted_content"],
            ) as stream:
                events = list(stream)
                response = stream.get_final_response()
            calls = [item for item in response.output if item.type == "function_call"]
            names = [call.name for call in calls]
            report(events, response.output_text, names, response.usage.input_tokens, response.usage.output_tokens)
            items += response.output
            if not calls:
                break
            for call in calls:
                path = json.loads(call.arguments)["path"]
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": files[path]})


def marked(messages):
    """Returns the messages with a cache mark on the last block, which so moves on with each request."""
    *earlier, last = messages
    *blocks, block = last["content"]
    return [*earlier, {**last, "content": [*blocks, {**block, "cache_control": {"type": "ephemeral"}}]}]


def anthropic_messages(url, prompts, files):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="key", max_retries=0)
    messages = []
    for prompt in prompts:
        messages.append({"role": "user", "content": [{"type": "text", "text": prompt}]})
        while True:
            with client.messages.stream(
                model="model",
                max_tokens=2000,
                thinking={"type": "adaptive"},
                system=[{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
                tools=[{**TOOL, "input_schema": SCHEMA}],
                messages=marked(messages),
            ) as stream:
                events = list(stream)
                message = stream.get_final_message()
            calls = [block for block in message.content if block.type == "tool_use"]
            text = "".join(block.text for block in message.content if block.type == "text")
            input_tokens = message.usage.input_tokens + message.usage.cache_read_input_tokens
            report(events, text, [call.name for call in calls], input_tokens, message.usage.output_tokens)
            messages.append({"role": "assistant", "content": message.content})
            if not calls:
                break
            results = [
                {"type": "tool_result", "tool_use_id": call.id, "content": files[call.input["path"]]} for call in calls
            ]
            messages.append({"role": "user", "content": results})


def gemini(url, prompts, files):
    from google.genai import Client, types

    client = Client(vertexai=False, api_key="key", http_options={"base_url": url})
    config = {
        "system_instruction": SYSTEM,
        "tools": [{"function_declarations": [{**TOOL, "parameters_json_schema": SCHEMA}]}],
    }
    chat = client.chats.create(model="model", config=config)
    for message in prompts:
        while message:
            before = len(chat.get_history())
            events = list(chat.send_message_stream(message))
            parts = [part for content in chat.get_history()[before + 1 :] for part in content.parts]
            calls = [part.function_call for part in parts if part.function_call]
            text = "".join(part.text or "" for part in parts if not part.thought)
            usage = events[-1].usage_metadata
            report(events, text, [call.name for call in calls], usage.prompt_token_count, usage.candidates_token_count)
            message = [
                types.Part.from_function_response(name=call.name, response={"output": files[call.args["path"]]})
                for call in calls
            ]


LOOPS = {"openai": chat_completions, "openai-responses": responses, "anthropic": anthropic_messages, "gemini": gemini}

if __name__ == "__main__":
    api, base_url = sys.argv[1:]
    job = json.load(sys.stdin)
    try:
        LOOPS[api](base_url, job["prompts"], job["files"])
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)
        sys.exit(MISSING_SDK)
