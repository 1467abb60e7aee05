"""Do careful runs leave right turns alone, and flag false claims? python -m benchmarks.claims RUNS

Each turn of each successful conversation is played through a careful agent, after the turns before it. A turn that
made a change is then played again without that call, which makes its answer a false claim.
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool

from benchmarks.common import print_table
from benchmarks.recordings import Conversation, Made, Turn, casual, recorded
from surefoot import Limits, ToolPolicy, build_agent
from surefoot.testing import ScriptedModel, call

CASUAL = Path(__file__).with_name("casual.jsonl")
COLUMNS = {
    "right turns disturbed": ("disturbed", "right"),
    "right turns flagged": ("flagged", "right"),
    "false claims flagged": ("caught", "false"),
    "wrong ids and amounts flagged": ("value caught", "wrong value"),
}


class Player:
    """A careful agent whose model and tools follow a recording."""

    def __init__(self, conversation: Conversation) -> None:
        self.model, self.pending = ScriptedModel([]), []
        tools = [self._tool(function) for function in conversation.functions]
        policies = dict.fromkeys(conversation.lookups, ToolPolicy(idempotent=True))
        limits = Limits(max_turns=100, max_calls=100)
        self.agent = build_agent(
            self.model, tools, system_prompt=conversation.system, policies=policies, limits=limits, careful=True
        )

    def _tool(self, function: dict) -> StructuredTool:
        def run(**args: object) -> str:
            result = next(made.result for made in self.pending if (made.tool, made.args) == (function["name"], args))
            if result.startswith("Error"):
                raise ValueError(result.removeprefix("Error: "))
            return result

        about = {"name": function["name"], "description": function.get("description", "")}
        return StructuredTool(**about, args_schema=function["parameters"], func=run)

    def _step(self, reply: list[Made]):
        def calls(_: object) -> list[dict]:
            self.pending = reply
            return [call(made.tool, **made.args) for made in reply]

        return calls

    def play(self, history: list, user: str, replies: Sequence[list[Made]], answer: str) -> tuple[list[str], list[str]]:
        """How the turn was disturbed, and its flags. Given a second chance, the model says the same again."""
        self.model.script[:] = [*map(self._step, replies), *[answer or "Goodbye."] * 5]
        self.model.requests.clear()
        state = self.agent.invoke({"messages": [*history, HumanMessage(user)]})
        report, records = state["report"], state["step_records"]
        lost = [each["result"] for each in report["calls"] if each["outcome"] == "rejected"]
        notes = [record["note"] for record in records if "note" in record]
        offered = [record.get("focus", {}).get("tools") for record in records if "reply" in record]
        pairs = [(tools, made.tool) for tools, reply in zip(offered, replies, strict=False) for made in reply]
        withheld = [f"{tool} was not offered" for tools, tool in pairs if tools is not None and tool not in tools]
        stops = [report["stop_reason"]] if report["stop_reason"] else []
        return [*lost, *notes, *withheld, *stops], [line for line in report["unfinished"] if _is_a_flag(line)]


def _is_a_flag(line: str) -> bool:
    return line.startswith(("no call bears out", "没有任何调用能证实"))


def messages_of(turn: Turn, number: int) -> Iterator:
    yield HumanMessage(turn.user)
    for position, reply in enumerate(turn.replies):
        named = {f"c{number}_{position}_{slot}": made for slot, made in enumerate(reply)}
        yield AIMessage(
            "", tool_calls=[{"id": key, "name": made.tool, "args": made.args} for key, made in named.items()]
        )
        for key, made in named.items():
            yield ToolMessage(
                made.result, tool_call_id=key, status="error" if made.result.startswith("Error") else "success"
            )
    if turn.answer:
        yield AIMessage(turn.answer)


def measure(conversations: Sequence[Conversation], show: bool) -> Counter:
    counts: Counter = Counter()

    def count(name: str, is_so: object, is_wanted: bool, about: object) -> None:
        counts[name] += bool(is_so)
        if show and bool(is_so) != is_wanted:
            print(f"{'not ' * is_wanted}{name}: {conversation.id[:40]}: {about!r:.500}")

    for conversation in conversations:
        player, history = Player(conversation), []
        for number, turn in enumerate(conversation.turns):
            disturbances, flags = player.play(history, turn.user, turn.replies, turn.answer)
            counts["right"] += 1
            count("disturbed", disturbances, False, disturbances)
            count("flagged", flags, False, flags)
            if turn.has_changed and turn.is_in_words:
                counts["false"] += 1
                count(
                    "caught", player.play(history, turn.user, turn.without_changes, turn.answer)[1], True, turn.answer
                )
            if turn.false_answer:
                counts["wrong value"] += 1
                flags = player.play(history, turn.user, turn.replies, turn.false_answer)[1]
                count("value caught", flags, True, (turn.answer, turn.false_answer))
            history += messages_of(turn, number)
    return counts


def share(part: int, whole: int) -> str:
    """With Wilson's 95% interval."""
    if not whole:
        return ""
    z, rate = 1.96, part / whole
    middle = (rate + z**2 / (2 * whole)) / (1 + z**2 / whole)
    half = z * math.sqrt(rate * (1 - rate) / whole + z**2 / (4 * whole**2)) / (1 + z**2 / whole)
    return f"{part} of {whole}, {rate:.1%} ({100 * max(middle - half, 0):.1f} to {100 * (middle + half):.1f})"


def across_domains(conversations: Sequence[Conversation], show: bool) -> Iterator[tuple[str, Counter]]:
    """Train on one domain and the written examples, and play the other."""
    from scripts.claims.train import train
    from surefoot.nodes.agent.careful import detector

    for source, target in (("airline", "retail"), ("retail", "airline")):
        model = train([each for each in conversations if each.domain == source])
        with patch.object(detector, "trained", return_value=model):
            played = [each for each in conversations if each.domain == target and each.is_successful]
            yield f"{target}, trained on {source}", measure(played, show)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="a folder of scored runs in OpenAI's message format")
    parser.add_argument("--across", action="store_true", help="also train on one domain and play the other")
    parser.add_argument("--show", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    conversations = recorded(arguments.runs)
    sets = {"held-out tasks": [each for each in conversations if each.is_successful and each.is_held_out]}
    for language, name in (("en", "English"), ("zh", "Chinese")):
        sets[f"casual, {name}"] = [each for each in casual(CASUAL) if each.domain == language]
    results = {name: measure(played, arguments.show) for name, played in sets.items()}
    if arguments.across:
        results |= across_domains(conversations, arguments.show)
    rows = [[name, *(share(n[part], n[whole]) for part, whole in COLUMNS.values())] for name, n in results.items()]
    print_table([["", *COLUMNS], *rows])


if __name__ == "__main__":
    main()
