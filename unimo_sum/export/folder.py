"""The folder of an export."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.extraction.files import read_rankers, write_rankers
from unimo_sum.model.card import CARD_FILE, read_card, versions, write_card
from unimo_sum.model.config import write_config
from unimo_sum.model.folder import STEP_GRAPH, ModelFolder, is_model_file, write_settings
from unimo_sum.runtime.atomic import atomic_path, claim_output, is_within, resolved
from unimo_sum.settings import DecodingSettings, LengthSettings
from unimo_sum.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)
ABOUT = (
    "An export in {}, which runs on ONNX Runtime without Paddle. It was made with {}. "
    "Any scores below are its checkpoint's, and were not measured on the export."
)


def check_export(model: ModelFolder, output: Path, overwrite: bool) -> None:
    """Refuse to export an export, or to replace anything but an earlier one."""
    if model.is_export:
        raise UserError(f"{model.path} is an export already. Give the checkpoint that it came from.")
    folder = resolved(output)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        card = folder / CARD_FILE if read_card(folder)[0] else None
        is_export = (folder / STEP_GRAPH).is_file() and all(is_model_file(f) or f == card for f in folder.iterdir())
        if not is_export or any(is_within(file, folder) for file in model.files):
            raise UserError(f"--output_dir {output} holds something that is not an export. Give a new folder.")
        if not overwrite:
            raise UserError(f"--output_dir {output} holds an export. Add --overwrite, or give a new folder.")


@contextmanager
def new_export(model: ModelFolder, output: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch path for an export, which becomes `output` if the block succeeds."""
    with claim_output("--output_dir", output):
        check_export(model, output, overwrite)
        with atomic_path(output) as scratch:
            yield scratch


def write_export(
    model: ModelFolder,
    tokenizer: Tokenizer,
    output: Path,
    int8: bool,
    lengths: LengthSettings,
    decoding: DecodingSettings,
) -> None:
    """Write the model's shape, vocabulary, settings, graph and card into a new folder."""
    import onnx

    from unimo_sum.export.calibration import dense_inputs
    from unimo_sum.export.graphs import step_graph, traced_on_cpu
    from unimo_sum.export.quantization import quantize

    output.mkdir()
    with traced_on_cpu():
        network = model.load()
        logger.info("Writing %s", STEP_GRAPH)
        inputs = dense_inputs(network, tokenizer) if int8 else None
        graph = step_graph(network, tokenizer)
    graph = quantize(graph, inputs) if inputs else graph
    # Weights in a file of their own are mapped, not parsed, and load three times sooner.
    onnx.save(graph, str(output / STEP_GRAPH), save_as_external_data=True, location=f"{STEP_GRAPH}.data")
    write_config(output, network.config, tokenizer)
    tokenizer.save_pretrained(output)
    write_rankers(output, read_rankers(model.path))
    write_settings(output, lengths, decoding, model.summarizes)

    front_matter, training = read_card(model.path)
    front_matter.pop("model-index", None)  # a hub would show the checkpoint's scores as the export's
    about = ABOUT.format("int8" if int8 else "fp32", versions("paddle2onnx", "onnxruntime"))
    write_card(output, about, network.config, lengths, decoding, front_matter | {"tags": ["unimo", "onnx"]}, training)
