"""The HTTP side of a live model: a transport that repairs each response before the SDK parses it."""

import re
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import openai

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.repairs import BodyRepair
from surefoot.settings import Endpoint

_OF_THE_OLD_BODY = re.compile(r"content-(length|encoding)", re.IGNORECASE)


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    """What LangChain's chat and embedding classes both need in order to reach `endpoint` and nothing else."""
    trust_env = not endpoint.loopback  # a proxy cannot reach this machine's loopback
    try:
        # Loading the certificates is most of the cost of a client, and plain HTTP on loopback needs none.
        is_plain = endpoint.loopback and endpoint.base_url.startswith("http:")
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else httpx2.create_ssl_context()
        sync_client = openai.DefaultHttpxClient(trust_env=trust_env, verify=verify)
        # A kept connection belongs to one event loop, and would fail the first request of the next `asyncio.run`.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        async_client = openai.DefaultAsyncHttpxClient(trust_env=trust_env, verify=verify, limits=limits)
    except (ImportError, ValueError, OSError) as error:
        raise InputError(say("errors.no_http", kind=type(error).__name__)) from None
    return {
        "model": endpoint.model,
        "base_url": endpoint.base_url,
        "api_key": endpoint.key or "none",
        "max_retries": 0,
        "timeout": 120,
        "openai_proxy": None,
        "http_client": sync_client,
        "http_async_client": async_client,
    }


def with_repairs(client: Any) -> Any:
    """A client that sends through this one, so that its proxies, certificates and hooks all stay in force."""
    if isinstance(client, httpx2.Client):
        return httpx2.Client(transport=_Transport(client), headers=client.headers, params=client.params)
    if isinstance(client, httpx2.AsyncClient):
        return httpx2.AsyncClient(transport=_AsyncTransport(client), headers=client.headers, params=client.params)
    return client


class _Transport(httpx2.BaseTransport):
    def __init__(self, client: httpx2.Client) -> None:
        self._client = client

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return _repaired(self._client.send(request, stream=True))

    def close(self) -> None:
        self._client.close()


class _AsyncTransport(httpx2.AsyncBaseTransport):
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return _repaired(await self._client.send(request, stream=True))

    async def aclose(self) -> None:
        await self._client.aclose()


def _repaired(response: httpx2.Response) -> httpx2.Response:
    headers = [(name, value) for name, value in response.headers.raw if not _OF_THE_OLD_BODY.match(name.decode())]
    return httpx2.Response(response.status_code, headers=headers, stream=_Body(response))


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A response's bytes, repaired as they arrive."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._repair = BodyRepair()
        self._seconds = response.request.extensions.get("timeout", {}).get("read") or float("inf")

    def __iter__(self) -> Iterator[bytes]:
        last_event = time.monotonic()
        for piece in self._response.iter_bytes():
            # An HTTP timeout starts again with every byte, so blank lines could hold this thread for ever.
            if time.monotonic() > last_event + self._seconds:
                raise httpx2.ReadTimeout("the response did not end in time")
            repaired = self._repair.feed(piece)
            yield repaired
            if b"data:" in repaired:
                last_event = time.monotonic()
        yield self._repair.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._response.aiter_bytes():
            yield self._repair.feed(piece)
        yield self._repair.end()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()
