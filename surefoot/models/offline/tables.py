"""A skill for spreadsheets: count a table's rows, or total a column that the request names, perhaps by another."""

import re
from typing import Any

from surefoot.messages import joined, say
from surefoot.models.offline.talk import Talk
from surefoot.text.terms import query_terms, terms

_TOTAL = re.compile(r"(?i)\b(?:totals?|sum|add up)\b|汇总|总和|总计|合计|总共|一共|总额|求和|总")
_COUNT = re.compile(
    r"(?i)\b(?:how many|count|number of)\b.*\b(?:rows|records|lines|entries)\b|多少[行条]|[行条]数|几行"
)
_LIST = re.compile(
    r"(?i)\b(?:list|what|which|show)\b.*\b(?:tables|spreadsheets|columns)\b|(?:哪些|列出|什么).*(?:表|列)"
)
_BY = re.compile(r"(?i)\b(?:by|per|each|every)\b|按|每|各")
_FILLERS = re.compile(
    r"(?i)\b(?:table|file|sheet|spreadsheet|column|csv|xlsx|all|has|have|for|from|give|show|calculate|compute|there"
    r"|how many|count|number|rows|records|lines|entries|and)\b"
    r"|表格?|文件|这[个张]|记录|数据|计算|统计|一下|分别|[的有里中列个照是算]"
)


def tables(request: str, talk: Talk) -> str | None:
    """A word that the rules cannot place may be a condition. To ignore it would give a wrong sum, so they decline."""
    if not talk.has("query_tables", "sql") or not any(each.search(request) for each in (_TOTAL, _COUNT, _LIST)):
        return None
    listing = talk.call("list_tables")
    if not listing.ok or not (_TOTAL.search(request) or _COUNT.search(request)):
        return listing.text if listing.ok else listing.failure
    queries = [sql for table in listing.artifact["tables"].items() if (sql := _query_for(request, *table))]
    if len(queries) != 1:
        return (
            None
            if talk.has("search_docs", "query") and not _names_a_column(request, listing.artifact)
            else say("offline.tables_cannot")
        )
    result = talk.call("query_tables", sql=queries[0])
    if not result.ok:
        return result.failure
    rows = [": ".join("-" if value is None else str(value) for value in row) for row in result.data["rows"]]
    return joined([" / ".join(result.data["columns"]), *rows, *result.data.get("notes", ())], "\n")


def _query_for(request: str, table: str, columns: dict[str, str]) -> str | None:
    said = set(terms(request))
    named = [name for name in columns if terms(name) and set(terms(name)) <= said]
    named = [name for name in named if not any(set(terms(name)) < set(terms(other)) for other in named)]
    by = _BY.search(request)
    groups = [name for name in named if by and _follows(by, name, request)]
    summed = [name for name in named if name not in groups and columns[name] in ("INTEGER", "REAL")]
    is_a_count = bool(_COUNT.search(request))
    if len(groups) != bool(by) or len(summed) != (not is_a_count):
        return None

    rest = request
    for name in sorted([table, *groups, *summed], key=len, reverse=True):
        rest = re.sub(re.escape(name), " ", rest, flags=re.IGNORECASE)
    for words in (re.compile("多少[行条]|[行条]数|几行"), _TOTAL, _BY, _FILLERS):
        rest = words.sub(" ", rest)
    if set(query_terms(rest)) - set(terms(" ".join([table, *groups, *summed]))):
        return None
    value = f"SUM({_quoted(summed[0])})" if summed else "COUNT(*)"
    if not groups:
        return f"SELECT {value} FROM {_quoted(table)}"
    return f"SELECT {_quoted(groups[0])}, {value} FROM {_quoted(table)} GROUP BY 1"


def _follows(by: re.Match[str], name: str, request: str) -> bool:
    own = terms(name)
    return terms(request[by.end() :].lstrip("个照 ").removeprefix("each "))[:1] == own[:1]


def _names_a_column(request: str, listed: Any) -> bool:
    names = [name for table, columns in listed["tables"].items() for name in (table, *columns)]
    return any(terms(name) and set(terms(name)) <= set(terms(request)) for name in names)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
