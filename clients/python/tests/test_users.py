import asyncio
import inspect
import uuid

import httpx
import pytest
from conftest import TOKEN, Blocking

from echo_client import AsyncEcho, Echo, EchoError, Record


@pytest.fixture(params=["sync", "async"])
def connect(request, url):
    loop, made = asyncio.new_event_loop(), []

    def connect(token=TOKEN):
        if request.param == "sync":
            return Echo(url, token=token, timeout=60)
        made.append(Blocking(AsyncEcho(url, token=token, timeout=60), loop))
        return made[-1]

    yield connect
    for echo in made:
        echo.aclose()
    loop.close()


def test_both_kinds_have_the_same_methods():
    def methods(kind):
        return {n: str(inspect.signature(m)) for n, m in vars(kind).items() if not n.startswith("_") and n != "aclose"}

    assert methods(Echo) == methods(AsyncEcho)


def test_a_tenant_remembers_exports_and_erases_a_user(connect, url):
    operator, tenant, user = connect(), uuid.uuid4().hex, "ann/é.\u2028"
    key = operator.create_key(tenant)
    own = connect(key["key"])
    Record("old", url, token=key["key"], user=user, title="At the doctor's").add("I am allergic to penicillin.")
    new = Record("new", url, token=key["key"], user=user, memory=True)
    new.add("Good morning.")
    assert "penicillin" in new.context("openai", q="Which antibiotics can I take?")["messages"][-1]["content"]

    page = own.records(user=user, order="recent", limit=1)
    assert (page["records"][0]["record"], page["total"]) == ("new", 2)
    assert own.records(user=user, order="recent", cursor=page["next"])["records"][0]["title"] == "At the doctor's"
    assert [r["record"] for r in operator.records(q="DOCTOR'S", tenant=tenant)["records"]] == [f"{tenant}:old"]
    assert [m["record"] for m in own.search_user(user, "penicillin")] == ["old"]
    assert operator.search_user(user, "penicillin") == []
    assert [line["user"] for line in operator.export_user(user, tenant=tenant)] == [user] * 2
    with pytest.raises(EchoError, match="empty"):
        own.records(user="")

    with pytest.raises(EchoError, match="another user's"):
        Record("old", url, token=key["key"], user="bob").add("Hello.")

    assert own.erase_user(user) is True
    assert own.export_user(user) == []
    assert operator.set_limits(tenant, streams=3)["limits"] == {"streams": 3}
    assert own.status()["tenant"]["usage"]["messages"] == operator.tenant(tenant)["usage"]["messages"] == 2
    assert tenant in [t["tenant"] for t in operator.tenants()]
    with pytest.raises(EchoError, match="forbidden"):
        own.erase_tenant(tenant)
    assert operator.revoke_key(tenant, key["id"])["id"] == key["id"]
    with pytest.raises(EchoError, match="unauthorized"):
        own.records()


@pytest.mark.parametrize(("retry_after", "waits"), [("2", [0, 2, 2, 2]), ("3600", [0])])
def test_a_request_over_a_limit_is_tried_again_if_that_is_soon(monkeypatch, retry_after, waits):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    refusal = {"headers": {"Retry-After": retry_after}, "json": {"code": "limit", "error": "too many"}}
    http = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(429, **refusal)))
    with pytest.raises(EchoError, match="limit"):
        Echo(http=http).records()
    assert slept == waits
