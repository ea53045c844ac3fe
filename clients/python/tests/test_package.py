import json
import os
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ROOT, TOKEN

from echo_client import Record


def test_the_wheel_has_the_package_and_its_types(tmp_path):
    pytest.importorskip("hatchling")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT / "clients/python",
        check=True,
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert "echo_client/py.typed" in zipfile.ZipFile(wheel).namelist()
    subprocess.run([sys.executable, "-c", "import echo_client"], env={"PYTHONPATH": str(wheel)}, check=True)


@pytest.fixture
def model():
    """An OpenAI-compatible server that says how many messages it got."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"role": "assistant", "content": f"I got {len(request['messages'])}.", "refusal": None}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": reply}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_openai_example(url, model):
    pytest.importorskip("openai")
    env = os.environ | {"ECHO_URL": url, "ECHO_TOKEN": TOKEN, "PYTHONPATH": str(ROOT / "clients/python/src")}
    env |= {"OPENAI_BASE_URL": model, "OPENAI_API_KEY": "none"}
    example = [sys.executable, ROOT / "examples/python/openai_loop.py"]
    printed = subprocess.check_output(example, input="I have a cough.\nIt began on Monday.\n", env=env, text=True)
    stored = list(Record("openai-loop", url, token=TOKEN).messages())
    assert [m["role"] for m in stored] == ["user", "assistant"] * 2
    assert stored[-1]["format"] == "openai" and printed == "I got 1.\nI got 3.\n"
