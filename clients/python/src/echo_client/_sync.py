"""The blocking client. _async.py is the same with `await`, and a test holds them together."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

import httpx

from . import _wire
from ._http import Sender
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


class Record:
    """One conversation. Making one costs nothing, and sends nothing.

    `url` and `token` default to ECHO_URL and ECHO_TOKEN. A command waits `timeout`
    seconds to settle. The options are set before the first command, unless the
    record has them already. Failures are raised as EchoError.
    """

    def __init__(
        self,
        id: str,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 10,
        http: httpx.Client | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.id = id
        self._route = _wire.Route("/records/" + _wire.segment(id), url, token, timeout)
        self._sender = Sender(http)
        self._options = options
        self._configured = False
        self._unsettled: str | None = None

    def add(self, message: Message | str, *, wait: bool = True) -> Receipt:
        """Adds a message. The next `context` has it, whether or not `add` waits."""
        command = _wire.message(message)
        return self._add(command, command["id"], wait)

    def add_all(self, messages: Iterable[Message | str], *, wait: bool = True) -> Receipt:
        """Adds up to 500 messages, all or none."""
        batch = [_wire.message(m) for m in messages]
        return self._add({"type": "batch", "messages": batch}, batch[-1]["id"] if batch else None, wait)

    def configure(self, **options: Unpack[Options]) -> Receipt:
        """Changes options from here on."""
        return self._do({"type": "configure", "options": options})

    def pin(self, message_id: str) -> Receipt:
        """Keeps a message in every context, whole."""
        return self._do({"type": "pin", "message": message_id})

    def unpin(self, message_id: str) -> Receipt:
        """Leaves a pinned or restored message to the rules again."""
        return self._do({"type": "unpin", "message": message_id})

    def restore(self, message_id: str) -> Receipt:
        """Puts an excluded, archived or evicted message back, until `unpin`."""
        return self._do({"type": "restore", "message": message_id})

    def rewind(self, message_id: str) -> Receipt:
        """Takes a message and all later ones out of the conversation. They stay readable."""
        return self._do({"type": "rewind", "message": message_id})

    def remove(self, message_id: str) -> Receipt:
        """Erases a message's text for good."""
        return self._do({"type": "remove", "message": message_id})

    def retry(self, message_id: str, *, tool_context: Mapping[str, Any] | None = None) -> Receipt:
        """Has the agent answer a message again, whose run has failed or was stopped."""
        return self._do({"type": "retry", **_wire.given(message=message_id, tool_context=tool_context)})

    def answer(
        self,
        elicitation: str,
        value: object = None,
        *,
        action: Action = "accept",
        tool_context: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Answers the agent's question. After an invalid answer it stays open."""
        fields = _wire.given(elicitation=elicitation, action=action, value=value, tool_context=tool_context)
        return self._do({"type": "answer", **fields})

    def cancel(self) -> Receipt:
        """Ends the run, and every earlier request for one."""
        return self._do({"type": "cancel"})

    def delete(self, *, idle_since: datetime | str | None = None) -> Receipt:
        """Erases the record. With `idle_since` it raises `not_idle` if the record has been in use since."""
        self._configured, self._unsettled = False, None
        return _wire.receipt(self._sender.json(self._route.delete(idle_since)))

    def context(
        self,
        format: Format = "echo",
        *,
        max_tokens: int | None = None,
        q: str | None = None,
        through: str | None = None,
        alternate: bool = False,
        tools: bool = False,
    ) -> Context:
        """Returns what to send to a model. `q` adds what search finds, inside the budget.

        `alternate` fits a provider's format to chat templates that are strict about roles.
        `tools` adds the definitions of echo_recall and echo_search, whose calls `lookup` answers.
        """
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
        return Context(self._sender.json(request))

    def turn(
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
        self._configure_once()
        return Context(self._sender.json(request))

    def search(self, q: str, k: int | None = None) -> list[Stored]:
        """Returns the best matches among all messages, in the context or not."""
        answer = self._sender.json(self._route.read("/search", q=q, k=k))
        return cast(list[Stored], answer["messages"])

    def recall(self, archive_id: str) -> Stored:
        """Returns the original behind a stub's archive id, or a message's id."""
        return cast(Stored, self._sender.json(self._route.read("/archive/" + _wire.segment(archive_id))))

    def lookup(self, call: object) -> Message:
        """Answers a model's call of echo_recall or echo_search, from this record and its memory alone.

        `call` is as the provider's SDK gives it, and the result is ready for `add`. If the
        model's arguments are wrong, the result says so to the model and has `is_error`.
        """
        return _wire.result(self._sender.json(self._route.post("/lookup", call)))

    def describe(self) -> Description:
        """Returns the topic, the options, the run, the open questions and the totals."""
        return cast(Description, self._sender.json(self._route.read("")))

    def outline(self, after: int = 0) -> Outline:
        """Returns the topics and the compactions, which outlast their events, and the tokens after a position."""
        tokens: list[int] = []
        while True:
            page = self._sender.json(self._route.read("/outline", after=after + len(tokens)))
            tokens += page["tokens"]
            if "next" not in page:
                return Outline(topics=page["topics"], compactions=page["compactions"], tokens=tokens)

    def messages(self, after: int = 0) -> Generator[Stored, None, None]:
        """Yields the originals after a position, page by page."""
        while True:
            page = self._sender.json(self._route.read("/messages", after=after))
            yield from page["messages"]
            if not (after := page.get("next", 0)):
                return

    def browser_token(self, ttl: float = 3600, tool_context: Mapping[str, Any] | None = None) -> str:
        """Returns a token that is good for this record alone, for `ttl` seconds."""
        answer = self._sender.json(self._route.post("/tokens", _wire.given(ttl=ttl, tool_context=tool_context)))
        return cast(str, answer["token"])

    def events(self, after: int = 0) -> Generator[Event | Delta, None, None]:
        """Yields the events after a seq, then new ones and the text of replies, through reconnects."""
        return self._follow(after, None)

    def ask(self, message: Message | str) -> Generator[Event | Delta, None, None]:
        """Sends a message for the agent, and yields what follows, up to `run.finished`.

        Nothing is sent until the iteration begins. On `elicitation.requested`, call
        `answer` and go on. Leaving early does not end the run; `cancel` does.
        """
        command: dict[str, Any] = _wire.message(message) | {"reply": True}
        described = self._existing()
        turn = Turn(command["id"])
        with closing(self._follow(described["seq"] if described else 0, command)) as updates:
            for update in updates:
                if turn.wants(update):
                    yield update
                if turn.ended:
                    return

    def _follow(self, after: int, command: Mapping[str, Any] | None) -> Generator[Event | Delta, None, None]:
        """Sends the command once the stream is open, so that no text of its reply is missed."""
        delays: Sequence[float] = _wire.TRIES
        while True:
            response = self._sender.send(self._route.read("/events", after=after), delays, stream=True)
            delays, frames = _wire.RECONNECTS, Frames()
            with closing(response), suppress(httpx.TransportError):
                if command:
                    self._do(command, wait=False)
                    command = None
                for chunk in response.iter_bytes():
                    for update in frames.feed(chunk):
                        after = update.seq if isinstance(update, Event) else after
                        yield update

    def _add(self, command: Mapping[str, Any], last: str | None, wait: bool) -> Receipt:
        receipt = self._do(command, wait)
        self._unsettled = None if receipt.settled else last
        return receipt

    def _do(self, command: Mapping[str, Any], wait: bool = True) -> Receipt:
        self._configure_once()
        return _wire.receipt(self._sender.json(self._route.command(command, wait)))

    def _configure_once(self) -> None:
        if self._options and not self._configured and _wire.differ(self._options, self._existing()):
            self._sender.json(self._route.command({"type": "configure", "options": self._options}, False))
        self._configured = True

    def _existing(self) -> Description | None:
        try:
            return self.describe()
        except EchoError as error:
            if error.code != "not_found":
                raise
            return None
