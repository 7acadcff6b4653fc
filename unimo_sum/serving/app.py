"""The routes."""

import asyncio
import hmac
import logging
import re
import time
import traceback
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import asdict
from importlib import resources
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from unimo_sum import __version__
from unimo_sum.errors import EndpointError, UserError
from unimo_sum.serving.access import LocalHostsOnly
from unimo_sum.serving.batcher import Batcher, QueueFull
from unimo_sum.serving.limits import OverLimit, TooLarge, check, check_plan, check_request, usual_candidates
from unimo_sum.serving.schemas import (
    SETTING_FIELDS,
    Problem,
    ServedSummary,
    SummarizeRequest,
    SummarizeResponse,
    settings_of,
)
from unimo_sum.settings import Limits

logger = logging.getLogger(__name__)
BODY_SECONDS = 30  # so that a stalled upload cannot hold up a shutdown
PAGE = resources.files("unimo_sum.serving") / "page"
PAGE_FILES = {"/": "index.html"} | {f"/{name}": name for name in ("page.css", "page.js", "view.js", "words.js")}
MEDIA_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
PROBLEMS = {
    401: "The API key is missing or wrong.",
    403: "The server has no key, and the Host or Origin is not this machine's or in --allowed_hosts.",
    408: f"The body took more than {BODY_SECONDS} seconds to arrive.",
    413: "The body, the number of texts or a text is over a limit.",
    422: "The JSON or a setting is wrong, or a setting is over a limit.",
    500: "Summarizing failed. The server's log says where.",
    503: "The queue is full (limit_queue), or the server is stopping. Try again after Retry-After seconds.",
}
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def read_body(request: Request, limits: Limits) -> bytearray:
    check(limits, "limit_body_bytes", "The body's size", int(request.headers.get("content-length", 0)), TooLarge)
    body = bytearray()
    async for chunk in request.stream():  # a chunked body declares no size
        body += chunk
        check(limits, "limit_body_bytes", "The body's size so far", len(body), TooLarge)
    return body


async def unless_caller_leaves(request: Request, answer: Awaitable[list[ServedSummary]]) -> list[ServedSummary]:
    answered, left = asyncio.ensure_future(answer), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answered, left], return_when=asyncio.FIRST_COMPLETED)
        if not answered.done():
            raise ClientDisconnect
        return answered.result()
    finally:
        answered.cancel()
        left.cancel()


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def log_failure(error: BaseException) -> None:
    """Where it happened, but not the message, which may quote a user's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, frames.rstrip())


def refusal(error: BaseException) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case QueueFull():
            return problem(503, PROBLEMS[503], {"Retry-After": str(error.retry_seconds)})
        case asyncio.CancelledError():  # by uvicorn, at the end of the grace period
            return problem(503, PROBLEMS[503], {"Retry-After": "1"})
        case ValidationError():
            first = error.errors(include_input=False)[0]
            place, message = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
            return problem(422, f"{place}: {message}." if place else as_fields(message))
        case OverLimit():
            return JSONResponse({"detail": str(error), "limit": error.name}, error.status)
        case EndpointError():
            logger.warning("%s", error)  # the caller is not to learn the address
            return problem(502, "The model's endpoint failed. The server's log says why.")
        case UserError():
            return problem(422, as_fields(str(error)))
        case asyncio.TimeoutError():
            return problem(408, PROBLEMS[408])
        case ClientDisconnect():
            return problem(499, "The caller left.")  # nginx's code; only the metrics see it
    log_failure(error)
    return problem(500, PROBLEMS[500])


def as_fields(message: str) -> str:
    """The settings' messages name flags."""
    return re.sub(r"--(?=[a-z])", "", message)


def create_app(batcher: Batcher, limits: Limits, api_key: str | None, hosts: Collection[str]) -> FastAPI:
    """The API and its page. Without a key, it answers only this machine's own names and `hosts`."""
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="unimo-sum", version=__version__, docs_url=None, redoc_url=None)
    if not api_key:
        app.add_middleware(LocalHostsOnly, allowed=hosts)
    default, metrics = batcher.plan(), batcher.metrics

    async def authorize(credentials: Credentials) -> None:
        sent = credentials.credentials if credentials else ""
        if api_key and not hmac.compare_digest(sent.encode(), api_key.encode()):
            raise HTTPException(401, "Send the API key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})

    async def answer(request: Request) -> str:
        # Read here, not by FastAPI, which would take any size and quote the input in its errors.
        asked = SummarizeRequest.model_validate_json(await asyncio.wait_for(read_body(request, limits), BODY_SECONDS))
        check_request(asked, limits)
        plan = batcher.plan(**asked.model_dump(include=set(SETTING_FIELDS), exclude_unset=True))
        check_plan(plan, default, limits)
        pending = asyncio.wrap_future(batcher.submit(asked.texts, plan, asked.explain))
        summaries = await unless_caller_leaves(request, pending)
        return SummarizeResponse(summaries=summaries).model_dump_json(exclude_none=True)

    body = {"required": True, "content": {"application/json": {"schema": SummarizeRequest.model_json_schema()}}}

    @app.post(
        "/v1/summarize",
        response_model=SummarizeResponse,
        responses={status: {"model": Problem, "description": text} for status, text in PROBLEMS.items()},
        openapi_extra={"requestBody": body},
    )
    async def summarize(request: Request, credentials: Credentials) -> Response:
        """One summary for each text, in order. Settings that are left out are the server's: see /v1/settings."""
        start = time.monotonic()
        try:
            await authorize(credentials)
            content = await answer(request)
        except (Exception, asyncio.CancelledError) as error:
            response = refusal(error)
            metrics.requests.labels(response.status_code).inc()
            return response
        metrics.requests.labels(200).inc()
        metrics.seconds.observe(time.monotonic() - start)
        return Response(content, media_type="application/json")

    @app.get("/v1/settings", dependencies=[Depends(authorize)])
    async def settings() -> dict[str, dict[str, Any]]:
        """The defaults of a request, the limits on it, and what the page asks for at first."""
        page = {"num_candidates": usual_candidates(default, limits)}
        return {"defaults": settings_of(default), "limits": asdict(limits), "page": page}

    @app.get("/metrics", dependencies=[Depends(authorize)], response_class=Response)
    async def prometheus() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however full the queue is."""
        return {"status": "ok"}

    for path, name in PAGE_FILES.items():
        add_page_file(app, path, name)
    return app


def add_page_file(app: FastAPI, path: str, name: str) -> None:
    content, media_type = (PAGE / name).read_bytes(), MEDIA_TYPES[name.rpartition(".")[2]]

    @app.get(path, include_in_schema=False)
    async def page_file() -> Response:
        return Response(content, headers=PAGE_HEADERS, media_type=media_type)
