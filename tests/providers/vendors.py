"""Scripted loopback servers in the native protocols of Anthropic, Gemini and Ollama, as strict as their documents."""

import hashlib
import json

from tests.server import Fail, Reply, Server, _Handler, _pieces


class Vendor(Server):
    """Plays the same scripts as `Server`. A reply thinks if its `extra` holds `reasoning_content`."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _VendorHandler
        self.root = self.url.removesuffix("/v1")


class _VendorHandler(_Handler):
    def _model(self, body):
        if self.path.endswith("/chat/completions"):
            return super()._model(body)
        vendor = Anthropic if "/messages" in self.path else Ollama if "/api/chat" in self.path else Gemini
        server = self.server
        server.requests.append(body)
        step = server.script[min(len(server.requests), len(server.script)) - 1]
        if problem := vendor.objection(body):
            server.refusals.append(problem)
            step = Fail(400, problem)
        step = step(body) if callable(step) else step
        step = Reply(step) if isinstance(step, str) else step
        if isinstance(step, Fail):
            return self._send(step.status, step.body or json.dumps(vendor.error(step)), headers=step.headers)
        return self._send(200, *vendor.reply(step, body, self.path))


def _events(events, named=False):
    lines = [f"event: {event['type']}\n" * named + f"data: {json.dumps(event)}\n\n" for event in events]
    return "".join(lines), "text/event-stream"


class Anthropic:
    @staticmethod
    def signature(body, count):
        """Thinking is bound to the system prompt, the tools and the earlier messages."""
        bound = [body.get("system"), body.get("tools"), body["messages"][:count]]
        return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()

    @classmethod
    def objection(cls, body):
        if body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]:
            return "max_tokens must be greater than thinking.budget_tokens"
        for count, message in enumerate(body["messages"]):
            if message["role"] != ("user", "assistant")[count % 2]:
                return "roles must alternate"
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block["type"] not in ("text", "image", "thinking", "tool_use", "tool_result"):
                    return f"a block of type {block['type']}"
                if block["type"] == "thinking" and block.get("signature") != cls.signature(body, count):
                    return "thinking that is bound to another conversation"
        return None

    @staticmethod
    def error(fail):
        return {"type": "error", "error": {"type": "api_error", "message": fail.message, **fail.fields}}

    @classmethod
    def reply(cls, reply, body, path):
        content = []
        if "reasoning_content" in reply.extra:
            signature = cls.signature(body, len(body["messages"]))
            content.append({"type": "thinking", "thinking": reply.extra["reasoning_content"], "signature": signature})
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        for call in reply.calls:
            content.append(
                {"type": "tool_use", "id": call["id"], "name": call["name"], "input": json.loads(call["arguments"])}
            )
        ending = {"stop_reason": reply.finish or ("tool_use" if reply.calls else "end_turn"), "stop_sequence": None}
        usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5} | reply.usage_details
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage}
        if not body.get("stream"):
            return json.dumps({**message, "content": content, **ending}), "application/json"

        events = [{"type": "message_start", "message": {**message, "content": []}}]
        for index, block in enumerate(content):
            empty, deltas = cls._streamed(block)
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        if "error" in reply.extra:
            events.append({"type": "error", "error": reply.extra["error"]})
        elif reply.ends:
            events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
        return _events(events, named=True)

    @staticmethod
    def _streamed(block):
        if block["type"] == "text":
            return {"text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        if block["type"] == "tool_use":
            pieces = _pieces(json.dumps(block["input"]))
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in ("thinking", "signature")]
        return {"thinking": "", "signature": ""}, deltas


class Gemini:
    SIGNATURE = "c2lnbmVkIGJ5IEdlbWluaQ=="

    @staticmethod
    def objection(body):
        for message in body["contents"]:
            calls = [part for part in message["parts"] if "functionCall" in part]
            if calls and message is body["contents"][-2] and "thoughtSignature" not in calls[0]:
                return "Function call is missing a thought_signature"
        return None

    @staticmethod
    def error(fail):
        return {"error": {"code": fail.status, "message": fail.message, "status": "FAILED", **fail.fields}}

    @classmethod
    def reply(cls, reply, body, path):
        parts = [{"text": reply.extra["reasoning_content"], "thought": True}] if reply.extra else []
        parts += [{"text": reply.text}] if reply.text else []
        for call in reply.calls:
            asked = {"name": call["name"], "args": json.loads(call["arguments"])}
            parts.append({"functionCall": asked, "thoughtSignature": cls.SIGNATURE})
        usage = {"promptTokenCount": 10, "cachedContentTokenCount": 6, "candidatesTokenCount": 5, "totalTokenCount": 15}
        candidate = {"content": {"role": "model", "parts": parts}}
        if reply.ends:
            candidate["finishReason"] = reply.finish or "STOP"
        whole = {"candidates": [candidate], "usageMetadata": usage}
        if "stream" in path:
            return f"data: {json.dumps(whole)}\n\n", "text/event-stream"
        return json.dumps(whole), "application/json"


class Ollama:
    @staticmethod
    def objection(body):
        return None

    @staticmethod
    def error(fail):
        return {"error": fail.message}

    @staticmethod
    def reply(reply, body, path):
        messages = [{"content": "", "thinking": reply.extra["reasoning_content"]}] if reply.extra else []
        messages += [{"content": piece} for piece in _pieces(reply.text)]
        for call in reply.calls:
            function = {"name": call["name"], "arguments": json.loads(call["arguments"])}
            messages.append({"content": "", "tool_calls": [{"function": function}]})
        lines = [{"model": "m", "message": {"role": "assistant", **message}, "done": False} for message in messages]
        if reply.ends:
            counts = {"prompt_eval_count": 10, "eval_count": 5, "done_reason": reply.finish or "stop"}
            lines.append({"model": "m", "message": {"role": "assistant", "content": ""}, "done": True, **counts})
        return "".join(f"{json.dumps(line)}\n" for line in lines), "application/x-ndjson"
