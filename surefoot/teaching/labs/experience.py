"""Scored runs become documents."""

import json
from importlib.resources import files

from surefoot import build_distiller
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "Eight invented runs of two task families. A strategy is recommended "
        "only if two runs that did not fail show it.",
        "八次虚构的运行，分属两类任务。一条策略要在两次未失败的运行里出现过，才会被推荐。",
    )
    runs = json.loads(files("surefoot.trajectories").joinpath("sample.json").read_bytes())["learning_trajectories"]
    distiller = build_distiller(lab.model(), out=lab.home, limits=lab.limits)
    documents = distiller.invoke({"trajectories": runs})["documents"]
    sections = {"strategies": lab.pick("strategies", "推荐策略"), "mistakes": lab.pick("mistakes", "常见误区")}
    for document in (each for each in documents if each["language"] == lab.lang):
        lab.show(document["task_family"])
        for lesson in document["lessons"]:
            if lesson["section"] in sections:
                lab.show(f"  {sections[lesson['section']]}: {lesson['text']} ({', '.join(lesson['runs'])})")
    lab.check(len(list(lab.home.glob("*.md"))) == 2, "Two documents were written.", "写出了两份文档。")

    lab.say(
        "On unseen tasks: no experience, the one most similar run, or the document?",
        "面对没见过的任务：不用经验、照搬最相似的一次运行，还是使用文档？",
    )
    lab.command("eval", "transfer")
    rates = json.loads(lab.execute(["eval", "transfer", "--json"])[1])["conditions"]
    none, single, document = (row["transfer_success_rate"] - row["negative_transfer_rate"] for row in rates.values())
    lab.check(document > max(none, single), "The document does best of the three.", "三者之中，文档的效果最好。")
