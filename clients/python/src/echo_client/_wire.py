"""Requests and answers, with no I/O, so that both clients share them."""

from __future__ import annotations

import dataclasses
import json
import os
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from ._types import Description, EchoError, Event, Message, Options, Receipt

# Seconds before each try. Every command has an id, so a second try is harmless.
TRIES = (0, 0.1, 0.5, 1)
RECONNECTS = (0.1, 0.5, 1, 2, 4, 8, 16)
# The gateway ends any wait, and speaks on a quiet stream, sooner than this.
_SILENCE = 60
_LONGEST_RETRY = 5


class Route:
    """Builds the requests below a path of the API, such as one record's."""

    def __init__(self, base: str, url: str | None, token: str | None, timeout: float) -> None:
        gateway = url or os.environ.get("ECHO_URL") or "http://127.0.0.1:8080"
        self._base = f"{gateway.rstrip('/')}/v1{base}"
        token = (token or os.environ.get("ECHO_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):  # else an error would quote the header
            raise EchoError("invalid", "the token has a character that a header cannot hold")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout = timeout

    def read(self, path: str, **params: str | int | None) -> httpx.Request:
        return self.request("GET", path, params)

    def post(self, path: str, body: object, **params: str | float | None) -> httpx.Request:
        return self.request("POST", path, params, body)

    def records(
        self,
        q: str | None,
        user: str | None,
        tenant: str | None,
        order: str | None,
        cursor: str | None,
        limit: int | None,
    ) -> httpx.Request:
        if user == "":  # the gateway would take it for absent, and list everyone's
            raise EchoError("invalid", "the user is empty")
        return self.read("/records", q=q, user=user, tenant=tenant, order=order, cursor=cursor, limit=limit)

    def command(self, command: Mapping[str, Any], wait: bool) -> httpx.Request:
        return self.post("/commands", {"id": new_id(), **command}, wait=str(wait).lower(), timeout=self._timeout)

    def turn(self, command: Mapping[str, Any], **params: str | int | None) -> httpx.Request:
        return self.post("/commands", command, timeout=self._timeout, **params)

    def delete(self, idle_since: datetime | str | None) -> httpx.Request:
        return self.command({"type": "delete"} | ({"idle_since": idle_since} if idle_since else {}), True)

    def request(self, method: str, path: str, params: Mapping[str, Any], body: object = None) -> httpx.Request:
        headers, content = self._headers, None
        if body is not None:
            text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=_plain)
            headers, content = headers | {"Content-Type": "application/json"}, text.encode(errors="backslashreplace")
        limits = {"timeout": httpx.Timeout(self._timeout + _SILENCE, connect=10).as_dict()}
        url = self._base + path
        return httpx.Request(method, url, params=given(**params), headers=headers, content=content, extensions=limits)


def segment(name: str) -> str:
    """Quotes an id so that it stays one segment of a path, whatever it holds."""
    if not name:
        raise EchoError("invalid", "an id is empty")
    return quote(name, safe="").replace(".", "%2E")


def new_id() -> str:
    return uuid.uuid4().hex


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def message(m: Message | str) -> dict[str, Any]:
    """Returns a message's command, which has an id."""
    return {"id": new_id()} | given(**vars(Message(m) if isinstance(m, str) else m))


def result(answer: Mapping[str, Any]) -> Message:
    """Returns the message in the answer to a lookup."""
    return Message(**known(Message, answer))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(value.tzinfo).isoformat()  # a naive time is local
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):  # the messages of the providers' SDKs
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def differ(options: Options, described: Description | None) -> bool:
    """Says whether a record may lack any of the options. Only Echo knows what a preset sets.

    Two people whose conversations have one id by mistake must not be merged, so another user is an error.
    """
    if described is None:
        return True
    if described.get("user") and options.get("user", described["user"]) != described["user"]:
        raise EchoError("id_conflict", f"record {described['record']} is another user's; only `configure` changes that")
    return not all(_has(described["options"], name, value) for name, value in options.items())


def _has(settings: Mapping[str, Any], name: str, value: Any) -> bool:
    if name == "topic":  # Echo spells it its own way
        return str(value).upper() == str(settings[name]).upper()
    if isinstance(value, Mapping):
        return all(_has(settings.get(name, {}), *field) for field in value.items())
    return bool(value == settings.get(name, ""))


def failure(response: httpx.Response) -> EchoError:
    """Returns the error in a response that has been read, be it from Echo or from a proxy."""
    try:
        body = response.json()
        return EchoError(body["code"], body["error"])
    except (ValueError, KeyError, TypeError):
        code = "unavailable" if response.is_server_error else "invalid"
        return EchoError(code, f"{_origin(response.request)} answered {response.status_code}, and not as Echo does")


def retry_after(response: httpx.Response) -> float:
    """Returns the seconds after which a request that was over a limit may pass, or 0 if those are too many."""
    seconds = response.headers.get("Retry-After", "")
    is_short = response.status_code == 429 and seconds.isdecimal() and int(seconds) <= _LONGEST_RETRY
    return int(seconds) if is_short else 0


def unreachable(request: httpx.Request, cause: httpx.TransportError) -> EchoError:
    return EchoError(
        "unavailable", f"cannot reach {_origin(request)}: {cause}; is the gateway or `echoctl up` running?"
    )


def _origin(request: httpx.Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc.decode()}"


def known(kind: type[Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Drops the fields that a dataclass lacks, which a newer Echo may send."""
    return {f.name: fields[f.name] for f in dataclasses.fields(kind) if f.name in fields}


def receipt(answer: Mapping[str, Any]) -> Receipt:
    return Receipt(answer["settled"], [Event(**known(Event, e)) for e in answer["events"]])
