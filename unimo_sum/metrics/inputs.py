"""What `evaluate` is given, as columns of texts: files, tables in memory, lists, Series or `Summary` objects."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from unimo_sum.data.fields import MORE_REFERENCES, PREDICTION, SOURCES, plain, show_columns
from unimo_sum.data.readers.streams import display_name
from unimo_sum.data.reading import prediction_rows, read_records, tables_of, text_of
from unimo_sum.data.records import Origin, Record
from unimo_sum.errors import UserError
from unimo_sum.metrics.faults import bare
from unimo_sum.settings import FileSettings
from unimo_sum.text.cleaning import clean

Texts = str | os.PathLike[str] | Iterable[Any]  # a path, a table, or one value for each row
# Ours, then those of LLaMA-Factory, Transformers' pipelines and other tools.
PREDICTION_COLUMNS = (PREDICTION, "predictions", "predict", "pred", "summary_text", "generated_text", "hypothesis")
FINISHED = {"true": True, "1": True, "false": False, "0": False}


class Prediction(NamedTuple):
    text: str
    finished: bool | None
    # The row's own copies, if it has them: they tell which row of the references it answers.
    article: str
    title: str


def path_of(data: Texts | None) -> str | None:
    return os.path.expanduser(data) if isinstance(data, str | os.PathLike) else None  # noqa: PTH111


def name_of(data: Texts, role: str) -> str:
    return display_name(path) if (path := path_of(data)) else f"`{role}`"


def as_table(data: Any, row_of: Callable[[Any], dict[str, Any]]) -> Any:
    """`data` as the readers take it: a list or Series of bare values becomes a list of rows."""
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(data, "itertuples"):
        return data
    values = data.astype(object).where(data.notna(), None) if hasattr(data, "notna") else data
    return [value if isinstance(value, Mapping | os.PathLike) else row_of(value) for value in values]


def read_references(data: Texts, files: FileSettings) -> list[Record]:
    """Each row's references, and its source if the table has one."""
    table = as_table(data, lambda value: {MORE_REFERENCES: [value] if isinstance(value, str) else value})
    return list(read_records(table, files, need_source=False, need_target=True))


def read_sources(data: Texts, files: FileSettings) -> list[Record]:
    return list(read_records(as_table(data, lambda value: {"content": value}), files))


def read_predictions(data: Texts, name: str, files: FileSettings, origin: Origin) -> list[Prediction]:
    """A system's summaries, as written and in its own order. `origin` has the names of the references' columns."""

    def row_of(value: Any) -> dict[str, Any]:
        return {PREDICTION: getattr(value, "text", value), "finished": getattr(value, "finished", None)}

    if path := path_of(data):
        rows = prediction_rows(path, files)
    else:
        rows = (row for table in tables_of(as_table(data, row_of), files, PREDICTION) for _, row in table.rows)
    article_columns = [plain(origin.source or "content"), *sorted(SOURCES)]
    title_columns = [*map(plain, origin.targets[:1]), "title", "标题", "label"]
    predictions = []
    for number, row in enumerate(rows, 1):
        cells = {plain(column): value for column, value in reversed(list(row.items()))}
        if cells.keys().isdisjoint(PREDICTION_COLUMNS):
            raise UserError(
                f"{name}, row {number}: there is no {PREDICTION} column. Name one so, or give a .txt file "
                f"of one summary a line.\nIt has {show_columns(row)}"
            )
        text = text_of(first_of(cells, PREDICTION_COLUMNS), name, number)
        article, title = (first_of(cells, columns) for columns in (article_columns, title_columns))
        finished = FINISHED.get(str(cells.get("finished")).strip().lower())
        predictions.append(Prediction(text, finished, text_or_nothing(article), text_or_nothing(title)))
    return predictions


def first_of(cells: Mapping[str, Any], columns: Iterable[str]) -> Any:
    return next((cells[column] for column in columns if column in cells), None)


def text_or_nothing(cell: Any) -> str:
    if isinstance(cell, list) and all(isinstance(sentence, str) for sentence in cell):
        return " ".join(cell)
    return cell if isinstance(cell, str) else ""


def in_order_of(references: Sequence[Record], predictions: list[Prediction], name: str) -> list[Prediction]:
    """The predictions, each beside the reference of its own article, as its table may have been sorted since."""
    if not any(row.article or row.title for row in predictions):
        return predictions
    letters = cache(lambda text: bare(clean(text)))  # what is left of a text, whatever file it has been through
    ours = [(letters(row.article), letters(row.title)) for row in predictions]
    theirs = [(letters(row.raw_source), letters(next(iter(row.references), ""))) for row in references]
    our_articles, our_titles = zip(*ours, strict=True)
    their_articles, their_titles = zip(*theirs, strict=True)
    if any(our_articles) and any(their_articles):
        order = matching(ours, theirs) or matching(our_articles, their_articles)  # an article may have two rows
    else:
        order = matching(our_titles, their_titles)
    if order:
        return [predictions[index] for index in order]
    known = set(their_titles) - {""}
    moved = sum(our in known and our != their for our, their in zip(our_titles, their_titles, strict=True))
    if 2 * moved > len(predictions):
        raise UserError(f"{name} has the references' rows in another order, and some differ. Sort both alike.")
    for number, (our, their) in enumerate(zip(our_articles, their_articles, strict=True), 1):
        if our not in their and their not in our:  # another system may have cut the article, or put it in a prompt
            raise UserError(
                f"{name} does not have the references' articles: row {number} differs, and sorting does not mend it.\n"
                "Give the references of these rows, or the summaries alone to have them scored in their order."
            )
    return predictions


def matching(ours: Sequence[object], theirs: Sequence[object]) -> list[int] | None:
    """For each of theirs, the index of its equal in ours; None unless ours are theirs in some order."""
    places: dict[object, deque[int]] = defaultdict(deque)
    for index, key in enumerate(ours):
        places[key].append(index)
    order = [places[key].popleft() for key in theirs if places[key]]
    return order if len(order) == len(theirs) else None
