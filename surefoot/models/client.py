"""One model call under a deadline, for any LangChain chat model."""

import copy
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import RunnableBinding
from langchain_core.runnables.config import merge_configs, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM
from pydantic import SecretStr

from surefoot.core.errors import InputError
from surefoot.core.limits import Limits
from surefoot.core.report import Usage
from surefoot.core.secrets import possible_start, protect, protect_environment, redact
from surefoot.core.settings import Endpoint
from surefoot.core.text import estimate_tokens
from surefoot.models.failures import ModelError, classify
from surefoot.models.markup import Gate
from surefoot.models.names import resolve
from surefoot.models.offline.model import OfflineModel
from surefoot.models.replies import clean_reply, finish_reason
from surefoot.runtime.waiting import CancelError, Waiter

TOKENS_A_MESSAGE = 4


def message_tokens(message: BaseMessage) -> int:
    text = message.content if isinstance(message.content, str) else message.text  # which is ten times slower
    for call in vars(message).get("tool_calls", ()):
        text += f"{call['name']}{call['args']}"
    return TOKENS_A_MESSAGE + estimate_tokens(text)


class Model:
    """A chat model with its tools bound and its output capped."""

    def __init__(
        self,
        model: BaseChatModel | str | None,
        limits: Limits,
        schemas: Sequence[dict[str, Any]] = (),
        names: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`names` maps each tool's own name to the one that the model sees. `settings` are bound with the tools."""
        self.given = resolve(model)
        chat: Any = self.given
        options, config = {}, {}
        if isinstance(chat, RunnableBinding):
            chat, options, config = chat.bound, dict(chat.kwargs), dict(chat.config)
        openai = sys.modules.get("langchain_openai.chat_models.base")  # slow to import, and loaded if it matters
        self._http = bool(openai and isinstance(chat, openai.BaseChatOpenAI))
        self._chat, self._cap = _capped(chat, limits.max_output_tokens)
        if self._http:
            self._chat = _without_sdk_retries(self._chat)
            options.setdefault("timeout", limits.timeout + 1)  # frees the connection after the deadline
        settings = dict(settings or {})
        if self._http and "response_format" in settings and not chat.use_responses_api:
            schemas, settings = _with_chat_format(chat, schemas, settings)
        if not schemas:
            options |= settings
        try:
            bound = self._chat.bind_tools(list(schemas), **settings) if schemas else self._chat
        except NotImplementedError:
            raise InputError(f"{type(chat).__name__} cannot call tools. Use another model, or pass tools=[].") from None
        bound = bound.bind(**options) if options else bound
        self._bound = bound.with_config(config) if config else bound
        self._names = names or {}
        self._schema_tokens = estimate_tokens(json.dumps(schemas, ensure_ascii=False, default=str)) if schemas else 0
        self._async = any(
            getattr(type(chat), method, None) is not getattr(BaseChatModel, method)
            for method in ("_agenerate", "_astream")
        )
        self.offline = isinstance(chat, OfflineModel)
        self.name = str(getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__)
        self.endpoint: Endpoint = getattr(chat, "surefoot_endpoint", None) or Endpoint(
            "", self.name, None, "", "", "the model's api_key", "the model's name", "the model's base_url"
        )
        protect_environment()
        for value in vars(chat).values():
            protect(value.get_secret_value() if isinstance(value, SecretStr) else None)

    async def ask(
        self, request: list[BaseMessage], wait: Waiter, seconds: float, show: Callable[[str], None] | None = None
    ) -> AIMessage:
        """Return the clean reply, or raise `ModelError` or `CancelError`. `show` gets its text as it is written."""
        listener = _Listener(Gate({*self._names, *self._names.values()}), show)
        # The tag keeps the raw tokens, thinking included, out of LangGraph's message stream.
        config = merge_configs(var_child_runnable_config.get(), {"callbacks": [listener], "tags": [TAG_NOSTREAM]})
        prompt = ChatPromptValue.model_construct(messages=request)  # of a list, each message would be checked again
        try:
            message = await wait.call(
                seconds,
                lambda: self._bound.invoke(prompt, config),
                (lambda: self._bound.ainvoke(prompt, config)) if self._async else None,
            )
            if self._http and listener.chunks and not finish_reason(message):
                raise ModelError("transient", "the stream ended before the reply did")
            if finish_reason(message) & {"error", "insufficient_system_resource", "network_error", "abort"}:
                raise ModelError("transient", "the server broke off the reply")
            taken = {old.tool_call_id for old in request if old.type == "tool"}  # type: ignore[attr-defined]
            return clean_reply(
                message, listener.chunks, names=self._names, taken_ids=taken, max_output_tokens=self._cap
            )
        except CancelError:
            raise
        except Exception as error:
            failure = classify(error, http=self._http)
            if failure.kind == "invalid" and hasattr(self._chat, "adapt_to") and self._chat.adapt_to(str(error)):
                failure.kind = "transient"
            raise failure from None
        finally:
            listener.abandoned = True

    def input_tokens(self, request: Sequence[BaseMessage]) -> int:
        """An estimate of what sending `request` would cost."""
        return 0 if self.offline else self._schema_tokens + sum(map(message_tokens, request))

    def usage(self, request: Sequence[BaseMessage], reply: AIMessage) -> Usage:
        """The provider's counts, or estimates where it gave none."""
        counts = reply.usage_metadata
        if counts and (counts["input_tokens"] or counts["output_tokens"] or self.offline):
            tokens, estimated = (counts["input_tokens"], counts["output_tokens"]), False
        else:
            thinking = estimate_tokens(str(reply.additional_kwargs.get("reasoning_content", "")))
            tokens, estimated = (self.input_tokens(request), message_tokens(reply) + thinking), True
        return {"model": self.name, "input_tokens": tokens[0], "output_tokens": tokens[1], "estimated": estimated}


class _Abandoned(BaseException):
    """Ends a stream that nobody waits for. LangChain would log and swallow an ordinary exception."""


class _Listener(BaseCallbackHandler):
    run_inline = True

    def __init__(self, gate: Gate, show: Callable[[str], None] | None) -> None:
        self.gate, self.show = gate, show
        self.chunks: list[AIMessageChunk] = []
        self.abandoned = False
        self._held = ""

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain would write the whole request out as text, for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        if self.abandoned:
            raise _Abandoned
        if isinstance(piece := getattr(chunk, "message", None), AIMessageChunk):
            self.chunks.append(piece)
            token = piece.text
        if not self.show or not isinstance(token, str):
            return
        text = redact(self._held + self.gate.feed(token))
        end = possible_start(text)  # a key may come a few characters at a time
        self._held = text[end:]
        if end:
            self.show(text[:end])


def _with_chat_format(
    chat: Any, schemas: Sequence[dict[str, Any]], settings: dict[str, Any]
) -> tuple[Sequence[dict[str, Any]], dict[str, Any]]:
    """Given a `response_format`, OpenAI's SDK parses a Chat Completions reply itself, and takes only strict tools."""
    if chat.use_responses_api is None:  # LangChain picks the API later, so the tools are made strict, as it does
        return [copy.deepcopy(schema.get("function", schema)) for schema in schemas], {**settings, "strict": True}
    body = {**(chat.extra_body or {}), "response_format": settings.pop("response_format")}
    return schemas, {**settings, "extra_body": body}


def _capped(chat: Any, cap: int | None) -> tuple[Any, int | None]:
    """Apply the lower of the run's cap and the model's own, under whichever name its class uses."""
    for field in ("max_tokens", "max_output_tokens", "num_predict"):
        if field in getattr(type(chat), "model_fields", ()):
            own = getattr(chat, field)
            if cap is None or (own is not None and 0 < own <= cap):
                return chat, own
            return chat.model_copy(update={field: cap}), cap
    return chat, None


def _without_sdk_retries(chat: Any) -> Any:
    """Retries belong to the graph, where they can be seen and counted. A `max_retries` that the user set stays."""
    update: dict[str, Any] = {}
    for root, resource in (("root_client", "client"), ("root_async_client", "async_client")):
        if chat.max_retries is None and (client := getattr(chat, root)) is not None:
            client = client.with_options(max_retries=0)
            update |= {root: client, resource: client.chat.completions}
    return chat.model_copy(update=update) if update else chat
