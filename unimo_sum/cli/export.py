"""Write a checkpoint as a folder that runs on ONNX Runtime, without Paddle, and compare the two.

unimo-sum export --model_name_or_path checkpoints/model_best --output_dir exported --quantize int8
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic.dataclasses import dataclass

from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, FileSettings, ModelSettings, RuntimeSettings, option, pick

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
    from unimo_sum.export.folder import check_export
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.summarizer import Summarizer

    job = pick(ExportSettings, given)
    if not job.output_dir:
        raise UserError("Give --output_dir.")
    records = read_records(job.eval_file, pick(FileSettings, given)) if job.eval_file else ()
    texts = list(islice((record.source for record in records if record.source), SAMPLE_ROWS))
    folder = ModelFolder.open(pick(ModelSettings, given).model_name_or_path)
    check_export(folder, Path(job.output_dir), job.overwrite)  # before the model loads
    summarizer = Summarizer.open(folder, replace(pick(RuntimeSettings, given), device="cpu"), {})
    print(summarizer.export(job.output_dir, job.quantize, overwrite=job.overwrite, texts=texts))
