"""Presets, the system prompt, and the tools that a context offers."""

import anthropic.types
import openai.types.chat
import openai.types.responses
import pytest
from google.genai import types as genai

from echo_client import Message, is_lookup

ARGUMENTS = {"archive_id": "(Archived old)"}
AS_TEXT = '{"archive_id": "old"}'


def openai_reply():
    call = {"id": "c1", "type": "function", "function": {"name": "echo_recall", "arguments": AS_TEXT}}
    reply = openai.types.chat.ChatCompletionMessage(role="assistant", tool_calls=[call])
    return reply, reply.tool_calls


def responses_reply():
    call = openai.types.responses.ResponseFunctionToolCall(
        type="function_call", id="fc_1", call_id="c1", name="echo_recall", arguments=AS_TEXT
    )
    return {"output": [call]}, [call]


def anthropic_reply():
    blocks = [
        anthropic.types.TextBlock(type="text", text="Let me look."),
        anthropic.types.ToolUseBlock(type="tool_use", id="c1", name="echo_recall", input=ARGUMENTS),
    ]
    return {"role": "assistant", "content": blocks}, blocks


def gemini_reply():
    parts = [genai.Part(text="Let me look."), genai.Part.from_function_call(name="echo_recall", args=ARGUMENTS)]
    return genai.Content(role="model", parts=parts), parts


REPLIES = {"openai": openai_reply, "responses": responses_reply, "anthropic": anthropic_reply, "gemini": gemini_reply}


@pytest.mark.parametrize("format", REPLIES)
def test_a_call_is_answered_as_the_sdk_gives_it(make, format):
    record = make(topic="none")
    record.add(Message("My code is QX7.", id="old"))
    assert "echo_search" in str(record.context(format, tools=True)["tools"])
    assert "tools" not in record.context(format)
    reply, parts = REPLIES[format]()
    record.add(Message(format=format, raw=reply))
    for call in filter(is_lookup, parts):
        record.add(record.lookup(call))
    result = record.context()["messages"][-1]
    assert (result["role"], result["text"], result.get("kind")) == ("tool", "My code is QX7.", None)


def test_a_models_mistake_is_no_exception(make):
    record = make()
    record.add("Hello")
    result = record.lookup({"id": "c1", "function": {"name": "echo_search", "arguments": "{oops"}})
    assert result.is_error and result.tool_call_id == "c1" and "query" in result.text
    assert not is_lookup({"id": "c2", "function": {"name": "weather"}})


def test_options_that_a_record_has_are_not_sent_again(make):
    make(preset="thrifty", max_tokens=9000, cache={"read": 0.5}).add("One")
    record = make(compaction="stepped", cache={"read": 0.5}, system="")
    before = record.describe()
    assert (before["options"]["capacity"], before["options"]["max_tokens"]) == (0, 9000)
    assert record.add("Two").events[0].seq == before["seq"] + 1


def test_the_system_prompt_leads_the_context(make):
    record = make(system="Be brief.")
    record.add("Hello")
    record.configure(system="Be kind.")
    assert record.context("anthropic")["system"] == "Be kind."
