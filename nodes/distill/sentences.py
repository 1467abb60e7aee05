"""The sentences that lessons are written in, in English and Chinese."""

from surefoot.core.text import Language

_SENTENCES = {
    "kind": ("Requests of the kind “{what}”.", "“{what}”一类的请求。"),
    "error": ("{tool} failed with `{pattern}`", "{tool} 报错 `{pattern}`"),
    "if_it_fails": ("If {tool} fails with `{pattern}`, {what}", "{tool} 报错 `{pattern}` 时，{what}"),
    "again": ("call it again.", "再调用一次。"),
    "change": ("change its {what}.", "修改参数 {what}。"),
    "first": ("call {what} first.", "先调用 {what}。"),
    "instead": ("use {what} instead.", "改用 {what}。"),
    "ask": (
        "ask the user, as this is a check of identity or permission. Never guess.",
        "询问用户，因为这是身份或权限检查。不要猜测。",
    ),
    "use": (
        "Use {tool} where it applies: on the same task, runs with it did better.",
        "适用时请使用 {tool}：同一任务中，用了它的运行得分更高。",
    ),
    "avoid": (
        "Avoid {tool} unless it is needed: on the same task, runs with it did worse.",
        "非必要不用 {tool}：同一任务中，用了它的运行得分更低。",
    ),
    "before": ("Call {what} before {tool}.", "先调用 {what}，再调用 {tool}。"),
    "with": ("Call {tool} with {what}.", "调用 {tool} 时传入 {what}。"),
    "for_goal": ("For {tool}: {steps}", "需要 {tool} 时：{steps}"),
    "only_reading": ("Where nothing is to be changed: {steps}", "无需更改时：{steps}"),
    "step": ("({number}) Call {tool}.", "（{number}）调用 {tool}。"),
    "step_with": ("({number}) Call {tool} with {what}.", "（{number}）调用 {tool}，{what}。"),
    "from": ("{names} from {origin}", "{names} 来自{origin}"),
    "and": (", and ", "，"),
    "the_user": ("the user", "用户"),
    "earlier_step": ("step {number}", "第 {number} 步"),
    "gives": (" gives `{what}`", " 得到 `{what}`"),
    "example": ("`{request}` → {calls}", "`{request}` → {calls}"),
}


def say(key: str, language: Language, **values: object) -> str:
    return _SENTENCES[key][language == "zh"].format(**values)
