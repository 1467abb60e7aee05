"""Turn what a user gives as the model into chat models: tools bound, output capped, and their own retries off."""

import copy
import hashlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from pydantic import SecretStr

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.offline.model import OfflineModel
from surefoot.models.sellers import Seller
from surefoot.settings import chat_endpoint
from surefoot.text.secrets import protect, redact_error
from surefoot.text.strings import one_line
from surefoot.types.limits import DEFAULT_CAP, Limits

OWN_PROVIDERS = ("openai", "deepseek")  # these follow Surefoot's settings, and get its repairs
_CAP_FIELDS = ("max_tokens", "max_output_tokens", "num_predict")
_CAP_NAMES = (*_CAP_FIELDS, "max_completion_tokens")
_BODY_FIELDS = ("extra_body", "model_kwargs")
_ADDRESS_FIELDS = ("openai_api_base", "api_base", "azure_endpoint", "anthropic_api_url", "base_url")
# The streams of these always say how a reply ended.
_STRICT_PACKAGES = {"langchain_openai", "langchain_anthropic", "langchain_google_genai", "langchain_ollama"}


def resolve(model: BaseChatModel | str | None) -> BaseChatModel:
    """None is the offline model, and a text is a model's name, perhaps with its provider in front."""
    if model is None:
        return OfflineModel()
    if isinstance(model, str):
        return _named(model)
    if not isinstance(model, Runnable) or not hasattr(model, "bind_tools"):
        raise InputError(f"model must be a LangChain chat model, a model name or None, not {type(model).__name__}.")
    return model


def _named(model: str) -> BaseChatModel:
    from surefoot.models.live import chat_model

    provider, _, name = model.partition(":")
    if not name or provider == "ft":  # OpenAI's fine-tuned models are named "ft:gpt-…"
        return chat_model(model)
    if provider in OWN_PROVIDERS:
        return chat_model(name, provider=provider)

    chat = _of_provider(provider, name)
    if chat:
        return chat
    if chat_endpoint(model, api_key="-").official:
        raise InputError(say("errors.unknown_model_provider", provider=provider, model=model))
    return chat_model(model)  # such as Ollama's "qwen3:8b"


def _of_provider(provider: str, name: str) -> BaseChatModel | None:
    """None if LangChain has no provider of that name."""
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name, model_provider=provider)
    except Exception as error:
        if isinstance(error, ValueError) and f"Unsupported provider={provider.replace('-', '_').lower()!r}" in str(
            error
        ):
            return None
        raise InputError(
            say("errors.unusable_model", provider=provider, name=name, cause=one_line(redact_error(str(error)), 300))
        ) from None


def members(model: Any, options: Mapping[str, Any], config: Mapping[str, Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Each chat model inside `bind`, `with_config` and `with_fallbacks`, with the options and the config around it."""
    if isinstance(model, RunnableBinding):
        yield from members(model.bound, {**model.kwargs, **options}, {**model.config, **config})
    elif isinstance(model, RunnableWithFallbacks):
        for each in model.runnables:
            yield from members(each, options, config)
    else:
        yield model, dict(options), dict(config)


class Binding:
    """One chat model, ready to be called with any output cap."""

    def __init__(
        self,
        member: tuple[Any, dict[str, Any], dict[str, Any]],
        limits: Limits,
        schemas: Sequence[dict[str, Any]],
        settings: Mapping[str, Any],
    ) -> None:
        chat, self._options, self._config = member
        self._schemas, self._settings = schemas, dict(settings)
        self._bound: dict[int | None, Any] = {}
        for value in vars(chat).values():
            if isinstance(value, SecretStr):
                protect(value.get_secret_value())

        packages = [kind.__module__.partition(".")[0] for kind in type(chat).__mro__]
        providers = [name for name in packages if name.startswith("langchain_") and name != "langchain_core"]
        self.is_provider = bool(providers)
        package = providers[0].removeprefix("langchain_") if providers else "custom"  # such as "anthropic"
        provider = getattr(getattr(chat, "surefoot_endpoint", None), "provider", package)
        self.seller = Seller(_address(chat), provider).on_the_tier_in(
            vars(chat), *(getattr(chat, name, None) for name in _BODY_FIELDS), self._options, settings
        )
        is_strict = not _STRICT_PACKAGES.isdisjoint(packages)
        self.ends_streams = is_strict and getattr(chat, "require_finish_signal", None) is not False
        names = [getattr(chat, field, None) for field in ("model_name", "model", "model_id")]
        self.name = str(next(filter(None, names), type(chat).__name__))
        self.sender = _sender(chat, self.name)
        self.profile: Mapping[str, Any] = getattr(chat, "profile", None) or {}
        self.is_async = any(
            getattr(type(chat), method, None) is not getattr(BaseChatModel, method)
            for method in ("_agenerate", "_astream")
        )

        self.chat = _without_retries(chat, packages)
        openai = sys.modules.get("langchain_openai.chat_models.base")  # slow to import, and loaded if it matters
        self.is_openai = bool(openai and isinstance(chat, openai.BaseChatOpenAI))
        self.speaks_chat_completions = self.is_openai and not chat.use_responses_api
        if self.is_openai:
            self._prepare_openai(limits)
        self._cap_field = next((name for name in _CAP_FIELDS if name in getattr(type(chat), "model_fields", ())), None)
        self.cap = self._usual_cap(limits.max_output_tokens)
        self.with_cap(self.cap)  # so that a model that cannot call tools is refused now

    def with_cap(self, cap: int | None) -> Any:
        """The runnable to call."""
        if cap not in self._bound:
            self._bound[cap] = self._bind(cap)
        return self._bound[cap]

    def _bind(self, cap: int | None) -> Any:
        bound, options = self.chat, self._options
        if self._cap_field and cap is not None:
            bound = bound.model_copy(update={self._cap_field: cap})
        if not self._schemas:
            options = options | self._settings
        else:
            try:
                bound = bound.bind_tools(list(self._schemas), **self._settings)
            except NotImplementedError:
                name = type(self.chat).__name__
                raise InputError(say("errors.no_tool_calls", name=name)) from None
        if options:
            bound = bound.bind(**options)
        if self._config:
            bound = bound.with_config(self._config)
        return bound

    def _usual_cap(self, limit: int | None) -> int | None:
        """A cap that the user set on the model stays, unless they set a lower one in `Limits` too."""
        if self._cap_field is None:
            return None
        own: int | None = getattr(self.chat, self._cap_field)
        for bound in (self._options, self._settings):
            for name in _CAP_NAMES:
                own = bound.pop(name, own)
        if limit is None:
            return own
        if limit != DEFAULT_CAP:
            return own if own is not None and 0 < own < limit else limit
        if own is not None or self._has_cap_in_the_body():
            return own
        return int(min(limit, self.profile.get("max_output_tokens") or limit))

    def _has_cap_in_the_body(self) -> bool:
        bodies = [getattr(self.chat, name, None) for name in _BODY_FIELDS]
        bodies.append(self._options.get("extra_body"))
        return any(name in (body or ()) for body in bodies for name in _CAP_NAMES)

    def _prepare_openai(self, limits: Limits) -> None:
        from surefoot.models.live import keeping_fields

        self.chat = keeping_fields(self.chat)
        self._options.setdefault("timeout", limits.timeout + 1)  # frees the connection after the deadline
        if "response_format" not in self._settings or self.chat.use_responses_api:
            return
        # Given a `response_format`, OpenAI's SDK parses a Chat Completions reply itself, and takes only strict tools.
        if self.chat.use_responses_api is None:  # LangChain picks the API later, so they are made strict, as it does
            self._schemas = [copy.deepcopy(schema.get("function", schema)) for schema in self._schemas]
            self._settings["strict"] = True
        else:
            answer_format = self._settings.pop("response_format")
            self._settings["extra_body"] = {**(self.chat.extra_body or {}), "response_format": answer_format}


def _address(chat: Any) -> str:
    """A subclass's own field comes after that of OpenAI's class, and overrules it."""
    addresses = [getattr(chat, field, None) for field in reversed(_ADDRESS_FIELDS)]
    return next((each for each in addresses if each and isinstance(each, str)), "")


def _sender(chat: Any, name: str) -> str:
    """Tells one model at one address from any other. It is a digest, as an address may hold a secret."""
    addresses = [getattr(chat, field, None) for field in _ADDRESS_FIELDS]
    parts = [type(chat).__name__, name, getattr(chat, "use_responses_api", None), *addresses]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _without_retries(chat: Any, packages: Sequence[str]) -> Any:
    """Retries belong to the graph, where they can be seen and counted. A `max_retries` that the user set stays."""
    if "max_retries" not in getattr(type(chat), "model_fields", ()):
        return chat
    if "max_retries" in chat.model_fields_set and chat.max_retries is not None:
        return chat
    update: dict[str, Any] = {"max_retries": 1 if "langchain_google_genai" in packages else 0}  # Google counts attempts
    for root, resource in (("root_client", "client"), ("root_async_client", "async_client")):
        if getattr(chat, root, None) is not None:
            client = getattr(chat, root).with_options(max_retries=0)
            update |= {root: client, resource: client.chat.completions}
    chat = chat.model_copy(update=update)
    for name in list(vars(chat)):  # a client that was made on first use has the old setting
        if isinstance(getattr(type(chat), name, None), cached_property):
            del vars(chat)[name]
    return chat
