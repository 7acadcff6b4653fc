"""What can be set about a server."""

from pydantic.dataclasses import dataclass

from unimo_sum.settings import CHECKED, option

KEY_VARIABLE = "UNIMO_SUM_API_KEY"


@dataclass(frozen=True, config=CHECKED)
class ServerSettings:
    """Server"""

    host: str = option("127.0.0.1", "Address to listen on. 0.0.0.0 lets other machines in, with a key.", min_length=1)
    port: int = option(8000, "Port to listen on. 0: any free one.", ge=0, le=65535)
    api_key: str | None = option(
        None, f"Callers send `Authorization: Bearer KEY`. Unset: ${KEY_VARIABLE}, or off loopback a new one."
    )
    allowed_hosts: tuple[str, ...] = option(
        (), "Host names, such as a proxy's, that a server on loopback with no key answers besides this machine's own."
    )
    grace_seconds: int = option(30, "After SIGTERM, the time that the requests in hand have to finish.", ge=1)


@dataclass(frozen=True, config=CHECKED)
class Limits:
    """Limits on requests"""

    limit_body_bytes: int = option(1_048_576, "Most bytes of a request.", ge=1)
    limit_texts: int = option(64, "Most texts of a request.", ge=1)
    limit_text_chars: int = option(50_000, "Most characters of a text.", ge=1)
    limit_banned_chars: int = option(2000, "Most characters of a request's banned words together.", ge=0)
    limit_required_chars: int = option(100, "Most characters of a request's prefix and keywords together.", ge=0)
    limit_beams: int = option(16, "Most beams, samples or candidates of a text.", ge=1)
    limit_dec_len: int = option(128, "Highest max_dec_len.", ge=1)
    limit_beam_tokens: int = option(512, "Highest product of those two, which bounds the search's memory.", ge=1)
    limit_queue: int = option(128, "With this many texts in hand, further requests get 503.", ge=1)
