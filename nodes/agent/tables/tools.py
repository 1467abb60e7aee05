"""The tools `list_tables` and `query_tables`."""

import json
from typing import Annotated, Any

from langchain_core.tools import BaseTool, InjectedToolCallId, tool
from pydantic import Field

from surefoot.messages import say
from surefoot.stores.tables.catalog import Tables
from surefoot.stores.tables.loading import TableInfo, quoted
from surefoot.stores.tables.querying import Answer, notes_on, query
from surefoot.tools.results import FOR_THE_REPORT
from surefoot.tools.tool import with_policy
from surefoot.types.calls import IN_CODE
from surefoot.types.policies import ToolPolicy

MAX_ROWS = 200
MAX_ROWS_FOR_CODE, MAX_CHARS_FOR_CODE = 20_000, 1_000_000
LOADING_SECONDS = 600  # the first call loads the files
Sql = Annotated[str, Field(max_length=20_000, description="One SQLite SELECT. Put names in double quotes.")]


def table_tools(tables: Tables, max_chars: int) -> list[BaseTool]:
    """Their results are made short enough not to be cut, as the notes at the end matter most."""

    @tool(response_format="content_and_artifact")
    def list_tables() -> tuple[str, dict[str, Any]]:
        """List the user's spreadsheets, with their columns and a few values. Use it before you write a query.

        Do not use it to count or to add up.
        """
        contents = tables.refreshed()
        left_out = [f"[{file} could not be read: {why}]" for file, why in contents.left_out.items()]
        text = "\n".join([*map(_described, contents.tables), *left_out])
        if len(text) > max_chars:
            names = ", ".join(quoted(table["name"]) for table in contents.tables)
            text = "\n".join([f"To see a table's columns, query SELECT * FROM it LIMIT 3: {names}", *left_out])
        columns = {
            table["name"]: {each["name"]: each["type"] for each in table["columns"]} for table in contents.tables
        }
        return text or "There are no tables.", {"tables": columns}

    @tool(response_format="content_and_artifact")
    def query_tables(sql: Sql, call_id: Annotated[str, InjectedToolCallId]) -> tuple[str, dict[str, Any]]:
        """Run SQL on the user's spreadsheets. Use it to count, add up, compare or look up rows.

        Do not use it to change anything. Tell the user any note that comes with the result.
        """
        answer = (
            _whole(tables, sql) if call_id.startswith(IN_CODE) else query(tables, sql, MAX_ROWS, max_chars * 2 // 3)
        )
        result: dict[str, Any] = {"columns": answer.columns, "rows": answer.rows}
        notes = list(answer.notes)
        if answer.has_more:
            notes.insert(0, f"Only the first {len(answer.rows)} rows are shown. Let SQL do the adding, or use OFFSET.")
        result |= {"notes": notes} if notes else {}
        return json.dumps(result, ensure_ascii=False), {FOR_THE_REPORT: {"citations": citations_of(answer, sql)}}

    policy = ToolPolicy(idempotent=True, timeout=LOADING_SECONDS)
    return [with_policy(list_tables, policy), with_policy(query_tables, policy)]


def _whole(tables: Tables, sql: str) -> Answer:
    """Code would add up a part of the rows as if it were all."""
    answer = query(tables, sql, MAX_ROWS_FOR_CODE, MAX_CHARS_FOR_CODE)
    if answer.has_more:
        raise ValueError(say("tables.too_much_for_code", most=MAX_ROWS_FOR_CODE))
    return answer


def citations_of(answer: Answer, sql: str) -> list[dict[str, Any]]:
    """One for each file and sheet that the query has read. The notes go to the user too, whatever the model says."""
    places = dict.fromkeys((table["file"], table["sheet"]) for table in answer.tables)
    cited: list[dict[str, Any]] = []
    for file, sheet in places:
        cited.append({"source": file, **({"sheet": sheet} if sheet else {}), "quote": sql, "query": sql})
    if cited and answer.notes:
        cited[-1]["notes"] = answer.notes
    return cited


def _described(table: TableInfo) -> str:
    where = table["file"] + (f", sheet {table['sheet']}" if table["sheet"] else "")
    caption = f": {table['caption']}" if table["caption"] else ""
    lines = [f"Table {quoted(table['name'])} ({table['rows']} rows, from {where}){caption}"]
    for column in table["columns"]:
        examples = ", ".join(repr(value) for value in column["examples"])
        lines.append(f"  {quoted(column['name'])} {column['type']}" + (f": {examples}" if examples else ""))
    return "\n".join([*lines, *(f"  Note: {note}" for note in notes_on(table))])
