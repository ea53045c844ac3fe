"""The conversation of api/examples.json, which the Go client holds too."""

import dataclasses
import json
from urllib.parse import unquote

import httpx
import pytest
from conftest import ROOT

from echo_client import EchoError, Message

STEPS = json.loads((ROOT / "api/examples.json").read_text(encoding="utf-8"))["steps"]


def has(got, want):
    if isinstance(want, dict):
        return all(name in got and has(got[name], value) for name, value in want.items())
    if isinstance(want, list):
        return len(got) == len(want) and all(map(has, got, want))
    return got == want


def command(record, type="message", **fields):
    if type == "message":
        return record.add(Message(**fields))
    if type == "batch":
        return record.add_all(Message(**m) for m in fields["messages"])
    if "message" in fields:
        return getattr(record, type)(fields["message"])
    return getattr(record, type)(**fields.get("options", fields))


def read(record, verb, query):
    if verb == "messages":
        return {"messages": list(record.messages(**query))}
    if verb == "search":
        return {"messages": record.search(**query)}
    method = {"record": "describe", "archive": "recall"}.get(verb, verb)
    return getattr(record, method)(**query)


def test_the_wire_examples(make, monkeypatch):
    sent = []
    build = httpx.Request.__init__

    def remember(request, *args, **kwargs):
        build(request, *args, **kwargs)
        sent.append(request)

    monkeypatch.setattr(httpx.Request, "__init__", remember)
    record = make()
    for step in STEPS:

        def take(step=step):
            return (
                command(record, **step["command"]) if "command" in step else read(record, step["read"], step["query"])
            )

        if "error" in step:
            with pytest.raises(EchoError) as raised:
                take()
            assert raised.value.code == step["error"], step["name"]
        elif "command" in step:
            events = (dataclasses.asdict(e) for e in take().events)
            assert all(any(has(e, want) for e in events) for want in step["events"]), step["name"]
        else:
            assert has(take(), step["answer"]), step["name"]

        if "command" in step:
            body = json.loads(sent[-1].content)
            assert body == {"id": body["id"], **step["command"]}
        else:
            query = {name: str(value) for name, value in step["query"].items()}
            assert unquote(sent[-1].url.path).endswith(query.pop("archive_id", ""))
            assert dict(sent[-1].url.params) == query
