"""Writes the data of format 1 that the tests of the upgrade open.

    python3 make.py ECHOCTL

ECHOCTL is built from the release of that format, commit 8f0b7d6. nats-server and
redis-server must be on the PATH. Each archive has the folder of `echoctl up`, and in
reads.json what that release answered. redis.zip also has Redis's snapshot.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FERRY = "The harbour ferry to Oban leaves every hour and takes bicycles on board. " * 14
CALL = {"id": "c1", "name": "seats", "arguments": {"to": "Oban"}}
RESULT_AND_TEXT = [
    {"type": "tool_result", "tool_use_id": "c1", "content": "Seat 14C is free."},
    {"type": "text", "text": "My loyalty number is LX5521."},
]
COMMANDS: dict[str, list[Json]] = {
    "trip": [
        {"type": "configure", "id": "setup", "options": {"capacity": 5, "keep_recent": 1}},
        {"id": "rules", "role": "system", "text": "Be brief."},
        {"id": "passport", "text": "I need a ferry to Oban. My passport is ZX9912345."},
        {"id": "when", "role": "assistant", "text": "Which day is the ferry to Oban for?"},
        {"id": "day", "text": "The ferry on Friday.", "metadata": {"a": 1.0, "b": 2**62 + 1}},
        {"id": "stray", "text": "What is a good recipe for pizza dough?"},
        {"id": "long", "text": FERRY},
        {"type": "pin", "message": "day"},
        {"id": "call", "role": "assistant", "tool_calls": [CALL]},
        {"id": "x", "format": "anthropic", "raw": {"role": "user", "content": RESULT_AND_TEXT}},
        {"id": "oops", "text": "Is the ferry to Oban wet?"},
        {"type": "remove", "message": "oops"},
        {"id": "passport", "text": "Another text."},
        {"id": "dog", "text": "Can my dog come on the ferry to Oban?"},
        {"id": "yes", "role": "assistant", "text": "Dogs may come on the ferry."},
    ],
    "clinic": [
        {"type": "configure", "options": {"topic": "NSIMT"}},
        {"id": "illness", "text": "Sarcoidosis clinic appointment"},
        {"id": "monday", "text": "Is the clinic open on Monday?"},
    ],
    "gone": [{"text": "Forget this."}, {"type": "delete", "id": "end"}],
    "waiting": [{"id": "ask", "text": "Book me a table.", "reply": True}],
}
READS = ["", "/messages", "/context", "/context?format=anthropic", "/search?q=ferry"]
LATE = b'{"id":"late","text":"Does the ferry to Oban have a cafe?"}'


class Model(BaseHTTPRequestHandler):
    """Answers every request with a question to the user."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        question = {"component": "pills", "text": "Where?", "options": ["inside", "outside"]}
        function = {"name": "elicit_selection", "arguments": json.dumps(question)}
        delta = {"tool_calls": [{"index": 0, "id": "q", "type": "function", "function": function}]}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls"}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def request(url: str, command: Json | None = None) -> Any:
    try:
        with urllib.request.urlopen(url, command and json.dumps(command).encode()) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def converse(echoctl: str, folder: Path, model: str, flags: list[str]) -> None:
    agent = {
        "model": {"provider": "openai", "model": "m", "base_url": model},
        "tools": ["elicit_selection"],
    }
    century = "876000h"
    streams = {"partitions": 2, "events_age": century, "rejected_age": century}
    config = folder.parent / "echo.yaml"
    config.write_text(json.dumps({"streams": streams, "agents": {"default": agent}}))
    command = [echoctl, "up", "--json", "--dir", str(folder), "--config", str(config)]
    command += ["--table", "none", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as up:
        assert up.stdout
        records = json.loads(up.stdout.readline())["http"] + "/v1/records/"
        for record, commands in COMMANDS.items():
            for one in commands:
                request(f"{records}{record}/commands?wait=true", one)
        time.sleep(2)
        paths = [record + read for record in COMMANDS for read in READS]
        reads = {path: request(records + path) for path in paths}
        (folder / "reads.json").write_text(json.dumps(reads))
        up.terminate()


def leave_a_command(folder: Path) -> None:
    """Stores a command that no ingest has taken."""
    port = free_port()
    command = ["nats-server", "-js", "-sd", str(folder), "-a", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command) as server:
        time.sleep(1)
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"CONNECT {}\r\nPUB echo.in.late %d\r\n%s\r\n" % (len(LATE), LATE))
            time.sleep(1)
        server.terminate()


def main(echoctl: str) -> None:
    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    model_url = f"http://127.0.0.1:{model.server_port}"
    for store in ["bolt", "redis"]:
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(parent) / "data"
            folder.mkdir()
            if store == "bolt":
                converse(echoctl, folder, model_url, [])
            else:
                port = free_port()
                command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port)]
                with subprocess.Popen([*command, "--dir", str(folder)]) as redis:
                    converse(echoctl, folder, model_url, ["--redis", f"redis://127.0.0.1:{port}"])
                    redis.terminate()
            leave_a_command(folder)
            shutil.make_archive(str(Path(__file__).parent / store), "zip", folder)


if __name__ == "__main__":
    main(sys.argv[1])
