"""A loopback proxy in front of any Chat Completions endpoint. It counts tokens, and keeps every reply on disk."""

import hashlib
import json
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from benchmarks.common import read_lines


class Proxy(ThreadingHTTPServer):
    """A request that was made before is answered from the file, so a benchmark resumes where it stopped."""

    def __init__(self, upstream: str, cache: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.cache, self.tokens, self.requests = cache, 0, 0
        self.replies = {line["key"]: line["reply"] for line in read_lines(cache)} if cache.exists() else {}
        key = os.environ.get("OPENAI_API_KEY", "none")
        self.client = httpx2.Client(base_url=upstream, headers={"Authorization": f"Bearer {key}"}, timeout=900)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, body: dict) -> tuple[int, dict]:
        if "max_completion_tokens" in body:  # local servers read only the older name
            body["max_tokens"] = body.pop("max_completion_tokens")
        key = _key(body)
        if key not in self.replies:
            response = self.client.post("chat/completions", json=body)
            if response.is_error:
                return response.status_code, {"error": {"message": response.text}}
            self.replies[key] = response.json()
            with self.cache.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"key": key, "reply": self.replies[key]}) + "\n")
        reply = self.replies[key]
        for call in reply["choices"][0]["message"].get("tool_calls") or ():
            call["id"] = f"call_{uuid.uuid4().hex[:8]}"
        self.requests += 1
        self.tokens += reply["usage"]["total_tokens"]
        return 200, reply


def _key(body: dict) -> str:
    """Call ids are random, so they are left out."""

    def without_ids(fields: dict) -> dict:
        return {
            name: value for name, value in fields.items() if name not in ("tool_call_id", "id") or not _is_id(value)
        }

    plain = json.loads(json.dumps(body), object_hook=without_ids)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _is_id(value: object) -> bool:
    return isinstance(value, str) and value.startswith("call_")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        status, reply = self.server.reply_to(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())
