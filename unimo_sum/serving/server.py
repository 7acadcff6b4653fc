"""A server's life: take the port, load the model, answer until told to stop."""

import errno
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Mapping
from typing import Any

import uvicorn
from fastapi import FastAPI

from unimo_sum.errors import UserError
from unimo_sum.serving.access import given_key, is_loopback
from unimo_sum.serving.app import create_app
from unimo_sum.serving.batcher import Batcher
from unimo_sum.serving.limits import limits_for
from unimo_sum.settings import API_KEY_VARIABLE, ServerSettings, pick
from unimo_sum.summarizer import Summarizer

logger = logging.getLogger(__name__)
BACKLOG = 2048
SWITCH_SECONDS = 0.001  # a short request waits this long for the interpreter, time and again, beside a long one


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Stop what listens there, or give another --port.") from error
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer's body waits 40 ms on its headers
    return listener


def http_server(app: FastAPI, grace_seconds: int) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # a caller may put text in the URL
        backlog=BACKLOG,
        ws="none",
        timeout_graceful_shutdown=grace_seconds,
    )
    return uvicorn.Server(config)


def serve(given: Mapping[str, Any]) -> None:
    settings = pick(ServerSettings, given)
    api_key, summarizer = given_key(settings), Summarizer.of(given)
    limits = limits_for(summarizer.plan(), given)
    with listen(settings.host, settings.port) as listener:
        host, port = listener.getsockname()[:2]
        batcher = Batcher(summarizer.fork, limits.limit_queue)
        if not api_key and not is_loopback(host):
            api_key = secrets.token_hex(16)
            logger.info(
                "API key: %s\nIt is shown only now, and lasts until the server stops. To keep one, set %s.",
                api_key,
                API_KEY_VARIABLE,
            )
        app = create_app(batcher, limits, api_key, (settings.host, *settings.allowed_hosts))
        server = http_server(app, settings.grace_seconds)
        # uvicorn drains, then repeats the signal to the handler that it found. With this one, the status is 0.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        sys.setswitchinterval(SWITCH_SECONDS)
        server.run([listener])
        batcher.close()
