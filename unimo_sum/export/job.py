"""Write the export's folder, and compare it with its checkpoint before it appears."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high

import onnx

from unimo_sum.decoding.paddle_backend import PaddleBackend
from unimo_sum.errors import UserError
from unimo_sum.export.graphs import encode_graph, step_graph
from unimo_sum.export.quantization import quantize
from unimo_sum.metrics.rouge import rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.model.config import write_config
from unimo_sum.model.folder import ENCODE_GRAPH, STEP_GRAPH, ModelFolder, write_settings
from unimo_sum.model.loading import load_network
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.runtime.startup import thread_count
from unimo_sum.settings import RuntimeSettings
from unimo_sum.summarizer import Summarizer, banned_ids
from unimo_sum.tokenizer.unimo import Tokenizer

logger = logging.getLogger(__name__)
SCORE_TOLERANCE = 0.01  # fp32 rounding moves a score a hundred times less


@dataclass(frozen=True)
class Comparison:
    rows: int
    same: int
    rouge_l: float  # of the export's summaries against the checkpoint's
    score_gap: float  # the median
    checkpoint_speed: float  # documents a second
    export_speed: float

    def text(self) -> str:
        return (
            f"Agreement with the checkpoint: {self.same} of {self.rows} summaries are the same, "
            f"ROUGE-L {self.rouge_l:.1f} between the two, median score difference {self.score_gap:.4f}.\n"
            f"Speed: {self.export_speed:.2f} documents/s, against the checkpoint's {self.checkpoint_speed:.2f} "
            f"({self.export_speed / self.checkpoint_speed:.2f}×)."
        )


def compare(checkpoint: Summarizer, exported: Summarizer, texts: Sequence[str]) -> Comparison:
    results, speeds = [], []
    for summarizer in (checkpoint, exported):
        started = time.perf_counter()
        results.append(summarizer.summarize(texts))
        speeds.append(len(texts) / (time.perf_counter() - started))
    pairs = list(zip(*results, strict=True))
    unit = choose_unit(texts)
    overlaps = [a.text == b.text or rouge(split_units(a.text, unit), split_units(b.text, unit))[2] for a, b in pairs]
    gap = median_high(abs(a.score - b.score) for a, b in pairs)
    return Comparison(
        len(pairs), sum(a.text == b.text for a, b in pairs), 100 * sum(overlaps) / len(pairs), gap, *speeds
    )


def export(folder: ModelFolder, output: Path, int8: bool, texts: Sequence[str], runtime: RuntimeSettings) -> Comparison:
    tokenizer, network = Tokenizer.from_pretrained(folder.path), load_network(folder)
    banned = banned_ids(tokenizer, folder.config.vocab_size)
    checkpoint = Summarizer(PaddleBackend(network, banned), tokenizer, folder.settings, thread_count(runtime))
    plan = checkpoint.plan()
    with atomic_path(output) as scratch:
        scratch.mkdir()
        write_config(scratch, folder.config, tokenizer)
        tokenizer.save_pretrained(scratch)
        write_settings(scratch, plan.lengths, plan.decoding, folder.summarizes)
        for name, build in {
            ENCODE_GRAPH: lambda: encode_graph(network),
            STEP_GRAPH: lambda: step_graph(network, banned),
        }.items():
            logger.info("Writing %s", name)
            graph = quantize(build()) if int8 else build()
            # Weights in a file of their own are mapped, not parsed, and load three times sooner.
            onnx.save(graph, str(scratch / name), save_as_external_data=True, location=f"{name}.data")
        logger.info("Comparing it with the checkpoint on %d rows", len(texts))
        comparison = compare(checkpoint, Summarizer.open(ModelFolder.open(str(scratch)), runtime, {}), texts)
        if not int8 and comparison.score_gap > SCORE_TOLERANCE:
            raise UserError(
                f"The export differs from its checkpoint (scores by {comparison.score_gap:.3f}), so it was not kept.\n"
                "Install the versions of paddle2onnx and onnxruntime that constraints.txt names."
            )
    return comparison
