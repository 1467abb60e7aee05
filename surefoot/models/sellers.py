"""Who sells a model, and on which tier. Models of one name cost different amounts at different providers."""

import ipaddress
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

TIER_FIELDS = ("service_tier", "speed")  # of a request, and of its reply
# genai-prices' name for a provider, where it differs from that of LangChain's package.
_IDS = {"google_genai": "google", "google_vertexai": "google", "mistralai": "mistral", "xai": "x-ai"}
_ONLY_HOSTED = re.compile(r"(?i)(?:.*/|ft:)?(?:gpt-\d|chatgpt|o\d|claude|gemini|grok-[3-9])")
# "deepseek-r1:8b", "deepseek-r1:free" and "DeepSeek-R1-Distill-Qwen" are not DeepSeek's hosted model.
_A_VARIANT = re.compile(r"^(?!ft:).*:(?!\d+$)|distill|gguf", re.IGNORECASE)


class Seller(NamedTuple):
    url: str = ""
    provider: str = ""  # as LangChain's package is named, such as "groq"
    tier: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return provider_id(self.url, self.provider) or self.provider

    def on_the_tier_in(self, *sources: Any) -> "Seller":
        """Each source may be a dict that names one. A later one counts for more."""
        tier = dict(self.tier)
        for source in sources:
            if isinstance(source, Mapping):
                tier |= {name: source[name] for name in TIER_FIELDS if isinstance(source.get(name), str)}
        return self._replace(tier=tuple(tier.items()))


@lru_cache(maxsize=256)
def provider_id(url: str, provider: str) -> str | None:
    """By the address, else by the class. OpenAI's class says nothing, as it speaks to any compatible server."""
    from genai_prices.data import providers

    wanted = None if provider == "openai" else _IDS.get(provider, provider)
    by_address = [each.id for each in providers if re.match(each.api_pattern, url)]
    return next(iter(by_address or [each.id for each in providers if each.id == wanted]), None)


@lru_cache(maxsize=256)
def listing(name: str, url: str, provider: str) -> Any:
    """genai-prices' entry for a model, or None. Its list is the one that was installed: nothing is fetched."""
    from genai_prices import Usage, calc_price

    known = provider_id(url, provider)
    is_ones_own = provider == "ollama" or _is_nearby(url)
    if not known and (_A_VARIANT.search(name) or (is_ones_own and not _ONLY_HOSTED.match(name))):
        return None
    for model in (name, name.rpartition("/")[2]):  # an unknown address is taken for a proxy to the model's maker
        try:
            return calc_price(Usage(), model, provider_id=known)
        except LookupError:
            continue
    return None


def _is_nearby(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return bool(host) and ("." not in host or host.endswith((".local", ".internal")))
