"""What a request looks like (§4.2, §4.10.3), and the identities that keep it cacheable (§4.9.1)."""

import os
import uuid

from kogen_control import VERSION
from kogen_control.common import Json, bytes_of, compact, sha256
from kogen_control.formats.config import Config, Model
from kogen_control.provider import prompts
from kogen_control.provider.account import Account
from kogen_control.provider.errors import ProviderError

OWNED_URL = "https://api.openai.com/v1/responses"
INJECTED_URL = "https://chatgpt.com/backend-api/codex/responses"
GROK_URL = "https://cli-chat-proxy.grok.com/v1/responses"
LUNA = "gpt-6-luna"


def user(text: str) -> Json:
    return {"role": "user", "content": [{"type": "input_text", "text": text}]}


def opaque_id(*parts: str) -> str:
    return sha256(bytes_of("\0".join(parts)))


class Conversation:
    """A history that only grows, under one thread id. A fallback changes `model` and nothing else."""

    def __init__(
        self,
        stage: str,
        role: str,
        model: Model,
        instructions: str,
        first_message: str,
        tools: tuple[str, ...] = (),
        rung: str | None = None,
        attempt: str = "builder",
    ) -> None:
        self.stage = stage
        self.role = role
        self.model = model
        self.instructions = instructions
        self.items = [user(first_message)]
        self.tools = tools
        self.rung = rung
        self.attempt = attempt
        self.epoch = "initial"

    def tell(self, text: str) -> None:
        self.items.append(user(text))

    def answer(self, call_id: str, output: str) -> None:
        self.items.append({"type": "function_call_output", "call_id": call_id, "output": output})


class Wire:
    def __init__(self, config: Config, account: Account, run_dir: str) -> None:
        self.config = config
        self.account = account
        self.run_dir = run_dir
        self.grok = account.provider == "grok"
        default = GROK_URL if self.grok else INJECTED_URL if account.injected else OWNED_URL
        self.url = os.environ.get("KOGEN_PROVIDER_URL") or default
        self.cache_key = opaque_id("kogen:responses:cache:v3", run_dir)

    def thread_id(self, talk: Conversation) -> str:
        rung = talk.rung or talk.attempt
        return opaque_id("kogen:responses:v2", self.run_dir, talk.stage, talk.attempt, rung, talk.epoch)

    def _is_lite(self, talk: Conversation) -> bool:
        return self.config.lite and talk.model.model == LUNA

    def _cap(self, talk: Conversation) -> int:
        return self.config.generation_tokens if talk.stage == "develop" else 0

    def refuse_unsupported(self, talk: Conversation) -> None:
        """This comes before any credential is loaded."""
        if self.config.lite and not self.grok and (not self.account.injected or self.config.generation_tokens):
            raise ProviderError("unsupported", "Unsupported adapter or model-generation cap for this backend.")
        if self._cap(talk) and self.url != OWNED_URL:
            raise ProviderError("unsupported", "Model-generation cap is unsupported on this endpoint/adapter.")

    def headers(self, talk: Conversation, credential: Json) -> dict[str, str]:
        headers = {
            "authorization": f"Bearer {credential['access_token']}",
            "content-type": "application/json",
            "accept": "text/event-stream",
            "user-agent": f"kogen/{VERSION}" if self.grok or self.account.injected else "kogen/0.1",
            "session-id": self.cache_key,
            "thread-id": self.thread_id(talk),
        }
        if self.grok:
            headers |= {
                "x-xai-token-auth": "xai-grok-cli",
                "x-authenticateresponse": "authenticate-response",
                "x-grok-model-override": talk.model.model,
                "x-grok-client-identifier": "kogen",
                "x-grok-client-mode": "headless",
                "x-grok-client-version": VERSION,
                "x-grok-req-id": str(uuid.uuid4()),
                "x-grok-conv-id": self.cache_key,
                "x-grok-session-id": self.cache_key,
            }
        if self.account.injected:
            headers["chatgpt-account-id"] = credential["account_id"]
            headers |= {"openai-beta": "responses=experimental", "originator": "kogen"}
        if self._is_lite(talk):
            headers["x-openai-internal-codex-responses-lite"] = "true"
            headers["session_id"] = opaque_id("kogen:responses:v1", self.run_dir, "session")
        return headers

    def body(self, talk: Conversation) -> bytes:
        """Static controls in their fixed order, then `input`; the keys inside each are sorted."""
        lite, owned = self._is_lite(talk), not self.grok and not self.account.injected
        reasoning = {"effort": talk.model.effort}
        if lite:
            reasoning["context"] = "all_turns"
        elif not self.grok and talk.model.model != LUNA:
            reasoning["summary"] = "auto"
        callable_tools = [{"type": "function", "name": name} for name in talk.tools]
        leading: list[Json] = []
        if owned or lite:
            leading.append({"type": "additional_tools", "role": "developer", "tools": prompts.TOOLS})
        if lite:
            leading += [user(text) | {"role": "developer"} for text in (prompts.SHARED, talk.instructions)]
            leading = [item | {"id": f"lead_{sha256(compact(item))[:32]}"} for item in leading]
        fields = {
            "model": talk.model.model,
            "instructions": "" if lite else f"{prompts.SHARED}\n\n{talk.instructions}",
            "tools": None if leading else prompts.TOOLS,
            "reasoning": reasoning,
            "store": False,
            "stream": True,
            "include": None if owned else ["reasoning.encrypted_content"],
            "prompt_cache_key": self.cache_key,
            "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": callable_tools} if talk.tools else "none",
            "parallel_tool_calls": None if self.grok else False,
            "text": {"verbosity": "low"} if talk.model.model == LUNA else None,
            "max_output_tokens": self._cap(talk) or None,
            "input": leading + talk.items,
        }
        members = (
            compact(key) + b":" + compact(value, sort=True) for key, value in fields.items() if value is not None
        )
        return b"{" + b",".join(members) + b"}"
