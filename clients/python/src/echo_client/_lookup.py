"""Tells the calls of Echo's tools from those of an application's own."""

from __future__ import annotations

from collections.abc import Mapping

_NAMES = ("echo_recall", "echo_search")
# Where OpenAI's tool call and Gemini's part keep the name.
_WRAPPERS = ("function", "function_call", "functionCall")


def is_lookup(call: object) -> bool:
    """Says whether `Record.lookup` answers this call. It is false of any other block, item or part of a reply."""
    places = [call, *(_field(call, wrapper) for wrapper in _WRAPPERS)]
    return any(_field(place, "name") in _NAMES for place in places)


def _field(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
