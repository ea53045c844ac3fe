"""What is about no one record: the list, users and tenants."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, cast

import httpx

from . import _wire
from ._http import AsyncSender, Sender
from ._types import Find, Key, Order, Page, Tenant

_ONCE = (0,)  # a second try would make a second key


class _Requests:
    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self.route = _wire.Route("", url, token, timeout)
        self._timeout = timeout

    def user(self, method: str, user: str, path: str, **params: str | float | None) -> httpx.Request:
        return self.route.request(method, f"/users/{_wire.segment(user)}{path}", params)

    def tenant(self, method: str, tenant: str, path: str, body: Mapping[str, Any] | None = None) -> httpx.Request:
        return self.route.request(method, f"/tenants/{_wire.segment(tenant)}{path}", {}, body)

    def erase_user(self, user: str, tenant: str | None) -> httpx.Request:
        return self.user("DELETE", user, "", tenant=tenant, timeout=self._wait())

    def erase_tenant(self, tenant: str) -> httpx.Request:
        return self.route.request("DELETE", f"/tenants/{_wire.segment(tenant)}", {"timeout": self._wait()})

    def _wait(self) -> float:
        return min(self._timeout, 25)  # the longest that the gateway waits


def _lines(response: httpx.Response) -> list[dict[str, Any]]:
    return [json.loads(line) for line in response.content.splitlines()]


class Echo:
    """A gateway. `url`, `token` and `http` are as for Record, and an erasure waits `timeout` seconds.

    With a tenant's key all is within that tenant. The operator names one with `tenant`.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, timeout: float = 10, http: httpx.Client | None = None
    ) -> None:
        self._make = _Requests(url, token, timeout)
        self._sender = Sender(http)

    def records(
        self,
        *,
        q: str | None = None,
        user: str | None = None,
        tenant: str | None = None,
        order: Order | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page:
        """Returns a page of records. `q` matches any part of the id, the title or the topic."""
        request = self._make.route.records(q, user, tenant, order, cursor, limit)
        return cast(Page, self._sender.json(request))

    def search_user(self, user: str, q: str, k: int | None = None, *, tenant: str | None = None) -> list[Find]:
        """Returns the best matches in all of a user's records."""
        answer = self._sender.json(self._make.user("GET", user, "/search", q=q, k=k, tenant=tenant))
        return cast(list[Find], answer["messages"])

    def export_user(self, user: str, *, tenant: str | None = None) -> list[dict[str, Any]]:
        """Returns all of a user's messages, each as a line of a transcript."""
        request = self._make.user("GET", user, "/export", tenant=tenant)
        return _lines(self._sender.send(request, _wire.TRIES, stream=False))

    def erase_user(self, user: str, *, tenant: str | None = None) -> bool:
        """Erases all of a user's records. False says that this goes on; call again to see it end."""
        return cast(bool, self._sender.json(self._make.erase_user(user, tenant))["erased"])

    def status(self) -> dict[str, Any]:
        """Returns what waits and which roles run; for a tenant's key also its limits and usage."""
        return cast(dict[str, Any], self._sender.json(self._make.route.read("/status")))

    def tenants(self) -> list[Tenant]:
        """Lists the tenants. This and the methods below are the operator's."""
        return cast(list[Tenant], self._sender.json(self._make.route.read("/tenants"))["tenants"])

    def tenant(self, tenant: str) -> Tenant:
        """Returns a tenant's keys, limits and usage."""
        return cast(Tenant, self._sender.json(self._make.tenant("GET", tenant, "")))

    def create_key(self, tenant: str) -> Key:
        """Makes a key, and the tenant if need be. Its secret, `key`, is given this once."""
        return cast(Key, self._sender.json(self._make.tenant("POST", tenant, "/keys"), _ONCE))

    def revoke_key(self, tenant: str, key_id: str) -> Key:
        """Ends a key, with its streams and record tokens, within five seconds."""
        return cast(Key, self._sender.json(self._make.tenant("DELETE", tenant, "/keys/" + _wire.segment(key_id))))

    def set_limits(self, tenant: str, *, requests_per_second: float = 0, streams: int = 0) -> Tenant:
        """Replaces a tenant's limits. 0 is the gateway's default."""
        limits = {"requests_per_second": requests_per_second, "streams": streams}
        return cast(Tenant, self._sender.json(self._make.tenant("PUT", tenant, "/limits", limits)))

    def erase_tenant(self, tenant: str) -> bool:
        """Revokes a tenant's keys and erases its records. The result is that of `erase_user`."""
        return cast(bool, self._sender.json(self._make.erase_tenant(tenant))["erased"])


class AsyncEcho:
    """Echo for asyncio, whose docstrings hold here too. Use `async with`, or pass a client as `http`."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 10,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._make = _Requests(url, token, timeout)
        self._sender = AsyncSender(http)

    async def __aenter__(self) -> AsyncEcho:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._sender.aclose()

    async def records(
        self,
        *,
        q: str | None = None,
        user: str | None = None,
        tenant: str | None = None,
        order: Order | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page:
        request = self._make.route.records(q, user, tenant, order, cursor, limit)
        return cast(Page, await self._sender.json(request))

    async def search_user(self, user: str, q: str, k: int | None = None, *, tenant: str | None = None) -> list[Find]:
        answer = await self._sender.json(self._make.user("GET", user, "/search", q=q, k=k, tenant=tenant))
        return cast(list[Find], answer["messages"])

    async def export_user(self, user: str, *, tenant: str | None = None) -> list[dict[str, Any]]:
        request = self._make.user("GET", user, "/export", tenant=tenant)
        return _lines(await self._sender.send(request, _wire.TRIES, stream=False))

    async def erase_user(self, user: str, *, tenant: str | None = None) -> bool:
        return cast(bool, (await self._sender.json(self._make.erase_user(user, tenant)))["erased"])

    async def status(self) -> dict[str, Any]:
        return cast(dict[str, Any], await self._sender.json(self._make.route.read("/status")))

    async def tenants(self) -> list[Tenant]:
        return cast(list[Tenant], (await self._sender.json(self._make.route.read("/tenants")))["tenants"])

    async def tenant(self, tenant: str) -> Tenant:
        return cast(Tenant, await self._sender.json(self._make.tenant("GET", tenant, "")))

    async def create_key(self, tenant: str) -> Key:
        return cast(Key, await self._sender.json(self._make.tenant("POST", tenant, "/keys"), _ONCE))

    async def revoke_key(self, tenant: str, key_id: str) -> Key:
        return cast(Key, await self._sender.json(self._make.tenant("DELETE", tenant, "/keys/" + _wire.segment(key_id))))

    async def set_limits(self, tenant: str, *, requests_per_second: float = 0, streams: int = 0) -> Tenant:
        limits = {"requests_per_second": requests_per_second, "streams": streams}
        return cast(Tenant, await self._sender.json(self._make.tenant("PUT", tenant, "/limits", limits)))

    async def erase_tenant(self, tenant: str) -> bool:
        return cast(bool, (await self._sender.json(self._make.erase_tenant(tenant)))["erased"])
