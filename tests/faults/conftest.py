import itertools

import pytest

from tests.helpers import Way

WAYS = {
    f"{api}-{'streamed' if streamed else 'plain'}-{'ainvoke' if awaited else 'invoke'}": (api, streamed, awaited)
    for api, streamed, awaited in itertools.product(("chat", "responses"), (False, True), (False, True))
}
OPPOSITES = ["chat-plain-invoke", "responses-streamed-ainvoke"]  # they differ in everything


@pytest.fixture(params=[pytest.param(way, marks=() if way in OPPOSITES else pytest.mark.all_ways) for way in WAYS])
def way(request, server):
    """Two ways by default, and the other six with `-m all_ways`."""
    return Way(server, *WAYS[request.param])


@pytest.fixture(params=OPPOSITES)
def either(request, server):
    """For a row's neighbours, which two ways are enough for."""
    return Way(server, *WAYS[request.param])
