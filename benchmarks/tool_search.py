"""Offer all the tools of a file of cases at once, and search for each question's: python -m benchmarks.tool_search FILE

The query is the question as it was asked. The tokens are Surefoot's estimates of whole scripted runs.
"""

import json
import sys
from pathlib import Path

from langchain_core.tools import StructuredTool

from benchmarks.common import print_table, read_lines
from surefoot import build_agent
from surefoot.testing import ScriptedModel, call


def tools_of(cases: list[dict]) -> list[StructuredTool]:
    """Of several tools with one name, the first is taken. None does anything."""
    functions = {each["function"]["name"]: each["function"] for case in reversed(cases) for each in case["tools"]}
    return [
        StructuredTool(
            name=name, description=each["description"], args_schema=each["parameters"], func=lambda **_: "ok"
        )
        for name, each in functions.items()
    ]


def main(path: Path) -> None:
    cases = read_lines(path)
    tools, asked = tools_of(cases), [case for case in cases if case["call"]]
    models = {search: ScriptedModel([]) for search in (False, True)}
    agents = {search: build_agent(model, tools, tool_search=search) for search, model in models.items()}
    tokens, ranks = {False: 0, True: 0}, []
    for case in asked:
        name = agents[True].parts.toolbox.model_names[case["call"]["name"]]
        arguments = json.dumps(case["call"]["arguments"])
        models[False].script += [call(name, arguments), "Done."]
        models[True].script += [
            call("find_tools", query=case["question"][:2000]),
            call("use_tool", name=name, arguments=arguments),
            "Done.",
        ]
        for search, agent in agents.items():
            report = agent.invoke({"messages": [("user", case["question"])]})["report"]
            tokens[search] += report["metrics"]["input_tokens"]
        found = [json.loads(line)["name"] for line in report["calls"][0]["result"].split("\n")[1:]]
        ranks.append(found.index(name) + 1 if name in found else 0)

    print_table(
        [
            ["", "value"],
            ["tools, questions", f"{len(tools)}, {len(asked)}"],
            ["the right tool is first", ranks.count(1) / len(ranks)],
            ["it is among the first five", 1 - ranks.count(0) / len(ranks)],
            ["input tokens a run, all tools shown", tokens[False] // len(asked)],
            ["the same with tool_search", tokens[True] // len(asked)],
        ]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
