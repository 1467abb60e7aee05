"""Find the sum in a sentence. `@` stands for the last result."""

import re

from surefoot.text.numerals import in_digits
from surefoot.text.terms import query_terms

_NUMBER = r"(?:@|\d+(?:\.\d+)?(?:e[+-]?\d+)?|\.\d+)"
_N = rf"((?<![\d.])(?:(?<![\d)@])-)?{_NUMBER}|\([^()]*\))"
_LAST = r"\b(?:(?:that|this|the|the last|the previous) (?:result|answer|number|total|amount|value)|that|this|it)\b"
_LAST_ZH = (
    r"(?:(?:刚才|上面|上次|之前|前面|上1个|这个|那个|那)的?)?(?:结果|答案)(?![是为等呢吗]|$)|[这那]个数?字?|刚才的|它"
)
_REWRITES = [
    (rf"{_LAST}|{_LAST_ZH}", "@"),
    (r"(?<=[\d)@ ])x(?=[ \d(])|×", "*"),
    (r"÷", "/"),
    (r"−|\bnegative |负", "-"),
    (r"\^", "**"),
    (rf"百分之{_N}", r"\1%"),
    (rf"{_N} ?分之 ?{_N}", r"(\2 / \1)"),
    (r"\b(\d+) (\d+/\d+)", r"(\1 + \2)"),
    (rf"{_N} ?(?:%|percent) off {_N}", r"\2 * (100 - \1) / 100"),
    (
        rf"(?:increase (?=\S+ by))?(?<!multiply )(?<!divide )(?<!decrease )(?<!reduce ){_N} ?(?:increased by"
        rf"|by|plus|增加了?|上?涨了?) ?{_N} ?(?:%|percent)",
        r"\1 * (100 + \2) / 100",
    ),
    (rf"{_N} ?(?:decreased by|reduced by|minus|减少了?|下?降了?) ?{_N} ?(?:%|percent)", r"\1 * (100 - \2) / 100"),
    (rf"{_N} ?(?:%|percent|per cent) of {_N}", r"\2 * \1 / 100"),
    (rf"{_N} ?的 ?{_N}%", r"\1 * \2 / 100"),
    (rf"{_N} ?(?:%|percent)(?! ?[\d(@])", r"(\1 / 100)"),
    (rf"(?:square root of|sqrt|√|根号) ?{_N}|{_N} ?的?(?:平方根|开平?方|开根号)", r"\1\2 ** 0.5"),
    (rf"{_N} ?(?:squared|的?平方)|\bsquare (?:of )?{_N}", r"\1\2 ** 2"),
    (rf"{_N} ?(?:cubed|的?立方)|\bcube (?:of )?{_N}", r"\1\2 ** 3"),
    (rf"{_N} ?的 ?{_N} ?次[方幂]", r"\1 ** \2"),
    (rf"{_N} (?:raised )?to the (?:power of )?{_N}(?:st|nd|rd|th)?(?: power)?", r"\1 ** \2"),
    (rf"\b(?:double|twice) {_N}|{_N} ?(?:doubled|[翻加]1?[倍番])", r"\1\2 * 2"),
    (rf"\btriple {_N}|{_N} tripled", r"\1\2 * 3"),
    (rf"\bhal(?:f|ve) (?:of )?{_N}|{_N} ?(?:halved|的?1半|减半)", r"\1\2 / 2"),
    (rf"{_N} ?的 ?{_N} ?倍", r"\1 * \2"),
    (rf"{_N} ?除以? ?{_N} ?的余数|remainder (?:of|when) {_N} (?:is )?divided by {_N}", r"\1\3 % \2\4"),
    (rf"\b(?:subtract|take) {_N} from {_N}", r"\2 - \1"),
    (rf"\badd {_N} to @", r"@ + \1"),
    (rf"\b(?:add|increase) {_N} (?:to|by) {_N}", r"\1 + \2"),
    (rf"(?:\bdifference between {_N} and|\b(?:decrease|reduce) {_N} by) {_N}", r"\1\2 - \3"),
    (rf"\bmultiply {_N} (?:by|with|and) ", r"\1 * "),
    (rf"\bdivide {_N} by ", r"\1 / "),
    (r"\b(?:plus|add)\b|加上?", "+"),
    (r"\b(?:minus|subtract|take away)\b|减去?", "-"),
    (r"\b(?:times|multipl(?:y|ied) by)\b|乘[以上]?", "*"),
    (r"\b(?:divided? by|over)\b|除以?", "/"),
    (r"\bmod(?:ulo)?\b", "%"),
]
_LISTS = [
    (r"\b(?:sum of|total of|add up|add) ({0})|({0}) ?(?:的和|之和|的总和|相加)", "+"),
    (r"\bproduct of ({0})|({0}) ?(?:的乘?积|之积|相乘)", "*"),
    (r"\b(?:average|mean) of ({0})|({0}) ?的平均[数值]?", "average"),
]
_SERIES = rf"-?{_NUMBER}(?:(?:,? and |, ?| ?[、和与] ?)-?{_NUMBER})+"
_OPERAND = rf"[(\s]*(?:-[(\s]*)?{_NUMBER}[)\s]*"
_EXPRESSION = re.compile(rf"(?<![a-z\d._]){_OPERAND}(?:(?:\*\*|//|[-+*/%]){_OPERAND})+")
_BARE = r"^(?:\W|and|now|then|also|please|ok|what is|what's|再|然后|接着|现在|那么?|请|帮我|把)*?"
_ASKS = re.compile(r"calculat\w*|comput\w*|evaluat\w*|work out|solve|equals?|result|计算|算|等于|得|几|结果|答案")
_HARMLESS = re.compile(
    r"\b(?:again|for|thanks?|now|exactly|us(?:e|ing)|with|tool|makes?|gives?|come|total|answer|and|dollars|euros|yuan)\b"
    r"|一共|总共|谢谢|1下|[的是为值元块个啊呀吧了到出来帮我用器]"
)


def find_expression(sentence: str) -> str | None:
    text = re.sub(r"(?<=[\d)])([²³])", lambda found: f"**{'²³'.index(found[1]) + 2}", sentence.lower())
    text = re.sub(r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)", " ", in_digits(text))  # a date
    text = re.sub(rf"{_BARE}(?=翻|加倍|减半|的?平方|开平?方|的?\d倍)", "@", text)
    text = re.sub(r"\b(double|triple|halve)(?=\W*$| again)", r"\1 @", text)
    text = re.sub(_REWRITES[0][0], "@", text)
    for pattern, operator in _LISTS:
        if found := re.search(pattern.format(_SERIES), text):
            numbers = re.findall(rf"-?{_NUMBER}", found[1] or found[2])
            joined = f"({f' {operator} '.join(numbers)})".replace("average", "+")
            text = text.replace(found[0], f"{joined} / {len(numbers)}" if operator == "average" else joined)
    before = text
    for pattern, replacement in _REWRITES[1:]:
        text = re.sub(pattern, replacement, text)
    text = re.sub(
        rf"{_BARE}(?=[+*/]|- |(?<=再)-)|^(?=-)(?=.*减)", "@ ", text + ("减" if re.match("[再请]?减", before) else "")
    )
    # "3 plus 4, then times 2" goes step by step.
    while (step := re.search(r"[, ]*(?:\band then\b|\bthen\b|然后再?|再|的[和差积商]) ?(?=[-+*/])", text)) and (
        left := list(_EXPRESSION.finditer(text, 0, step.start()))
    ):
        text = f"({left[-1][0].strip()}) {text[step.end() :]}"
    text = re.sub(r"(?<=[\d)])\(", "*(", text)
    if not (found := max(_EXPRESSION.finditer(text), key=lambda match: len(match[0]), default=None)):
        return None
    expression = " ".join(found[0].split())
    # A number or a function beside it is a part of the sum that was not understood.
    clause = re.split("[,:;]", text[: found.start()])[-1] + " " + re.split("[,:;=]", text[found.end() :])[0]
    if re.search(r"(?<![a-z])\d|\b(?:log|ln|sin|cos|tan|exp|factorial|root)\b|阶乘|对数", clause):
        return None
    # "3-5 days" and "24/7 support" are not sums.
    is_bare = not query_terms(_ASKS.sub(" ", text.replace(found[0], " ")))
    if re.fullmatch(r"[\d.]+[-/][\d.]+", expression) and expression in before and not (is_bare or _ASKS.search(text)):
        return None
    after = re.split("[,:;=?.。]", text[found.end() :])[0]
    if query_terms(_ASKS.sub(" ", _HARMLESS.sub(" ", after))):
        return None  # "Is 3*7 a prime number?", "Is it over 30 days?"
    return re.sub(r"^\(([^()]*)\)$", r"\1", expression)
