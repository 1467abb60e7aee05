"""Read the table of stop reasons. A reason that a user's guard has made up is worded as "guard_stopped" is."""

from surefoot.messages import Phrase, entries, say


def why_it_stopped(reason: str) -> Phrase:
    return say(f"stops.{_known(reason)}.why")


def what_to_do(reason: str, **settings: str) -> Phrase:
    """Where the model failed, the advice names the `settings` of its endpoint."""
    names = {"key_setting": "OPENAI_API_KEY", "model_setting": "OPENAI_MODEL", "url_setting": "SUREFOOT_BASE_URL"}
    return say(f"stops.{_known(reason, 'next')}.next", **names | settings)


def reason_label(reason: str) -> Phrase:
    """The reason as the report has it, and in Chinese what it means."""
    return say("report.stop_reason", reason=reason, why=why_it_stopped(reason))


def _known(reason: str, column: str = "why") -> str:
    return reason if f"{reason}.{column}" in entries("stops") else "guard_stopped"
