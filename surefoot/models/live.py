"""The live chat model: langchain-openai, with what compatible providers need.

This is the only module that uses private names of langchain-openai.
"""

from functools import cache
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import Field, PrivateAttr

from surefoot.models import extra_fields
from surefoot.models.blocks import blocks_of
from surefoot.models.extra_fields import THINKING
from surefoot.models.wire import client_options, with_repairs
from surefoot.settings import Endpoint, chat_endpoint

# Parameters that some server refuses or demands, by the name that its error message mentions.
_NEGOTIABLE = ("max_completion_tokens", "stream_options", "enable_thinking")


def chat_model(
    model: str | None = None,
    *,
    base_url: str | None = None,
    provider: str | None = None,
    api: str | None = None,
    api_key: str | None = None,
    **options: Any,
) -> ChatOpenAI:
    """Make the live model. What is not given here is taken from the settings.

    Args:
        model: The model's name.
        base_url: The address of any OpenAI-compatible endpoint.
        provider: "openai" or "deepseek". It decides which settings are read.
        api: "chat" or "responses". By default, only OpenAI's own endpoint gets the second.
        api_key: The key. An endpoint on loopback needs none.
        options: Further arguments of `ChatOpenAI`.
    """
    return model_at(chat_endpoint(model, base_url=base_url, provider=provider, api=api, api_key=api_key), **options)


def model_at(endpoint: Endpoint, **options: Any) -> ChatOpenAI:
    # Left to itself, LangChain picks the API from the model's name, also on servers that have only one.
    fixed: dict[str, Any] = {
        "use_responses_api": endpoint.api == "responses",
        "stream_usage": True,
        "require_finish_signal": True,
    }
    options = client_options(endpoint) | fixed | options
    for name in ("http_client", "http_async_client"):
        options[name] = with_repairs(options[name])
    return CompatibleChat(surefoot_endpoint=endpoint, **options)


class KeepsFields(BaseChatOpenAI):
    """Keeps the fields that a Chat Completions server adds to a reply, and sends them back."""

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        messages = self._convert_input(input_).to_messages()
        payload: dict[str, Any] = super()._get_request_payload(messages, stop=stop, **kwargs)
        if len(payload.get("messages", ())) != len(messages):  # as on Responses
            return payload
        # DeepSeek wants the field back on every reply once it has thought, even where it is empty.
        thinks = any(THINKING in message.additional_kwargs for message in messages)
        for message, sent in zip(messages, payload["messages"], strict=True):
            if not isinstance(message, AIMessage):
                continue
            if any("cache_control" in block for block in blocks_of(message)):
                sent["content"] = [block for block in blocks_of(message) if block.get("type") == "text"]
            elif isinstance(sent["content"], list):
                sent["content"] = str(message.text) or None  # many servers take no blocks here
            extra_fields.put_back(message.additional_kwargs.get(extra_fields.KEY, ()), sent)
            if thinks:
                sent[THINKING] = message.additional_kwargs.get(THINKING, "")
        return payload

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            _keep(choice["message"], generation.message)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        choices = chunk.get("choices") or []
        for choice in choices:
            choice["delta"] = choice.get("delta") or {}  # else its finish reason is dropped with it
        generation = super()._convert_chunk_to_generation_chunk(
            {**chunk, "choices": choices}, default_chunk_class, base_generation_info
        )
        if generation and choices:
            _keep(choices[0]["delta"], generation.message)
        return generation


def _keep(received: dict[str, Any], message: BaseMessage) -> None:
    for field in (THINKING, "refusal"):
        if isinstance(received.get(field), str):
            message.additional_kwargs[field] = received[field]
    piece = extra_fields.piece_of(received)
    if piece:
        message.additional_kwargs[extra_fields.KEY] = [piece]


def keeping_fields(chat: BaseChatOpenAI) -> BaseChatOpenAI:
    """A copy of the user's own model, such as a `ChatDeepSeek`, that has `KeepsFields` among its classes."""
    if isinstance(chat, KeepsFields):
        return chat
    copy = chat.model_copy()
    object.__setattr__(copy, "__class__", _subclass_of(type(chat)))
    return copy


@cache
def _subclass_of(kind: type) -> type:
    if kind is BaseChatOpenAI:
        return KeepsFields
    return type(kind.__name__, (KeepsFields, kind), {"__module__": kind.__module__})


class CompatibleChat(KeepsFields, ChatOpenAI):
    """What `chat_model` makes."""

    surefoot_endpoint: Endpoint = Field(exclude=True, repr=False)
    _adapted: set[str] = PrivateAttr(default_factory=set)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False  # the endpoint holds the key, which must not reach a tracer

    def adapt_to(self, complaint: str) -> str:
        """Change later requests as a server's error asks. Returns the parameters that will change."""
        new = {name for name in _NEGOTIABLE if name in complaint} - self._adapted
        self._adapted |= new
        return ", ".join(sorted(new))

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if "messages" not in payload:
            return payload
        endpoint = self.surefoot_endpoint
        # Most compatible servers silently ignore OpenAI's newer name for the cap.
        wants_new_name = endpoint.official or "max_completion_tokens" in self._adapted
        if "max_completion_tokens" in payload and not wants_new_name:
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        if "stream_options" in self._adapted:
            payload.pop("stream_options", None)
        if "enable_thinking" in self._adapted and not payload.get("stream"):
            payload["extra_body"] = {**payload.get("extra_body", {}), "enable_thinking": False}
        for sent in payload["messages"]:
            if endpoint.official:
                sent.pop(THINKING, None)
            elif endpoint.provider == "deepseek" and sent["role"] == "assistant":
                sent.setdefault(THINKING, "")
        return payload
