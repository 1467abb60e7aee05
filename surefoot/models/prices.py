"""What a model call costs in US dollars: by the user's own prices, or else by those that genai-prices ships."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.types.report import Usage

Prices = Mapping[str, Mapping[str, float]]  # by a model's name: dollars for a million `input`, `output` and `cached`
MILLION = 1_000_000
# "deepseek-r1:8b", "deepseek-r1:free" and "DeepSeek-R1-Distill-Qwen" are not DeepSeek's hosted model.
_A_VARIANT = re.compile(r"^(?!ft:).*:(?!\d+$)|distill|gguf", re.IGNORECASE)


def checked_prices(prices: object) -> Prices:
    if prices is None:
        return {}
    if isinstance(prices, Mapping) and all(map(_is_a_price, prices.values())):
        return prices
    raise InputError(say("errors.bad_prices"))


def _is_a_price(price: object) -> bool:
    if not isinstance(price, Mapping) or set(price) - {"cached"} != {"input", "output"}:
        return False
    return all(type(rate) in (int, float) and 0 <= rate < math.inf for rate in price.values())


def cost_of(usage: Usage, prices: Prices, url: str = "") -> float | None:
    """None where the price is not known. `url` tells apart the providers that sell a model of one name."""
    name, sent, written = usage["model"], usage["input_tokens"], usage["output_tokens"]
    cached = min(usage.get("cached_tokens", 0), sent)
    if name in prices:
        own = prices[name]
        total = (sent - cached) * own["input"] + cached * own.get("cached", own["input"]) + written * own["output"]
        return total / MILLION
    listed = _listed(name, url)
    if listed is None:
        return None
    from genai_prices import Usage as Counts

    stored = min(usage.get("cache_write_tokens", 0), sent - cached)
    counts = Counts(input_tokens=sent, cache_read_tokens=cached, cache_write_tokens=stored, output_tokens=written)
    return float(listed.model.calc_price(counts, listed.provider).total_price)


@lru_cache(maxsize=256)
def _listed(name: str, url: str) -> Any:
    """The library's entry for a model. Its list is the one that was installed: nothing is fetched."""
    from genai_prices import Usage as Counts
    from genai_prices import calc_price

    tries = [(name, url)] if url else []
    if not _A_VARIANT.search(name):
        tries += [(name, ""), (name.rpartition("/")[2], "")]
    for model, address in tries:
        try:
            return calc_price(Counts(), model, provider_api_url=address or None)
        except LookupError:
            continue
    return None


def total_cost(calls: Sequence[Usage]) -> float | None:
    """None if any one's price is not known: a part of the sum would mislead."""
    if all("cost" in call for call in calls):
        return round(math.fsum(call["cost"] for call in calls), 10)
    return None
