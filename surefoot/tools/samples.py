"""Tools for learning. They return fixed sample data, even in a live run, and every result says so."""

from typing import Annotated, Any, Literal

from langchain_core.tools import tool
from pydantic import Field

from surefoot.messages import say
from surefoot.text.terms import query_terms, terms

NOTE = "fixed sample data, not live"
Currency = Literal["USD", "CNY", "EUR", "JPY"]

# English name, Chinese name, °C, sky
_WEATHER = [
    ("Beijing", "北京", 22, "sunny"),
    ("Shanghai", "上海", 25, "cloudy"),
    ("Guangzhou", "广州", 29, "rainy"),
    ("Shenzhen", "深圳", 28, "cloudy"),
    ("Hangzhou", "杭州", 24, "rainy"),
    ("Chengdu", "成都", 21, "cloudy"),
    ("Tokyo", "东京", 20, "sunny"),
    ("London", "伦敦", 14, "rainy"),
    ("Paris", "巴黎", 17, "cloudy"),
    ("New York", "纽约", 18, "sunny"),
]
_PER_DOLLAR = {"USD": 1.0, "CNY": 7.2, "EUR": 0.92, "JPY": 150.0}
_PAGES = {
    "LangGraph": "LangGraph is a Python library for building agents as graphs of nodes that share a state.",
    "LangGraph 简介": "LangGraph 是一个 Python 库，用共享状态的节点图来构建智能体。",
    "AI agents": "An agent is a language model that calls tools in a loop until it can answer.",
    "智能体": "智能体是循环调用工具、直到能够回答问题的语言模型。",
    "RAG": "Retrieval-augmented generation finds passages first and answers from them, with citations.",
    "RAG 检索增强生成": "检索增强生成先找到相关段落，再根据段落作答并注明出处。",
}


@tool
def get_weather(
    city: Annotated[str, Field(description="One city, in English or Chinese: Beijing, 上海.")],
) -> dict[str, Any]:
    """Get a city's temperature and sky, from fixed sample data. Use it when asked about the weather in a named city.

    Do not use it for forecasts or climate, or when no city is known.
    """
    wanted = city.split(",")[0].strip().removesuffix("市").casefold()
    if not wanted:
        raise ValueError(say("tools.no_city"))
    for english, chinese, celsius, sky in _WEATHER:
        if wanted in (english.casefold(), chinese):
            return {"city": city.strip(), "temperature": celsius, "unit": "°C", "sky": sky, "note": NOTE}
    english, chinese = ", ".join(row[0] for row in _WEATHER), "、".join(row[1] for row in _WEATHER)
    raise ValueError(say("tools.unknown_city", city=city, english=english, chinese=chinese))


@tool
def convert_currency(
    amount: Annotated[float, Field(ge=0, le=1e15, description="How much money to convert, such as 100.")],
    from_currency: Annotated[Currency, Field(description="The currency that the amount is in.")],
    to_currency: Annotated[Currency, Field(description="The currency to convert it to.")],
) -> dict[str, Any]:
    """Convert an amount of money at fixed sample rates. Use it when the user names an amount and two currencies.

    Do not use it for general talk about exchange rates, or for real payments.
    """
    converted = round(amount / _PER_DOLLAR[from_currency] * _PER_DOLLAR[to_currency], 2)
    return {"amount": amount, "from": from_currency, "converted": converted, "to": to_currency, "note": NOTE}


@tool
def search_web(query: Annotated[str, Field(description="A few keywords, such as: LangGraph agent.")]) -> dict[str, Any]:
    """Search a few fixed sample web pages. Use it when the user asks for a web search.

    Do not use it for the user's own documents, or for news: it does not reach the internet.
    """
    wanted = {term for term in query_terms(query) if len(term) > 1}
    scores = {title: len(wanted & set(terms(title))) + len(wanted & set(terms(text))) for title, text in _PAGES.items()}
    best = sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)[:3]
    return {"results": [{"title": title, "snippet": _PAGES[title]} for title in best], "note": NOTE}
