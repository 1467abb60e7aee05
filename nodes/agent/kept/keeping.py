"""Move a long result out of the conversation as it arrives. Its start stays, so no later request need change."""

from surefoot.config.agent import Agent
from surefoot.nodes.step import Step
from surefoot.runtime.logs import log_failure
from surefoot.stores.results import keep
from surefoot.text.strings import cut
from surefoot.types.calls import Call

SHOWN_CHARS = 2000
MAX_KEPT_CHARS = 20_000_000


async def keep_whole(call: Call, agent: Agent, step: Step) -> Call:
    """What cannot be kept is cut, as it would be without the option, and the report says so."""
    most = agent.limits.max_result_chars
    plain = call.but(result=cut(call.result, most))
    # A direct result is the answer, and passages must keep their numbers.
    if len(call.result) > MAX_KEPT_CHARS or call.tool in agent.toolbox.direct or call.gist:
        return plain
    try:
        name = await keep(call.result, step.owner, blocking=step.wait.blocking)
    except Exception as error:  # each checkpointer has errors of its own
        log_failure(f"Keeping the result of {call.tool}", error)
        return plain
    return call.but(result=cut(call.result, min(most, SHOWN_CHARS)), kept=name)
