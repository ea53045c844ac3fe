"""A client of Echo's gateway. It holds no rules: Echo checks and decides all."""

from ._async import AsyncRecord
from ._lookup import is_lookup
from ._sync import Record
from ._types import Cache, Context, Delta, Description, EchoError, Event, Message, Options, Receipt, Stored, ToolCall

__all__ = [
    "AsyncRecord",
    "Cache",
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
    "is_lookup",
]
