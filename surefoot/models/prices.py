"""What a model call costs in US dollars: by the user's own prices, or else by those that genai-prices ships."""

import math
from collections.abc import Collection, Mapping, Sequence

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.sellers import Seller, listing
from surefoot.types.report import Usage

Prices = Mapping[str, Mapping[str, float]]  # by a model's name and a kind of token, dollars for a million
MILLION = 1_000_000


def checked_prices(prices: object) -> Prices:
    if prices is None:
        return {}
    if isinstance(prices, Mapping) and all(map(_is_a_price, prices.values())):
        return prices
    raise InputError(say("errors.bad_prices"))


def _is_a_price(price: object) -> bool:
    if not isinstance(price, Mapping) or set(price) - {"cached", "cache_write"} != {"input", "output"}:
        return False
    return all(type(rate) in (int, float) and 0 <= rate < math.inf for rate in price.values())


def cost_of(usage: Usage, prices: Prices, seller: Seller | str = "") -> float | None:
    """None where the price is not known. A text for `seller` is its address."""
    name, sent, written = usage["model"], usage["input_tokens"], usage["output_tokens"]
    cached = min(usage.get("cached_tokens", 0), sent)
    stored = min(usage.get("cache_write_tokens", 0), sent - cached)
    if name in prices:
        own = prices[name]
        counts = {"input": sent - cached - stored, "cached": cached, "cache_write": stored, "output": written}
        return sum(count * own.get(kind, own["input"]) for kind, count in counts.items()) / MILLION

    url, provider, tier = Seller(seller) if isinstance(seller, str) else seller
    listed = listing(name, url, provider)
    if listed is None:
        return None
    from genai_prices import Usage as Counts

    kinds = {
        "input_tokens": sent,
        "cache_read_tokens": cached,
        "cache_write_tokens": stored,
        "cache_write_1h_tokens": min(usage.get("cache_write_1h_tokens", 0), stored),
        "input_audio_tokens": min(usage.get("input_audio_tokens", 0), sent - cached - stored),
        "output_tokens": written,
        "output_reasoning_tokens": min(usage.get("reasoning_tokens", 0), written),
        "output_audio_tokens": min(usage.get("output_audio_tokens", 0), written),
        "web_searches": usage.get("web_searches", 0),
    }
    given = Counts(**{kind: count for kind, count in kinds.items() if count})
    try:
        return float(listed.model.calc_price(given, listed.provider, price_context=dict(tier)).total_price)
    except ValueError:  # counts that contradict each other
        return None


def check_names(prices: Prices, models: Collection[str]) -> None:
    """A table may hold other models too. But a spare name beside a model that has none is a misspelling."""
    spare, without = sorted(set(prices) - set(models)), sorted(set(models) - set(prices))
    if spare and without:
        raise InputError(say("errors.price_of_no_model", name=spare[0], models=", ".join(without)))


def total_cost(calls: Sequence[Usage]) -> float | None:
    """None if any one's price is not known: a part of the sum would mislead."""
    if all("cost" in call for call in calls):
        return round(math.fsum(call["cost"] for call in calls), 10)
    return None
