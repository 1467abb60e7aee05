"""Ask the model through the `wrap_model_call` hooks. Each time they call their handler, that is a counted request."""

from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool

from surefoot.config.answer_format import AnswerFormat
from surefoot.errors import InputError
from surefoot.messages import phrase_of, say, shown
from surefoot.models.client import Model
from surefoot.models.failures import ModelError
from surefoot.models.replies import clean_reply, flaws, legal_name
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.guards.user_code import stop_for
from surefoot.nodes.agent.middleware.hooks import Middleware, noting
from surefoot.nodes.agent.middleware.layers import Layers
from surefoot.nodes.agent.middleware.rewriting import with_hook_messages
from surefoot.nodes.agent.prompt.asking import Asked, Asker, Replied
from surefoot.nodes.agent.prompt.compose import compose
from surefoot.nodes.agent.state import after
from surefoot.nodes.step import combined
from surefoot.runtime.waiting import Waiter
from surefoot.text.strings import one_line
from surefoot.tools.commands import goto_of, update_of
from surefoot.tools.offering import as_offered
from surefoot.tools.tool import function_schema
from surefoot.types.verdicts import Stop


async def ask_through_hooks(middleware: Middleware, asker: Asker) -> Asked:
    """The way to ask that `plan` is handed."""
    agent, step = asker.agent, asker.step
    stop = budgets.spent_budget(asker.used, agent, step)  # a hook might never call its handler
    if stop:
        return stop
    request: Any = ModelRequest(
        model=asker.model.given,
        messages=list(asker.messages),
        system_message=agent.system,
        tools=_own_tools(asker),
        response_format=agent.answer_format.given if agent.answer_format else None,
        state=agent.fields.visible(asker.state),  # type: ignore[arg-type]
        runtime=step.runtime,
    )
    handler = _Handler(asker, may_bring_tools=bool(middleware.hooks["wrap_tool_call"]))
    layers = Layers(middleware.hooks["wrap_model_call"], handler, _unwrap)
    try:
        response, updates = await layers.run(request, step.wait, budgets.seconds_left(agent, step))
        return handler.stop or handler.conclude(response, updates)
    except Exception as error:
        if handler.unfit and error is handler.unfit[0]:  # no hook dealt with it, so the guard does
            return handler.conclude(ModelResponse([handler.unfit[1]]), [])
        own = [failure for failure in handler.failures if error is failure.original]
        return own[0] if own else stop_for(error, layers.culprit(error), agent, step)
    finally:
        handler.stop = Stop(reason="cancelled")  # for an abandoned hook that is still running


def _own_tools(asker: Asker) -> list[Any]:
    return [tool.given for name, tool in asker.agent.toolbox.allowed.items() if name in asker.tools]


def _unwrap(returned: Any) -> tuple[ModelResponse[Any], list[dict[str, Any]]]:
    updates = []
    if isinstance(returned, ExtendedModelResponse):
        command = returned.command
        if command and (goto_of(command) or command.graph or command.resume):
            raise ValueError("its Command may only update the state; to jump, use before_model or after_model")
        updates = [update_of(command)] if command else []
        returned = returned.model_response
    if isinstance(returned, AIMessage):
        returned = ModelResponse([returned])
    if not isinstance(returned, ModelResponse):
        raise TypeError(f"it must return a ModelResponse or an AIMessage, not {type(returned).__name__}")
    return returned, updates


class _Handler:
    """What the innermost hook is given to call."""

    def __init__(self, asker: Asker, *, may_bring_tools: bool) -> None:
        self.asker = asker
        self.agent = asker.agent
        self.stop: Stop | None = None  # once it is set, no further request is made
        self.failures: list[ModelError] = []
        self._may_bring_tools = may_bring_tools
        self.unfit: tuple[Exception, AIMessage] | None = None  # an answer that missed its format
        self._format = self.agent.answer_format
        self._offered = list(self.agent.toolbox.allowed)
        self._called: set[str] = set()  # by the model itself, in its latest reply
        self._structured: Any = None
        self._has_failed = False

    async def __call__(self, request: Any, wait: Waiter) -> ModelResponse[Any] | None:
        if len(self.failures) > self.agent.limits.max_turns + self.agent.limits.retries:
            self.stop = Stop(phrase_of(self.failures[-1]), reason="model_error")
        if self.stop:
            return None

        self._format = self._format_for(request)
        model = self._model_for(request)
        background = replace(self.asker.background, instruction=self._format.instruction if self._format else "")
        reply = await self.asker.send(model, compose(request.system_message, request.messages, background), wait)
        self._has_failed = isinstance(reply, ModelError)
        if isinstance(reply, Stop):
            self.stop = reply
            return None
        if isinstance(reply, ModelError):
            self.failures.append(reply)
            if reply.kind == "adapted":  # no fault for a hook to recover from: `plan` takes the edge to `retry`
                reply.original = reply
            raise reply.original from None  # hooks know the provider's errors, not ours

        self._called = {call["name"] for call in reply.tool_calls}
        self._structured = self._structured_response(reply)
        return ModelResponse([reply], self._structured)

    def _format_for(self, request: Any) -> AnswerFormat | None:
        own = self.agent.answer_format
        if request.response_format is None:
            return None
        if own and request.response_format is own.given:
            return own
        return AnswerFormat(request.response_format, request.model, self.agent.toolbox.model_names.values())

    def _model_for(self, request: Any) -> Model:
        """The request's model with the request's tools. Mostly the hooks have changed neither."""
        own = _own_tools(self.asker)
        self._offered = [name for name in map(_name, request.tools) if name]
        settings = dict(request.model_settings)
        if request.tool_choice is not None:
            settings["tool_choice"] = request.tool_choice
        has_own_tools = list(map(id, request.tools)) == list(map(id, own))
        if request.model is self.asker.model.given and has_own_tools:  # noqa: SIM102
            if not settings and self._format is self.agent.answer_format:
                return self.asker.model
        schemas = [self._schema(tool) for tool in request.tools]
        return self.agent.with_tools(request.model, schemas, self._format, settings)

    def _schema(self, tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
        if isinstance(tool, dict):
            return tool
        known = self.agent.toolbox.all.get(tool.name)
        if known and known.given is tool:
            return known.schema
        if known is None and not self._may_bring_tools:
            raise InputError(f"it offers {tool.name}, which nothing can run; add that to the middleware's tools")
        name = known.model_name if known else legal_name(tool.name)
        function = function_schema(tool)
        return {
            "type": "function",
            "function": {**function, "name": name, "parameters": as_offered(function["parameters"])},
        }

    def _structured_response(self, reply: AIMessage) -> Any:
        """As in LangChain, a strategy raises where it does not ask the model again itself."""
        if self._format is None or flaws(reply) or (reply.tool_calls and not self._format.answer_calls(reply)):
            return None
        try:
            return self._format.read(reply)
        except ValueError as problem:
            is_retried = self._format.tools and self._format.complaint(problem, reply) is not None
            if self._format.strategy is None or is_retried:
                return None
            self.unfit = (self._format.langchain_error(problem, reply), reply)
            raise self.unfit[0] from None

    def conclude(self, response: ModelResponse[Any], updates: list[dict[str, Any]]) -> Replied:
        """Take what came out of the hooks as this turn's reply."""
        places = [n for n, message in enumerate(response.result) if isinstance(message, AIMessage)]
        if not places:
            raise ValueError("its response holds no AIMessage")
        before = response.result[: places[-1]]
        reply, *later = response.result[places[-1] :]
        assert isinstance(reply, AIMessage)

        written: list[dict[str, Any]] = [{"messages": later}, *updates]
        if response.structured_response is not None and response.structured_response is not self._structured:
            written.insert(0, {"structured_response": response.structured_response})
        by_hooks = self.agent.fields.merged(written)
        if self._format is not self.agent.answer_format or self.asker.state.get("answer_format"):
            by_hooks["answer_format"] = [self._format]

        self._note_the_turn(reply)
        reply = self._checked(reply)
        update = self.asker.taken_in(reply) | {"messages": [*before, reply]}
        state = after(self.asker.state, update)
        more = with_hook_messages(state, by_hooks | {"run": update["run"]}, self.agent.toolbox, may_reply=True)
        return Replied(reply, combined(update, more))

    def _note_the_turn(self, reply: AIMessage) -> None:
        asker = self.asker
        made_up_turn = asker.state["run_counters"]["turns"] + 1  # a reply that no model gave is a turn too
        asker.used["turns"] = max(asker.used["turns"], made_up_turn)
        called_by_hooks = [call["name"] for call in reply.tool_calls if call["name"] not in self._called]
        asker.run = noting(asker.run, offered=[*self._offered, *called_by_hooks])
        if self._has_failed:
            line = shown(say("report.covered", error=one_line(str(self.failures[-1]), 200)), asker.run["language"])
            asker.run["unfinished"] = [*asker.run.get("unfinished", ()), line]

    def _checked(self, reply: AIMessage) -> AIMessage:
        """A reply that a hook changed or made up is read as strictly as a model's."""
        names = self.agent.toolbox.model_names
        checked = clean_reply(reply, names=names, expects_json=self._format is not None)
        checked.name = reply.name
        return checked


def _name(tool: BaseTool | dict[str, Any]) -> str | None:
    """None for a tool that runs at the provider."""
    if isinstance(tool, BaseTool):
        return tool.name
    name: str | None = tool.get("function", tool).get("name")
    return name
