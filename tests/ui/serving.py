"""Run an app on a free port of loopback, and speak AG-UI to it."""

import json
import socket
import threading
import uuid
from contextlib import contextmanager

import uvicorn
from langgraph.checkpoint.sqlite import SqliteSaver

from surefoot.errors import UnwritableError


@contextmanager
def served(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(20)


def request(text=None, thread="t", **more):
    messages = [{"id": uuid.uuid4().hex, "role": "user", "content": text}] if text is not None else []
    return {"threadId": thread, "runId": uuid.uuid4().hex, "messages": messages, **more}


def events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: ")]


def resume(finished, payload):
    (pause,) = finished["outcome"]["interrupts"]
    return request(resume=[{"interruptId": pause["id"], "status": "resolved", "payload": payload}])


def fill_the_disk(monkeypatch):
    """From now on a thread's checkpoints cannot be written."""

    def refuse(*args, **options):
        raise UnwritableError("The disk is full.")

    monkeypatch.setattr(SqliteSaver, "put", refuse)
