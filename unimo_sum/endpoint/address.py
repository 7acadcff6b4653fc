"""Where articles are sent, and with which key."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from unimo_sum.errors import UserError

KEY_VARIABLE = "UNIMO_SUM_ENDPOINT_KEY"


@dataclass(frozen=True)
class Address:
    url: str  # safe to print and to store
    key: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "Address":
        """The address that --endpoint gives. No message repeats it before it is known to hold no secret."""
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UserError("--endpoint must be a web address, such as http://127.0.0.1:8080/v1.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UserError(f"--endpoint takes no password and nothing after a ?. Put the key in {KEY_VARIABLE}.")
        url = parts.geturl().rstrip("/").removesuffix("/chat/completions")
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not key and is_openai(url):
            key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"The key holds a character that no key has. Copy it into {KEY_VARIABLE} again.")
        return cls(url, key)

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    def without_key(self, text: str) -> str:
        return text.replace(self.key, "[the key]") if self.key else text


def is_openai(url: str) -> bool:
    return urlsplit(url)[:2] == ("https", "api.openai.com")
