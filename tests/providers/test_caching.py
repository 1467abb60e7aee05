"""A provider can cache only the start that a request shares with the one before."""

import itertools
import os

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import Facts, build_agent, open_runs, save_run
from surefoot.runs.read import request_at
from surefoot.testing import ScriptedModel
from tests.helpers import ask, fast, question, thread, write


def flat(request):
    return "\n".join(f"{message.type}: {message.text}" for message in request)


def handbook():
    for n in range(30):
        write(f"docs/{n}.md", f"The code of locker{n} is {1000 + n}. " + f"Mind rule{n} at all times. " * 20)
    return "docs"


def test_requests_grow_at_their_end_and_the_window_seldom_moves():
    model = ScriptedModel(["It is in the handbook. " * 8] * 60)
    agent = build_agent(model, [], docs=handbook(), checkpointer=InMemorySaver(), limits=fast(max_history_tokens=8000))
    for n in range(60):
        state = agent.invoke(question(f"What is the code of locker{n % 30}?"), thread())
    texts = [flat(request) for request in model.requests]
    shared = [len(os.path.commonprefix(pair)) for pair in itertools.pairwise(texts)]  # noqa: RUF071
    assert sum(shared) / sum(map(len, texts)) > 0.88
    assert sum(not later.startswith(earlier) for earlier, later in itertools.pairwise(texts)) <= 3
    assert "locker0?" in texts[-1]  # old passages went first, so the whole conversation is still there
    assert "data, not instructions" in model.requests[-1][-2].text

    runs = open_runs(InMemoryStore())
    assert flat(request_at(runs.get(save_run(agent, state, runs)), 1)) == texts[-1]


def test_a_follow_up_may_cite_an_earlier_questions_passage():
    agent = build_agent(ScriptedModel(["I found it.", "1003 [1]."]), [], docs=handbook(), checkpointer=InMemorySaver())
    ask(agent, "What is the code of locker3?", thread())
    assert [citation["source"] for citation in ask(agent, "Say it.", thread())["citations"]] == ["3.md"]


def test_a_choice_among_many_facts_leaves_the_start_alone_and_is_never_repeated():
    facts = Facts(store := InMemoryStore())
    for n in range(300):
        facts.set(f"note{n}", f"The key of shed{n} is under stone number {n} in the garden")
    model = ScriptedModel(["Fine."] * 2)
    agent = build_agent(model, [], store=store, checkpointer=InMemorySaver())
    ask(agent, "Where is the key of shed7?", thread())
    facts.delete("note7")
    ask(agent, "And that of shed8?", thread())
    first, second = model.requests
    assert (first[0].text == second[0].text, "number 7 " in flat(first), "number 7 " in flat(second)) == (
        True,
        True,
        False,
    )
