"""A client of Echo's gateway. It holds no rules: Echo checks and decides all."""

from ._async import AsyncRecord
from ._sync import Record
from ._types import Context, Delta, Description, EchoError, Event, Message, Options, Receipt, Stored, ToolCall

__all__ = [
    "AsyncRecord",
    "Context",
    "Delta",
    "Description",
    "EchoError",
    "Event",
    "Message",
    "Options",
    "Receipt",
    "Record",
    "Stored",
    "ToolCall",
]
