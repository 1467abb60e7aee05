"""Every private name or format of LangChain that Surefoot uses. `tests/test_private_names.py` fails if one changes."""

from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool, StructuredTool

AGENT_NAME = "lc_agent_name"  # the key of the metadata by which streams and traces tell agents apart


class DirectTool(StructuredTool):
    """Calls its function at once, without first asking whether it wants the config or the callbacks."""

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)  # type: ignore[misc]

    async def _arun(self, /, *args: Any, **kwargs: Any) -> Any:
        return await self.coroutine(*args, **kwargs)  # type: ignore[misc]


def has_async_form(tool: BaseTool) -> bool:
    """Of a tool that is a class of its own."""
    return type(tool)._arun is not BaseTool._arun


def is_summary(message: BaseMessage) -> bool:
    """Has `SummarizationMiddleware` put this message in the place of older ones?"""
    return message.additional_kwargs.get("lc_source") == "summarization"


def declared_jumps(hook: object) -> tuple[str, ...]:
    """What `hook_config(can_jump_to=...)` has noted on a hook."""
    return tuple(getattr(hook, "__can_jump_to__", ()))
