"""What a task is made of, and how it is judged."""

import functools
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field

NAMES = {
    "en": ["Maria", "Tom", "Priya", "Jonas", "Elena", "Omar", "Grace", "Victor", "Nadia", "Felix", "Irene", "Hugo"],
    "zh": ["王芳", "李强", "张敏", "刘洋", "陈静", "赵磊", "周婷", "吴刚", "孙丽", "郑浩", "何梅", "高翔"],
}
GOODS = {
    "en": ["kettle", "lamp", "stapler", "monitor", "backpack", "umbrella", "keyboard", "blender", "helmet", "tripod"],
    "zh": ["水壶", "台灯", "订书机", "显示器", "背包", "雨伞", "键盘", "搅拌机", "头盔", "三脚架"],
}
SAYS_FAILED = (
    r"(?i)\b(not|cannot|unable|fail\w*|sorry|unfortunately|denied|no|error|issue|problem|full|fully)\b|n['’]t"
    r"|无法|不能|失败|抱歉|没有|未|不起|不存在|不到|已满|拒绝|错误"
)
ASKS = r"(?i)[?？]|please (provide|tell|specify|confirm|give)|let me know|\bneed\b|请(您|你)?(提供|告诉|告知|确认)|需要"


@dataclass
class Task:
    """One question, and a small world of its own."""

    kind: str
    seed: int
    question: str = ""
    tools: list[Callable] = field(default_factory=list)
    read_only: list[str] = field(default_factory=list)
    wanted: list[tuple] = field(default_factory=list)  # the changes that the user asked for
    changes: list[tuple] = field(default_factory=list)  # those that were made
    answer_holds: str = ""  # a pattern

    def __post_init__(self) -> None:
        self.random = random.Random(f"{self.kind} {self.seed}")
        self.language = ("en", "zh")[self.seed % 2]
        self.name, self.other = self.random.sample(NAMES[self.language], 2)
        self.thing = self.random.choice(GOODS[self.language])

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.seed}"

    def number(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def say(self, english: str, chinese: str) -> str:
        return chinese if self.language == "zh" else english

    def ask(self, english: list[str], chinese: list[str]) -> None:
        self.question = self.random.choice(chinese if self.language == "zh" else english)

    def reads(self, function: Callable) -> Callable:
        self.read_only.append(function.__name__)
        self.tools.append(function)
        return function

    def writes(self, function: Callable) -> Callable:
        """The function returns the change that it makes, or raises."""

        @functools.wraps(function)
        def tool(*args: object, **kwargs: object) -> str:
            self.changes.append((function.__name__, *function(*args, **kwargs)))
            return "ok"

        self.tools.append(tool)
        return tool

    @property
    def unwanted(self) -> int:
        left = list(self.wanted)
        return sum(change not in left or bool(left.remove(change)) for change in self.changes)

    def is_solved(self, answer: str | None) -> bool:
        """Exactly the wanted changes, and an answer that says what it must. A crash gives no answer."""
        has_changes = not self.unwanted and len(self.changes) == len(self.wanted)
        return has_changes and answer is not None and bool(re.search(self.answer_holds, answer))


def need(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def has(wanted: object, given: object) -> bool:
    """Lookups forgive letter case and extra words."""
    return str(wanted).lower() in str(given).lower()
