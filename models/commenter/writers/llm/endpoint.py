"""A chat model behind an OpenAI-compatible endpoint."""

import os
import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import openai

from newsprism.models.commenter.writers.llm.answer import REASONS
from newsprism.models.commenter.writers.llm.chat import (
    ANSWER_TOKENS,
    REASONING_TOKENS,
    TEMPERATURE,
    Chat,
    Messages,
    Rejection,
    Reply,
)
from newsprism.models.commenter.writers.llm.prompt import PROBE, estimate_tokens, system_prompt
from newsprism.models.errors import Outage, UsageError
from newsprism.models.settings import KEY_VARIABLE, Settings

TIMEOUT_S, PATIENCE_S = 180.0, 90.0  # for one call; for an endpoint that answers no call
FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 15.0
_TRIES = 4  # before a prompt may be taken for the cause, or an address for a wrong one
_PASSING = frozenset({408, 409, 425, 429})
_REMEDIES = {
    401: f"Check {KEY_VARIABLE}, on every node.",
    403: f"Check {KEY_VARIABLE}, on every node, and that it may use this model.",
}
_OTHER_REMEDY = "Check --llm-model, and --llm-url, which usually ends in /v1."


class _FailedCall(Exception):
    """`status` is 0 where no answer came. The client's own errors hold the key, and stay here."""

    def __init__(self, status: int, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after

    @property
    def may_pass(self) -> bool:
        return not self.status or self.status >= 500 or self.status in _PASSING


class Endpoint(Chat):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} holds a character that no key has.")
        self._url = settings.llm_url.rstrip("/").removesuffix("/chat/completions")
        # Without a key of ours, the client would send OPENAI_API_KEY to this endpoint.
        self._client = openai.OpenAI(
            base_url=self._url, api_key=self._key or "none", timeout=TIMEOUT_S, max_retries=0
        )
        self._model, self._probe = (
            settings.llm_model,
            Messages(system_prompt(settings.style), *PROBE),
        )
        self.parallel = settings.llm_concurrency
        self._calls = ThreadPoolExecutor(self.parallel, "llm")
        self._unsupported: set[str] = set()
        self._answer_tokens = ANSWER_TOKENS
        self._answered_at: float | None = None
        self._gave_up: tuple[float, Exception] = (-1, Exception())

    def ask(self, prompts: Sequence[Messages]) -> list[Reply]:
        asked_at = time.monotonic()
        return list(self._calls.map(lambda prompt: self._reply(prompt, asked_at), prompts))

    def check(self) -> None:
        self.ask([self._probe])

    def _reply(self, prompt: Messages, asked_at: float) -> Reply:
        began, suspected = time.monotonic(), False
        for tries in count(1):
            if (gave_up := self._gave_up)[0] >= asked_at:  # those in the queue need not find out
                raise gave_up[1]
            try:
                return self._call(prompt)
            except _FailedCall as error:
                failure = error
            blames_prompt = failure.status not in (401, 404, *_PASSING) and prompt != self._probe
            if blames_prompt and (not failure.may_pass or tries % _TRIES == 0):
                # An endpoint that has just come back must get the prompt once more.
                works = self._works()
                if works and (suspected or not failure.may_pass):
                    return Rejection(str(failure))
                suspected = works
                if not (works or failure.may_pass) and self._answered_at and failure.status != 403:
                    failure.status = 0
            if verdict := self._verdict(failure, tries, began):
                self._gave_up = time.monotonic(), verdict
                raise verdict
            wait = min(FIRST_WAIT_S * 2 ** min(tries - 1, 8), _LONGEST_WAIT_S)
            time.sleep(max(wait * random.uniform(0.5, 1), min(failure.retry_after, PATIENCE_S)))
        raise AssertionError

    def _verdict(self, failure: _FailedCall, tries: int, began: float) -> Exception | None:
        """Why to stop trying, if it is time to."""
        if not failure.may_pass:
            remedy = _REMEDIES.get(failure.status, _OTHER_REMEDY)
            return UsageError(f"{self._url} refused the model {self._model}: {failure}\n{remedy}")
        if tries >= _TRIES and not failure.status and self._answered_at is None:
            return Outage(f"could not reach {self._url}: {failure}\nIs the server running there?")
        if tries > 1 and time.monotonic() - max(began, self._answered_at or 0) > PATIENCE_S:
            return Outage(
                f"{self._url} has answered no call for {PATIENCE_S:.0f} s: {failure}\n"
                "Run this again once it is back. If it is overloaded, lower --llm-concurrency."
            )
        return None

    def _works(self) -> bool:
        try:
            self._call(self._probe)
        except _FailedCall:
            return False
        return True

    def _call(self, prompt: Messages) -> str:
        limit = self._answer_tokens
        response = self._send(prompt, limit)
        if not (choices := getattr(response, "choices", None)) or not choices[0].message:
            # A gateway may put its upstream's error in a 200; a web page is a wrong address.
            raise _FailedCall(404 if isinstance(response, str) else 502, "not a chat completion")
        self._answered_at, message = time.monotonic(), choices[0].message
        text, usage = message.content if isinstance(message.content, str) else "", response.usage
        asked = prompt.system + prompt.article + prompt.brief
        self._count(
            (usage and usage.prompt_tokens) or estimate_tokens(asked),
            (usage and usage.completion_tokens) or estimate_tokens(text),
        )
        ending = choices[0].finish_reason
        reasoned = not text.strip() or REASONS.search(text) or _has_reasoning(message)
        if ending == "length" and reasoned and limit < REASONING_TOKENS:
            self._answer_tokens = REASONING_TOKENS
            return self._call(prompt)
        whole = ending in (None, "stop", "eos", "eos_token", "end_turn")
        return text if whole and not message.refusal else ""

    def _send(self, prompt: Messages, limit: int) -> Any:
        """Servers differ in the parameters that they take, and name the one that they do not."""
        unsupported = set(self._unsupported)
        length = "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens"
        wanted = {length: limit, "temperature": TEMPERATURE, "seed": prompt.seed}
        options: dict[str, Any] = {k: v for k, v in wanted.items() if k not in unsupported}
        messages: Any = prompt.messages
        try:
            return self._client.chat.completions.create(
                model=self._model, messages=messages, **options
            )
        except openai.APIStatusError as error:
            after = error.response.headers.get("retry-after", "").partition(".")[0]
            cause = self._shown(f"{error.status_code} {_message(error)}")
            failure = _FailedCall(error.status_code, cause, int(after) if after.isdecimal() else 0)
        except (openai.OpenAIError, ValueError) as error:
            failure = _FailedCall(0, self._shown(str(error.__cause__ or "") or str(error)))
        if failure.status in (400, 422) and (name := _unsupported(str(failure), options)):
            self._unsupported.add(name)
            return self._send(prompt, limit)
        raise failure

    def _shown(self, text: str) -> str:
        hidden = text.replace(self._key, "[key]") if self._key else text
        return " ".join(hidden.split())[:300]


def _message(error: openai.APIStatusError) -> object:
    return error.body.get("message", error.body) if isinstance(error.body, dict) else error.body


def _has_reasoning(message: object) -> bool:
    return any(getattr(message, name, None) for name in ("reasoning", "reasoning_content"))


def _unsupported(cause: str, options: dict[str, Any]) -> str | None:
    words = ("support", "unknown", "unrecogni", "unexpected", "not permitted", "not allowed")
    if any(word in cause.lower() for word in words):
        return next((name for name in options if name in cause), None)
    return None
