"""Provider errors: their classes and their messages (§4.4, §4.10.3)."""

from kogen_control.common import Failure, Json

MESSAGES = {
    "chatgpt": {
        "login": "ChatGPT rejected the login; sign in again.",
        "forbidden": "ChatGPT rejected the login; sign in again.",
        "usage_limit": "ChatGPT subscription usage limit reached. Manage usage: https://chatgpt.com/settings/usage",
        "overload": "ChatGPT service is temporarily overloaded.",
        "rejected": "ChatGPT rejected the request (HTTP {}).",
        "timeout": "ChatGPT request timed out.",
        "transport": "ChatGPT request could not connect.",
        "oversize": "ChatGPT response exceeded the size limit.",
        "malformed": "ChatGPT returned a malformed response stream.",
    },
    "grok": {
        "login": "Grok rejected this session; run `kogen provider login grok`.",
        "forbidden": "This Grok account cannot access the requested model.",
        "usage_limit": "Grok subscription usage limit reached.",
        "overload": "Grok service is temporarily overloaded.",
        "rejected": "Grok rejected the request (HTTP {}).",
        "timeout": "Grok request timed out.",
        "transport": "Grok request could not connect.",
        "oversize": "Grok response exceeded the size limit.",
        "malformed": "Grok returned a malformed response stream.",
    },
}
SHARED_MESSAGES = {
    "stall": "Provider stream sent nothing for 90 s after it started.",
    "incomplete": "Model response incomplete ({}); no tool calls were executed.",
}
CLASS_OF = {"forbidden": "login", "rejected": "malformed", "oversize": "malformed"}
LIMIT_WORDS = {
    "chatgpt": ("usage_limit", "usage limit"),
    "grok": ("usage_limit", "usage limit", "quota exceeded", "rate limit"),
}


class ProviderError(Failure):
    """Its `reason` is the class. `items` is the progress that the failed attempt received."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"provider/{kind}", message)
        self.items: list[Json] = []
        self.out_of_wall = False


def error(provider: str, condition: str, argument: object = "") -> ProviderError:
    message = (MESSAGES[provider] | SHARED_MESSAGES)[condition]
    return ProviderError(CLASS_OF.get(condition, condition), message.format(argument))


def http_error(provider: str, status: int, body: bytes) -> ProviderError:
    text = body.decode(errors="replace").lower()
    if status in (401, 403):
        return error(provider, "login" if status == 401 else "forbidden")
    if status == 429 or any(word in text for word in LIMIT_WORDS[provider]):
        return error(provider, "usage_limit")
    if status >= 500 or "overload" in text:
        return error(provider, "overload")
    return error(provider, "rejected", status)
