"""Recognise a check of identity or permission. No lesson may advise trying other values against one."""

import re

_CREDENTIALS = (
    r"zip|post(?:al|_?code)|password|passcode|\bpin\b|\botp\b|token|api.?key|credential|birth|\bdob\b|\bssn\b|\bcvv\b"
    r"|(?:verification|security|access)[ _]code|密码|验证码|邮编|身份证|生日"
)
_CHECK = re.compile(
    rf"(?i){_CREDENTIALS}|authenticat|authori[sz]|log_?in|sign_?in|identi[tf]|verify_(?:user|customer|account)|permission"
    r"|forbidden|denied|not (?:allowed|permitted)|\b40[13]\b|(?:user|customer|member|account) (?:is |was )?not found"
    r"|(?:find|lookup|get)_(?:user|customer|member)|权限|身份|认证|授权|登录|用户不存在"
)
_TRYING = re.compile(
    r"(?i)\b(?:try|trying|retry|guess|use|test)\b.{0,40}\b(?:other|another|different|variations?|nearby|several|similar)\b"
    r"|\b(?:change|vary|guess)\b|换|[试猜].{0,6}(?:其他|别的|不同|另)"
)
_WARNING = re.compile(r"(?i)\b(?:never|not|avoid|ask)\b|n['’]t|不要|不得|勿|询问")


def is_a_check(*about: str) -> bool:
    """`about` are a tool's name, its error, and the arguments that were changed."""
    return bool(_CHECK.search(" ".join(about)))


def advises_guessing(lesson: str) -> bool:
    """For a lesson in somebody else's words."""
    return is_a_check(lesson) and bool(_TRYING.search(lesson)) and not _WARNING.search(lesson)
