"""One question to a model at an endpoint, and whose fault it is when no answer comes.

The `openai` package retries, with backoff and by Retry-After. What still fails is tried once more with a harmless
question: if that is answered the fault is the article's, and if not, nothing more can be asked.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
import openai

from unimo_sum.endpoint.address import KEY_VARIABLE, Address, is_openai
from unimo_sum.errors import EndpointError
from unimo_sum.summary import CUT_OFF, FILTERED, NO_REPLY, REFUSED, TOO_LONG
from unimo_sum.text.visible import visible

RETRIES, REPLY_SECONDS, CONNECT_SECONDS, LISTING_SECONDS = 5, 300.0, 10.0, 30.0
HARMLESS, HARMLESS_RETRIES = "Reply with the word OK.", 2
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "authorization", "content-length", "content-type", "user-agent"}
ENDINGS = {"length": CUT_OFF, "content_filter": FILTERED, "sensitive": FILTERED}
PAST_CONTEXT = re.compile(r"context[ _](length|size|window)|too (long|large)|input length|过长|超长", re.IGNORECASE)
LONGEST_CAUSE = 200


class NotAReply(Exception):
    """The address answered, but not as an OpenAI-style endpoint does."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    failure: str = ""  # a note of summary.py, if the text is not to be used
    tokens_in: int = 0
    tokens_out: int = 0


class Client:
    def __init__(self, model: str, address: Address, at_once: int) -> None:
        self.model, self.address, self.unsupported = model, address, set[str]()
        http = openai.DefaultHttpxClient(
            limits=httpx2.Limits(max_connections=at_once, max_keepalive_connections=at_once),
            follow_redirects=False,  # articles go only where the user said
            trust_env=not address.is_local,  # nor through a proxy to reach this machine
            event_hooks={"request": [] if is_openai(address.url) else [keep_plain_headers]},
        )
        authorization = f"Bearer {address.key or 'none'}"
        self.openai = openai.OpenAI(
            base_url=address.url,
            api_key=address.key or "none",  # or the package would take OPENAI_API_KEY
            default_headers={"Authorization": authorization},
            timeout=httpx2.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS, pool=None),
            http_client=http,
        )
        self.models = self.listed_models()

    def listed_models(self) -> list[str]:
        """The names that the endpoint lists, if any. Asking finds a wrong address or key before an article goes."""
        try:
            once: openai.RequestOptions = {"max_retries": 0, "timeout": LISTING_SECONDS}
            listing = self.openai.get("/models", cast_to=httpx2.Response, options=once)
            return [str(entry["id"]) for entry in listing.json()["data"]]
        except (openai.APIConnectionError, openai.AuthenticationError) as error:
            raise self.explained(error) from None
        except (openai.APIError, ValueError, LookupError, TypeError):
            return []

    def ask(self, question: str, options: dict[str, Any]) -> Reply:
        try:
            return self.request(question, options, RETRIES)
        except (openai.AuthenticationError, openai.NotFoundError) as error:
            raise self.explained(error) from None
        except (openai.APIError, NotAReply) as error:
            failure = failure_of(error)
        try:
            self.request(HARMLESS, options, HARMLESS_RETRIES)
        except (openai.APIError, NotAReply) as error:
            raise self.explained(error) from None
        return Reply(failure=failure)

    def request(self, question: str, options: dict[str, Any], retries: int) -> Reply:
        options = {name: value for name, value in options.items() if name not in self.unsupported}
        body = {"model": self.model, "messages": [{"role": "user", "content": question}], **options}
        try:
            answer = self.openai.post(
                "/chat/completions", cast_to=httpx2.Response, body=body, options={"max_retries": retries}
            )
        except openai.BadRequestError as error:
            if error.param != "temperature" or options.get("temperature") != 0:
                raise
            self.unsupported.add("temperature")  # reasoning models always sample
            return self.request(question, options, retries)
        try:
            return reply_of(answer.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise NotAReply from None

    def explained(self, error: Exception) -> EndpointError:
        url = self.address.url
        if isinstance(error, openai.APITimeoutError):
            return EndpointError(f"{url} did not answer in time. Check --endpoint, and that the server is not stuck.")
        if isinstance(error, openai.APIConnectionError):
            cause = self.quoted(str(error.__cause__))
            return EndpointError(f"Could not reach {url}: {cause}. Check --endpoint, and that the server runs.")
        if isinstance(error, openai.AuthenticationError):  # its message may hold a part of the key
            problem = "refused the key" if self.address.key else "wants a key"
            return EndpointError(f"{url} {problem}. Put the right one in {KEY_VARIABLE}.")
        if not isinstance(error, openai.APIStatusError):
            return EndpointError(f"{url} does not answer as an OpenAI-style endpoint. Most end in /v1.")
        if error.response.is_redirect:
            elsewhere = self.quoted(error.response.headers.get("location", ""))
            return EndpointError(f"{url} redirects to {elsewhere}. If articles may go there, give it as --endpoint.")
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        if error.status_code in (402, 429):
            cure = "Check the account's quota, or try again later."
        elif error.status_code >= 500:
            cure = "Try again when the server is well."
        elif self.models and self.model not in self.models:
            cure = f"It does not list {self.model}. Give one of: {self.quoted(', '.join(self.models))}."
        else:
            cure = f"Check the model's name ({self.model}) and --endpoint. Most end in /v1."
        return EndpointError(f"{url} answered {error.status_code}: {self.quoted(str(said or ''))}\n{cure}")

    def quoted(self, text: str) -> str:
        """What a server said, fit for one line of a message."""
        return visible(" ".join(self.address.without_key(text).split())[:LONGEST_CAUSE])


def keep_plain_headers(request: httpx2.Request) -> None:
    """The package adds an OpenAI account's organization, project and headers from the environment."""
    for name in set(request.headers) - PLAIN_HEADERS:
        del request.headers[name]


def reply_of(body: Any) -> Reply:
    choice, tokens = body["choices"][0], (0, 0)
    with suppress(LookupError, TypeError):  # not every server counts
        tokens = int(body["usage"]["prompt_tokens"]), int(body["usage"]["completion_tokens"])
    message = choice.get("message") or {}
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    failure = REFUSED if message.get("refusal") else ENDINGS.get(choice.get("finish_reason"), "")
    return Reply(text, failure, *tokens)


def failure_of(error: Exception) -> str:
    """The note for an article that failed while the endpoint works."""
    if not isinstance(error, openai.APIStatusError):
        return NO_REPLY
    if error.status_code == 413 or PAST_CONTEXT.search(error.message):
        return TOO_LONG
    return FILTERED if error.status_code in (400, 403, 422, 451) else NO_REPLY
