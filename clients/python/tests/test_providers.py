"""Whole replies of the official SDKs go in as they are."""

import anthropic.types
import openai.types.responses

from echo_client import Message


def test_a_response_comes_back_as_input(make):
    call = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": "{}"}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "QUJD"}
    result = {"type": "function_call_output", "call_id": "a", "output": "1"}
    response = openai.types.responses.Response.construct(id="resp_1", object="response", output=[reasoning, call])
    record = make()
    record.add("Go")
    record.add(Message(format="responses", raw=response))
    record.add(Message(format="responses", raw=result))
    assert record.context("responses") == {"input": [{"role": "user", "content": "Go"}, reasoning, call, result]}


def test_a_reply_of_anthropic_comes_back_as_a_message(make):
    content = [{"type": "text", "text": "Hello."}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = anthropic.types.Message(id="m", type="message", model="m", role="assistant", content=content, usage=usage)
    record = make()
    record.add("Hi")
    record.add(Message(format="anthropic", raw=reply))
    assert record.context("anthropic")["messages"][1] == {"role": "assistant", "content": content}


def test_roles_alternate(make):
    record = make()
    record.add("One")
    record.add("Two")
    assert len(record.context("openai")["messages"]) == 2
    assert record.context("openai", alternate=True) == {"messages": [{"role": "user", "content": "One\n\nTwo"}]}
