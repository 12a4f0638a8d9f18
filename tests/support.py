"""Builders that several test files share."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from looplab import diagnose, shop

ROOT = Path(__file__).parents[1]
CASES = [json.loads(line) for line in (ROOT / "tests/requests.jsonl").read_bytes().splitlines()]
QUESTION = {"role": "user", "content": "Where is order A100?"}


def user(*blocks):
    return {"role": "user", "content": [text(b) if isinstance(b, str) else b for b in blocks]}


def assistant(*blocks):
    return {**user(*blocks), "role": "assistant"}


def text(words):
    return {"type": "text", "text": words}


def use(id="toolu_a", **fields):
    return {"type": "tool_use", "id": id, "name": "get_order", "input": {}, **fields}


def result(id="toolu_a", content="ok", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def request(*messages, **changes):
    return shop.request("", messages=list(messages or [QUESTION]), **changes)


def errors(conversation):
    return [finding for finding in diagnose(conversation) if finding.severity == "error"]


@contextmanager
def loopback(answer):
    """A local server. `answer(body)` gives a status and JSON; yields its URL and what it saw."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append((self.path, self.headers))
            status, reply = answer(json.loads(body or "{}"))
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_CONNECT = do_POST

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
