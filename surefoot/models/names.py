"""Turn what a user gives as the model into a chat model."""

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.offline.model import OfflineModel
from surefoot.settings import chat_endpoint
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line

OWN_PROVIDERS = ("openai", "deepseek")  # these follow Surefoot's settings, and get its repairs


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
