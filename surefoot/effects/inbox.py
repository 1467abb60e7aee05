"""The messages that a user has sent to a run in progress. They are events in the thread's ledger.

So every process agrees on whether a message came before a side effect, and before the end of the run.
"""

from surefoot.effects.event_log import Event


class Inbox:
    """One thread's messages, as of the ledger's last read or write."""

    def __init__(self) -> None:
        self.messages: list[Event] = []  # all of them, oldest first
        self.read = 0  # how many of them runs that have ended had read
        self.is_open = False  # a run has started, and will still look here before it ends
        self.is_handed_over = False  # the next agent to start goes on with the same question
        self.is_ignored = False  # the latest run was of an agent that never looks

    def apply(self, event: Event) -> None:
        match event["type"]:
            case "own" if "listens" in event:
                self.is_open, self.is_ignored = event["listens"], not event["listens"]
            case "leave" if not event["place"]:
                self.is_open = False
            case "steer" if self.is_open or event["may_wait"]:
                self.messages.append(event | {"is_in_time": self.is_open})
            case "close" if event.get("hands_over"):
                self.is_handed_over, self.read = True, max(self.read, event["read"])
            case "close" if event["read"] >= len(self.messages) or event["regardless"]:
                self.is_open = self.is_handed_over = False
                self.read = max(self.read, event["read"])
