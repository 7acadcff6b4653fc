"""A checkpoint to the folder of an export, which is kept only if it agrees with the checkpoint."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from unimo_sum.data.articles import Text, articles_of
from unimo_sum.decoding.fitting import longest_short_source
from unimo_sum.errors import UserError
from unimo_sum.export.comparison import SCORE_TOLERANCE, Comparison, Summarize, compare, samples_for
from unimo_sum.extraction.files import read_rankers, write_rankers
from unimo_sum.model.cached import LISTING_FILE, GraphFiles, Listing
from unimo_sum.model.card import CARD_FILE, read_card, versions, write_card
from unimo_sum.model.folder import STEP_GRAPH, ModelFolder, is_model_file, write_settings, write_versioned
from unimo_sum.runtime.atomic import atomic_path, claim_output, is_within, resolved
from unimo_sum.settings import DecodingSettings, LengthSettings

if TYPE_CHECKING:
    from unimo_sum.model.step import Step

logger = logging.getLogger(__name__)
WEIGHTS_FILE = f"{STEP_GRAPH}.data"
ABOUT = (
    "An export in {}, which runs on ONNX Runtime without Paddle. It was made with {}. "
    "Any scores below are its checkpoint's, and were not measured on the export."
)


class Loaded(NamedTuple):
    """A model as a `Summarizer` holds it."""

    folder: ModelFolder
    backend: Any  # a `PaddleBackend`, unless the model cannot be exported
    lengths: LengthSettings
    decoding: DecodingSettings
    summarize: Summarize


def check_export(model: ModelFolder, output: Path, overwrite: bool) -> None:
    """Refuse a model that has nothing to export, and to replace anything but an earlier export."""
    if model.is_export:
        raise UserError(f"{model.path} is an export already. Give the checkpoint that it came from.")
    if not model.has_network:
        raise UserError(f"{model.path} only quotes sentences, which needs no Paddle and no export. Use it as it is.")
    folder = resolved(output)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        card = folder / CARD_FILE if read_card(folder)[0] else None
        is_export = (folder / STEP_GRAPH).is_file() and all(is_model_file(f) or f == card for f in folder.iterdir())
        if not is_export or any(is_within(file, folder) for file in model.files):
            raise UserError(f"--output_dir {output} holds something that is not an export. Give a new folder.")
        if not overwrite:
            raise UserError(f"--output_dir {output} holds an export. Add --overwrite, or give a new folder.")


def export_model(
    model: Loaded,
    output_dir: str | os.PathLike[str],
    quantize: str | None,
    overwrite: bool,
    texts: str | Iterable[Text],
    open_summarize: Callable[[ModelFolder], Summarize],
) -> Comparison:
    """Write the export, and return how it compares with the model on `texts`, or on built-in ones if there are none."""
    if quantize not in (None, "int8"):
        raise UserError(f"quantize={quantize!r} is not known. Give 'int8', or None for fp32.")
    output = Path(output_dir).expanduser()
    with claim_output("--output_dir", output):
        check_export(model.folder, output, overwrite)
        # A short source is its own summary: it would calibrate nothing, and agree with any export.
        codec, too_short = model.folder.format().codec, longest_short_source(model.decoding)
        samples = samples_for(codec, too_short)
        rows = [
            {"content": article.text, "prefix": article.prefix, "keywords": article.keywords}
            for article in articles_of(texts)
            if len(codec.encode(article.text, too_short + 1).ids) > too_short
        ]
        with atomic_path(output) as scratch:
            scratch.mkdir()
            calibrate = partial(model.summarize, samples, extractive=False) if quantize else None
            write_graphs(model.backend.cached_step, scratch, calibrate)
            describe(model, scratch, quantize or "fp32")
            logger.info("Comparing it with the checkpoint on %d rows", len(rows or samples))
            comparison = compare(model.summarize, open_summarize(ModelFolder.open(str(scratch))), rows or samples)
            if not quantize and comparison.score_gap > SCORE_TOLERANCE:
                raise UserError(
                    f"The export differs from its checkpoint (scores by {comparison.score_gap:.3f}), so it was not "
                    "kept.\nInstall the versions of paddle2onnx and onnxruntime that constraints.txt names."
                )
    return comparison


def write_graphs(step: "Step", output: Path, calibrate: Callable[[], object] | None = None) -> None:
    """Write the graphs, their weights and their listing: in int8, if `calibrate` runs the step on some texts."""
    from unimo_sum.export.byte_cache import keep_cache_in_bytes
    from unimo_sum.export.graphs import save, trace
    from unimo_sum.export.quantization import quantize, watching

    logger.info("Writing %s", STEP_GRAPH)
    traced = trace(step)
    if calibrate:
        with watching(step) as seen:
            calibrate()
        if step.encoder_graph:
            keep_cache_in_bytes(traced, step.cache_shape, seen)
        quantize([each.graph for each in traced.graphs.values()], traced.weights, seen, step.config.vocab_size)
    files = {role: GraphFiles(f"{role}.onnx", WEIGHTS_FILE) for role in traced.graphs}
    save(traced, {role: output / each.graph for role, each in files.items()}, output / WEIGHTS_FILE)
    config = step.config
    listing = Listing(files, traced.predictions, step.cache_shape, config.num_attention_heads, config.vocab_size)
    write_versioned(output / LISTING_FILE, asdict(listing) | {"cache_shape": step.cache_shape._asdict()})


def describe(model: Loaded, output: Path, precision: str) -> None:
    """Write the model's config, vocabulary, rankers, settings and card."""
    folder, network = model.folder, model.backend.cached_step.network
    folder.describe(output, network)
    write_rankers(output, read_rankers(folder.path))
    write_settings(output, model.lengths, model.decoding, folder.summarizes)
    front_matter, training = read_card(folder.path)
    front_matter.pop("model-index", None)  # a hub would show the checkpoint's scores as the export's
    front_matter["tags"] = [*(tag for tag in front_matter.get("tags", []) if tag not in ("lora", "peft")), "onnx"]
    about = ABOUT.format(precision, versions("paddle2onnx", "onnxruntime"))
    write_card(output, about, network.config, model.lengths, model.decoding, front_matter, training)
