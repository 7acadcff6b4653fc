"""The folder of an export."""

import logging
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.model.config import write_config
from unimo_sum.model.folder import ENCODE_GRAPH, STEP_GRAPH, ModelFolder, is_model_file
from unimo_sum.tokenizer.unimo import Tokenizer

logger = logging.getLogger(__name__)


def check_export(model: ModelFolder, output: Path, overwrite: bool) -> None:
    """Refuse to export an export, or to replace anything but an earlier one."""
    if model.is_export:
        raise UserError(f"{model.path} is an export already. Give the checkpoint that it came from.")
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        if not (output / STEP_GRAPH).is_file() or not all(map(is_model_file, output.iterdir())):
            raise UserError(f"--output_dir {output} holds something that is not an export. Give a new folder.")
        if not overwrite:
            raise UserError(f"--output_dir {output} holds an export. Add --overwrite, or give a new folder.")


def write_export(model: ModelFolder, tokenizer: Tokenizer, output: Path, int8: bool) -> None:
    """Write the model's shape, vocabulary and graphs into a new folder."""
    import onnx

    from unimo_sum.export.graphs import encode_graph, step_graph, traced_on_cpu
    from unimo_sum.export.quantization import quantize
    from unimo_sum.model.loading import load_network

    output.mkdir()
    write_config(output, model.config, tokenizer)
    tokenizer.save_pretrained(output)
    with traced_on_cpu():
        network = load_network(model)
        for name, build in {
            ENCODE_GRAPH: lambda: encode_graph(network),
            STEP_GRAPH: lambda: step_graph(network, tokenizer),
        }.items():
            logger.info("Writing %s", name)
            graph = quantize(build()) if int8 else build()
            # Weights in a file of their own are mapped, not parsed, and load three times sooner.
            onnx.save(graph, str(output / name), save_as_external_data=True, location=f"{name}.data")
