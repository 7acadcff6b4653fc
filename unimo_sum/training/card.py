"""What a checkpoint's model card says of its training: the base model, the data, the settings and the scores."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.metrics.report import Report
from unimo_sum.model.card import as_text, settings_block, table, versions, write_card
from unimo_sum.model.config import ModelConfig
from unimo_sum.runtime import ranks
from unimo_sum.settings import DecodingSettings
from unimo_sum.training.run_folder import State
from unimo_sum.training.settings import DECIDING, TrainingSettings

ABOUT = "A checkpoint that was fine-tuned with unimo-sum to write headlines or summaries. It runs on PaddlePaddle."
METRICS = {"rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L"}


class TrainingCard:
    def __init__(self, settings: TrainingSettings, config: ModelConfig, pairs: Pairs, dev: Pairs | None) -> None:
        self.settings, self.config, data = settings, config, settings.data
        otherwise = data.dataset or "rows in memory"
        rows = list(data_rows("training", pairs, data.train_file, otherwise))
        if dev:
            is_held_out = dev.store is pairs.store
            rows += data_rows("dev", dev, data.eval_file, "held out from the above" if is_held_out else otherwise)
        self.data = table(["data", "name", "size", "SHA-256"], rows)

    def write(
        self, folder: Path, state: State, step: int, report: Report | None, decoding: DecodingSettings | None = None
    ) -> None:
        """Write the card of the model of `step`. `decoding` is given if tuning has changed it."""
        import paddle

        base, lengths = state.base_model, self.settings.lengths
        values = {name: value for name, value in self.settings.flat().items() if name in {*DECIDING, "drop_tags"}}
        if tokenizer := values["tokenizer_name_or_path"]:
            values["tokenizer_name_or_path"] = Path(tokenizer).name
        parts = [
            f"\n- Base model: {as_text(base) or 'not recorded'}\n"
            f"- Saved at step {step:,} of {state.total_steps:,}. Ranks: {ranks.world_size()}\n"
            f"- Versions: {versions('numpy', 'tokenizers', PaddlePaddle=paddle.__version__)}",
            self.data,
            "The pairs are those left after cleaning and leaving out, and are hashed as they were read.",
            settings_block(values),
            "### Scores",
            scores_section(report) if report else "This checkpoint has not been scored.",
        ]
        front_matter: dict[str, Any] = {"base_model": base} if "/" in base else {}  # only a hub's name has one
        front_matter |= {"metrics": ["rouge"], "model-index": model_index(report)} if report else {}
        training = "\n\n".join(parts) + "\n"
        write_card(folder, ABOUT, self.config, lengths, decoding or self.settings.decoding, front_matter, training)


def data_rows(role: str, pairs: Pairs, paths: Sequence[str] | None, otherwise: str) -> Iterator[list[str]]:
    for path in map(Path, paths or ()):
        measures = [f"{path.stat().st_size:,} bytes", file_hash(path)] if path.is_file() else ["", ""]
        yield [f"{role} file", as_text(path.name), *measures]
    yield [f"{role} pairs", "" if paths else otherwise, f"{len(pairs):,} rows", pairs.fingerprint]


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
    return [{"name": "UNIMO summarizer", "results": [result]}]
