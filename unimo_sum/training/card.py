"""What a checkpoint's model card says of its training: the ancestry, the data, the settings and the scores."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.metrics.report import Report
from unimo_sum.model.card import as_text, settings_block, table, versions, write_card
from unimo_sum.model.folder import Tasks
from unimo_sum.runtime import ranks
from unimo_sum.settings import DecodingSettings
from unimo_sum.teaching.verdict import card_line
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_file import DEV_ROWS, TRAINING_ROWS
from unimo_sum.training.settings import DECIDING, changed_from_defaults

ABOUT = "A checkpoint that was fine-tuned with unimo-sum to write headlines or summaries."
METRICS = {"rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L"}
WHAT_THE_FILES_HOLD = """\
### Before you share this folder

- `unimo_sum.json` and `run.yaml` hold the words that this card does not show, such as those of `--banned_words`.
- `run.yaml` and `training_state.json` hold paths as they were given. Only training reads them.
- `learnt_articles.npz` holds a checksum of each training article, which tells whether a given one was among them.
  Only training on reads it."""


class TrainingCard:
    def __init__(self, run: Prepared) -> None:
        self.run, data, identity = run, run.settings.data, run.state.identity
        otherwise = data.dataset or "rows in memory"
        rows = list(data_rows("training", run.pairs, data.train_file, otherwise, identity.get(TRAINING_ROWS)))
        if run.dev:
            origin = "held out from the above" if run.dev.fingerprint == run.pairs.fingerprint else otherwise
            rows += data_rows("dev", run.dev, data.eval_file, origin, identity.get(DEV_ROWS))
        self.data = table(["data", "name", "size", "SHA-256"], rows)
        self.trained_on = ", ".join(Path(path).name for path in data.train_file or ()) or otherwise
        self.teacher = [card_line(run.taught, run.pairs)] if run.taught else []

    def write(self, folder: Path, step: int, report: Report | None, decoding: DecodingSettings | None = None) -> None:
        """Write the card of the model of `step`. `decoding` is given if tuning has changed it."""
        settings, state = self.run.settings, self.run.state
        values = changed_from_defaults({name: value for name, value in settings.flat().items() if name in DECIDING})
        if tokenizer := values.get("tokenizer_name_or_path"):
            values["tokenizer_name_or_path"] = Path(tokenizer).name
        base, *earlier = state.ancestry or [state.base_model or "not recorded"]
        runs = [*earlier, f"{step:,} steps on {len(self.run.pairs):,} pairs from {self.trained_on}"]
        paddle = {"PaddlePaddle": sys.modules["paddle"].__version__} if state.total_steps else {}
        facts = [
            f"- Base model: {as_text(base)}",
            *(f"- Then: {as_text(run)}" for run in runs),
            *self.teacher,
            f"- Saved at step {step:,} of {state.total_steps:,}. Ranks: {ranks.world_size()}",
            f"- Versions: {versions('numpy', 'tokenizers', **paddle)}",
        ]
        launcher = "python -m paddle.distributed.launch train.py" if ranks.world_size() > 1 else "unimo-sum train"
        parts = [
            "\n" + "\n".join(facts),
            "This repeats the last of those runs, given its files and its starting model:",
            f"```sh\n{launcher} --config FOLDER/run.yaml --save_dir again\n```",
            self.data,
            "The pairs are counted after leaving out, and hashed as they were read. The settings, but for defaults:",
            settings_block(values),
            "### Scores",
            scores_section(report) if report else "This checkpoint has not been scored.",
            WHAT_THE_FILES_HOLD,
        ]
        front_matter: dict[str, Any] = {"ancestry": [base, *runs]}
        front_matter |= {"base_model": base.partition("@")[0]} if "/" in base else {}  # only a hub's name has one
        front_matter |= {"metrics": ["rouge"], "model-index": model_index(report)} if report else {}
        config = self.run.adapted.config if self.run.adapted else Tasks((), ())
        training = "\n\n".join(parts) + "\n"
        write_card(folder, ABOUT, config, settings.lengths, decoding or settings.decoding, front_matter, training)


def data_rows(
    role: str, pairs: Pairs, paths: Sequence[str] | None, otherwise: str, checksum: str | None
) -> Iterator[list[str]]:
    for path in map(Path, paths or ()):
        measures = [f"{path.stat().st_size:,} bytes", file_hash(path)] if path.is_file() else ["", ""]
        yield [f"{role} file", as_text(path.name), *measures]
    yield [f"{role} pairs", "" if paths else otherwise, f"{len(pairs):,} rows", checksum or ""]


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def scores_section(report: Report) -> str:
    systems = {"predictions": "this model", "opening": "copying the opening"}
    rows = [
        [systems[system], *(f"{scores[metric].value:.2f}" for metric in METRICS)]
        for system, scores in report.scores.items()
    ]
    caveat = "These are the dev rows, on which the checkpoint and its decoding may have been chosen, so they flatter."
    return "\n\n".join([report.verdict, table(["", *METRICS.values()], rows), f"{caveat} `{report.signature}`"])


def model_index(report: Report) -> list[dict[str, Any]]:
    scores = zip(METRICS.values(), report.rouge, strict=True)
    result = {
        "task": {"type": "summarization"},
        "dataset": {"type": "dev", "name": "its own dev rows"},
        "metrics": [{"type": "rouge", "name": name, "value": round(float(value), 2)} for name, value in scores],
    }
    return [{"name": "summarizer", "results": [result]}]
