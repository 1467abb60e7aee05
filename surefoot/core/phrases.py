"""What a stopped or waiting run says, in English and Chinese."""

from surefoot.core.text import Language

# key -> (English, Chinese)
_PHRASES = {
    "stopped": ("I stopped before finishing: {why}.", "任务没有完成，我已停止：{why}。"),
    "stopped_plainly": ("I could not finish this.", "我没能完成这个任务。"),
    "waiting": ("I am waiting for a person's answer before I go on.", "我需要先得到确认才能继续。"),
    "refused": ("I cannot answer that from the documents: {why}.", "我无法根据文档回答：{why}。"),
    "no_match": ("no passage matches well enough", "没有足够相关的段落"),
    "try_local": (
        'One came near. To search by meaning too, use --embeddings local, or embeddings="local" in Python.',
        '有一个段落比较接近。如需同时按语义检索，请使用 --embeddings local（Python 中为 embeddings="local"）。',
    ),
    "not_in_passages": ("the nearest passages do not say", "最接近的段落里没有答案"),
    "uncited": ("the model's answer lacked a valid citation, so it is withheld", "模型的回答缺少有效引用，已不予显示"),
    "sources": ("Sources:", "来源："),
    "partial": ("The reply so far:", "已写出的内容："),
    "done": ("Done:", "已完成："),
    "nothing_done": ("No tool call was completed.", "没有完成任何工具调用。"),
    "not_done": ("Not done:", "未完成："),
    "next": ("Next step: {step}", "下一步：{step}"),
    "more": ("and {count} more, listed in the report", "另有 {count} 项，见报告"),
    "answering": ("answering: {question}", "回答问题：{question}"),
    "error": ("{call} failed", "{call} 失败"),
    "rejected": ("{call} was not run", "{call} 未执行"),
    "skipped": ("{call} was skipped, as the tool was unavailable", "{call} 因工具不可用而跳过"),
    "unknown": ("{call} may or may not have taken effect", "{call} 是否生效未知"),
    "covered": (
        "the model call failed ({error}), and middleware replied instead",
        "模型调用失败（{error}），由中间件代为回复",
    ),
    "unsupported_claim": (
        "no call bears out what the answer says: {claim}",
        "没有任何调用能证实回答中的这句话：{claim}",
    ),
    "unsupported_fact": ("the answer's {fact} is not in {marks}", "回答中的 {fact} 并未出现在 {marks} 中"),
    "best": ("The best answer so far:", "目前能给出的回答："),
    "changed": ("Changed:", "已做的更改："),
    "nothing_changed": ("Nothing was changed.", "没有做任何更改。"),
    "origin.user": ("from the user, or the set-up", "来自用户或预设"),
    "origin.tool": ("from the tool {tool}", "来自工具 {tool}"),
    "origin.outside": ("from OUTSIDE text, read by {tool}", "来自 {tool} 读到的外部文本"),
    "origin.model": ("written by the model", "由模型撰写"),
    "origin.nowhere": ("from NOWHERE: nobody gave it", "来源不明：没有人提供过"),
    "awaiting": ("{call} awaits a person's answer", "{call} 等待确认"),
    "check_unknown": ("First check whether {call} took effect. ", "请先核实 {call} 是否已生效。"),
    "waiting.next": (
        "Approve or deny: `surefoot resume {thread} --approve` or `--deny`; in Python, `Command(resume=True)`.",
        "请批准或拒绝：`surefoot resume {thread} --approve` 或 `--deny`；在 Python 中使用 `Command(resume=True)`。",
    ),
    "repeated_action": ("I kept repeating the same call", "我在重复同一个调用"),
    "repeated_action.next": (
        "Reword the request or add what is missing. If the tool is meant to be asked repeatedly, mark it as polled.",
        "请换个说法或补充缺少的信息。如果该工具本就需要反复查询，请把它标记为 polled。",
    ),
    "turn_limit": ("the run used all its turns", "轮数已用完"),
    "turn_limit.next": (
        "Ask for less at once, or raise max_turns (--max-turns).",
        "请拆分任务，或调高 max_turns（--max-turns）。",
    ),
    "tool_limit": ("the run used all its tool calls", "工具调用次数已用完"),
    "tool_limit.next": (
        "Ask for less at once, or raise max_calls (--max-calls).",
        "请拆分任务，或调高 max_calls（--max-calls）。",
    ),
    "token_limit": ("the next model call would pass the token budget", "再调用模型就会超出 token 预算"),
    "token_limit.next": (
        "Ask for less at once, or raise max_tokens (--max-tokens).",
        "请拆分任务，或调高 max_tokens（--max-tokens）。",
    ),
    "cost_limit": ("the next model call could pass the budget in dollars", "再调用模型就可能超出费用预算"),
    "cost_limit.next": (
        "Ask for less at once, or raise max_cost (--max-cost).",
        "请拆分任务，或调高 max_cost（--max-cost）。",
    ),
    "time_limit": ("the run's time is up", "运行时间已用完"),
    "time_limit.next": (
        "Try again, or raise max_seconds (--max-seconds).",
        "请重试，或调高 max_seconds（--max-seconds）。",
    ),
    "malformed_output": ("the model's replies could not be read", "模型的回复无法解析"),
    "malformed_output.next": (
        "Try again, or use a model and server that support tool calls.",
        "请重试，或换用支持工具调用的模型和服务。",
    ),
    "output_limit": ("the reply was cut off at the output limit", "回复达到输出长度上限，被截断了"),
    "output_limit.next": (
        "Ask for a shorter answer, or raise max_output_tokens (--max-output-tokens).",
        "请要求更短的回答，或调高 max_output_tokens（--max-output-tokens）。",
    ),
    "context_overflow": ("the request does not fit the model's context", "请求超出了模型的上下文长度"),
    "context_overflow.next": (
        "Shorten the question, allow fewer tools, lower --max-output-tokens, or use a model with a larger context.",
        "请缩短问题、减少工具、调低 --max-output-tokens，或换用上下文更长的模型。",
    ),
    "model_error": ("the model call failed", "模型调用失败"),
    "model_error.next": (
        "Try again later, or name a backup model. If it goes on, check the network, any proxy and {url_setting}.",
        "请稍后重试，或指定备用模型。若仍然失败，请检查网络、代理和 {url_setting}。",
    ),
    "rate_limit.next": (
        "The provider limits how fast you may ask. Wait and try again, or raise your rate limit there.",
        "服务商限制了请求频率。请稍后重试，或在服务商处提高限额。",
    ),
    "timeout.next": (
        "Check the network, any proxy (HTTPS_PROXY) and {url_setting}. For a slow model, raise --timeout.",
        "请检查网络、代理（HTTPS_PROXY）和 {url_setting}。如果模型较慢，请调高超时（--timeout）。",
    ),
    "not_found.next": (
        "Check {model_setting} (--model), and that {url_setting} has the right path, usually ending in /v1.",
        "请检查 {model_setting}（--model），并确认 {url_setting} 的路径正确（通常以 /v1 结尾）。",
    ),
    "invalid.next": (
        "Fix what the error names. Check that {model_setting} and {url_setting} suit this request and its tools.",
        "请按错误信息修正，并确认 {model_setting} 和 {url_setting} 支持该请求及其工具。",
    ),
    "model_refused": ("the provider refused or filtered the reply", "服务商拒绝或过滤了回复"),
    "model_refused.next": ("Reword the request.", "请换一种说法。"),
    "auth_error": ("the provider did not accept the key", "服务商未接受密钥"),
    "auth_error.next": (
        "Check {key_setting}, and that it is a key for the endpoint in use ({url_setting}).",
        "请检查 {key_setting}，并确认它属于当前使用的服务地址（{url_setting}）。",
    ),
    "forbidden.next": (
        "Check that {key_setting} has permission for this model ({model_setting}) and for your region.",
        "请确认 {key_setting} 有权使用该模型（{model_setting}），且所在地区受支持。",
    ),
    "quota_exceeded": ("the account is out of credit", "账户额度已用完"),
    "quota_exceeded.next": (
        "Add credit or raise the spending limit in the provider's billing settings, or change {key_setting}.",
        "请在服务商处充值或提高消费上限，或更换 {key_setting}。",
    ),
    "critical_tool_failed": ("a critical tool stayed unavailable", "关键工具持续不可用"),
    "critical_tool_failed.next": (
        "Ask again when the tool works, or give it a fallback.",
        "请在工具恢复后重试，或为它指定备用工具。",
    ),
    "unverified_citation": ("the answer cited a passage that it was never given", "回答引用了并未提供的段落"),
    "unverified_citation.next": ("Ask again, or search the documents yourself.", "请重新提问，或直接搜索文档。"),
    "guard_stopped": ("a guard or middleware ended the run", "护栏或中间件终止了运行"),
    "guard_stopped.next": (
        "Change the request, or check the guard or middleware that stopped it.",
        "请修改请求，或检查终止运行的护栏或中间件。",
    ),
    "cancelled": ("the run was cancelled", "运行已被取消"),
    "cancelled.next": ("Ask again on the same thread to go on from here.", "在同一会话中再次提问即可继续。"),
}


def say(key: str, language: Language, **values: object) -> str:
    return _PHRASES[key][language == "zh"].format(**values)
