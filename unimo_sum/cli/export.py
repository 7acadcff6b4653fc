"""Write a checkpoint as a folder that runs on ONNX Runtime, without Paddle, and compare the two.

unimo-sum export --model_name_or_path checkpoints/model_best --output_dir exported --quantize int8
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic.dataclasses import dataclass

from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, ModelSettings, RuntimeSettings, option, pick

SAMPLE_ROWS = 32


@dataclass(frozen=True, config=CHECKED)
class ExportSettings:
    """Export"""

    output_dir: str | None = option(None, "The folder to write.")
    quantize: Literal["int8"] | None = option(None, "Store and run the dense layers in int8. Unset: fp32.")
    eval_file: str | None = option(None, f"Compare on the first {SAMPLE_ROWS} of these rows. Unset: on built-in ones.")
    overwrite: bool = option(False, "Replace an earlier export in --output_dir.")


SETTINGS = (ModelSettings, ExportSettings, FileSettings, RuntimeSettings)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.data.reading import read_records
    from unimo_sum.export.samples import CHINESE, ENGLISH
    from unimo_sum.model.folder import STEP_GRAPH, ModelFolder, is_model_file
    from unimo_sum.runtime.startup import start_paddle
    from unimo_sum.tokenizer.unimo import Tokenizer

    job = pick(ExportSettings, given)
    if not job.output_dir:
        raise UserError("Give --output_dir.")
    output = Path(job.output_dir)
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        if not (output / STEP_GRAPH).is_file() or not all(map(is_model_file, output.iterdir())):
            raise UserError(f"--output_dir {output} holds something that is not an export. Give a new folder.")
        if not job.overwrite:
            raise UserError(f"--output_dir {output} holds an export. Add --overwrite, or give a new folder.")
    records = read_records(job.eval_file, pick(FileSettings, given)) if job.eval_file else ()
    texts = tuple(islice((record.source for record in records if record.source), SAMPLE_ROWS))
    folder = ModelFolder.open(pick(ModelSettings, given).model_name_or_path)
    if folder.is_export:
        raise UserError(f"{folder.path} is an export already. Give the checkpoint that it came from.")
    if not texts:
        texts = CHINESE if Tokenizer.from_pretrained(folder.path).vocab.keys() >= set("市场公司") else ENGLISH

    runtime = replace(pick(RuntimeSettings, given), device="cpu")  # the graphs are the same from any device
    start_paddle(runtime)
    from unimo_sum.export.job import export

    print(export(folder, output, job.quantize == "int8", texts, runtime).text())
