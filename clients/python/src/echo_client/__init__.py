"""A client of Echo's gateway. It holds no rules: Echo checks and decides all."""

from ._async import AsyncRecord
from ._echo import AsyncEcho, Echo
from ._lookup import is_lookup
from ._sync import Record
from ._types import (
    Cache,
    Context,
    Delta,
    Description,
    EchoError,
    Event,
    Find,
    Key,
    Message,
    Options,
    Outline,
    Page,
    Receipt,
    Stored,
    Tenant,
    ToolCall,
)

__all__ = [
    "AsyncEcho",
    "AsyncRecord",
    "Cache",
    "Context",
    "Delta",
    "Description",
    "Echo",
    "EchoError",
    "Event",
    "Find",
    "Key",
    "Message",
    "Options",
    "Outline",
    "Page",
    "Receipt",
    "Record",
    "Stored",
    "Tenant",
    "ToolCall",
    "is_lookup",
]
