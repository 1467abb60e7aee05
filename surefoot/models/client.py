"""One model call under a deadline, for any LangChain chat model."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.prompt_values import ChatPromptValue

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models import history
from surefoot.models.binding import Binding, members, resolve
from surefoot.models.counts import counted
from surefoot.models.failures import ModelError, classify
from surefoot.models.listening import Listener
from surefoot.models.markup import Gate
from surefoot.models.offline.model import OfflineModel
from surefoot.models.pictures import TOKENS_A_PICTURE, not_needed_now, pictures_in, without_pictures
from surefoot.models.prices import Prices, cost_of
from surefoot.models.quirks import Quirks
from surefoot.models.replies import check_ending, clean_reply
from surefoot.models.sellers import Seller
from surefoot.runtime.waiting import CancelError, Waiter
from surefoot.settings import Endpoint
from surefoot.text.secrets import protect_environment
from surefoot.text.strings import estimate_tokens
from surefoot.types.limits import Limits
from surefoot.types.report import Usage

TOKENS_A_MESSAGE = 4
Show = Callable[[str], None]


def message_tokens(message: BaseMessage) -> int:
    """An estimate of what a message costs."""
    if isinstance(message.content, str):
        text, pictures = message.content, 0
    else:
        text, pictures = message.text, len(pictures_in(message))  # `text` is ten times slower
    for call in vars(message).get("tool_calls", ()):
        text += f"{call['name']}{call['args']}"
    return TOKENS_A_MESSAGE + estimate_tokens(text) + TOKENS_A_PICTURE * pictures


def result_ids(messages: Sequence[BaseMessage]) -> list[str]:
    """The ids of the calls that these messages hold results for."""
    return [message.tool_call_id for message in messages if message.type == "tool"]  # type: ignore[attr-defined]


class Model:
    """A chat model with its tools bound and its output capped."""

    def __init__(
        self,
        model: BaseChatModel | str | None,
        limits: Limits,
        schemas: Sequence[dict[str, Any]] = (),
        names: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        quirks: dict[str, Quirks] | None = None,
        expects_json: bool = False,
        prices: Prices | None = None,
    ) -> None:
        """Prepare a model for many requests.

        Args:
            model: What the user gave as the model.
            limits: Those of the run.
            schemas: The tools to offer.
            names: Each tool's own name, and the one that the model sees.
            settings: Bound with the tools.
            quirks: Where to note what each server has refused. The models of one agent share it.
            expects_json: The answer is a structured one.
            prices: The user's own.
        """
        self.given = resolve(model)
        self._bindings = [Binding(member, limits, schemas, settings or {}) for member in members(self.given, {}, {})]
        self._falls_back_on = getattr(self.given, "exceptions_to_handle", ()) if len(self._bindings) > 1 else ()
        self._quirks = {} if quirks is None else quirks
        self._names = names or {}
        self._prices = prices or {}
        self._expects_json = expects_json
        self._tools = json.dumps(schemas, default=str)
        self._schema_tokens = estimate_tokens(json.dumps(schemas, ensure_ascii=False, default=str)) if schemas else 0
        first = self._bindings[0]
        self.offline = isinstance(first.chat, OfflineModel)
        self.name = first.name
        self.endpoint: Endpoint = getattr(first.chat, "surefoot_endpoint", None) or Endpoint(
            "", self.name, None, "", "", "the model's api_key", "the model's name", "the model's base_url"
        )
        self.seller = first.seller
        self.alternates = first.is_provider  # its requests join neighbouring messages of one role
        self.paid_models = [] if self.offline else [each.name for each in self._bindings]
        known = [each.profile.get("max_input_tokens") for each in self._bindings]
        self.context_tokens: int | None = min(filter(None, known), default=None)  # as its profile says
        protect_environment()

    async def ask(
        self,
        request: list[BaseMessage],
        wait: Waiter,
        seconds: float,
        show: Show | None = None,
        taken_ids: Collection[str] = (),
        on_cut: Callable[[AIMessage], object] | None = None,
    ) -> AIMessage:
        """Return the clean reply, or raise `ModelError` or `CancelError`.

        `show` gets its text as it is written. Its calls get none of the `taken_ids`, nor any id of the request.
        `on_cut` gets what had come of a stream that was stopped or broke off, since that is paid for too.
        """
        taken = {*taken_ids, *result_ids(request)}
        deadline = time.monotonic() + seconds
        failures: list[ModelError] = []
        for binding in self._bindings:  # there are several if the user called `with_fallbacks`
            listener = Listener(Gate({*self._names, *self._names.values()}), show)
            try:
                return await self._ask(binding, request, wait, seconds, listener, taken)
            except (ModelError, CancelError) as failure:
                is_whole = getattr(failure, "kind", "") == "unreadable"  # the caller makes a reply of that
                if on_cut and listener.is_streamed and not is_whole:
                    on_cut(AIMessage(listener.heard(), response_metadata={history.SENDER: binding.sender}))
                if isinstance(failure, CancelError):
                    raise
                if failure.kind == "adapted" or not isinstance(failure.original, self._falls_back_on):
                    raise
                failures.append(failure)
            seconds = deadline - time.monotonic()
            if seconds <= 0:
                break
        raise failures[0]

    async def ask_outside_a_graph(self, request: list[BaseMessage], wait: Waiter, seconds: float) -> AIMessage:
        """For a caller with no edge to retry on: ask again at once if the request had to be adapted."""
        while True:
            try:
                return await self.ask(request, wait, seconds)
            except ModelError as failure:
                if failure.kind != "adapted":
                    raise

    async def _ask(
        self,
        binding: Binding,
        request: list[BaseMessage],
        wait: Waiter,
        seconds: float,
        listener: Listener,
        taken: set[str],
    ) -> AIMessage:
        quirks = self._quirks.setdefault(binding.sender, Quirks())
        cap = quirks.cap_for(self.input_tokens(request), binding.cap) if quirks.caps else binding.cap
        bound = binding.with_cap(cap)
        sent = request if self.offline else self._for_provider(request, binding, quirks)
        config = listener.config()
        prompt = ChatPromptValue.model_construct(messages=sent)  # of a list, each message would be checked again
        awork = (lambda: bound.ainvoke(prompt, config)) if binding.is_async else None
        try:
            message = await wait.call(seconds, lambda: bound.invoke(prompt, config), awork)
            check_ending(message, must_be_said=binding.ends_streams and listener.is_streamed)
            reply = clean_reply(
                message, listener.chunks, names=self._names, taken_ids=taken, cap=cap, expects_json=self._expects_json
            )
        except CancelError:
            raise
        except Exception as error:
            failure = classify(error, http=binding.is_openai)
            change = quirks.learn(failure, request, self.input_tokens(request), cap)
            if not change and failure.kind == "invalid" and hasattr(binding.chat, "adapt_to"):
                change = binding.chat.adapt_to(failure.complaint)
            if change:
                failure.kind, failure.args = "adapted", (f"{change}, after {failure}",)
            raise failure from None
        finally:
            listener.is_abandoned = True
        if binding.is_provider or reply.additional_kwargs or not isinstance(message.content, str):
            history.stamp(reply, binding.sender, sent, self._tools)
        return reply

    def _for_provider(self, request: list[BaseMessage], binding: Binding, quirks: Quirks) -> list[BaseMessage]:
        """The request in the form that this model's server accepts."""
        request = history.with_own_replies(request, binding.sender, quirks)
        if not quirks.takes_pictures or binding.profile.get("image_inputs") is False:
            why = "The picture is not shown: this model takes none."
            spare = not_needed_now(request)
            request = [without_pictures(each, why) if n in spare else each for n, each in enumerate(request)]
        elif binding.speaks_chat_completions:
            request = history.with_pictures_moved(request)
        request = history.in_order(request)
        if binding.is_provider:
            request = history.alternating(request)
        return history.without_stale_thinking(request, self._tools)

    def input_tokens(self, request: Sequence[BaseMessage]) -> int:
        """An estimate of what sending `request` would cost."""
        return 0 if self.offline else self._schema_tokens + sum(map(message_tokens, request))

    def usage(self, request: Sequence[BaseMessage], reply: AIMessage, inherited: Prices | None = None) -> Usage:
        """What a request took, with its cost where the price is known. `inherited` are a calling agent's prices."""
        sender = reply.response_metadata.get(history.SENDER)
        binding = next((each for each in self._bindings if each.sender == sender), self._bindings[0])
        usage = counted(binding.name, reply, may_be_free=self.offline)
        if usage is None:
            thinking = estimate_tokens(str(reply.additional_kwargs.get("reasoning_content", "")))
            sent, written = self.input_tokens(request), message_tokens(reply) + thinking
            usage = Usage(model=binding.name, input_tokens=sent, output_tokens=written, estimated=True)
        seller = binding.seller.on_the_tier_in(reply.response_metadata, reply.response_metadata.get("usage"))
        cost = self._cost(usage, seller, inherited)
        if cost is not None:
            usage["cost"] = cost
        return usage

    def likely_cost(self, input_tokens: int, output_tokens: int, inherited: Prices | None = None) -> float:
        """With nothing cached, on the dearest of the models that may answer. Raises `InputError` with no price."""
        costs = []
        for binding in self._bindings:
            usage = Usage(model=binding.name, input_tokens=input_tokens, output_tokens=output_tokens, estimated=True)
            cost = self._cost(usage, binding.seller, inherited)
            if cost is None:
                raise InputError(say("errors.no_price", name=binding.name))
            costs.append(cost)
        return max(costs)

    def _cost(self, usage: Usage, seller: Seller, inherited: Prices | None) -> float | None:
        return 0.0 if self.offline else cost_of(usage, {**(inherited or {}), **self._prices}, seller)
