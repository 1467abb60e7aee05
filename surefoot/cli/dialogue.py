"""A conversation at the terminal: show each run, and ask the person when it pauses."""

from contextlib import ExitStack

from surefoot.assembly import dry_run
from surefoot.cli import terminal
from surefoot.cli.approval import Given, answer_from_flags, ask_person
from surefoot.cli.display import Display, show_origins
from surefoot.cli.flags import Flags
from surefoot.cli.setup import options_from, refresh
from surefoot.errors import InputError
from surefoot.messages.catalogue import entry
from surefoot.options import Options
from surefoot.session import Conversation
from surefoot.types.approvals import actions_in
from surefoot.types.report import Report

EXIT_STATUS = {"completed": 0, "stopped": 1, "waiting": 3}
_LEAVE = ("exit", "quit", "/exit", "/quit", "退出")


def show_dry_run(question: str, flags: Flags, *, json: bool) -> None:
    plan = dry_run(question, Options.of(flags))
    if json:
        terminal.out_json(plan)
        return
    terminal.out(terminal.said("Task: ") + plan["task"])
    terminal.out(terminal.said(f"Allowed tools: {', '.join(plan['tools']) or 'none'}\nLimits:"))
    for name, value in plan["limits"].items():
        meaning = entry("limits", name, terminal.language())
        shown = terminal.label("off") if value is None else value
        terminal.out(f"  {name} = {shown}" + (f"（{meaning}）" if meaning != name else ""))
    terminal.note("This was a dry run: no model was built, no tool was run and no file was written.")


class Dialogue:
    def __init__(self, conversation: Conversation, *, json: bool, chatting: bool = False) -> None:
        self._conversation, self._json, self._chatting = conversation, json, chatting
        self._display = Display(stream=not json)
        model = conversation.model_name or "offline rules, not a language model (0 tokens)"
        terminal.note(f"Model: {model}. " + (f"Thread: {conversation.thread_id}" if conversation.options.save else ""))
        if conversation.retriever:
            refresh(conversation.retriever, quiet=conversation.options.docs is None)

    @classmethod
    def start(
        cls, flags: Flags, thread: str | None, resources: ExitStack, *, json: bool, chatting: bool = False
    ) -> "Dialogue":
        options = options_from(flags)
        if thread is not None and not options.save:
            terminal.warn("With --no-save the thread starts empty, and is not kept.")
        return cls(Conversation(options, resources, thread), json=json, chatting=chatting)

    @classmethod
    def reopen(cls, flags: Flags, thread: str, resources: ExitStack, *, json: bool) -> "Dialogue":
        return cls(Conversation.reopen(thread, flags, resources), json=json)

    def ask(self, question: str) -> int:
        return self._conclude(self._conversation.ask(question, self._display))

    def resume(self, given: Given) -> int:
        pending = self._conversation.pending
        if given.edit is not None and len(pending) > 1:
            raise InputError("--edit changes one call, but several wait. Resume at a terminal without it.")
        if given.count and pending:
            answers = [answer_from_flags(given, pause.value) for pause in pending]
            return self._conclude(self._conversation.answer(answers, self._display))
        if given.count:
            terminal.warn("Nothing on this thread waits for an answer.")
        return self._conclude(self._conversation.go_on(self._display))

    def chat(self) -> int:
        while (line := self._prompt()) is not None and line.lower() not in _LEAVE:
            try:
                if line and self.ask(line) == EXIT_STATUS["waiting"]:
                    return EXIT_STATUS["waiting"]
            except InputError as error:
                terminal.error(str(error))
        return int(self._conversation.unsaved is not None)

    def _prompt(self) -> str | None:
        try:
            return terminal.prompt("\nYou: ")
        except KeyboardInterrupt:
            terminal.note()
            return None

    def _conclude(self, report: Report) -> int:
        conversation = self._conversation
        while conversation.pending and (self._chatting or terminal.is_interactive()):
            answers = [ask_person(pause.value) for pause in conversation.pending]
            if None in answers:
                break
            report = conversation.answer(answers, self._display)
        if self._json:
            terminal.out_json(report, indent=None if self._chatting else 2)
        else:
            self._display.report(report, may_change=conversation.graph.parts.may_change_things())
        for pause in conversation.pending:
            if actions_in(pause.value) and not self._json:
                show_origins(pause.value)
            if not actions_in(pause.value):
                terminal.warn(
                    f"A tool asks: {pause.value}\nReply with `surefoot resume {report['thread_id']} --answer TEXT`."
                )
        if conversation.pending and not conversation.options.save:
            terminal.warn("With --no-save this run cannot be resumed. Ask again without it, or at a terminal.")
        if conversation.unsaved:
            terminal.error(f"This run was not saved. {conversation.unsaved}")
            return 1
        return EXIT_STATUS[report["status"]]
