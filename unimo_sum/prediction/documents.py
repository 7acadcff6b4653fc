"""One run of `summarize`: documents in, and each one's name and summary out."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from unimo_sum.data.articles import Article
from unimo_sum.data.fields import FILE, PREDICTION
from unimo_sum.data.readers import DELIMITED, FOREIGN, JSON, STRUCTURED
from unimo_sum.data.readers.documents import DOCUMENTS, document_names, markup_of
from unimo_sum.data.readers.streams import MAX_TEXT, display_name, read_text, suffix_of
from unimo_sum.data.records import Record
from unimo_sum.data.writing import write_predictions
from unimo_sum.errors import UserError
from unimo_sum.prediction.row_warnings import in_plain_words, warnings_of
from unimo_sum.prediction.whole_documents import CONTROLS, WholeDocuments
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.runtime.progress import with_progress
from unimo_sum.summarizer import Summarizer
from unimo_sum.text.cleaning import clean, cleaning_notes
from unimo_sum.text.visible import visible

logger = logging.getLogger(__name__)
TABLES = {*JSON, *DELIMITED, ".xlsx"}
HOW_TO_WRITE = "These are quoted sentences. For written summaries, add --model_name_or_path, such as Qwen/Qwen3-1.7B."


class Summarized(NamedTuple):
    path: str
    text: str
    warnings: list[str]


def documents_in(paths: Sequence[str]) -> list[str]:
    """The files that are given, and those in the folders that are."""
    documents = []
    for path in paths:
        if path != "-" and Path(path).is_dir():
            documents += [str(Path(path, name)) for name in document_names(path)]
        else:
            documents.append(path)
    return documents


def read_article(path: str, encoding: str, cleaned: bool) -> Article:
    suffix = suffix_of(path)
    if suffix in STRUCTURED:
        raise UserError(f"{path} holds rows, and is not one document. Give it to `unimo-sum predict --predict_file`.")
    if suffix in FOREIGN - DOCUMENTS.keys():
        raise UserError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as .docx, .pdf or .txt.")
    raw = "\n".join(DOCUMENTS.get(suffix, read_text)(path, encoding).splitlines())
    text = (clean(raw, markup_of(path)) if cleaned else raw).strip()
    if len(text) > MAX_TEXT:
        raise UserError(f"{display_name(path)} is over the limit of {MAX_TEXT:,} characters. Split it.")
    return Article(text, notes=cleaning_notes(raw, text) if cleaned else ())


def summarize_documents(paths: Sequence[str], encoding: str, output: str, given: Mapping[str, Any]) -> None:
    """Write a summary of each document that can be read. If any cannot, end with an error."""
    shared = {name: value for name, value in given.items() if name not in CONTROLS}
    has_model = bool(given.get("model_name_or_path") or given.get("endpoint"))
    summarizer = Summarizer.of(shared) if has_model else Summarizer(None, shared)
    writer = WholeDocuments(summarizer, {name: given[name] for name in CONTROLS if name in given})
    unread: list[str] = []

    def summarized(path: str) -> Summarized:
        try:
            article = read_article(path, encoding, writer.plan.clean)
        except UserError as error:
            if len(paths) == 1:
                raise
            logger.warning("%s", error)
            unread.append(path)
            return Summarized(path, "", [str(error)])
        summary = writer.summarize(article)
        found = warnings_of(Record(article.text, (), {}, 1), summary)
        warnings = [in_plain_words(warning, chinese=False) for warning in found]
        for warning in warnings:
            logger.warning("%s: %s", display_name(path), warning)
        return Summarized(path, summary.text, warnings)

    write_summaries(with_progress("Documents", map(summarized, paths), len(paths)), output)
    if summarizer.usage:
        logger.info("%s", summarizer.usage)
    if not has_model and len(unread) < len(paths):
        logger.info(HOW_TO_WRITE)
    if unread:
        raise UserError(f"{len(unread)} of {len(paths)} documents could not be read, for the reasons above.")


def write_summaries(results: Iterable[Summarized], output: str) -> None:
    if output == "-":
        for block in as_text(results):
            print(block, flush=True)
        return
    if suffix_of(output) in TABLES:
        records = (
            (
                Record("", (), {FILE: visible(display_name(path))}, number),
                {PREDICTION: text, "warnings": " ".join(said)},
            )
            for number, (path, text, said) in enumerate(results, 1)
        )
        write_predictions(output, records)
    else:
        with atomic_path(Path(output)) as scratch:
            scratch.write_text("".join(block + "\n" for block in as_text(results)), encoding="utf-8")
    logger.info("Wrote %s", output)


def as_text(results: Iterable[Summarized]) -> Iterator[str]:
    """Each summary under its file's name, with a blank line between two. That of stdin has no name."""
    for place, (path, text, _) in enumerate(result for result in results if result.text):
        name = "" if path == "-" else f"{path}\n"
        yield visible(f"\n{name}{text}" if place else name + text)
