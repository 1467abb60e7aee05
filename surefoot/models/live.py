"""The live chat model: langchain-openai, with the repairs that compatible providers need.

This is the only module that uses private names of langchain-openai.
"""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import Field, PrivateAttr

from surefoot.core.settings import Endpoint, chat_endpoint
from surefoot.models.wire import client_options, install_repairs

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
    chat = CompatibleChat(surefoot_endpoint=endpoint, **(client_options(endpoint) | fixed | options))
    install_repairs(chat.root_client)
    install_repairs(chat.root_async_client)
    return chat


class CompatibleChat(ChatOpenAI):
    surefoot_endpoint: Endpoint = Field(exclude=True, repr=False)
    _adapted: set[str] = PrivateAttr(default_factory=set)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False  # the endpoint holds the key, which must not reach a tracer

    def adapt_to(self, complaint: str) -> bool:
        """Change later requests as a server's error asks. True if that makes another try worthwhile."""
        new = {name for name in _NEGOTIABLE if name in complaint} - self._adapted
        self._adapted |= new
        return bool(new)

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        messages = self._convert_input(input_).to_messages()
        payload: dict[str, Any] = super()._get_request_payload(messages, stop=stop, **kwargs)
        if "messages" not in payload:
            return payload
        endpoint = self.surefoot_endpoint
        # Most compatible servers silently ignore OpenAI's newer name for the cap.
        if (
            "max_completion_tokens" in payload
            and not endpoint.official
            and "max_completion_tokens" not in self._adapted
        ):
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        if "stream_options" in self._adapted:
            payload.pop("stream_options", None)
        if "enable_thinking" in self._adapted and not payload.get("stream"):
            payload["extra_body"] = {**payload.get("extra_body", {}), "enable_thinking": False}
        # DeepSeek wants the field back on every reply once it has thought, even where it is empty.
        thinks = endpoint.provider == "deepseek" or any("reasoning_content" in m.additional_kwargs for m in messages)
        for message, sent in zip(messages, payload["messages"], strict=True):
            if isinstance(message, AIMessage):
                if isinstance(sent["content"], list):  # blocks from another API, earlier in the thread
                    sent["content"] = str(message.text) or None
                if thinks and not endpoint.official:
                    sent["reasoning_content"] = message.additional_kwargs.get("reasoning_content", "")
        return payload

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        for generation, choice in zip(result.generations, response.choices, strict=True):
            if isinstance(thought := getattr(choice.message, "reasoning_content", None), str):
                generation.message.additional_kwargs["reasoning_content"] = thought
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        for choice in chunk.get("choices") or ():
            choice["delta"] = choice.get("delta") or {}  # else its finish reason is dropped with it
        generation = super()._convert_chunk_to_generation_chunk(
            {**chunk, "choices": chunk.get("choices") or []}, default_chunk_class, base_generation_info
        )
        for choice in (chunk.get("choices") or ())[:1]:
            for field in ("reasoning_content", "refusal"):
                if generation and isinstance(text := choice["delta"].get(field), str):
                    generation.message.additional_kwargs[field] = text
        return generation
