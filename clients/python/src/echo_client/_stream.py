"""Reads the gateway's server-sent events, with no I/O."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ._types import Delta, EchoError, Event
from ._wire import known


class Frames:
    """Turns one connection's bytes into updates.

    It splits bytes, not text: Python would also end a line at characters such as
    U+0085, which a message may hold.
    """

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> Iterator[Event | Delta]:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                fields = json.loads(line[5:])
                yield Event(**known(Event, fields)) if "seq" in fields else Delta(**known(Delta, fields))


class Turn:
    """Follows one message through a record's updates, until its run has ended."""

    def __init__(self, message: str) -> None:
        self._message = message
        self._accepted = False
        self._seq = 0  # of the acceptance
        self._run: str | None = None
        self.ended = False

    def wants(self, update: Event | Delta) -> bool:
        """Says whether the update is part of the turn. It raises if the turn has failed."""
        if isinstance(update, Delta):
            return update.run == self._run
        kind, data = update.type, update.data
        if not self._accepted and data.get("id") == self._message:
            if kind == "command.rejected":
                raise EchoError(data["code"], data["error"])
            if kind == "message.duplicate":
                raise EchoError("id_conflict", f"message {self._message} was sent before; its reply is in the events")
            self._accepted, self._seq = kind == "message.accepted", update.seq
        if self._accepted and kind == "record.reset" and data["from"] <= self._seq:
            raise EchoError("unavailable", "the store has gone back in time, and has lost the message; send it again")
        if self._accepted and kind == "record.deleted":
            raise EchoError("not_found", "the record was deleted before the reply")
        if self._accepted and kind.startswith("run.") and data["message"] == self._message:
            if kind == "run.failed":
                raise EchoError(data["code"], data["error"])
            self._run, self.ended = data["run"], kind == "run.finished"
        return self._accepted
