"""Sending a request, and again while that may help."""

from __future__ import annotations

import asyncio
import functools
import os
import ssl
import time
from collections.abc import Sequence
from typing import Any

import httpx

from . import _wire


@functools.cache
def _shared_client(_process: int) -> httpx.Client:
    """A forked child must not use its parent's connections. Each stream holds one."""
    return httpx.Client(limits=httpx.Limits(max_connections=None))


@functools.cache
def _certificates() -> ssl.SSLContext:
    """Loading them is what makes a new client slow."""
    return httpx.create_ssl_context()


class Sender:
    def __init__(self, http: httpx.Client | None) -> None:
        self._http = http

    def json(self, request: httpx.Request, delays: Sequence[float] = _wire.TRIES) -> Any:
        return self.send(request, delays, stream=False).json()

    def send(self, request: httpx.Request, delays: Sequence[float], stream: bool) -> httpx.Response:
        asked = 0.0
        for delay in delays:
            time.sleep(max(delay, asked))
            try:
                response = (self._http or _shared_client(os.getpid())).send(request, stream=stream)
                if response.is_success:
                    return response
                response.read()
                error, asked = _wire.failure(response), _wire.retry_after(response)
            except httpx.TransportError as cause:
                error, asked = _wire.unreachable(request, cause), 0
            if error.code != "unavailable" and not asked:
                break
        raise error


class AsyncSender:
    def __init__(self, http: httpx.AsyncClient | None) -> None:
        self._http = http or httpx.AsyncClient(verify=_certificates())
        self._owns_http = http is None

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def json(self, request: httpx.Request, delays: Sequence[float] = _wire.TRIES) -> Any:
        return (await self.send(request, delays, stream=False)).json()

    async def send(self, request: httpx.Request, delays: Sequence[float], stream: bool) -> httpx.Response:
        asked = 0.0
        for delay in delays:
            await asyncio.sleep(max(delay, asked))
            try:
                response = await self._http.send(request, stream=stream)
                if response.is_success:
                    return response
                await response.aread()
                error, asked = _wire.failure(response), _wire.retry_after(response)
            except httpx.TransportError as cause:
                error, asked = _wire.unreachable(request, cause), 0
            if error.code != "unavailable" and not asked:
                break
        raise error
