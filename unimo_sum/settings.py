"""What can be set. Flags, YAML keys, a checkpoint's settings and docs/flags.md all derive from here."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass
from pydantic.fields import FieldInfo

from unimo_sum.errors import UserError

Settings = TypeVar("Settings")
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, protected_namespaces=())
OPENING_BEAMS, MOST_OPENINGS, KEYWORD_BEAMS = 2, 8, 10
Objective = Literal["next_token", "mask_slot"]
UserPath = Annotated[str, AfterValidator(os.path.expanduser)]  # no shell expands the ~ in a --config file
Paths = Annotated[
    tuple[UserPath, ...] | None, BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
]
API_KEY_VARIABLE = "UNIMO_SUM_API_KEY"


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default=default, description=description, **limits)


def names(*groups: type) -> list[str]:
    return [field.name for group in groups for field in fields(group)]


def refuse_unknown(keywords: Mapping[str, Any], *groups: type) -> None:
    if unknown := keywords.keys() - set(names(*groups)):
        raise TypeError(f"There is no setting {', '.join(sorted(unknown))}.")


def options(group: type) -> dict[str, FieldInfo]:
    return group.__pydantic_fields__  # type: ignore[attr-defined]


def pick(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Build one group of settings from those of the flat `values` that belong to it."""
    return kind(**{name: values[name] for name in names(kind) if name in values})


def check_positions(positions: int, **lengths: int) -> None:
    for flag, length in lengths.items():
        if length > positions:
            cure = ", or train a UNIMO with --stretch_positions" if flag == "max_seq_len" else ""
            raise UserError(f"--{flag} {length} is past the model's limit of {positions} positions. Lower it{cure}.")


@dataclass(frozen=True, config=CHECKED)
class ModelSettings:
    """Model"""

    model_name_or_path: UserPath = option(
        "unimo-text-1.0-summary",
        "A model's name or folder, a LoRA adapter's, or (not to train) an export's.",
    )


@dataclass(frozen=True, config=CHECKED)
class RuntimeSettings:
    """Machine"""

    device: str | None = option(
        None, "cpu, gpu or gpu:N. Unset: the GPU if there is one.", pattern=r"^(cpu|gpu(:\d+)?)$"
    )
    threads: int | None = option(None, "CPU threads of each rank. Unset: all cores, shared between ranks.", ge=1)


@dataclass(frozen=True, config=CHECKED)
class LengthSettings:
    """Lengths"""

    max_seq_len: int = option(512, "Most tokens of a source and its summary together.", ge=8)
    max_target_len: int = option(30, "Most tokens of a training summary, its start and end marks included.", ge=3)
    long_source: Literal["truncate", "select", "windows"] = option(
        "truncate",
        "What to read of a source that does not fit: its opening, that and its most central sentences, or all of it.",
    )


@dataclass(frozen=True, config=CHECKED)
class DecodingSettings:
    """Decoding"""

    decode_strategy: Literal["beam_search", "greedy_search", "sampling"] = option("beam_search", "How to search.")
    max_dec_len: int = option(20, "Most tokens of a summary. The search ends in time.", ge=1)
    min_dec_len: int = option(3, "Fewest tokens of a summary.", ge=0)
    num_beams: int = option(6, "Beams of a beam search. 1 is greedy search.", ge=1, le=128)
    length_penalty: float = option(1.2, "Higher values favour longer summaries in beam search.", ge=-10, le=10)
    num_return_sequences: int = option(1, "Hypotheses to select from: the best beams, or samples.", ge=1, le=128)
    top_k: int = option(0, "Sample among the k likeliest tokens. 0: all of them.", ge=0)
    top_p: float = option(1.0, "Sample among the likeliest tokens that make up this probability.", gt=0, le=1)
    temperature: float = option(1.0, "Higher values make samples more varied.", gt=0)
    seed: int = option(1, "Seed of sampling and of training.", ge=0, lt=2**32)
    no_repeat_ngram_size: int = option(3, "Write no run of this many tokens twice, unless the source does.", ge=0)
    repetition_penalty: float = option(1.0, "Multiplies the log-probability of a token already written.", ge=1, le=100)
    splice_penalty: float = option(
        0.0, "Log-probability paid to go back in the source, to another sentence, or outside it.", ge=0, le=100
    )
    banned_words: tuple[str, ...] = option((), "Words that no summary may hold, in any letter case.")
    max_chars: int | None = option(None, "Most characters of a summary. The search ends in time.", ge=1)
    min_chars: int = option(0, "Fewest characters of a summary.", ge=0)
    num_sentences: int | None = option(None, "Write exactly this many sentences.", ge=1)
    extractive: bool = option(False, "Make an abstract of the source's own best sentences, without the network.")
    close_brackets: bool = option(True, "Make quotes and brackets that open also close.")
    num_candidates: int = option(1, "Distinct summaries to return for each source, at most.", ge=1, le=128)
    whole_words: bool = option(True, "Write only quantities (and, in Chinese, Latin words) that the source has.")
    prefix: str = option("", "Every summary starts with this.")
    keywords: tuple[str, ...] = option((), "Every summary holds each of these.")
    task: str = option("", "Which kind of summary to write, of a model trained with --tasks. Unset: the first.")
    instruction: str | None = option(
        None, "What a chat model or a T5 is asked. Unset: a request that follows the language and the length controls."
    )

    def __post_init__(self) -> None:
        # A summary's line has single spaces, so its parts do too.
        object.__setattr__(self, "prefix", re.sub(r"\s+", " ", self.prefix).lstrip())
        object.__setattr__(
            self, "keywords", tuple(dict.fromkeys(filter(None, (" ".join(word.split()) for word in self.keywords))))
        )
        if self.max_chars and self.min_chars > self.max_chars:
            raise ValueError(f"--min_chars {self.min_chars} is more than --max_chars {self.max_chars}. Lower it.")
        if self.keywords and self.decode_strategy == "sampling":
            raise ValueError("Sampling cannot promise --keywords. Use --decode_strategy beam_search.")
        if self.decode_strategy != "sampling" and self.num_return_sequences > self.width:
            raise ValueError(
                f"--num_return_sequences {self.num_return_sequences} is more than the {self.width} that "
                f"{self.decode_strategy} keeps. Raise --num_beams, or use --decode_strategy sampling."
            )

    @property
    def guarded(self) -> bool:
        """False if the search is to end and to select exactly as PaddleNLP's and Transformers' do."""
        guards = self.whole_words, self.close_brackets, self.splice_penalty, self.banned_words
        return any((*guards, self.max_chars, self.min_chars, self.num_sentences, self.prefix, self.keywords))

    @property
    def width(self) -> int:
        """How many hypotheses for a source's summary grow side by side."""
        if self.decode_strategy == "sampling":
            return self.num_return_sequences
        beams = 1 if self.decode_strategy == "greedy_search" else self.num_beams
        return max(beams, KEYWORD_BEAMS) if self.keywords else beams

    @property
    def further_width(self) -> int:
        """How many grow beside them for further candidates: samples, or narrow searches from other first tokens."""
        if self.num_candidates == 1 or self.decode_strategy == "greedy_search":
            return 0
        if self.decode_strategy == "sampling":
            return self.num_candidates
        return OPENING_BEAMS * min(self.num_candidates + 1, MOST_OPENINGS)

    @property
    def total_width(self) -> int:
        """The rows that a source takes in a step."""
        return self.width + self.further_width


@dataclass(frozen=True, config=CHECKED)
class BatchSizeSettings:
    """Batch size"""

    batch_size: int = option(
        16, "Rows of a training batch on each rank, and sources decoded at once in each lane.", ge=1
    )


@dataclass(frozen=True, config=CHECKED)
class BatchSettings:
    """Training batches"""

    gradient_accumulation_steps: int = option(1, "Batches that make one optimizer step.", ge=1)
    group_by_length: bool = option(False, "Batch rows of similar length together.")
    max_tokens: int | None = option(None, "Fill each batch to this many tokens, whatever --batch_size is.", ge=8)
    packing: bool = option(False, "Put several examples in a row of up to --max_seq_len tokens.")
    pad_to_max_length: bool = option(False, "Pad every row to --max_seq_len.")
    pad_to_multiple_of: int = option(1, "Pad rows to a multiple of this length.", ge=1, le=4096)
    padding_side: Literal["left", "right"] = option("left", "Where the padding goes.")


@dataclass(frozen=True, config=CHECKED)
class NetworkSettings:
    """Changes to the model before training"""

    lora_rank: int | None = option(
        None,
        "Of a chat model, BART or T5, train a LoRA adapter of this rank. 0: every weight. Unset: 16.",
        ge=0,
        le=1024,
    )
    num_layers: int | None = option(None, "Keep only the first N layers.", ge=1)
    objective: Objective | None = option(
        None, "Predict a token from the one before it, or from a [MASK] in its place. Unset: the model's."
    )
    copy_head: bool = option(False, "Add a head that copies from the source. A model that has one keeps it.")
    freeze_layers: int = option(0, "Do not train the first N layers.", ge=0)
    freeze_embeddings: bool = option(False, "Do not train the embeddings. Frozen layers save time only with this.")
    dropout: float | None = option(None, "Dropout of hidden states and attention. Unset: the model's.", ge=0, lt=1)
    stretch_positions: bool = option(False, "Interpolate the position table up to a larger --max_seq_len.")


@dataclass(frozen=True, config=CHECKED)
class VocabularySettings:
    """Vocabulary"""

    extend_vocab: bool = option(True, "Give tokens to frequent unknown characters, a headline's space and line breaks.")
    tokenizer_name_or_path: UserPath | None = option(None, "A local folder to take the tokenizer from.")
    tokenizer_kwargs: tuple[str, ...] = option((), "Tokenizer options in pairs, such as do_lower_case false.")
    vocab_extra_ids: int = option(0, "Add this many <extra_id_N> tokens.", ge=0, le=100_000)
    pad_vocab_to_multiple_of: int = option(1, "Add filler tokens up to a multiple of this size.", ge=1, le=4096)


@dataclass(frozen=True, config=CHECKED)
class OptimizerSettings:
    """Optimization"""

    epochs: int = option(3, "Passes over the training rows.", ge=1)
    max_steps: int = option(-1, "If positive, train for this many steps, whatever --epochs is.")
    max_minutes: float | None = option(None, "Cut the schedule short so that the steps take about this long.", gt=0)
    learning_rate: float = option(5e-5, "Peak of the linear warm-up and decay.", ge=0)
    layer_lr_decay: float = option(1.0, "Each layer's learning rate, as a share of the one above it.", gt=0, le=1)
    copy_head_lr_ratio: float = option(5.0, "The copy head's learning rate, as a multiple of the model's.", gt=0)
    warmup_proportion: float = option(0.02, "Share of the steps spent warming up.", ge=0, le=1)
    weight_decay: float = option(0.01, "AdamW's decay. Biases and norms get none.", ge=0)
    max_grad_norm: float = option(1.0, "Clip the gradient to this norm. 0: do not clip.", ge=0)
    beta1: float = option(0.9, "AdamW's first decay rate.", ge=0, lt=1)
    beta2: float = option(0.98, "AdamW's second decay rate.", ge=0, lt=1)
    epsilon: float = option(1e-6, "AdamW's epsilon.", gt=0)
    label_smoothing: float = option(0.1, "Share of each label spread over the vocabulary.", ge=0, lt=1)
    use_amp: bool = option(False, "Mixed precision, on a GPU.")
    amp_dtype: Literal["fp16", "bf16"] = option("fp16", "The low precision of --use_amp.")
    scale_loss: float = option(32768.0, "First loss scale under fp16.", gt=0)
    recompute: bool = option(False, "Recompute each layer in the backward pass: less memory, more time.")


@dataclass(frozen=True, config=CHECKED)
class RunSettings:
    """Saving and evaluating"""

    do_train: bool = option(False, "Train. Unset: yes, if there is a --train_file and no --do_eval.")
    do_eval: bool = option(False, "Evaluate after each save or, with no training, once. Unset: if there are dev rows.")
    save_dir: UserPath = option("./checkpoints", "Folder for model_STEP, model_best and the logs.")
    logging_steps: int = option(100, "Steps between log lines.", ge=1)
    save_steps: int = option(1000, "Steps between saves. The last step is always saved.", ge=1)
    save_every_epoch: bool = option(False, "Also save at the end of each epoch.")
    save_total_limit: int | None = option(None, "Keep this many model_STEP folders, and always the best.", ge=1)
    resume: bool = option(False, "Continue from the newest checkpoint in --save_dir, if there is one.")
    overwrite: bool = option(False, "Replace an earlier run in --save_dir, once this one has saved a checkpoint.")
    early_stopping_patience: int | None = option(None, "Stop after this many evaluations with no new best.", ge=1)
    tune_decoding: bool = option(False, "End by tuning model_best's decoding settings that are not given, on dev rows.")
    max_eval_samples: int | None = option(None, "Evaluate on this many rows, spread over the file.", ge=1)


@dataclass(frozen=True, config=CHECKED)
class DataSettings:
    """Training data"""

    train_file: Paths = option(None, "Articles and titles to train on: one file or several.")
    eval_file: Paths = option(None, "Articles and titles to evaluate on.")
    tasks: tuple[str, ...] = option((), "Train on each of these summary columns. Then --task picks one by its name.")
    eval_fraction: float | None = option(
        None, "With no --eval_file, hold out this share of the rows. Unset: 5%, up to 500 rows.", gt=0, lt=1
    )
    dataset: Literal["lcsts_new"] | None = option(None, "A PaddleNLP data set, for the files not given.")
    min_overlap: float = option(
        0.0, "Leave out pairs whose source has less than this share of the title's characters or words.", ge=0, le=1
    )
    fit_lengths: bool = option(True, "Take the summary's length limits that are not given from the training rows.")

    @property
    def files(self) -> tuple[str, ...]:
        return (self.train_file or ()) + (self.eval_file or ())


@dataclass(frozen=True, config=CHECKED)
class OutputSettings:
    """Output"""

    output_path: UserPath = option("./predict.txt", "Where summaries go; the suffix sets the format, and - is stdout.")


@dataclass(frozen=True, config=CHECKED)
class CleaningSettings:
    """Cleaning"""

    clean: bool = option(True, "Take markup out of articles, and join wrapped lines. false: read them as they are.")


@dataclass(frozen=True, config=CHECKED)
class FileSettings(CleaningSettings):
    """Reading files"""

    source_field: str | None = option(None, "Name or 1-based number of the column that holds the article.")
    target_field: str | None = option(None, "Name or 1-based number of the column that holds the summary.")
    encoding: str = option("utf-8", "Encoding of text files, such as gb18030.")
    sheet: str | None = option(None, "Sheet of a workbook. Unset: the one that has articles.")
    title_on_first_line: bool = option(False, "Each text file is one article, and its first line is the title.")
    drop_tags: tuple[str, ...] = option((), 'Take these off the start and the end of titles, such as "(图)".')


@dataclass(frozen=True, config=CHECKED)
class SteeringColumns:
    """Steering each row"""

    keywords_field: str | None = option(None, "The column of words that a row's summary must hold.")
    prefix_field: str | None = option(None, "The column that a row's summary must start with.")


@dataclass(frozen=True, config=CHECKED)
class MetricSettings:
    """Scoring"""

    metric_unit: Literal["char", "word", "mixed", "jieba"] | None = option(
        None, "What ROUGE and BLEU count. Unset: char for Chinese references, word for English ones, or mixed."
    )


@dataclass(frozen=True, config=CHECKED)
class MatchSettings:
    """What counts as equal"""

    use_stemmer: bool = option(False, "ROUGE compares English words by their stems, as rouge-score can. Needs NLTK.")
    ignore_width: bool = option(True, "Full-width forms equal half-width ones. Most papers tell them apart.")


@dataclass(frozen=True, config=CHECKED)
class EndpointSettings:
    """Endpoint"""

    endpoint: str | None = option(
        None,
        "The model (in training, the teacher) is a name at this OpenAI-style address, such as "
        "http://127.0.0.1:8080/v1. Its key is read from UNIMO_SUM_ENDPOINT_KEY.",
    )


@dataclass(frozen=True, config=CHECKED)
class TeacherSettings(EndpointSettings):
    """Teacher"""

    teacher: UserPath | None = option(
        None, "A model that writes the titles that are missing, or that --min_overlap would leave out."
    )


@dataclass(frozen=True, config=CHECKED)
class ServerSettings:
    """Server"""

    host: str = option("127.0.0.1", "Address to listen on. 0.0.0.0 lets other machines in, with a key.", min_length=1)
    port: int = option(8000, "Port to listen on. 0: any free one.", ge=0, le=65535)
    api_key: str | None = option(
        None, f"Callers send `Authorization: Bearer KEY`. Unset: ${API_KEY_VARIABLE}, or off loopback a new one."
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


def files_to_score(given: Mapping[str, Any]) -> FileSettings:
    """The settings among `given`. The references of a --task are in the column of its name."""
    return pick(FileSettings, {"target_field": given.get("task") or None, **given})
