"""A conversation at the terminal: show each run, and ask the person when it pauses."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import partial

from langgraph.types import Interrupt

from surefoot.assembly import dry_run
from surefoot.attachments.keeping import bytes_of
from surefoot.cli import terminal
from surefoot.cli.approval import Given, ask_person
from surefoot.cli.display import Display, show_origins
from surefoot.cli.documents import refresh
from surefoot.cli.flags import Flags, options_from
from surefoot.cli.listening import listening
from surefoot.errors import InputError
from surefoot.graphs.compiled import late_answer
from surefoot.messages import phrase_of, say
from surefoot.options import Options
from surefoot.runs.storage import checked_thread, threads_holding
from surefoot.runtime.waiting import until_interrupted
from surefoot.session import RunResult, Session, Work, is_unfinished, open_agent
from surefoot.types.approvals import actions_in

EXIT_STATUS = {"completed": 0, "stopped": 1, "waiting": 3}
_LEAVE = ("exit", "quit", "/exit", "/quit", "退出")


def show_dry_run(question: str, flags: Flags, *, json: bool) -> None:
    plan = dry_run(question, Options.of(flags))
    if json:
        terminal.out_json(plan)
        return
    terminal.out(say("dialogue.dry_run", task=plan["task"], tools=", ".join(plan["tools"]) or say("dialogue.none")))
    for name, value in plan["limits"].items():
        value = say("dialogue.off") if value is None else value
        terminal.out(say("dialogue.limit", name=name, value=value, meaning=say(f"dialogue.limit.{name}")))
    terminal.note(say("dialogue.was_dry_run"))


class Dialogue:
    def __init__(
        self,
        options: Options,
        thread: str,
        resources: ExitStack,
        *,
        json: bool,
        chatting: bool = False,
        by: str | None = None,
    ) -> None:
        agent = open_agent(options, resources)
        self._session = Session(agent, thread, options.user, by)
        self._options, self._json, self._chatting = options, json, chatting
        self._display = Display(stream=not json)
        self._has_lost_a_run = False
        self._typed_ahead: list[str] = []
        model = options.endpoint().model if options.live else say("dialogue.no_model")
        kept_as = say("dialogue.thread", thread=thread) if options.save else ""
        terminal.note(say("dialogue.model", model=model, thread=kept_as))
        if agent.docs:
            refresh(agent.docs, quiet=options.docs is None)

    @classmethod
    def start(
        cls, flags: Flags, thread: str | None, resources: ExitStack, *, json: bool, chatting: bool = False
    ) -> "Dialogue":
        options = options_from(flags)
        if thread is not None and not options.save:
            terminal.warn(say("dialogue.starts_empty"))
        thread = uuid.uuid4().hex[:8] if thread is None else checked_thread(thread)
        return cls(options, thread, resources, json=json, chatting=chatting)

    @classmethod
    def reopen(cls, flags: Flags, thread: str, resources: ExitStack, *, json: bool, by: str | None) -> "Dialogue":
        """With the options of the thread's last run, where `flags` do not replace them."""
        return cls(Options.of(threads_holding(thread).options(thread) | flags), thread, resources, json=json, by=by)

    def ask(self, question: str, files: Sequence[str] = ()) -> int:
        ids = [self._session.attach(path, bytes_of(path))["id"] for path in files]
        return self._conclude(partial(self._session.ask, question, attachments=ids))

    def resume(self, given: Given) -> int:
        if not given.count:
            return self._conclude(self._session.go_on)
        snapshot = self._session.snapshot()
        if snapshot.interrupts:
            return self._conclude(partial(self._session.decide, given.answers(snapshot.interrupts)))
        if self._session.ledger().dropped:
            raise late_answer(self._session.ledger())
        if is_unfinished(snapshot) and not given.approve:  # going on could run the very call that they refuse
            raise InputError(say("dialogue.too_late", thread=self._session.thread_id))
        terminal.warn(say("dialogue.nothing_waits"))
        return self._conclude(self._session.go_on)

    def chat(self) -> int:
        while (line := self._next_line()) is not None and line.lower() not in _LEAVE:
            try:
                if line and self.ask(line) == EXIT_STATUS["waiting"]:
                    return EXIT_STATUS["waiting"]
            except InputError as error:
                terminal.error(phrase_of(error))
        return int(self._has_lost_a_run)

    def _next_line(self) -> str | None:
        return self._typed_ahead.pop(0) if self._typed_ahead else terminal.prompt_or_leave(say("dialogue.you"))

    def _steer(self, line: str) -> bool:
        return line.lower() not in _LEAVE and self._session.steer(line)

    def _conclude(self, work: Work) -> int:
        """Do the work, ask the person for as long as it pauses, and show how it ended. Gives the exit status."""
        result = self._run(work)
        while answers := self._ask_person(result.pauses):
            result = self._run(partial(self._session.decide, answers))
        self._show(result)
        if result.unsaved:
            terminal.error(result.unsaved)
            self._has_lost_a_run = True
            return 1
        return EXIT_STATUS[result.report["status"]]

    def _run(self, work: Work) -> RunResult:
        """Ctrl-C cancels this run only."""
        self._session.cancel.clear()
        with listening(self._steer, self._typed_ahead) if self._chatting else nullcontext():
            return until_interrupted(lambda: work(self._display), self._session.cancel)

    def _ask_person(self, pauses: Sequence[Interrupt]) -> dict[str, object] | None:
        """None if there is nothing to ask, or nobody answers. A pause that a full disk has lost cannot be answered."""
        is_present = self._chatting or terminal.is_interactive()
        if not (pauses and is_present and self._session.snapshot().interrupts):
            return None
        answers = {pause.id: ask_person(pause.value) for pause in pauses}
        return None if None in answers.values() else answers

    def _show(self, result: RunResult) -> None:
        if self._json:
            terminal.out_json(result.report, indent=None if self._chatting else 2)
        else:
            self._display.report(result.report, may_change=self._session.agent.graph.parts.may_change_things())
        for pause in result.pauses:
            if not actions_in(pause.value):
                terminal.warn(say("dialogue.reply_with", question=pause.value, thread=self._session.thread_id))
            elif not self._json:
                show_origins(pause.value)
        if result.pauses and not self._options.save:
            terminal.warn(say("dialogue.cannot_resume"))
