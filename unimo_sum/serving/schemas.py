"""The JSON that goes in and out."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.settings import DecodingSettings, LengthSettings
from unimo_sum.summarizer import Plan, Summary

_GROUPS: tuple[Any, ...] = (LengthSettings, DecodingSettings)
SETTING_FIELDS: dict[str, Any] = {
    name: (field.annotation, field)
    for group in _GROUPS
    for name, field in group.__pydantic_fields__.items()
    if name != "max_target_len"  # only training reads it
}


def drop_setting_defaults(schema: dict[str, Any]) -> None:
    """The server's settings stand in for those left out, and a generated client must not send others."""
    for name in SETTING_FIELDS:
        schema["properties"][name].pop("default", None)


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, json_schema_extra=drop_setting_defaults)

    texts: list[str] = Field(description="The articles.", fail_fast=True)
    explain: bool = Field(False, description="Add the evidence for each candidate.")


SummarizeRequest = create_model("SummarizeRequest", __base__=Texts, **SETTING_FIELDS)


@dataclass(frozen=True)
class Evidence:
    """`copied` has [start, end) spans of the article, in code points; `unsupported` is what the article lacks."""

    copied: list[tuple[int, int]]
    unsupported: list[str]


@dataclass(frozen=True)
class ServedSummary(Summary):
    """With `explain`, `evidence` has an entry for each of `candidates`."""

    evidence: list[Evidence] | None = None


class SummarizeResponse(BaseModel):
    summaries: list[ServedSummary]


class Problem(BaseModel):
    detail: str


def settings_of(plan: Plan) -> dict[str, Any]:
    values = asdict(plan.lengths) | asdict(plan.decoding)
    return {name: values[name] for name in SETTING_FIELDS}


def respond(request: Texts, summaries: list[Summary]) -> str:
    def serve(summary: Summary, article: str) -> ServedSummary:
        evidence = (Evidence(copied_spans(text, article), unsupported(text, article)) for text in summary.candidates)
        return ServedSummary(**asdict(summary), evidence=list(evidence) if request.explain else None)

    return SummarizeResponse(summaries=list(map(serve, summaries, request.texts))).model_dump_json(exclude_none=True)
