import asyncio

import pytest

from tests.helpers import question, thread, valid


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def run(request):
    """Runs an agent in each of the four ways, and gives the final state."""

    async def last(events):
        return [event async for event in events]

    def run(agent, given=None, **options):
        given, modes = given or question(), ["values", "messages"]
        if request.param == "invoke":
            state = agent.invoke(given, thread(), **options)
        elif request.param == "ainvoke":
            state = asyncio.run(agent.ainvoke(given, thread(), **options))
        else:
            events = getattr(agent, request.param)(given, thread(), stream_mode=modes, **options)
            events = list(events) if request.param == "stream" else asyncio.run(last(events))
            state = {key: value for mode, event in events if mode == "values" for key, value in event.items()}
            state["report"] = state["report"] or agent.report_of(agent.get_state(thread()))
        valid(state["report"])
        return state

    return run
