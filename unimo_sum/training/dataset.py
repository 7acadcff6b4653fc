"""The training and dev rows: read, split, and thinned of those that would teach or score wrongly."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from unimo_sum.data.columns import refuse_swapped
from unimo_sum.data.reading import Data, read_records
from unimo_sum.data.records import Record
from unimo_sum.data.splitting import groups_of, hold_out, well_supported
from unimo_sum.data.spool import Pairs, spool
from unimo_sum.errors import UserError
from unimo_sum.model.folder import Samples
from unimo_sum.runtime.atomic import writing
from unimo_sum.runtime.startup import import_paddle, quietly
from unimo_sum.settings import FileSettings
from unimo_sum.teaching.lessons import UNTITLED, Lessons, counted
from unimo_sum.training.learnt import unlearnt_rows

logger = logging.getLogger(__name__)
SAMPLE_ROWS = 3000  # enough for percentiles and for frequent characters
HELD_OUT_SHARE, HELD_OUT_ROWS = 0.05, 500
ROWS_TO_COMPARE, SHARE_TO_COMPARE = 20, 0.2  # held out to compare with the starting model, and at most this share
FEWEST_TO_SPARE = 30  # a fifth of fewer rows could not show even the widest gap between two models
SMALL_FILE = 500  # rows; fewer were most likely picked or corrected by hand, and none can be spared


@dataclass(frozen=True)
class Split:
    """The training or the dev rows, as they were read."""

    pairs: Pairs
    file_sizes: list[int]  # how many of the pairs each file gave, in order

    @property
    def has_large_file(self) -> bool:
        return max(self.file_sizes) >= SMALL_FILE


def spread(count: int, most: int | None) -> list[int]:
    """At most so many of `count` rows, evenly spaced."""
    taken = min(count, most or count)
    return (np.arange(taken) * count // max(taken, 1)).tolist()


def paths_of(data: Data) -> tuple[str, ...] | None:
    """The files that `data` names, or None if it is rows in memory."""
    paths = data if isinstance(data, list | tuple) else [data]
    return tuple(os.fspath(path) for path in paths if isinstance(path, str | os.PathLike)) or None


def read_split(
    split: str,
    data: Data | None,
    dataset: str | None,
    files: FileSettings,
    need_target: bool = True,
    tasks: Sequence[str] = (),
) -> Iterator[Record]:
    if data is not None:
        return read_records(data, files, need_target=need_target, tasks=tasks)
    if dataset:
        return read_dataset(dataset, split)
    raise UserError(f"Give {'--train_file' if split == 'train' else '--eval_file'}, or --dataset lcsts_new.")


def read_dataset(name: str, split: str) -> Iterator[Record]:
    import_paddle()
    if find_spec("paddlenlp") is None:
        raise UserError(
            f"--dataset {name} is fetched by PaddleNLP, which is not installed: it has no build for Python 3.12, "
            "Windows or macOS.\nGive --train_file and --eval_file, or install the `cpu` extra on Linux and Python 3.11."
        )
    try:
        with quietly():
            from paddlenlp.datasets import load_dataset

            rows = load_dataset(name, splits=split, lazy=True)
    except (RuntimeError, OSError) as error:
        raise UserError(f"Could not download {name} from Baidu. Give --train_file and --eval_file.") from error
    for number, row in enumerate(rows, 1):
        yield Record(row["source"].strip(), tuple(filter(None, [row["target"].strip()])), row, number)


def read_pairs(
    split: str,
    data: Data | None,
    dataset: str | None,
    files: FileSettings,
    tasks: Sequence[str] = (),
    lessons: Lessons | None = None,
) -> Split:
    """The rows that have a source and a title. With `lessons`, a teacher writes the titles that they lack."""
    file_sizes, flaws = Counter[str](), Counter[str]()

    def noted(records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if flaw := record.flaw:
                flaws[flaw] += 1
                record = replace(record, references=())
            if lessons and not record.references:
                record = replace(record, references=(UNTITLED,))
            file_sizes[record.origin.name] += bool(record.source and record.references)
            yield record

    with writing(Path(tempfile.gettempdir())):
        pairs = spool(noted(refuse_swapped(read_split(split, data, dataset, files, not lessons, tasks))))
    if flaws:
        logger.warning("Left out %d of the %s rows' replies (%s).", flaws.total(), split, counted(flaws))
    if not len(pairs):
        raise UserError(
            f"No {split} row has both a source and a title.\n"
            "Check --source_field and --target_field, or give a --teacher to write the titles."
        )
    found = pairs.by_task() if tasks else {}
    if missing := [task for task in tasks if task not in found]:
        raise UserError(f"No {split} row has a summary in the column {missing[0]}. Check --tasks.")
    if (lacking := pairs.skipped - (0 if lessons else flaws.total())) > 0:
        logger.warning("Left out %d %s rows that lack a source or a title.", lacking, split)
    return Split(lessons.for_untitled(pairs) if lessons else pairs, list(file_sizes.values()))


def usual_share(pairs: Pairs) -> float:
    return min(HELD_OUT_SHARE, HELD_OUT_ROWS / len(pairs))


def share_to_hold_out(pairs: Pairs, learnt: np.ndarray) -> float | None:
    """The share of the rows on which to compare a new model with the starting one, if so many can be spared."""
    if (unlearnt := len(unlearnt_rows(pairs, learnt))) < FEWEST_TO_SPARE:
        return None
    return min(max(usual_share(pairs) * len(pairs), ROWS_TO_COMPARE), SHARE_TO_COMPARE * unlearnt) / len(pairs)


def held_out(pairs: Pairs, share: float | None, seed: int, task: str, learnt: np.ndarray) -> tuple[Pairs, Pairs]:
    """The training pairs and the dev pairs. These are new to the starting model, where enough rows are."""
    share = share or usual_share(pairs)
    unlearnt, wanted = pairs.select(unlearnt_rows(pairs, learnt)), share * len(pairs)
    if max(FEWEST_TO_SPARE, 2 * wanted) <= len(unlearnt) < len(pairs):
        _, dev = hold_out(unlearnt, wanted / len(unlearnt), seed)
        train = without_copies_of(dev, pairs)
    else:
        train, dev = hold_out(pairs, share, seed)
    if (own := dev.by_task().get(task)) is None:
        raise UserError(f"No held-out row has a {task}. Raise --eval_fraction, or give --eval_file.")
    logger.info("Held out %d rows to evaluate on.", len(own))
    return train, dev.select(own)


def without_copies_of(dev: Pairs, pairs: Pairs) -> Pairs:
    """The pairs whose article is not one of dev's, nor a near-copy of one."""
    own, in_dev = groups_of(pairs, dev)
    return pairs.select(np.flatnonzero(~np.isin(own, in_dev)))


def kept_apart(train: Pairs, dev: Pairs) -> tuple[Pairs, Pairs | None]:
    """The training pairs without dev's articles, and dev. If that would leave none: all of them, and no dev."""
    kept = without_copies_of(dev, train)
    if not len(kept):
        logger.warning(
            "Every training row is also a dev row, so the model is not scored. Give other rows as --eval_file, "
            "or leave it out."
        )
        return train, None
    if shared := len(train) - len(kept):
        logger.warning("Left out %d of %d training rows, whose articles are also in the dev rows.", shared, len(train))
    return kept, dev


def leave_out_unsupported(pairs: Pairs, min_overlap: float, split: Split, lessons: Lessons | None = None) -> Pairs:
    """Those pairs of the split whose titles their sources bear out. Beside a large file, small ones stay whole.

    With `lessons`, a teacher titles the others anew, and its own titles are not judged.
    """
    if not min_overlap:
        return pairs
    is_kept = lessons.taught.are_written(pairs) if lessons else np.zeros(len(pairs), bool)
    if not is_kept.all():
        is_kept |= np.isin(pairs.rows, well_supported(pairs.select(np.flatnonzero(~is_kept)), min_overlap).rows)
    if split.has_large_file:
        is_kept |= np.repeat(split.file_sizes, split.file_sizes)[pairs.rows] < SMALL_FILE
    if lessons:
        return lessons.for_unsupported(pairs, np.flatnonzero(~is_kept).tolist())
    if left_out := len(pairs) - int(is_kept.sum()):
        message = "Left out %d of %d training rows, whose titles say much that their sources do not (--min_overlap %s)."
        logger.warning(message, left_out, len(pairs), min_overlap)
    return pairs.select(np.flatnonzero(is_kept))


def samples_of(pairs: Pairs) -> Samples:
    """Some sources and titles of each task."""
    chosen = {task: rows[spread(len(rows), SAMPLE_ROWS)] for task, rows in pairs.by_task().items()}
    return {
        task: [(pair["content"], pair["title"]) for pair in map(pairs.__getitem__, rows)]
        for task, rows in chosen.items()
    }
