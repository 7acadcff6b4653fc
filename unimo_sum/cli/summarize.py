"""Summarize documents: .pdf, .docx, .html, .md, .txt, .srt and .vtt. With no model, their best sentences are quoted.

unimo-sum summarize reports/ --output_path summaries.xlsx
unimo-sum summarize report.pdf --model_name_or_path facebook/bart-large-cnn
"""

import sys
from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum import settings
from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, UserPath, option, pick


@dataclass(frozen=True, config=CHECKED)
class SummarizeSettings(settings.CleaningSettings):
    """Documents"""

    paths: tuple[UserPath, ...] = option((), "Documents, or folders of them. - or nothing is stdin.")
    model_name_or_path: UserPath | None = option(None, "A model's name or folder. Unset: quote sentences.")
    output_path: UserPath = option("-", "A table to write (.xlsx, .csv, .tsv, .jsonl, .json), or a text; - is stdout.")
    overwrite: bool = option(False, "Replace an --output_path that exists.")
    encoding: str = option("utf-8", "Encoding of text files, such as gb18030.")


SETTINGS = (
    SummarizeSettings,
    settings.EndpointSettings,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.prediction.documents import documents_in, summarize_documents
    from unimo_sum.prediction.job import claimed_output

    job = pick(SummarizeSettings, given)
    if not job.paths and sys.stdin.isatty():
        raise UserError("Give a document or a folder: unimo-sum summarize report.pdf")
    paths = job.paths or ("-",)
    documents = documents_in(paths)
    with claimed_output(job.output_path, [*paths, *documents, given.get("config")], job.overwrite):
        summarize_documents(documents, job.encoding, job.output_path, given)
