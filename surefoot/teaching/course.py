"""The list of labs, and what each is given to explain, run and check its steps."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from surefoot.core.errors import InputError
from surefoot.core.limits import Limits
from surefoot.core.passages import place
from surefoot.core.report import Report, step_line

LABS = {
    "setup": ("Check the installation", "检查安装"),
    "tools": ("A model calls tools, and fixes a bad call", "模型调用工具，并改正错误的调用"),
    "memory": ("A fact is written, expires and is deleted", "一条记忆的写入、过期和删除"),
    "agent": ("The agent finds its way past a missing file", "文件不存在时，智能体自己找到出路"),
    "dry-run": ("See what a run would get, without running it", "不运行，只看一次运行会得到什么"),
    "guardrails": ("Loops, broken replies, limits and the four recoveries", "循环、损坏的回复、上限和四种恢复方式"),
    "rag": ("Cited answers from documents, and a refusal", "根据文档作答并注明出处，或者拒答"),
    "assembly": ("The whole agent, in six scenes", "完整的智能体：六个场景"),
    "experience": ("Scored runs become documents", "把带评分的运行提炼成文档"),
    "schema": ("A careless and a careful tool schema", "随意的与严谨的工具 schema"),
}
SCENARIOS = ("repeat", "malformed", "bad-json", "docs", "retry", "fallback", "skip", "abort")


@dataclass
class Lab:
    show: Callable[[str], None]
    execute: Callable[[Sequence[str]], tuple[int, str]]  # runs a `surefoot` command, for its exit status and output
    lang: str = "en"
    limits: Limits = field(default_factory=Limits.classroom)
    scenario: str = SCENARIOS[0]
    live_model: Any = None
    live_flags: Sequence[str] = ()
    home: Path = field(init=False)
    checks: list[dict[str, Any]] = field(default_factory=list)

    def pick(self, english: str, chinese: str) -> str:
        return chinese if self.lang == "zh" else english

    def say(self, english: str, chinese: str) -> None:
        self.show(f"\n# {self.pick(english, chinese)}")

    def model(self, *script: Any) -> Any:
        """The live model. Offline: one that plays the script, or without a script the offline rules."""
        from surefoot.testing import ScriptedModel

        return self.live_model or (ScriptedModel(script) if script else None)

    def ask(self, agent: Any, english: str, chinese: str) -> Report:
        self.show(f"> {self.pick(english, chinese)}")
        state = agent.invoke(
            {"messages": [("user", self.pick(english, chinese))]}, {"configurable": {"thread_id": "lab"}}
        )
        report: Report = state["report"]
        sources = [f"[{citation['n']}] {place(citation)}" for citation in report["citations"]]
        self.show(
            "\n".join([*(f"  {step_line(record)}" for record in state["step_records"]), report["answer"], *sources])
        )
        return report

    def command(self, *arguments: str) -> tuple[int, str]:
        self.show(" ".join(["$ surefoot", *(f'"{each}"' if " " in each else each for each in arguments)]))
        status, output = self.execute(arguments)
        self.show(output.rstrip())
        return status, output

    def check(self, observed: object, english: str, chinese: str, *, offline_only: bool = False) -> None:
        """With `offline_only`, it rests on an injected fault or a fixed reply, which a real model need not repeat."""
        is_needed = not (offline_only and self.live_model)
        self.checks.append({"check": self.pick(english, chinese), "observed": bool(observed), "needed": is_needed})
        missing = self.pick("NOT OBSERVED", "未观察到") if is_needed else self.pick("did not recur", "未重现")
        self.show(f"[{self.pick('ok', '通过') if observed else missing}] {self.pick(english, chinese)}")


def run_lab(name: str, lab: Lab) -> bool:
    """In a scratch home. True if everything was observed that must be."""
    if name not in LABS:
        raise InputError(f"There is no lab {name!r}. The labs are: {', '.join(LABS)}.")
    lab.show(f"== {name}: {lab.pick(*LABS[name])} ==")
    if lab.live_model:
        lab.show(
            lab.pick(
                "A real model answers, so injected faults may not recur.", "现在由真实模型作答，注入的故障不一定重现。"
            )
        )
    else:
        lab.show(
            lab.pick(
                "Offline: a script or rules stand in for a language model.", "离线运行：用脚本或规则代替语言模型。"
            )
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, patch.dict(os.environ, SUREFOOT_HOME=home):
        lab.home = Path(home)
        import_module(f"surefoot.teaching.labs.{name.replace('-', '_')}").run(lab)
    return all(check["observed"] for check in lab.checks if check["needed"])
