"""The training and dev rows, and what a user should know about them before the first step."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from unimo_sum.batching.examples import summary_room
from unimo_sum.data.lengths import MARKS, share_over, suggest_lengths
from unimo_sum.data.reading import Data, read_records
from unimo_sum.data.records import Record
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.splitting import count_shared, hold_out
from unimo_sum.data.spool import Pairs, spool
from unimo_sum.data.support import well_supported
from unimo_sum.data.swapped import refuse_swapped
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.runtime.atomic import writing
from unimo_sum.runtime.progress import show_progress
from unimo_sum.runtime.startup import import_paddle, quietly
from unimo_sum.settings import DecodingSettings, LengthSettings, VocabularySettings
from unimo_sum.text.sentences import is_abstract
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import target_length
from unimo_sum.text.tokenizer.source import read_source
from unimo_sum.text.tokenizer.vocabulary import build_tokenizer, extend_vocab, pad_vocab
from unimo_sum.text.tokenizer.windows import TRAINING_WINDOWS
from unimo_sum.training.settings import TrainingSettings

logger = logging.getLogger(__name__)
SAMPLE_ROWS = 3000  # enough for percentiles and for frequent characters
HELD_OUT_SHARE, HELD_OUT_ROWS = 0.05, 500
NEARLY_ALL = 0.95
LONG = 8192  # tokens; a text is not measured past this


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
    cleaned: bool = True,
    tasks: Sequence[str] = (),
) -> Iterator[Record]:
    if data is not None:
        return read_records(data, files, need_target=need_target, cleaned=cleaned, tasks=tasks)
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
    cleaned: bool = True,
    tasks: Sequence[str] = (),
) -> Pairs:
    records = read_split(split, data, dataset, files, cleaned=cleaned, tasks=tasks)
    with writing(Path(tempfile.gettempdir())):
        pairs = spool(refuse_swapped(records) if cleaned else records)
    if not len(pairs):
        raise UserError(f"No {split} row has both a source and a title. Check --source_field and --target_field.")
    found = pairs.by_task() if tasks else {}
    if missing := [task for task in tasks if task not in found]:
        raise UserError(f"No {split} row has a summary in the column {missing[0]}. Check --tasks.")
    if pairs.skipped:
        logger.warning("Left out %d %s rows that lack a source or a title.", pairs.skipped, split)
    return pairs


def load_data(
    rows: Data | None, eval_data: Data | None, settings: TrainingSettings, cleaned: bool = True
) -> tuple[Pairs, Pairs | None]:
    """The training pairs and, if the run evaluates, the dev pairs. Rows not given here come from the settings."""
    data, files, run = settings.data, settings.files, settings.run
    eval_data = data.eval_file if eval_data is None else eval_data
    train = read_pairs("train", data.train_file if rows is None else rows, data.dataset, files, cleaned, data.tasks)
    if not (run.do_eval or data.eval_fraction):
        if eval_data is not None:
            logger.warning("--eval_file is not used without --do_eval.")
        return train, None
    if eval_data is not None or (data.dataset and not data.eval_fraction):
        dev = read_pairs("dev", eval_data, data.dataset, files, cleaned, [settings.task] if data.tasks else [])
        if shared := count_shared(train, dev):
            logger.warning("%d of %d dev rows are also in the training rows, so scores will flatter.", shared, len(dev))
    else:
        share = data.eval_fraction or min(HELD_OUT_SHARE, HELD_OUT_ROWS / len(train))
        train, dev = hold_out(train, share, settings.decoding.seed)
        if data.tasks:
            if (own := dev.by_task().get(settings.task)) is None:
                raise UserError(f"No held-out row has a {settings.task}. Raise --eval_fraction, or give --eval_file.")
            dev = dev.select(own)
        logger.info("Held out %d rows to evaluate on.", len(dev))
    return train, dev.select(spread(len(dev), run.max_eval_samples))


def leave_out_unsupported(pairs: Pairs, min_overlap: float) -> Pairs:
    kept = well_supported(pairs, min_overlap) if min_overlap else pairs
    if left_out := len(pairs) - len(kept):
        message = "Left out %d of %d training rows, whose titles say much that their sources do not (--min_overlap %s)."
        logger.warning(message, left_out, len(pairs), min_overlap)
    return kept


def prepare_tokenizer(folder: ModelFolder, settings: VocabularySettings, sample: list[tuple[str, str]]) -> Tokenizer:
    tokenizer = build_tokenizer(
        settings.tokenizer_name_or_path or folder.path,
        tokenizer_kwargs=settings.tokenizer_kwargs,
        vocab_extra_ids=max(settings.vocab_extra_ids, len(folder.config.tasks)),
    )
    if settings.extend_vocab:
        tokenizer = extend_vocab(tokenizer, sample)
    return pad_vocab(tokenizer, settings.pad_vocab_to_multiple_of)


def row_lengths(pairs: Pairs, tokenizer: Tokenizer, settings: TrainingSettings, objective: str) -> np.ndarray:
    """Each row's length: in tokens where batches have a token budget, and otherwise in characters, which is free."""
    lengths, counts = settings.lengths, np.zeros(len(pairs), np.int32)
    if not (settings.batching.max_tokens or lengths.long_source == "windows"):
        return pairs.char_lengths()
    longest = lengths.max_seq_len * windows_read(lengths)
    with show_progress("Counting tokens", 2 * len(pairs)) as progress:
        for column, limit in (("content", longest), ("title", lengths.max_target_len)):
            for rows, texts in pairs.scan(column):
                sizes = (len(tokenizer.encode(text, limit - MARKS).ids) for text in texts)
                counts[rows] += [
                    target_length(size, objective) if column == "title" else size + MARKS for size in sizes
                ]
                progress.advance(len(rows))
    return np.minimum(counts, longest)


def windows_read(lengths: LengthSettings) -> int:
    """How many windows of a source training reads, at most."""
    return TRAINING_WINDOWS if lengths.long_source == "windows" else 1


def samples_of(pairs: Pairs) -> dict[str, list[tuple[str, str]]]:
    """Some sources and titles of each task."""
    chosen = {task: rows[spread(len(rows), SAMPLE_ROWS)] for task, rows in pairs.by_task().items()}
    return {
        task: [(pair["content"], pair["title"]) for pair in map(pairs.__getitem__, rows)]
        for task, rows in chosen.items()
    }


def with_tasks(folder: ModelFolder, tasks: Sequence[str], samples: dict[str, list[tuple[str, str]]]) -> ModelFolder:
    """The folder, with what the run teaches it in its config. The tasks that it has keep their markers."""
    config = folder.config
    if config.tasks and not tasks:
        raise UserError(f"This model was trained with --tasks {' '.join(config.tasks)}. Give --tasks to train it on.")
    abstracts = [task for task in config.abstract_tasks if task and task not in samples]
    abstracts += [
        task for task, rows in samples.items() if 2 * sum(is_abstract(title) for _, title in rows) > len(rows)
    ]
    known = tuple(dict.fromkeys([*config.tasks, *tasks]))
    return replace(folder, config=replace(config, tasks=known, abstract_tasks=tuple(abstracts)))


@dataclass(frozen=True)
class TokenLengths:
    """Token counts of a sample of the rows."""

    sources: np.ndarray
    titles: np.ndarray
    lines_lost: float  # share of titles with line breaks that the vocabulary has no token for
    unwritable: float  # share of titles with an unknown character that the model has no way to write

    @classmethod
    def of(cls, sample: list[tuple[str, str]], tokenizer: Tokenizer, copy_head: bool) -> "TokenLengths":
        sources = [read_source(text, tokenizer, LONG) for text, _ in sample]
        titles = [
            source.copy_ids_of(title) if copy_head else tokenizer.wordpiece.encode_summary(title).ids
            for source, (_, title) in zip(sources, sample, strict=True)
        ]
        return cls(
            np.array([len(source.ids) - MARKS for source in sources]),
            np.array([len(title) for title in titles]),
            float(np.mean(["\n" in title and tokenizer.wordpiece.line_id is None for _, title in sample])),
            float(np.mean([tokenizer.unk_token_id in title for title in titles])),
        )

    def limits(self, folder: ModelFolder, slots_take_room: bool) -> dict[str, int]:
        # The window stays the model's: a tighter one saves no time, and would cut longer articles in prediction.
        positions = folder.config.max_position_embeddings
        window = max(min(positions, 512), folder.settings["max_seq_len"])  # the second, if positions were stretched
        fitted = suggest_lengths(self.sources, self.titles, positions // 2 if slots_take_room else positions)
        return asdict(fitted) | {"max_seq_len": window}

    def room(self, lengths: LengthSettings, objective: str) -> np.ndarray:
        """How many tokens of each source training can read."""
        titles = np.minimum(self.titles, lengths.max_target_len - MARKS).tolist()
        taken = np.array([summary_room(title, objective, lengths.long_source) for title in titles])
        return (lengths.max_seq_len - taken - MARKS) * windows_read(lengths)

    def share_read(self, lengths: LengthSettings, objective: str) -> str:
        """A sentence on how much of the sources training reads, or nothing if that is nearly all."""
        share = np.minimum(self.room(lengths, objective) / np.maximum(self.sources, 1), 1).mean()
        if share > NEARLY_ALL:
            return ""
        said = f"Training reads about {share:.0%} of a source, on average."
        return said if lengths.long_source == "windows" else f"{said} --long_source windows reads more, in more time."

    def warn(self, lengths: LengthSettings, decoding: DecodingSettings, objective: str) -> None:
        too_long = f"do not fit --max_seq_len {lengths.max_seq_len}, and are shortened by --long_source "
        too_long += lengths.long_source
        if lengths.long_source == "windows":
            too_long = f"have over {TRAINING_WINDOWS} windows; training reads those that hold most of the title"
        notes = {
            f"titles are longer than --max_target_len {lengths.max_target_len} allows, and are cut": share_over(
                self.titles + MARKS, lengths.max_target_len
            ),
            f"titles are longer than --max_dec_len {decoding.max_dec_len} lets a summary be": share_over(
                self.titles + 1, decoding.max_dec_len
            ),
            f"sources {too_long}": share_over(self.sources - self.room(lengths, objective), 0),
            "titles have a character that the model cannot write (see --extend_vocab)": self.unwritable,
            "titles have line breaks, which the model cannot write (see --extend_vocab)": self.lines_lost,
        }
        for note, share in notes.items():
            if share:
                logger.warning("%.1f%% of the %s.", 100 * share, note)
