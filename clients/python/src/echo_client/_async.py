"""The client of _sync.py, for asyncio."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

import httpx

from . import _wire
from ._http import AsyncSender
from ._stream import Frames, Turn
from ._types import (
    Action,
    Context,
    Delta,
    Description,
    EchoError,
    Event,
    Format,
    Message,
    Options,
    Outline,
    Receipt,
    Stored,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncRecord:
    """Record for asyncio, whose docstrings hold here too.

    Connections belong to one event loop, so records do not share them by themselves.
    Use `async with`, or pass the application's own client as `http`.
    """

    def __init__(
        self,
        id: str,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 10,
        http: httpx.AsyncClient | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.id = id
        self._route = _wire.Route("/records/" + _wire.segment(id), url, token, timeout)
        self._sender = AsyncSender(http)
        self._options = options
        self._configured = False
        self._unsettled: str | None = None

    async def __aenter__(self) -> AsyncRecord:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._sender.aclose()

    async def add(self, message: Message | str, *, wait: bool = True) -> Receipt:
        command = _wire.message(message)
        return await self._add(command, command["id"], wait)

    async def add_all(self, messages: Iterable[Message | str], *, wait: bool = True) -> Receipt:
        batch = [_wire.message(m) for m in messages]
        return await self._add({"type": "batch", "messages": batch}, batch[-1]["id"] if batch else None, wait)

    async def configure(self, **options: Unpack[Options]) -> Receipt:
        return await self._do({"type": "configure", "options": options})

    async def pin(self, message_id: str) -> Receipt:
        return await self._do({"type": "pin", "message": message_id})

    async def unpin(self, message_id: str) -> Receipt:
        return await self._do({"type": "unpin", "message": message_id})

    async def restore(self, message_id: str) -> Receipt:
        return await self._do({"type": "restore", "message": message_id})

    async def rewind(self, message_id: str) -> Receipt:
        return await self._do({"type": "rewind", "message": message_id})

    async def remove(self, message_id: str) -> Receipt:
        return await self._do({"type": "remove", "message": message_id})

    async def retry(self, message_id: str, *, tool_context: Mapping[str, Any] | None = None) -> Receipt:
        return await self._do({"type": "retry", **_wire.given(message=message_id, tool_context=tool_context)})

    async def answer(
        self,
        elicitation: str,
        value: object = None,
        *,
        action: Action = "accept",
        tool_context: Mapping[str, Any] | None = None,
    ) -> Receipt:
        fields = _wire.given(elicitation=elicitation, action=action, value=value, tool_context=tool_context)
        return await self._do({"type": "answer", **fields})

    async def cancel(self) -> Receipt:
        return await self._do({"type": "cancel"})

    async def delete(self, *, idle_since: datetime | str | None = None) -> Receipt:
        self._configured, self._unsettled = False, None
        return _wire.receipt(await self._sender.json(self._route.delete(idle_since)))

    async def context(
        self,
        format: Format = "echo",
        *,
        max_tokens: int | None = None,
        q: str | None = None,
        through: str | None = None,
        alternate: bool = False,
        tools: bool = False,
    ) -> Context:
        through, self._unsettled = through or self._unsettled, None
        request = self._route.read(
            "/context",
            format=format,
            max_tokens=max_tokens,
            q=q,
            through=through,
            alternate=alternate or None,
            tools=tools or None,
        )
        return Context(await self._sender.json(request))

    async def turn(
        self,
        message: Message | str,
        format: Format = "echo",
        *,
        max_tokens: int | None = None,
        q: str | None = None,
        alternate: bool = False,
        tools: bool = False,
    ) -> Context:
        """Adds a message and returns the `context` that has it, in one request."""
        request = self._route.turn(
            _wire.message(message),
            context=format,
            max_tokens=max_tokens,
            q=q,
            alternate=alternate or None,
            tools=tools or None,
        )
        await self._configure_once()
        return Context(await self._sender.json(request))

    async def search(self, q: str, k: int | None = None) -> list[Stored]:
        answer = await self._sender.json(self._route.read("/search", q=q, k=k))
        return cast(list[Stored], answer["messages"])

    async def recall(self, archive_id: str) -> Stored:
        return cast(Stored, await self._sender.json(self._route.read("/archive/" + _wire.segment(archive_id))))

    async def lookup(self, call: object) -> Message:
        return _wire.result(await self._sender.json(self._route.post("/lookup", call)))

    async def describe(self) -> Description:
        return cast(Description, await self._sender.json(self._route.read("")))

    async def outline(self, after: int = 0) -> Outline:
        tokens: list[int] = []
        while True:
            page = await self._sender.json(self._route.read("/outline", after=after + len(tokens)))
            tokens += page["tokens"]
            if "next" not in page:
                return Outline(topics=page["topics"], compactions=page["compactions"], tokens=tokens)

    async def messages(self, after: int = 0) -> AsyncGenerator[Stored, None]:
        while True:
            page = await self._sender.json(self._route.read("/messages", after=after))
            for stored in page["messages"]:
                yield stored
            if not (after := page.get("next", 0)):
                return

    async def browser_token(self, ttl: float = 3600, tool_context: Mapping[str, Any] | None = None) -> str:
        answer = await self._sender.json(self._route.post("/tokens", _wire.given(ttl=ttl, tool_context=tool_context)))
        return cast(str, answer["token"])

    def events(self, after: int = 0) -> AsyncGenerator[Event | Delta, None]:
        return self._follow(after, None)

    async def ask(self, message: Message | str) -> AsyncGenerator[Event | Delta, None]:
        command: dict[str, Any] = _wire.message(message) | {"reply": True}
        described = await self._existing()
        turn = Turn(command["id"])
        async with aclosing(self._follow(described["seq"] if described else 0, command)) as updates:
            async for update in updates:
                if turn.wants(update):
                    yield update
                if turn.ended:
                    return

    async def _follow(self, after: int, command: Mapping[str, Any] | None) -> AsyncGenerator[Event | Delta, None]:
        delays: Sequence[float] = _wire.TRIES
        while True:
            response = await self._sender.send(self._route.read("/events", after=after), delays, stream=True)
            delays, frames = _wire.RECONNECTS, Frames()
            async with aclosing(response):
                with suppress(httpx.TransportError):
                    if command:
                        await self._do(command, wait=False)
                        command = None
                    async for chunk in response.aiter_bytes():
                        for update in frames.feed(chunk):
                            after = update.seq if isinstance(update, Event) else after
                            yield update

    async def _add(self, command: Mapping[str, Any], last: str | None, wait: bool) -> Receipt:
        receipt = await self._do(command, wait)
        self._unsettled = None if receipt.settled else last
        return receipt

    async def _do(self, command: Mapping[str, Any], wait: bool = True) -> Receipt:
        await self._configure_once()
        return _wire.receipt(await self._sender.json(self._route.command(command, wait)))

    async def _configure_once(self) -> None:
        if self._options and not self._configured and _wire.differ(self._options, await self._existing()):
            await self._sender.json(self._route.command({"type": "configure", "options": self._options}, False))
        self._configured = True

    async def _existing(self) -> Description | None:
        try:
            return await self.describe()
        except EchoError as error:
            if error.code != "not_found":
                raise
            return None
