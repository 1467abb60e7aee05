"""Run a handler inside layers of `wrap_*` hooks. Any layer may be sync or async, under `invoke` and `ainvoke` alike."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from surefoot.nodes.agent.middleware.hooks import Hook
from surefoot.runtime.pauses import is_pause
from surefoot.runtime.waiting import Waiter, run_blocking

# It answers with None if the hooks must not go on: the run stops, or a person must be asked first.
Handler = Callable[[Any, Waiter], Awaitable[Any]]
# Splits what a layer returned into its value, which the next layer out is given, and any state updates.
Unwrap = Callable[[Any], tuple[Any, list[Any]]]


class _Unwind(BaseException):
    """The only way out of the user's code, and it never leaves this module. A hook's retry loop lets it through."""


class Layers:
    """The first layer is the outermost."""

    def __init__(self, layers: Sequence[Hook], handler: Handler, unwrap: Unwrap) -> None:
        self._layers = layers
        self._handler = handler
        self._unwrap = unwrap
        self._raised: list[tuple[BaseException, str]] = []
        self._is_left = False

    async def run(self, request: Any, wait: Waiter, seconds: float) -> tuple[Any, list[Any]]:
        """The value, and the layers' updates from the innermost outwards. The value is None if the handler's was."""
        try:
            return await self._through(0, request, wait, seconds)
        except (_Unwind, BaseExceptionGroup, Exception) as error:  # a hook's task group or `gather` may disguise it
            if not self._is_left or is_pause(error):
                raise
            return None, []

    async def _through(self, depth: int, request: Any, wait: Waiter, seconds: float | None) -> tuple[Any, list[Any]]:
        if depth == len(self._layers):
            value = await self._handler(request, wait)
            if value is None:
                self._is_left = True
                raise _Unwind
            return value, []
        layer = self._layers[depth]
        updates: list[Any] = []

        async def inner(request: Any, *, blocking: bool) -> Any:
            updates.clear()  # only those of the last try count
            value, more = await self._through(depth + 1, request, Waiter(blocking, wait.cancel), None)
            updates.extend(more)
            return value

        def work() -> Any:
            assert layer.work
            return layer.work(request, lambda changed: run_blocking(inner(changed, blocking=True)))

        def awork() -> Any:
            assert layer.awork
            return layer.awork(request, lambda changed: inner(changed, blocking=False))

        try:
            returned = await wait.call(seconds, work if layer.work else None, awork if layer.awork else None)
            value, own = self._unwrap(returned)
        except Exception as error:
            self._raised.append((error, layer.name))
            raise
        return value, [*updates, *own]

    def culprit(self, error: BaseException) -> str:
        """The name of the innermost layer that this error came out of."""
        return next((name for raised, name in self._raised if raised is error), self._layers[0].name)
