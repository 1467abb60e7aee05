"""A scripted OpenAI-compatible server on loopback, as strict about histories as real ones."""

import itertools
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count()


def wire_call(name, arguments, call_id=...):
    """`arguments` goes on the wire as it is."""
    return {"name": name, "arguments": arguments, "id": f"call_{next(_ids)}" if call_id is ... else call_id}


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)
    finish: str | None = None
    usage: tuple | None = (10, 5)
    extra: dict = field(default_factory=dict)  # more fields of a Chat message
    ends: bool = True  # False breaks a stream off
    commentary: str | None = None  # a message before the answer, on Responses
    deltas: list = field(default_factory=list)  # further chunks of a Chat stream
    usage_details: dict = field(default_factory=dict)


def calling(name, /, **args):
    return Reply(calls=[wire_call(name, json.dumps(args))])


@dataclass
class Fail:
    status: int
    message: str = "failed"
    fields: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    body: str | None = None


KEEP_ALIVE, HANG_UP = object(), object()


class Server(ThreadingHTTPServer):
    """The last step of the script is repeated. A step may be a function of the request."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.script, self.requests, self.refusals, self.times, self.embedded = [], [], [], [], []
        self.embed = lambda texts: Fail(501, "no embeddings here")

    def play(self, *steps):
        self.script, self.requests, self.times = list(steps), [], []

    def results(self, request=-1):
        """The tool results in a request."""
        return [text for kind, _, text in history(self.requests[request]) if kind == "result"]

    def sent(self, request=-1):
        return json.dumps(self.requests[request], ensure_ascii=False)


def history(body):
    """(kind, call id, text) for each item, in either API."""
    for item in body.get("messages") or body["input"]:
        if item.get("role") == "tool":
            yield "result", item["tool_call_id"], item["content"]
        elif item.get("type") == "function_call_output":
            yield "result", item["call_id"], item["output"]
        elif item.get("type") == "function_call":
            yield "call", item["call_id"], item["arguments"]
        elif item.get("type") != "reasoning":
            if item.get("content") or not item.get("tool_calls"):
                yield item["role"], None, item.get("content")
            for call in item.get("tool_calls") or ():
                yield "call", call["id"], call["function"]["arguments"]


def objection(body):
    seen, waiting = set(), set()
    roles = " ".join(message["role"] for message in body.get("messages", ()))
    if re.search("tool user|(user|assistant|tool) system", roles):
        return f"the roles {roles}"
    for kind, call_id, text in history(body):
        if kind == "call":
            if not call_id or call_id in seen:
                return "an empty or repeated call id"
            try:
                assert isinstance(json.loads(text), dict)
            except (ValueError, TypeError, AssertionError):
                return "arguments that are no JSON object"
            seen.add(call_id)
            waiting.add(call_id)
        elif kind == "result":
            if call_id not in waiting:
                return "a result with no call"
            waiting.remove(call_id)
        elif waiting:
            return "an unanswered call"
        elif not text:
            return "an empty message"
    names = [tool.get("function", tool)["name"] for tool in body.get("tools", ())]
    if not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names):
        return "an illegal tool name"
    return "an unanswered call" if waiting else None


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(OSError):
            (self._embeddings if self.path.endswith("/embeddings") else self._model)(body)

    def _embeddings(self, body):
        vectors = self.server.embed(body["input"])
        if isinstance(vectors, Fail):
            return self._fail(vectors)
        self.server.embedded += body["input"]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return self._send(200, json.dumps({"data": data[::-1]}))

    def _model(self, body):
        server = self.server
        server.requests.append(body | {"path": self.path, "authorization": self.headers["Authorization"]})
        server.times.append(time.monotonic())
        step = server.script[min(len(server.requests), len(server.script)) - 1]
        if problem := objection(body):
            server.refusals.append(problem)
            step = Fail(400, problem)
        step = step(body) if callable(step) else step
        step = Reply(step) if isinstance(step, str) else step
        is_chat = self.path.endswith("/chat/completions")
        if step is KEEP_ALIVE:
            self._send(200, "", "text/event-stream" if body.get("stream") else "application/json")
            for _ in range(600):
                self.wfile.write(b"\n")
                time.sleep(0.05)
        elif isinstance(step, Fail):
            self._fail(step)
        elif step is HANG_UP:
            return
        elif body.get("stream"):
            events = list(_chat_events(step) if is_chat else _response_events(step))
            lines = [f"data: {json.dumps(event)}\n\n" for event in (events if step.ends else events[:2])]
            self._send(200, "".join(lines) + "data: [DONE]\n\n" * (is_chat and step.ends), "text/event-stream")
        else:
            self._send(200, json.dumps(_chat(step) if is_chat else _response(step)))

    def _fail(self, fail):
        body = json.dumps({"error": {"message": fail.message, **fail.fields}}) if fail.body is None else fail.body
        self._send(fail.status, body, headers=fail.headers)

    def _send(self, status, text, kind="application/json", headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


def _pieces(text):
    return [text[n : n + 5] for n in range(0, len(text), 5)] if isinstance(text, str) else [text] * (text is not None)


def _chat(reply):
    message = {"role": "assistant", "content": reply.text, **reply.extra}
    if reply.calls:
        message["tool_calls"] = [
            {"id": c["id"], "type": "function", "function": {"name": c["name"], "arguments": c["arguments"]}}
            | c.get("extra", {})
            for c in reply.calls
        ]
    finish = ("tool_calls" if reply.calls else "stop") if reply.finish is None else reply.finish or None
    body = {"id": "c", "model": "m", "choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    if reply.usage:
        sent, written = reply.usage
        body["usage"] = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        body["usage"] |= reply.usage_details
    return body


def _chat_events(reply):
    def chunk(delta, finish=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return {"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": choices}

    yield chunk({"role": "assistant", **reply.extra})
    yield from map(chunk, reply.deltas)
    yield from (chunk({"content": piece}) for piece in _pieces(reply.text))
    for index, call in enumerate(reply.calls):
        start = {"index": index, "id": call["id"], "type": "function", "function": {"name": call["name"]}}
        yield chunk({"tool_calls": [start | call.get("extra", {})]})
        for piece in _pieces(call["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    whole = _chat(reply)
    yield chunk({}, whole["choices"][0]["finish_reason"])
    if reply.usage:
        yield {"id": "c", "model": "m", "choices": [], "usage": whole["usage"]}


def _response(reply):
    output = []
    if "reasoning_content" in reply.extra:
        output.append({"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": [], "encrypted_content": "sealed"})
    if reply.commentary:
        part = {"type": "output_text", "text": reply.commentary, "annotations": []}
        output.append({"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": [part]})
        output[-1]["phase"] = "commentary"
    if reply.text or "refusal" in reply.extra:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        part = {"type": "refusal", **reply.extra} if "refusal" in reply.extra else part
        output.append({"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": [part]})
        output[-1] |= {"phase": "final_answer"} if reply.commentary else {}
    for call in reply.calls:
        item = {"type": "function_call", "id": f"fc_{next(_ids)}", "call_id": call["id"], "name": call["name"]}
        output.append(item | {"arguments": call["arguments"]})
    body = {"id": f"resp_{next(_ids)}", "object": "response", "model": "m", "status": "completed", "output": output}
    if reply.finish in ("length", "content_filter", "max_messages"):
        reason = "max_output_tokens" if reply.finish == "length" else reply.finish
        body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if reply.usage:
        sent, written = reply.usage
        body["usage"] = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
    return body


def _response_events(reply):
    whole = _response(reply)
    yield {"type": "response.created", "response": whole | {"output": [], "status": "in_progress", "usage": None}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield {"type": "response.output_item.added", "item": item | empty, **at}
        if item["type"] == "function_call":
            for piece in _pieces(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **at}
        elif item["type"] == "message" and "refusal" in reply.extra:
            yield {"type": "response.refusal.done", **reply.extra, **at}
        elif item["type"] == "message":
            for piece in _pieces(item["content"][0]["text"]):
                yield {"type": "response.output_text.delta", "delta": piece, **at}
            yield {"type": "response.output_text.done", "text": item["content"][0]["text"], **at}
        yield {"type": "response.output_item.done", "item": item, **at}
    yield {"type": f"response.{whole['status']}", "response": whole}
