"""Ping a model."""

import time
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

from surefoot.core.limits import Limits
from surefoot.models.client import Model
from surefoot.models.failures import ModelError
from surefoot.models.hints import hint
from surefoot.runtime.waiting import Waiter, run_blocking


def ping(chat: BaseChatModel | None, timeout: float = 30) -> dict[str, Any]:
    """One request, never retried. The offline model's reply is `fixed`: it proves the install, not a connection."""
    model = Model(chat, Limits(timeout=timeout, max_output_tokens=256))
    request: list[BaseMessage] = [HumanMessage("ping" if model.offline else "Reply with the one word: pong")]
    result: dict[str, Any] = {"model": model.name, "fixed": model.offline}
    started = time.monotonic()
    try:
        reply = run_blocking(model.ask(request, Waiter(blocking=True), timeout))
        result |= {"ok": True, "reply": str(reply.text), **model.usage(request, reply)}
    except ModelError as failure:
        result |= {"ok": False, "error": str(failure), "cure": hint(failure, model.endpoint)}
    return result | {"seconds": round(time.monotonic() - started, 3)}
