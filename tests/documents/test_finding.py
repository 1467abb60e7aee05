"""Questions in a user's own words: near misses, the calibrated threshold, and the local model."""

import importlib.util

import pytest

from surefoot import InputError, Retriever, build_agent, build_rag
from surefoot.models.local_embeddings import DEFAULT_MODEL, LocalEmbeddings
from surefoot.testing import ScriptedModel, call
from tests.documents.samples import Topics
from tests.helpers import ask, question, write

NEAR = "Is annual pension money taxed abroad?"
HAS_LOCAL = importlib.util.find_spec("sentence_transformers") is not None


@pytest.fixture
def folder():
    write("docs/leave.md", "Staff get 25 days of annual leave.")
    write("docs/car.md", "The parking garage is under the east wing.")
    write("docs/wifi.md", "访客可以在前台领取无线网络的密码。")
    return "docs"


class Crowded(Topics):
    """Unrelated texts have a cosine of 0.8, as with many real models."""

    def embed_query(self, text):
        return [*super().embed_query(text), 2.0]


def test_a_refusal_on_a_near_miss_names_the_option(folder):
    rag = build_rag(folder)
    said = [rag.invoke({"question": text})["answer"] for text in (NEAR, "Mars?")]
    assert ["--embeddings local" in text for text in said] == [True, False]
    report = ask(build_agent(docs=folder), NEAR)
    assert ("--embeddings local" in report["answer"], report["citations"]) == (True, [])


def test_the_agent_is_shown_near_misses_as_weak_and_may_cite_one(folder):
    model = ScriptedModel([call("search_docs", query=NEAR), call("search_docs", query="Mars"), "Only leave [1]."])
    state = build_agent(model, docs=folder).invoke(question("Hello"))
    near, none = (message.text for message in state["messages"] if message.type == "tool")
    assert ('match="weak"' in near, "25 days" in near, "No passage" in none) == (True, True, True)
    assert state["report"]["citations"][0]["source"] == "leave.md"


@pytest.mark.parametrize("model", [Topics, Crowded])
def test_one_setting_serves_any_model(model):
    write("docs/leave.md", "Staff get 25 days of annual leave.")
    write("docs/car.md", "Parking is under the east wing.")
    retriever = Retriever("docs", embeddings=model())
    assert [hit["source"] for hit in retriever.search("Where does my automobile go?").good] == ["car.md"]
    assert retriever.search("What can I eat?").good == []


def test_a_given_threshold_is_a_plain_cosine(folder):
    found = Retriever(folder, embeddings=Crowded(), threshold=0.3).search("What can I eat?")
    assert (found.threshold, found.good[0]["score"]) == (0.3, 0.8)


def test_wrong_embeddings_are_explained(folder):
    with pytest.raises(InputError, match="local:FOLDER"):
        build_agent(docs=folder, embeddings="lokal")
    with pytest.raises(InputError, match="needs a folder"):
        build_agent(docs=Retriever(folder), embeddings=Topics())


@pytest.mark.skipif(HAS_LOCAL, reason="the extra is installed")
def test_local_names_its_extra(folder, cli):
    assert ".[local]" in cli("docs", "ask", "Hello?", "--docs", folder, "--embeddings", "local", status=2).err


def local(model):
    from huggingface_hub import HfApi

    try:
        HfApi().model_info(model)
    except Exception as error:
        pytest.skip(f"The model cannot be downloaded here: {error}")
    return LocalEmbeddings(model)


@pytest.mark.local
def test_the_end_of_a_passage_counts_in_a_model_that_reads_128_tokens():
    model = local("sentence-transformers/all-MiniLM-L12-v2")
    endings = ["The garage for cars is under the east wing.", "Lunch is served at noon."]
    vectors = model.embed_documents(["We met and talked of this and that. " * 20 + each for each in endings])
    asked = model.embed_query("Where do I park?")
    garage, lunch = (sum(a * b for a, b in zip(vector, asked, strict=True)) for vector in vectors)
    assert garage > lunch + 0.02


@pytest.mark.local
def test_e5_is_sent_its_prefixes():
    model = local("intfloat/e5-small-v2")
    assert model.embed_query("cars") == pytest.approx(model.load().encode("query: cars"), abs=1e-5)
    assert model.embed_documents(["cars"])[0] == pytest.approx(model.load().encode("passage: cars"), abs=1e-5)


@pytest.mark.local
def test_the_local_model_finds_paraphrases_in_both_languages(folder, cli):
    local(DEFAULT_MODEL)
    assert cli("docs", "index", "--docs", folder, "--embeddings", "local", "--json").json["embedded"] == 3
    agent = build_agent(docs=folder, embeddings="local")
    asked = [
        "How much vacation does an employee have?",
        "Where can I park my car?",
        "客人怎么上网？",
        "Who wrote Hamlet?",
    ]
    sources = [[each["source"] for each in ask(agent, text)["citations"]] for text in asked]
    assert sources == [["leave.md"], ["car.md"], ["wifi.md"], []]
    assert "local:FOLDER" in cli("docs", "index", "--docs", folder, "--embeddings", f"local:{folder}", status=2).err
