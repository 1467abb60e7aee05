"""Run a handler inside layers of `wrap_*` hooks. Any layer may be sync or async, under `invoke` and `ainvoke` alike."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from surefoot.runtime.waiting import Waiter, run_blocking


class Layer(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def work(self) -> Callable[..., Any] | None: ...
    @property
    def awork(self) -> Callable[..., Any] | None: ...


Handler = Callable[[Any, Waiter], Awaitable[Any]]
# Splits what a layer returned into its value, which the next layer out is given, and any state updates.
Unwrap = Callable[[Any], tuple[Any, list[Any]]]


class Layers:
    """The first layer is the outermost."""

    def __init__(self, layers: Sequence[Layer], handler: Handler, unwrap: Unwrap) -> None:
        self._layers = layers
        self._handler = handler
        self._unwrap = unwrap
        self._raised: list[tuple[BaseException, str]] = []

    async def run(self, request: Any, wait: Waiter, seconds: float | None, depth: int = 0) -> tuple[Any, list[Any]]:
        """The value, and the layers' updates from the innermost outwards."""
        if depth == len(self._layers):
            return await self._handler(request, wait), []
        layer = self._layers[depth]
        updates: list[Any] = []

        async def inner(request: Any, *, blocking: bool) -> Any:
            updates.clear()  # only those of the last try count
            value, more = await self.run(request, Waiter(blocking, wait.cancel), None, depth + 1)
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
