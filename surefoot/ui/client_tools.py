"""Tools that an AG-UI client runs itself, such as CopilotKit's frontend actions."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.types import interrupt

from surefoot.errors import InputError
from surefoot.models.replies import legal_name
from surefoot.tools.tool import with_policy
from surefoot.types.calls import CALL_ID
from surefoot.types.policies import ToolPolicy

OFFERED = "surefoot_client_tools"  # in the config: by name, the tools that this request's client has
CLIENTS_CALL = "clients_call"  # in a pause's value: the id of the call that the client is to answer


class ClientTools(AgentMiddleware[Any, Any]):
    """Middleware that lets a client offer tools of these names. Any other that it sends is ignored.

    A call pauses the run until the client sends its result. It counts as a side effect, and its result as outside text.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.tools = [] if isinstance(names, str) else [_stand_in(name) for name in names if name == legal_name(name)]
        if not self.tools:
            raise InputError('ClientTools takes a list of names, such as ClientTools(["change_theme"]).')

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(self._as_the_client_describes_them(request))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await handler(self._as_the_client_describes_them(request))

    def _as_the_client_describes_them(self, request: Any) -> Any:
        offered = get_config()["configurable"].get(OFFERED, {})
        names = [tool.name for tool in self.tools]
        others = [tool for tool in request.tools if getattr(tool, "name", None) not in names]
        allowed = [tool.name for tool in request.tools if getattr(tool, "name", None) in names]
        described = [{"type": "function", "function": offered[name]} for name in allowed if name in offered]
        return request.override(tools=[*others, *described])


def _stand_in(name: str) -> BaseTool:
    """It takes any arguments: they are the client's to check."""

    def wait_for_the_client(**arguments: Any) -> str:
        reply = interrupt({CLIENTS_CALL: get_config()["configurable"][CALL_ID], "tool": name, "args": arguments})
        if isinstance(reply, dict) and reply.get("error"):
            raise ValueError(reply["error"])
        return str(reply["content"] if isinstance(reply, dict) else reply)

    schema = {"type": "object", "properties": {}, "additionalProperties": True}
    tool = StructuredTool(
        name=name, description="A tool of the user's app.", args_schema=schema, func=wait_for_the_client
    )
    return with_policy(tool, ToolPolicy(untrusted=True))


def clients_call(pause: Any) -> str | None:
    return pause.value.get(CLIENTS_CALL) if isinstance(pause.value, dict) else None
