"""Skills for sums, the weather, money and the web. A skill returns None if the request is not for it."""

import itertools
import re

from surefoot.messages import joined, say
from surefoot.messages.labels import label
from surefoot.models.offline.arithmetic import find_expression
from surefoot.models.offline.talk import Result, Talk
from surefoot.text.numerals import in_digits
from surefoot.text.strings import HAN, one_line
from surefoot.text.terms import STOP_WORDS, query_terms

WEATHER = re.compile(
    r"\b(?:weather|temperatures?|forecast|raining|sunny|how (?:hot|cold|warm)|is it (?:hot|cold|warm))\b"
    r"|天气|天氣|气温|温度|多少度|几度|下雨|[冷热]不[冷热]|[冷热]吗",
    re.IGNORECASE,
)
_NOT_A_CITY = re.compile(
    r"\b(?:what|how|is|it|s|the|like|today|now|right|currently|current|please|tell|me|about|and|check|get|show"
    r"|give|compare|in|for|at|of|both|can|could|you|i|m|am|hi|hello|outside|there|look|up|also|then|vs|with|or"
    r"|city|this|morning|evening|want|to|know|are|whats|a|moment"
    r"|where|live|here|my|home|celsius|degrees)\b|[,、'’?!.:;。]|这[里儿边]|外面"
    r"|请问|请|帮我|帮忙|告诉我|我想知道|我在|查询|查查|查看|看看|[查看问]?一下|查|比较|今天|今日|现在"
    r"|目前|当前|最近|怎么样|怎样"
    r"|如何|是多少|是什么|多少|情况|分别|那么|那|呢|吗|的|以及|还有|另外|顺便|再|[和与跟及]|你好|有|是"
    r"|会|好不好|好",
    re.IGNORECASE,
)
_WHAT_ABOUT = re.compile(r"^(?:and |(?:what|how) about |in )|呢\W*$", re.IGNORECASE)
# The tools know only the weather now, and one amount at a time.
_NOT_NOW = re.compile(
    r"(?i)\b(?:tomorrow|tonight|yesterday|next|last|week|weekend|forecast|will|fahrenheit)\b|[明后昨前]天|[明昨今]晚|[下上本这]个?[周月]|周末|预报|\d"
)
_BETWEEN_CITIES = re.compile(r"(?i)[,、和与跟及]|\b(?:and|or|vs|with)\b|还有")
_ONLY_ASKS_TO_CONVERT = re.compile(
    r"\b(?:convert|exchange|change|worth|into|equals?|equivalent|about|now|then|also|result|amount|get|buy|have|want|know)\b"
    r"|[兑换折]+[换算合成为]*|相当于|等于|大[约概]|结果|分别|这些|帮|可以|[把将是值能再那它的和与我有想要钱到算]"
)
_CURRENCIES = {
    "other": r"\b(?:gbp|pounds?|hkd|krw|inr|rupees?|cad|aud|chf|francs?|rubles?|pesos?|bitcoins?|btc"
    r"|(?:canadian|australian|hong kong|singapore) dollars?)\b|£|英镑|港[币元]|韩[元币]|卢[布比]|[澳加][元币]"
    r"|台币|泰铢|比特币",
    "USD": r"(?<![a-z])(?:usd|(?:us )?dollars?|bucks)(?![a-z])|\$|美[元金刀]",
    "EUR": r"(?<![a-z])(?:eur|euros?)(?![a-z])|€|欧元|歐元",
    "JPY": r"(?<![a-z])(?:jpy|(?:japanese )?yen)(?![a-z])|日[元币圆]|円",
    "CNY": r"(?<![a-z])(?:cny|rmb|(?:chinese )?yuan|renminbi)(?![a-z])|¥|[元块]?人民[币幣]|元|块钱?",
}
MONEY = re.compile("|".join(f"(?P<{code}>{pattern})" for code, pattern in _CURRENCIES.items()), re.IGNORECASE)
WEB = re.compile(
    r"\b(?:search|look up|check) (?:on )?(?:the )?(?:web|internet|online)(?: for| about)?"
    r"|\bweb search(?: for)?|\bgoogle\b"
    r"|\b(?:online|on the (?:web|internet))\W*$|(?:[上联]网|在?网上|在?网络上?)(?:搜索?|查找?|查询)(?:一下)?"
    r"|搜索(?:一下)?(?:网页|网络)",
    re.IGNORECASE,
)


def names_two_currencies(text: str) -> bool:
    return len({mention.lastgroup for mention in MONEY.finditer(text)}) > 1


def calculate(request: str, talk: Talk) -> str | None:
    expression = find_expression(request)
    if not expression or names_two_currencies(request):
        return None
    if not talk.has("calculator", "expression"):
        return say("offline.no_calculator")
    if "@" in expression:
        if not (last := talk.last(numeric=True)) or not last.number:
            return say("offline.no_earlier_result")
        expression = expression.replace("@", f"({last.number})" if last.number.startswith("-") else last.number)
    result = talk.call("calculator", expression=expression)
    if not result.ok:
        return say("offline.cannot_work_out", expression=expression, error=result.error)
    return say("offline.sum", expression=expression, result=result.text)


def weather(request: str, talk: Talk) -> str | None:
    if not talk.has("get_weather", "city"):
        return None
    cities = _cities(request)
    if cities is None:
        return None
    if not WEATHER.search(request):
        is_short = cities and all(len(city.split()) <= 2 and not MONEY.search(city) for city in cities)
        if not (is_short and _WHAT_ABOUT.search(request) and (last := talk.last()) and last.tool == "get_weather"):
            return None
    if not cities:
        return say("offline.which_city")
    results = talk.call_each("get_weather", [{"city": city} for city in cities])
    return joined([_weather_line(result) for result in results], "\n")


def _cities(request: str) -> list[str] | None:
    """What is left when the asking is taken away. None unless that is a plain list of names."""
    text = WEATHER.sub("?", request)
    places = [part.strip() for part in _NOT_A_CITY.split(text) if re.match(rf"\s*[A-Za-zÀ-ž{HAN}]", part)]
    gaps = [text.partition(one)[2].partition(other)[0] for one, other in itertools.pairwise(places)]
    are_names = all(len(place.split()) <= 3 and len(re.findall(f"[{HAN}]", place)) <= 5 for place in places)
    if _NOT_NOW.search(request) or not are_names or not all(map(_BETWEEN_CITIES.search, gaps)):
        return None
    return [place.title() if place.islower() else place for place in places]


def is_about_a_tool(request: str, talk: Talk) -> bool:
    """Does it ask for the weather on another day, for money to be converted, or follow up such a question?"""
    last = talk.last() if _WHAT_ABOUT.search(request) and len(query_terms(request)) <= 3 else None
    follows_up = last is not None and last.tool in ("get_weather", "convert_currency")
    converts = "convert_currency" in talk.tools and names_two_currencies(request)
    return follows_up or converts or ("get_weather" in talk.tools and bool(re.search("(?i)weather|天气|气温", request)))


def _weather_line(result: Result) -> str:
    city, data = result.args["city"], result.data
    if not result.ok:
        return result.failure
    if not {"temperature", "sky", "note"} <= data.keys():
        return f"{city}: {result.text}"
    return say("offline.weather", city=city, degrees=data["temperature"], sky=label("offline.sky", data["sky"]))


def currency(request: str, talk: Talk) -> str | None:
    text = in_digits(request.lower())
    mentions = list(MONEY.finditer(text))
    if not mentions or not talk.has("convert_currency", "amount", "from_currency", "to_currency"):
        return None
    codes = list(dict.fromkeys(str(mention.lastgroup) for mention in mentions))
    if "other" in codes:
        return say("offline.only_four_currencies")
    figure = re.search(r"-?\d{1,15}(?:\.\d+)?", text)
    rest = MONEY.sub(" ", text.replace(figure[0], " ", 1) if figure else text)
    if set(query_terms(_ONLY_ASKS_TO_CONVERT.sub(" ", rest))) - STOP_WORDS or re.search(r"[-+*/%]\s*[\d(]", rest):
        return None
    amount, source = "", codes[0]
    if figure:
        nearest = min(
            mentions, key=lambda m: min(abs(m.start() - figure.end()), abs(figure.start() - m.end()) + (len(m[0]) > 1))
        )
        amount, source = figure[0], str(nearest.lastgroup)
    refers_back = len(codes) == 1 or (not figure and re.search(r"\b(?:that|it|this|result)\b|结果|它|这些", text))
    if refers_back and (last := talk.last(numeric=True)) and last.number:
        if last.tool != "convert_currency":
            amount = amount if figure else last.number
        elif figure:
            codes.append(last.args["to_currency"])
        else:
            amount, source = last.number, last.args["to_currency"] if len(codes) == 1 else source
    targets = [code for code in dict.fromkeys(codes) if code != source]
    if not targets or not amount:
        wants = re.search(r"convert|exchange|换|兑", text)
        return say("offline.name_an_amount") if wants else None
    value = float(amount) if "." in amount or "e" in amount else int(amount)
    calls = [{"amount": value, "from_currency": source, "to_currency": target} for target in targets]
    return joined([_conversion_line(amount, result) for result in talk.call_each("convert_currency", calls)], "\n")


def _conversion_line(amount: str, result: Result) -> str:
    if not result.ok:
        return result.failure
    line = f"{amount} {result.args['from_currency']} = {result.number or result.text} {result.args['to_currency']}"
    return say("offline.converted", line=line) if "note" in result.data else line


def web(request: str, talk: Talk) -> str | None:
    if not WEB.search(request) or not talk.has("search_web", "query"):
        return None
    result = talk.call("search_web", query=WEB.sub(" ", request).strip(" ?.!:,。") or request)
    if not result.ok:
        return result.failure
    if "note" not in result.data:
        return one_line(result.text, 1000)
    pages = [f"{page['title']}: {page['snippet']}" for page in result.data["results"]]
    found = "\n".join(pages) or say("offline.nothing_found")
    return say("offline.pages", found=found)
