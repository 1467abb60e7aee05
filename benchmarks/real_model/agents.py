"""The contenders. All get the same model, system prompt, tools, temperature and output cap."""

import functools
from collections.abc import Callable

from benchmarks.real_model.world import Task
from surefoot import Limits, ToolPolicy, build_agent, chat_model
from surefoot.config.agent import SYSTEM_PROMPT

MAX_TURNS = 8
MAX_OUTPUT_TOKENS = 250
LIMITS = Limits(max_turns=MAX_TURNS, max_output_tokens=MAX_OUTPUT_TOKENS, timeout=900, retry_delay=0)


def surefoot_state(task: Task, url: str, name: str, **options: object) -> dict:
    model = chat_model(name, base_url=url, temperature=0)
    policies = dict.fromkeys(task.read_only, ToolPolicy(idempotent=True))
    agent = build_agent(model, task.tools, policies=policies, limits=LIMITS, **options)
    return agent.invoke({"messages": [("user", task.question)]})


def answer_of(state: dict) -> str | None:
    """A stopped run counts as a crash does: its account would match the words that some tasks look for."""
    report = state["report"]
    return report["answer"] if report["status"] == "completed" else None


def surefoot(task: Task, url: str, name: str, **options: object) -> str | None:
    return answer_of(surefoot_state(task, url, name, **options))


def langchain(task: Task, url: str, name: str, guarded: bool = False) -> str | None:
    from langchain.agents import create_agent
    from langchain.agents import middleware as lc
    from langchain_openai import ChatOpenAI

    middleware = [
        lc.ToolErrorMiddleware(lambda error, request: f"Error: {error}"),
        lc.ToolRetryMiddleware(tools=task.read_only, retry_on=(ConnectionError,), initial_delay=0),
        lc.ModelRetryMiddleware(initial_delay=0),
        lc.ModelCallLimitMiddleware(run_limit=MAX_TURNS, exit_behavior="error"),
    ]
    model = ChatOpenAI(model=name, base_url=url, api_key="none", temperature=0, max_tokens=MAX_OUTPUT_TOKENS)
    agent = create_agent(model, task.tools, system_prompt=SYSTEM_PROMPT, middleware=middleware if guarded else [])
    config = {"recursion_limit": 1000 if guarded else 2 * MAX_TURNS}
    return agent.invoke({"messages": [("user", task.question)]}, config)["messages"][-1].text


def pydantic_ai(task: Task, url: str, name: str) -> str | None:
    """A tool's error goes back to the model as `ModelRetry`, as its manual advises."""
    from pydantic_ai import Agent, ModelRetry, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def retrying(tool: Callable) -> Callable:
        @functools.wraps(tool)
        def wrapped(*args: object, **kwargs: object) -> object:
            try:
                return tool(*args, **kwargs)
            except Exception as error:
                raise ModelRetry(str(error)) from None

        return wrapped

    model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key="none"))
    settings = {"temperature": 0, "max_tokens": MAX_OUTPUT_TOKENS}
    tools = [retrying(tool) for tool in task.tools]
    agent = Agent(model, tools=tools, instructions=SYSTEM_PROMPT, retries=3, model_settings=settings)
    return agent.run_sync(task.question, usage_limits=UsageLimits(request_limit=MAX_TURNS)).output


PEERS = {
    "create_agent": langchain,
    "guarded": functools.partial(langchain, guarded=True),
    "pydantic-ai": pydantic_ai,
}
CONTENDERS = {**PEERS, "surefoot": surefoot, "careful": functools.partial(surefoot, careful=True)}
