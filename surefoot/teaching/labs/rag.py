"""Cited answers from documents, and a refusal."""

from surefoot import build_rag
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "The sample guides are cut into passages of at most 240 characters, with 40 of overlap, and indexed once.",
        "示例文档被切成至多 240 字、重叠 40 字的段落，索引只建一次。",
    )
    question = lab.pick("Where do I keep my API key?", "API 密钥应该放在哪里？")
    observations = {
        "built": lab.pick("index=built", "第一次：建立索引（index=built）。"),
        "cache": lab.pick("index=cache", "第二次：使用缓存（index=cache）。"),
    }
    for expected, observation in observations.items():
        state = build_rag(home=lab.home, chunk_size=240, chunk_overlap=40).invoke({"question": question})
        lab.check(state["index"] == expected, observation)
    lab.show(f"> {question}\n{state['answer']}")

    lab.say(
        "Five questions. The guides say nothing on Mars, so that one must be refused.",
        "五个问题。文档没有提到火星，所以那一题必须拒答。",
    )
    status, output = lab.command(
        "docs", "eval", "--lang", lab.lang, "--chunk-size", "240", "--chunk-overlap", "40", *lab.live_flags
    )
    lab.check(
        status == 0 and output.count(lab.pick("refused", "拒答")) == 1,
        "Five questions pass, one of them refused.",
        "五题全部通过，其中一题是拒答。",
    )
