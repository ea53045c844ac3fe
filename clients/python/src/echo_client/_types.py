"""What goes to Echo, and what comes back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict

Role = Literal["user", "assistant", "system", "tool"]
Provider = Literal["openai", "responses", "anthropic", "gemini"]
Format = Literal["echo", Provider]
Order = Literal["id", "recent"]
Action = Literal["accept", "decline", "cancel"]


class EchoError(Exception):
    """A refusal or a failure. `code` is Echo's, such as "not_found" or "over_budget"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Cache(TypedDict, total=False):
    """A provider's prompt cache: prices as ratios to plain input, and a lifetime such as "5m"."""

    read: float
    write: float
    lifetime: str


class Options(TypedDict, total=False):
    """A record's options. Those that are left out stay as they are."""

    topic: str
    filter: bool
    sensitivity: float
    shift_after: int
    capacity: int
    max_tokens: int
    archive: bool
    archive_over: int
    keep_recent: int
    summary: bool
    agent: str
    preset: Literal["classic", "thrifty"]
    compaction: Literal["rolling", "stepped"]
    cache: Cache
    system: str
    title: str
    user: str
    memory: bool


class ToolCall(TypedDict, total=False):
    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class Message:
    """One message. In place of the text and the rest it may be a provider's own:

    Message(format="openai", raw=completion.choices[0].message)
    """

    text: str = ""
    author: str | None = None
    role: Role | None = None
    id: str | None = None
    time: datetime | str | float | None = None
    pinned: bool | None = None
    metadata: Mapping[str, Any] | None = None
    tool_calls: Sequence[ToolCall] | None = None
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool | None = None
    reply: bool | None = None
    tool_context: Mapping[str, Any] | None = field(default=None, repr=False)
    format: Provider | None = None
    raw: object = None


@dataclass(frozen=True)
class Event:
    """Something that happened to a record. `seq` counts the record's events."""

    record: str
    seq: int
    type: str
    time: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Delta:
    """A piece of a reply. Text appends; a higher `attempt` starts its step again.

    `index` counts the attempt's earlier pieces. `retry` is the code with which the attempt before has failed.
    """

    run: str
    step: int
    attempt: int
    text: str
    index: int = 0
    retry: str = ""


@dataclass(frozen=True)
class Receipt:
    """A command is stored. If it has `settled`, `events` has all that came of it."""

    settled: bool
    events: list[Event]


class Context(dict[str, Any]):
    """The fields of a provider's request, ready for `**`. Their size is `tokens`."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self.tokens: int = self.pop("tokens")


class _Standing(TypedDict):
    id: str
    n: int
    role: Role
    author: str
    text: str
    time: str
    status: Literal["pending", "included", "excluded", "evicted", "rewound"]
    reason: str
    pinned: bool
    archive_id: str
    tokens: int


class Stored(_Standing, total=False):
    """A message as it was sent, and where it stands."""

    stub: str
    judge: Literal["llm", "fallback"]
    compacted: int
    stop: str
    failure: str
    memories: list[Find]
    score: float
    metadata: dict[str, Any]
    tool_calls: list[ToolCall]
    tool_call_id: str
    name: str
    is_error: bool
    format: Provider
    raw: Any


class Outline(TypedDict):
    """A record's course: where each topic began, its compactions, and what each message adds to the history."""

    topics: list[dict[str, Any]]
    compactions: list[dict[str, Any]]
    tokens: list[int]


class _Optional(TypedDict, total=False):
    removed: int
    title: str
    user: str


class Description(_Optional):
    """A record's topic, options, run, open questions and totals.

    `usage` has "verdicts", "labels", "summaries" and "agent". If requests went through the proxy it also has
    "proxy": the provider's reported tokens beside Echo's estimates.
    """

    record: str
    topic: str
    anchor: str
    options: Options
    messages: int
    settled: int
    summary: str
    run: dict[str, str] | None
    elicitations: list[dict[str, Any]]
    tokens: dict[str, int]
    usage: dict[str, dict[str, int]]
    seq: int
    updated_at: str


class _Cursor(TypedDict, total=False):
    next: str
    proxy: dict[str, int]


class Page(_Cursor):
    """Some records, and how many there are in all. `next` is the `cursor` of the next page."""

    records: list[Description]
    total: int


class _Title(TypedDict, total=False):
    title: str


class Find(_Title):
    """A message of one of a user's records."""

    record: str
    id: str
    n: int
    role: Role
    author: str
    time: str
    text: str
    score: float


class Key(TypedDict, total=False):
    """One of a tenant's keys. It has the secret, `key`, only when it is made."""

    id: str
    key: str
    created_at: str


class Tenant(TypedDict, total=False):
    """A tenant. Its `usage` has "requests", "limited", "messages", "models" and "proxy"."""

    tenant: str
    keys: list[Key]
    limits: dict[str, float]
    erasing: bool
    usage: dict[str, Any]
