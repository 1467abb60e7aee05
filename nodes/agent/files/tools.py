"""The tools `save_table` and `plot`. Each has side effects, so it has a row in the ledger and stands in the receipt."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.messages import say
from surefoot.nodes.agent.files.folder import checked_name, folder_of, write_new
from surefoot.nodes.agent.files.saving import as_csv, as_workbook
from surefoot.nodes.agent.tables.tools import LOADING_SECONDS, Sql, citations_of
from surefoot.stores.tables.catalog import Tables
from surefoot.stores.tables.querying import Answer, query
from surefoot.tools.memory import user_of
from surefoot.tools.results import FOR_THE_REPORT
from surefoot.tools.tool import OWN_WORDS_KEY, with_policy
from surefoot.types.policies import ToolPolicy

MAX_ROWS = 1_000_000  # Excel holds a few more


def file_tools(tables: Tables, root: Path) -> list[BaseTool]:
    """`plot` is offered only with the extra of that name."""

    def written(config: RunnableConfig, name: str, data: bytes, answer: Answer, sql: str) -> tuple[str, dict[str, Any]]:
        path = write_new(folder_of(root, user_of(config["configurable"])), name, data)
        result = {"saved": path.name, "rows": len(answer.rows), **({"notes": answer.notes} if answer.notes else {})}
        gave = {"files": [str(path)], "citations": citations_of(answer, sql)}
        return json.dumps(result, ensure_ascii=False), {FOR_THE_REPORT: gave}

    @tool(response_format="content_and_artifact")
    def save_table(
        sql: Sql,
        name: Annotated[str, Field(description="The file's name, ending in .csv or .xlsx.")],
        config: RunnableConfig,
    ) -> tuple[str, dict[str, Any]]:
        """Save the rows of a query as a new file for the user. Use it when they ask for a file or an export.

        Do not use it to look at rows.
        """
        name = checked_name(name, (".csv", ".xlsx"))
        answer = query(tables, sql, MAX_ROWS)
        if answer.has_more:
            raise ValueError(say("tables.too_many_rows", most=MAX_ROWS))
        return written(config, name, as_csv(answer) if name.endswith(".csv") else as_workbook(answer), answer, sql)

    @tool(response_format="content_and_artifact")
    def plot(
        sql: Sql,
        kind: Annotated[Literal["bar", "line", "scatter"], Field(description="The kind of chart.")],
        name: Annotated[str, Field(description="The file's name, which is also the chart's title.")],
        config: RunnableConfig,
    ) -> tuple[str, dict[str, Any]]:
        """Draw a query's rows as a chart for the user. The first column is x; each further one holds numbers.

        Use it when they ask for a chart. Do not use it to look at rows.
        """
        from surefoot.nodes.agent.files import plotting

        name = checked_name(name, (".png",))
        answer = query(tables, sql, plotting.MAX_ROWS[kind])
        picture, missing = plotting.as_chart(answer, kind, Path(name).stem.replace("_", " "))
        if missing:
            answer.notes.append(f"No installed font has {missing[:10]}, so these show as boxes. Install Noto Sans CJK.")
        return written(config, name, picture, answer, sql)

    tools = [save_table, plot] if find_spec("matplotlib") else [save_table]
    for each in tools:
        each.metadata = {OWN_WORDS_KEY: True}  # they write only new files in one folder, so no value can do harm
    return [with_policy(each, ToolPolicy(timeout=LOADING_SECONDS)) for each in tools]
