"""Each label on an edge of a compiled graph has its Chinese."""

import pytest
from langchain.agents.middleware import AgentMiddleware, hook_config

from surefoot import ToolPolicy, build_agent, build_distiller, build_rag
from surefoot.teaching.views import edge_label, edges_of


class EveryHook(AgentMiddleware):
    @hook_config(can_jump_to=["model", "tools", "end"])
    def before_agent(self, state, runtime):
        return None

    before_model = after_model = after_agent = before_agent

    def wrap_model_call(self, request, handler):
        return handler(request)

    wrap_tool_call = wrap_model_call


def with_every_option(careful):
    return build_agent(
        careful=careful,
        middleware=[EveryHook()],
        call_guards=[lambda call, run: None],
        answer_guards=[lambda answer, run: None],
        policies={"calculator": ToolPolicy(serial=True)},
    )


GRAPHS = {
    "plain": build_agent,
    "careful": lambda: build_agent(careful=True),
    "every option": lambda: with_every_option(careful=False),
    "careful, with every option": lambda: with_every_option(careful=True),
    "rag": build_rag,
    "distill": build_distiller,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_label_has_its_chinese(name):
    labels = set(edges_of(GRAPHS[name]()).values()) - {""}

    assert [label for label in labels if edge_label(label, "zh").isascii()] == []
    assert [label for label in labels if edge_label(label, "en") != label] == []


def test_the_options_bring_their_own_labels():
    labels = set(edges_of(with_every_option(careful=False)).values())

    assert labels >= {"jump", "next in line"}


def test_a_label_that_a_saved_run_alone_knows_stays_as_it_is():
    assert edge_label("an old {label}", "zh") == "an old {label}"
