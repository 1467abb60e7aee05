"""The rule on an answer's citations."""

from surefoot.messages import say
from surefoot.nodes.agent.calls.history import run_passages
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import question_position
from surefoot.types.passages import Passage, cited_numbers
from surefoot.types.verdicts import Reject, Verdict

MAX_LISTED = 20


def cites_real_passages(answer: str, run: RunView) -> Verdict:
    """An answer may cite only passages that the model was given."""
    if run.answer_format:  # in JSON, [3] is as likely a list as a citation
        return None
    invented = [number for number, passage in citations(answer, run).items() if passage is None]
    if not invented:
        return None
    numbers = list(run_passages(run.graph_state))[-MAX_LISTED:]
    valid = " ".join(f"[{number}]" for number in numbers) or "none"
    message = say("corrections.no_such_passage", number=invented[0], valid=valid)
    return Reject(message, reason="unverified_citation")


def citations(answer: str, run: RunView) -> dict[int, Passage | None]:
    """Each number that the answer cites, with its passage if there is one."""
    messages = run.graph_state["messages"]
    offered = run_passages(run.graph_state)
    own = messages[question_position(messages, run.control["question"]) :]
    sources = [str(message.text) for message in own if message.type != "ai"]
    sources += [passage["text"] for passage in offered.values()]
    return {number: offered.get(number) for number in cited_numbers(answer, offered, sources)}
