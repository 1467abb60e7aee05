"""What a stopped or waiting run says. The catalogue has the Chinese."""

from surefoot.messages import Language
from surefoot.messages.catalogue import entry

_PHRASES = {
    "stopped": "I stopped before finishing: {why}.",
    "stopped_plainly": "I could not finish this.",
    "waiting": "I am waiting for a person's answer before I go on.",
    "refused": "I cannot answer that from the documents: {why}.",
    "no_match": "no passage matches well enough",
    "try_local": ('One came near. To search by meaning too, use --embeddings local, or embeddings="local" in Python.'),
    "not_in_passages": "the nearest passages do not say",
    "uncited": "the model's answer lacked a valid citation, so it is withheld",
    "sources": "Sources:",
    "partial": "The reply so far:",
    "done": "Done:",
    "nothing_done": "No tool call was completed.",
    "not_done": "Not done:",
    "next": "Next step: {step}",
    "more": "and {count} more, listed in the report",
    "answering": "answering: {question}",
    "error": "{call} failed",
    "rejected": "{call} was not run",
    "skipped": "{call} was skipped, as the tool was unavailable",
    "unknown": "{call} may or may not have taken effect",
    "covered": "the model call failed ({error}), and middleware replied instead",
    "unsupported_claim": "no call bears out what the answer says: {claim}",
    "unsupported_fact": "the answer's {fact} is not in {marks}",
    "which_record": "More than one record fits what you said. Which do you mean? Please give its id or a detail.",
    "best": "The best answer so far:",
    "changed": "Changed:",
    "nothing_changed": "Nothing was changed.",
    "origin.user": "from the user, or the set-up",
    "origin.tool": "from the tool {tool}",
    "origin.outside": "from OUTSIDE text, read by {tool}",
    "origin.model": "written by the model",
    "origin.answer": "from an earlier answer of the model",
    "origin.attachment": "not checked: it may be in an attachment",
    "origin.nowhere": "from NOWHERE: nobody gave it",
    "awaiting": "{call} awaits a person's answer",
    "check_unknown": "First check whether {call} took effect. ",
    "waiting.next": (
        "Approve or deny: `surefoot resume {thread} --approve` or `--deny`; in Python, `Command(resume=True)`."
    ),
    "repeated_action": "I kept repeating the same call",
    "repeated_action.next": (
        "Reword the request or add what is missing. If the tool is meant to be asked repeatedly, mark it as polled."
    ),
    "turn_limit": "the run used all its turns",
    "turn_limit.next": "Ask for less at once, or raise max_turns (--max-turns).",
    "tool_limit": "the run used all its tool calls",
    "tool_limit.next": "Ask for less at once, or raise max_calls (--max-calls).",
    "token_limit": "the next model call would pass the token budget",
    "token_limit.next": "Ask for less at once, or raise max_tokens (--max-tokens).",
    "cost_limit": "the next model call could pass the budget in dollars",
    "cost_limit.next": "Ask for less at once, or raise max_cost (--max-cost).",
    "time_limit": "the run's time is up",
    "time_limit.next": "Try again, or raise max_seconds (--max-seconds).",
    "malformed_output": "the model's replies could not be read",
    "malformed_output.next": "Try again, or use a model and server that support tool calls.",
    "output_limit": "the reply was cut off at the output limit",
    "output_limit.next": "Ask for a shorter answer, or raise max_output_tokens (--max-output-tokens).",
    "context_overflow": "the request does not fit the model's context",
    "context_overflow.next": (
        "Shorten the question, allow fewer tools, lower --max-output-tokens, or use a model with a larger context."
    ),
    "model_error": "the model call failed",
    "model_error.next": (
        "Try again later, or name a backup model. If it goes on, check the network, any proxy and {url_setting}."
    ),
    "rate_limit.next": (
        "The provider limits how fast you may ask. Wait and try again, or raise your rate limit there."
    ),
    "timeout.next": (
        "Check the network, any proxy (HTTPS_PROXY) and {url_setting}. For a slow model, raise --timeout."
    ),
    "not_found.next": (
        "Check {model_setting} (--model), and that {url_setting} has the right path, usually ending in /v1."
    ),
    "invalid.next": (
        "Fix what the error names. Check that {model_setting} and {url_setting} suit this request and its tools."
    ),
    "model_refused": "the provider refused or filtered the reply",
    "model_refused.next": "Reword the request.",
    "auth_error": "the provider did not accept the key",
    "auth_error.next": "Check {key_setting}, and that it is a key for the endpoint in use ({url_setting}).",
    "forbidden.next": ("Check that {key_setting} has permission for this model ({model_setting}) and for your region."),
    "quota_exceeded": "the account is out of credit",
    "quota_exceeded.next": (
        "Add credit or raise the spending limit in the provider's billing settings, or change {key_setting}."
    ),
    "critical_tool_failed": "a critical tool stayed unavailable",
    "critical_tool_failed.next": "Ask again when the tool works, or give it a fallback.",
    "unverified_citation": "the answer cited a passage that it was never given",
    "unverified_citation.next": "Ask again, or search the documents yourself.",
    "guard_stopped": "a guard or middleware ended the run",
    "guard_stopped.next": "Change the request, or check the guard or middleware that stopped it.",
    "cancelled": "the run was cancelled",
    "cancelled.next": "Ask again on the same thread to go on from here.",
}


def phrased(key: str, language: Language, **values: object) -> str:
    return entry("reports", _PHRASES[key], language).format(**values)
