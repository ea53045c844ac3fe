import asyncio
import contextlib
import inspect
import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from echo_client import AsyncRecord, Record

ROOT = Path(__file__).parents[3]
TOKEN = "a-token-for-these-tests-only-0123456789"


@contextlib.contextmanager
def running(command, ready, env=None, stderr=subprocess.DEVNULL):
    """Runs a program, and gives the match of `ready` in its output."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ECHO_")}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=inherited | (env or {}))
    with process:
        try:
            yield next(filter(None, (re.search(ready, line) for line in process.stdout)))[1]
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    subprocess.run(["go", "build", "-o", folder, "./cmd/echoctl", "./examples/clinic"], cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="session")
def clinic(programs):
    with running([programs / "clinic", "-listen", "127.0.0.1:0"], r"(http://\S+)", stderr=subprocess.STDOUT) as url:
        yield url


@pytest.fixture(scope="session")
def up(programs, clinic):
    @contextlib.contextmanager
    def start(folder, http="127.0.0.1:0"):
        command = [programs / "echoctl", "up", "--dir", folder, "--listen", "127.0.0.1:0", "--http", http]
        command += ["--config", ROOT / "examples/clinic/echo.yaml"]
        with running(command, r"^ready.* http=(\S+)", {"CLINIC_URL": clinic, "ECHO_TOKEN": TOKEN}) as url:
            yield url

    return start


@pytest.fixture(scope="session")
def url(up, tmp_path_factory):
    with up(tmp_path_factory.mktemp("echo")) as url:
        yield url


class Blocking:
    """Lets a test of Record drive an AsyncRecord."""

    def __init__(self, record, loop):
        self.record, self.loop, self.streams = record, loop, []

    def __getattr__(self, name):
        def call(*args, **kwargs):
            result = getattr(self.record, name)(*args, **kwargs)
            return self.each(result) if inspect.isasyncgen(result) else self.loop.run_until_complete(result)

        return call

    def each(self, updates):
        self.streams.append(updates)  # so that the loop closes it, and not the collector
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield self.loop.run_until_complete(anext(updates))


@pytest.fixture(params=["sync", "async"])
def make(request, url):
    """Makes records of either kind. They have one new id, unless given another."""
    loop, made, new = asyncio.new_event_loop(), [], uuid.uuid4().hex

    def make(id=new, url=url, token=TOKEN, **more):
        if request.param == "sync":
            return Record(id, url, token=token, timeout=60, **more)
        made.append(Blocking(AsyncRecord(id, url, token=token, timeout=60, **more), loop))
        return made[-1]

    yield make
    loop.run_until_complete(loop.shutdown_asyncgens())
    for record in made:
        record.aclose()
    loop.close()
