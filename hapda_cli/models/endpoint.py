"""A client for an OpenAI-compatible server. The key goes into one header and nowhere else."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import sleep
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hapda_cli.errors import ModelError, UsageError
from hapda_cli.models.writing import Decoding, Request

if TYPE_CHECKING:
    import httpx

KEY_VARIABLE = "HAPDA_API_KEY"
_ATTEMPTS = 5
_EMPTY_ATTEMPTS = 2
_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0
_AT_ONCE = 4


class _Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.wait = float(retry_after) if retry_after.isdecimal() else 0.0


def check_address(url: str) -> None:
    """The address is shown and cached, so it may hold no secret. These messages do not repeat it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError("--endpoint is an address such as http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(f"--endpoint takes no password or query: put the key in {KEY_VARIABLE}.")


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{KEY_VARIABLE} holds a character that no key has.")
    return key


def _without_key(text: str) -> str:
    return text.replace(key, "[key]") if (key := _key()) else text


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    timeout: float

    def __post_init__(self) -> None:
        check_address(self.url)

    def write(self, requests: Sequence[Request], decoding: Decoding) -> list[str]:
        import httpx

        headers = {"Authorization": f"Bearer {key}"} if (key := _key()) else {}
        # No redirect is followed: the text goes only where the user said.
        client = httpx.Client(
            base_url=self.url, headers=headers, timeout=self.timeout, follow_redirects=False
        )
        with client, ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(lambda request: self._reply(client, request, decoding), requests))

    def _reply(self, client: "httpx.Client", request: Request, decoding: Decoding) -> str:
        message = {"role": "user", "content": request.prompt}
        body = {
            "model": self.model,
            **({"messages": [message]} if request.chat else {"prompt": request.prompt}),
            "max_tokens": request.max_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            # OpenAI's own server refuses this field, so it is sent only when asked for.
            **({"top_k": decoding.top_k} if decoding.top_k else {}),
        }
        for attempt in range(_EMPTY_ATTEMPTS):
            if (reply := self._insist(client, body | {"seed": request.seed + attempt})).strip():
                return _without_key(reply)
        return ""

    def _insist(self, client: "httpx.Client", body: dict[str, Any]) -> str:
        for attempt in range(_ATTEMPTS):
            try:
                return self._ask(client, body)
            except _Passing as failure:
                cause, wait = str(failure), max(failure.wait, _FIRST_WAIT_SECONDS * 2**attempt)
            if attempt < _ATTEMPTS - 1:
                sleep(min(wait, _LONGEST_WAIT_SECONDS))
        raise ModelError(f"{self.url} {cause}, {_ATTEMPTS} times. The same command goes on from here.")

    def _ask(self, client: "httpx.Client", body: dict[str, Any]) -> str:
        import httpx

        chat = "messages" in body
        try:
            response = client.post("chat/completions" if chat else "completions", json=body)
        except httpx.TimeoutException:
            raise _Passing(f"gave no answer within {self.timeout:g} seconds") from None
        except httpx.RequestError as error:
            raise _Passing(f"could not be reached ({type(error).__name__})") from None
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
        if response.status_code in (408, 429) or response.is_server_error:
            raise _Passing(f"answered {status}", response.headers.get("Retry-After", ""))
        if response.status_code in (401, 403):
            # Servers quote parts of a key that they refuse, so their words are not passed on.
            raise ModelError(f"{self.url} answered {status}: check {KEY_VARIABLE}.")
        if not response.is_success:
            raise ModelError(f"{self.url} answered {status}: {_without_key(response.text)[:200].strip()}")
        try:
            choice = response.json()["choices"][0]
            return "" + ((choice["message"].get("content") if chat else choice["text"]) or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.url} did not answer as an OpenAI-compatible server does.") from None
