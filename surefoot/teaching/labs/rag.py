"""Cited answers from documents, and a refusal."""

from surefoot import build_rag
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "The sample guides are cut into passages of at most 240 characters, with 40 of overlap, and indexed once.",
    )
    question = lab.pick("Where do I keep my API key?")
    observations = {"built": lab.pick("index=built"), "cache": lab.pick("index=cache")}
    for expected, observation in observations.items():
        state = build_rag(home=lab.home, chunk_size=240, chunk_overlap=40).invoke({"question": question})
        lab.check(state["index"] == expected, observation)
    lab.show(f"> {question}\n{state['answer']}")

    lab.say(
        "Five questions. The guides say nothing on Mars, so that one must be refused.",
    )
    status, output = lab.command(
        "docs", "eval", "--lang", lab.lang, "--chunk-size", "240", "--chunk-overlap", "40", *lab.live_flags
    )
    lab.check(
        status == 0 and output.count(lab.pick("refused")) == 1,
        "Five questions pass, one of them refused.",
    )
