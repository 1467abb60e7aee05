"""The list of labs, and what each is given to explain, run and check its steps."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from surefoot.errors import InputError
from surefoot.messages import Language, say, shown
from surefoot.types.limits import Limits
from surefoot.types.passages import place
from surefoot.types.report import Report, step_line

LABS = (
    "setup",
    "tools",
    "memory",
    "agent",
    "dry-run",
    "guardrails",
    "rag",
    "assembly",
    "experience",
    "schema",
    "rules",
    "undo",
)
SCENARIOS = ("repeat", "malformed", "bad-json", "docs", "retry", "fallback", "skip", "abort")


@dataclass
class Lab:
    """What a lab explains, runs and checks its steps with. Each text is in English, and may have its Chinese second."""

    show: Callable[[str], None]
    execute: Callable[[Sequence[str]], tuple[int, str]]  # runs a `surefoot` command, for its exit status and output
    lang: Language = "en"
    limits: Limits = field(default_factory=Limits.classroom)
    scenario: str = SCENARIOS[0]
    live_model: Any = None
    live_flags: Sequence[str] = ()
    home: Path = field(init=False)
    checks: list[dict[str, Any]] = field(default_factory=list)

    def pick(self, english: str, chinese: str = "") -> str:
        """The text in the lab's language."""
        return chinese if chinese and self.lang == "zh" else shown(english, self.lang)

    def say(self, english: str, chinese: str = "") -> None:
        self.show(f"\n# {self.pick(english, chinese)}")

    def model(self, *script: Any) -> Any:
        """The live model. Offline: one that plays the script, or without a script the offline rules."""
        from surefoot.testing import ScriptedModel

        return self.live_model or (ScriptedModel(script) if script else None)

    def ask(self, agent: Any, english: str, chinese: str = "") -> Report:
        """Run the agent on a question, and show its steps and its answer."""
        question = self.pick(english, chinese)
        self.show(f"> {question}")
        state = agent.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": "lab"}})
        report: Report = state["report"]
        steps = [f"  {step_line(record, self.lang)}" for record in state["step_records"]]
        sources = [f"[{citation['n']}] {place(citation)}" for citation in report["citations"]]
        self.show("\n".join([*steps, report["answer"], *sources]))
        return report

    def command(self, *arguments: str) -> tuple[int, str]:
        """Run a `surefoot` command, and show what it prints."""
        self.show(" ".join(["$ surefoot", *(f'"{each}"' if " " in each else each for each in arguments)]))
        status, output = self.execute(arguments)
        self.show(output.rstrip())
        return status, output

    def check(self, observed: object, english: str, chinese: str = "", *, offline_only: bool = False) -> None:
        """With `offline_only`, it rests on an injected fault or a fixed reply, which a real model need not repeat."""
        is_needed = not (offline_only and self.live_model)
        self.checks.append({"check": self.pick(english, chinese), "observed": bool(observed), "needed": is_needed})
        missing = say("labs.not_observed") if is_needed else say("labs.did_not_recur")
        verdict = say("labs.observed") if observed else missing
        self.show(f"[{self.pick(verdict)}] {self.pick(english, chinese)}")


def run_lab(name: str, lab: Lab) -> bool:
    """One of `LABS`, or a Python file with a function `run(lab)`. True if everything was observed that must be."""
    title, run = _own_lab(Path(name)) if name.lower().endswith(".py") else _bundled_lab(name.lower())
    lab.show(f"== {Path(name).stem.lower()}: {lab.pick(title)} ==")
    lab.show(lab.pick(say("labs.live" if lab.live_model else "labs.offline")))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        lab.home = Path(home)
        with patch.dict(os.environ, SUREFOOT_HOME=home, SUREFOOT_LANG=lab.lang):
            run(lab)
    return all(check["observed"] for check in lab.checks if check["needed"])


def _bundled_lab(name: str) -> tuple[str, Callable[[Lab], None]]:
    if name not in LABS:
        raise InputError(say("labs.no_lab", name=name, names=", ".join(LABS)))
    return say(f"labs.title.{name}"), import_module(f"surefoot.teaching.labs.{name.replace('-', '_')}").run


def _own_lab(path: Path) -> tuple[str, Callable[[Lab], None]]:
    """Its title is the first line of its docstring."""
    from surefoot.tools.loading import run_file, where_it_failed

    path = path.expanduser().absolute()
    module = run_file(path)
    if not callable(getattr(module, "run", None)):
        raise InputError(say("labs.not_a_lab", file=path.name))

    def run(lab: Lab) -> None:
        try:
            module.run(lab)
        except Exception as error:
            raise InputError(say("labs.failed", where=where_it_failed(error, path))) from None

    return (module.__doc__ or path.name).strip().partition("\n")[0].removesuffix("."), run
