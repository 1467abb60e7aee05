"""Real web search, through ddgs. Each query goes to public search engines."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.errors import TransientError, needing_extra
from surefoot.messages import say
from surefoot.tools.tool import with_policy
from surefoot.types.policies import ToolPolicy

RESULTS = 5


def web_search() -> BaseTool:
    """Make the tool that searches the real web. It needs the extra `web`."""
    with needing_extra("web"):
        import ddgs
        from ddgs.exceptions import DDGSException

    @tool
    def search_web(query: Annotated[str, Field(min_length=1, description="A few keywords.")]) -> dict[str, Any]:
        """Search the web. Use it for recent or public facts that you do not know.
        Do not use it for the user's own documents, and put nothing private in a query.
        """
        try:
            found = ddgs.DDGS(timeout=15).text(query, max_results=RESULTS)
        except DDGSException as error:
            if "no results" in str(error).lower():  # which ddgs also says when an engine answers 429
                raise TransientError(say("tools.nothing_found")) from None
            raise TransientError(say("tools.search_failed", error=error)) from None
        return {"results": [{"title": r.get("title"), "url": r.get("href"), "snippet": r.get("body")} for r in found]}

    return with_policy(search_web, ToolPolicy(idempotent=True))
