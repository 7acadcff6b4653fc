"""The JSON that goes in and out."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, get_origin

from pydantic import BaseModel, ConfigDict, FailFast, Field, create_model, field_validator

from unimo_sum.data.articles import KEYWORD_SEPARATORS
from unimo_sum.settings import DecodingSettings, LengthSettings, options
from unimo_sum.summarizer import Plan, Summary

Span = tuple[int, int]  # [start, end), in code points
SETTING_FIELDS: dict[str, Any] = {
    # Listing every wrong item of a long list would hold up the event loop.
    name: (
        Annotated[field.annotation, FailFast()] if get_origin(field.annotation) is tuple else field.annotation,
        field,
    )
    for group in (LengthSettings, DecodingSettings)
    for name, field in options(group).items()
    if name != "max_target_len"  # only training reads it
}


def drop_setting_defaults(schema: dict[str, Any]) -> None:
    """The server's settings stand in for those left out, and a generated client must not send others."""
    for name in SETTING_FIELDS:
        schema["properties"][name].pop("default", None)


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, json_schema_extra=drop_setting_defaults)

    texts: list[str] = Field(description="The articles.", fail_fast=True)
    explain: bool = Field(False, description="Add the source as the model read it, and each candidate's evidence.")


def keyword_list(keywords: Any) -> Any:
    """One text, as a person types them, is split as a file's cell is."""
    if isinstance(keywords, str):
        return tuple(filter(None, KEYWORD_SEPARATORS.split(keywords)))
    return tuple(keywords) if isinstance(keywords, list) else keywords


SummarizeRequest = create_model(
    "SummarizeRequest",
    __base__=Texts,
    __validators__={
        "keyword_list": field_validator("keywords", mode="before", json_schema_input_type=list[str] | str)(keyword_list)
    },
    **SETTING_FIELDS,
)


@dataclass(frozen=True)
class PlainSource:
    """`text` is the article without its markup; `unread` has the [start, end) spans of it that the model left out."""

    text: str
    unread: list[Span]


@dataclass(frozen=True)
class Evidence:
    """What a candidate copies, as [start, end) spans in code points, and what it has that the article lacks.

    `copied` is in the article as it was sent; `copied_from_source` is in the part of `source.text` that was read.
    """

    copied: list[Span]
    copied_from_source: list[Span]
    unsupported: list[str]
    keywords: dict[str, bool]  # whether it holds each one that was asked for


@dataclass(frozen=True)
class ServedSummary(Summary):
    """`source` and `evidence`, which has an entry for each of `candidates`, come with `explain`."""

    source: PlainSource | None = None
    evidence: list[Evidence] | None = None


class SummarizeResponse(BaseModel):
    summaries: list[ServedSummary]


class Problem(BaseModel):
    detail: str
    limit: str | None = Field(None, description="The limit that the request is over, as /v1/settings names it.")


def settings_of(plan: Plan) -> dict[str, Any]:
    values = asdict(plan.lengths) | asdict(plan.decoding)
    return {name: values[name] for name in SETTING_FIELDS}
