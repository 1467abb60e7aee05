"""Skills for listing, reading and searching the documents."""

import re
from pathlib import PurePosixPath

from surefoot.messages import joined, say
from surefoot.models.offline import everyday
from surefoot.models.offline.talk import Talk
from surefoot.text.strings import cut, language
from surefoot.text.terms import query_terms

SHOWN_CHARS = 3000
LIST = re.compile(
    r"\b(?:list|show|what|which|see)\b.*\b(?:files?|documents|docs|folder|directory)\b|^ls\b"
    r"|(?:列出|列一下|哪些|什么|查看|看看|显示).*(?:文件|文档|目录|资料)|(?:文件|文档|目录).*(?:列表|哪些|有什么)",
    re.IGNORECASE,
)
_LIST_WORDS = re.compile(
    r"\b(?:list|show|see|files?|documents?|docs|folder|directory|ls|all|have|has|available|exist|here|read|this|current"
    r"|names?|out|got|that|every|contents?|sample|inside)\b|列出来?|列表|列|一下|查看|看看|显示|文件夹?|文档"
    r"|目录|资料|所有|全部|当前|可用|帮|[都有里中下面的你这个些给]",
    re.IGNORECASE,
)
READ = re.compile(
    r"\b(?:read|open|cat|print|display|view|summari[sz]e|show|contents? of|what(?:'s| is) (?:written )?in(?:side)?)\b"
    r"(?: (?:me|the|file|contents?|of)\b)*|(?:读取|阅读|打开|查看|看看|显示|总结|[读看])(?:一下)?(?:文件)?",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"""["“「`']([^"”」`']+\.\w{1,8})["”」`']|((?:[A-Za-z]:)?[\w~./\\-]*\.[A-Za-z][A-Za-z0-9]{0,7}|(?<![A-Za-z\d])[.~]*/[\w./-]+)"""
)
_ABOUT_A_FILE = re.compile(r"\bsay\b|\bcontain|\babout\W*$|内容|[写讲说][了的]|里有什么", re.IGNORECASE)


def list_files(request: str, talk: Talk) -> str | None:
    if not LIST.search(request) or not talk.has("list_files"):
        return None
    rest = _LIST_WORDS.sub(" ", request)
    folder = re.search(
        r"\b(?:in|under) (?:the )?([\w./-]*[\w/]|\.\.)", _LIST_WORDS.sub(",", request).replace("the ,", ",")
    )
    folder = folder if folder and query_terms(folder[1] + " " + folder[1].replace(".", "x")) else None
    if query_terms(rest.replace(folder[0], " ") if folder else rest):
        return None  # "Which file holds the key?" is a question for the documents
    result = talk.call("list_files", **({"path": folder[1]} if folder else {}))
    return say("offline.files", text=result.text) if result.ok else result.failure


def read_file(request: str, talk: Talk) -> str | None:
    verb = READ.search(request)
    rest = request[verb.end() :] if verb and _FILE.search(request, verb.end()) else request.lstrip("请把帮我")
    names = [(quoted or bare).lstrip("和与及").rstrip(".") for quoted, bare in _FILE.findall(rest)]
    if verb and not names and (bare := re.fullmatch(r"\s*([\w-]+)(?: file|文件)?\W*", request[verb.end() :], re.ASCII)):
        is_an_order = re.fullmatch(r"(?i)(?:please|can you|could you|now|请|帮我|\W)*", request[: verb.start()])
        names = [bare[1]] if is_an_order and verb[0].lower().startswith(("read", "open", "读", "打开")) else []
    is_wanted = verb or _ABOUT_A_FILE.search(request) or names == [request.strip(" .?!。")]
    if (
        not names
        or not is_wanted
        or re.match(r"(?i)how\b|why\b|.*(?:如何|怎么)", request)
        or not (talk.has("read_file", "path") or talk.has("read_attachment", "path"))
    ):
        return None
    if not talk.has("read_attachment", "path"):
        talk.call_each("read_file", [{"path": name} for name in names])
    return joined([_read(name, request, talk) for name in names], "\n\n")


def _read(name: str, request: str, talk: Talk) -> str:
    result, preface = (
        talk.call("read_attachment" if talk.has("read_attachment", "path") else "read_file", path=name),
        "",
    )
    if not result.ok and talk.has("read_file", "path"):
        result = talk.call("read_file", path=name)
    if result.cause == "FileNotFoundError" and talk.has("list_files"):
        listing, wanted = talk.call("list_files"), PurePosixPath(name.lower())
        files = listing.artifact or []
        if files := [file for file in files if file.lower().endswith(wanted.suffix) or wanted.stem in file.lower()]:
            nearest = min(files, key=lambda file: _distance(file, name, request))
            result = talk.call("read_file", path=nearest)
            preface = say("offline.nearest_file", name=name, nearest=nearest)
    if not result.ok:
        return joined([preface, result.failure], "")
    heading = say("offline.file_says", path=result.args["path"])
    return joined([preface, heading, cut(result.text.strip(), SHOWN_CHARS)], "")


def _distance(file: str, wanted: str, request: str) -> tuple[bool, bool, int, int]:
    stem, wanted_stem = (PurePosixPath(name.casefold()).stem[:100] for name in (file, wanted))
    is_spelt_out = file.casefold() in request.casefold()  # a name with spaces, of which only the end was taken
    return not is_spelt_out, wanted_stem not in stem, _edits(stem, wanted_stem), _edits(file[-100:], wanted[-100:])


def _edits(one: str, other: str) -> int:
    row = list(range(len(other) + 1))
    for n, char in enumerate(one, 1):
        above, row = row, [n]
        for m, other_char in enumerate(other):
            row.append(min(row[m] + 1, above[m + 1] + 1, above[m] + (char != other_char)))
    return row[-1]


def search(request: str, talk: Talk) -> str | None:
    if not talk.has("search_docs", "query") or not query_terms(request):
        return None
    if everyday.is_about_a_tool(request, talk):  # its rule has declined it, and a word in common is no answer
        return None
    frame = (
        r"\b(?:search|check|according to|in|from) (?:the|my) (?:docs|documents|notes)(?: for| about)?|(?:根据|在"
        r"|搜索)文档[里中]?"
    )
    result = talk.call("search_docs", query=re.sub(frame, " ", request, flags=re.IGNORECASE).strip(" ,:") or request)
    if not result.ok:
        return result.failure
    good = [passage for passage in result.passages if not passage.get("weak")]  # rules cannot judge a near miss
    good.sort(key=lambda passage: language(passage["text"]) != language(request))  # nor translate
    return next((f"{passage['text']} [{passage['n']}]" for passage in good), None)
