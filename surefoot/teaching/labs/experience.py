"""Scored runs become documents."""

import json
from importlib.resources import files

from surefoot import build_distiller
from surefoot.teaching.labs import Lab


def run(lab: Lab) -> None:
    lab.say(
        "Eight invented runs of two task families. A strategy is recommended "
        "only if two runs that did not fail show it.",
    )
    runs = json.loads(files("surefoot.trajectories").joinpath("sample.json").read_bytes())["learning_trajectories"]
    documents = build_distiller(lab.model(), out=lab.home, limits=lab.limits).invoke({"trajectories": runs})[
        "documents"
    ]
    for document in (each for each in documents if each["language"] == lab.lang):
        lab.show(document["task_family"])
        for lesson in document["lessons"]:
            if lesson["section"] in ("strategies", "mistakes"):
                lab.show(f"  {lab.pick(lesson['section'])}: {lesson['text']} ({', '.join(lesson['runs'])})")
    lab.check(len(list(lab.home.glob("*.md"))) == 2, "Two documents were written.")

    lab.say(
        "On unseen tasks: no experience, the one most similar run, or the document?",
    )
    lab.command("eval", "transfer")
    rates = json.loads(lab.execute(["eval", "transfer", "--json"])[1])["conditions"]
    none, single, document = (row["transfer_success_rate"] - row["negative_transfer_rate"] for row in rates.values())
    lab.check(document > max(none, single), "The document does best of the three.")
