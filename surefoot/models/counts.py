"""Read each kind of token that a provider has counted for a reply."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.messages import AIMessage

from surefoot.models.blocks import blocks_of
from surefoot.types.report import Usage


def counted(model: str, reply: AIMessage, *, may_be_free: bool) -> Usage | None:
    """None if it gave no counts. Some servers send zeros in their place."""
    counts = reply.usage_metadata
    if not counts or not (counts["input_tokens"] or counts["output_tokens"] or may_be_free):
        return None
    sent, written = counts.get("input_token_details"), counts.get("output_token_details")
    for_an_hour = _detail(sent, "ephemeral_1h_input_tokens")
    # Where Anthropic says for how long it keeps them, LangChain sets the plain count to 0.
    stored = max(_detail(sent, "cache_creation"), _detail(sent, "ephemeral_5m_input_tokens") + for_an_hour)
    kinds = {
        "cached_tokens": _detail(sent, "cache_read"),
        "cache_write_tokens": stored,
        "cache_write_1h_tokens": for_an_hour,
        "input_audio_tokens": _detail(sent, "audio"),
        "reasoning_tokens": _detail(written, "reasoning"),
        "output_audio_tokens": _detail(written, "audio"),
        "web_searches": sum(map(_is_a_search, blocks_of(reply))),
    }
    whole = {"input_tokens": counts["input_tokens"], "output_tokens": counts["output_tokens"], "estimated": False}
    return cast(Usage, {"model": model, **whole, **{kind: count for kind, count in kinds.items() if count}})


def _detail(details: Mapping[str, Any] | None, name: str) -> int:
    """On some service tiers the key has a prefix, as in `flex_cache_read`."""
    return max((count or 0 for key, count in (details or {}).items() if key.endswith(name)), default=0)


def _is_a_search(block: Mapping[str, Any]) -> bool:
    """In OpenAI's words, or in Anthropic's."""
    return block.get("type") == "web_search_call" or (block.get("type"), block.get("name")) == (
        "server_tool_use",
        "web_search",
    )
