"""Checks request bodies against the types of the providers' official SDKs.

Each line of the input is {"format": ..., "body": ...}. Each line of the output says
what is wrong with that body, and is empty if nothing is.

The SDKs of OpenAI and Anthropic declare requests as TypedDicts, and check nothing.
pydantic would let unknown fields pass, and not look into an Iterable, so `check`
walks the types itself.
"""

import collections.abc
import functools
import json
import sys
import types
import typing
from typing import Any

try:
    import pydantic
    import typing_extensions as tx
    from anthropic.types.beta.message_create_params import MessageCreateParamsBase
    from google.genai import types as genai
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase
    from openai.types.responses.response_create_params import ResponseCreateParamsBase
except ImportError as missing:
    print(missing, file=sys.stderr)
    sys.exit(3)

LISTS = (list, collections.abc.Iterable, collections.abc.Sequence)


class MismatchError(Exception):
    """A value that its type does not allow. `depth` picks the closest of a union's failures."""

    def __init__(self, path: str, problem: str, depth: int = 0) -> None:
        super().__init__(f"{path}: {problem}")
        self.depth = 2 * path.count(".") + depth


@functools.cache
def fields(kind: Any) -> dict[str, Any]:
    return tx.get_type_hints(kind, include_extras=True)


def check_object(value: Any, kind: Any, path: str) -> None:
    if not isinstance(value, dict):
        raise MismatchError(path, f"want {kind.__name__}")
    known = fields(kind)
    for tag in ("type", "role"):
        if tag in value and tag in known and not allows(value[tag], known[tag]):
            raise MismatchError(path, f"no type has the {tag} {value[tag]!r}")
    for name, field in known.items():
        if tx.get_origin(field) is tx.Required and name not in value:
            raise MismatchError(path, f"{kind.__name__} needs {name}", 1)
    for name, inner in value.items():
        if name not in known:
            raise MismatchError(path, f"{kind.__name__} has no field {name}", 1)
        check(inner, known[name], f"{path}.{name}")


def check_union(value: Any, choices: tuple[Any, ...], path: str) -> None:
    failures = []
    for choice in choices:
        try:
            return check(value, choice, path)
        except MismatchError as failure:
            failures.append(failure)
    raise max(failures, key=lambda failure: failure.depth)


def allows(value: Any, kind: Any) -> bool:
    try:
        check(value, kind, "")
    except MismatchError:
        return False
    return True


def check(value: Any, kind: Any, path: str) -> None:
    origin, arguments = tx.get_origin(kind), tx.get_args(kind)
    if kind in (object, Any):
        return
    if origin in (tx.Required, tx.NotRequired, tx.Annotated):
        check(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        check_union(value, arguments, path)
    elif tx.is_typeddict(kind):
        check_object(value, kind, path)
    elif origin in (typing.Literal, tx.Literal):
        if value not in arguments:
            raise MismatchError(path, f"want one of {arguments}")
    elif origin is dict and isinstance(value, dict):
        for name, inner in value.items():
            check(inner, arguments[1], f"{path}.{name}")
    elif origin in LISTS and isinstance(value, list):
        for i, inner in enumerate(value):
            check(inner, arguments[0], f"{path}.{i}")
    elif type(value) is not kind and (type(value), kind) != (int, float):  # the SDKs' own classes are no JSON
        raise MismatchError(path, f"want {str(kind)[:80]}")


class GeminiRequest(pydantic.BaseModel, extra="forbid"):
    contents: list[genai.Content]
    system_instruction: genai.Content | None = pydantic.Field(None, alias="systemInstruction")
    tools: list[genai.Tool] = []
    tool_config: genai.ToolConfig | None = pydantic.Field(None, alias="toolConfig")


def problem(format: str, body: dict[str, Any]) -> str:
    """Takes a request, or a context, to which it adds what an application would."""
    body.pop("tokens", None)
    body.pop("stream", None)  # the types of a streamed request add only this
    try:
        if format == "gemini":
            GeminiRequest.model_validate_json(json.dumps(body))
        elif format == "anthropic":
            check({"model": "m", "max_tokens": 1} | body, MessageCreateParamsBase, "body")
        else:
            kind = {"openai": CompletionCreateParamsBase, "responses": ResponseCreateParamsBase}[format]
            check({"model": "m"} | body, kind, "body")
    except (MismatchError, pydantic.ValidationError) as failure:
        return " ".join(str(failure).split())
    return ""


if __name__ == "__main__":
    for line in sys.stdin:
        print(problem(**json.loads(line)))
