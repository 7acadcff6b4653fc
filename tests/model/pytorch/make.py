"""Write this folder's files: small random models as PyTorch and Transformers save them, and what they compute.

The tests need neither library. The files were made with torch 2.13.0 and transformers 5.27.1:
python tests/model/pytorch/make.py
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertForMaskedLM, ErnieConfig, ErnieForMaskedLM

HERE = Path(__file__).parent
SHAPE = {"vocab_size": 18, "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12}
INPUTS = {"input_ids": [[2, 5, 6, 4, 8, 9, 10, 3]], "token_type_ids": [[0, 0, 0, 0, 0, 1, 1, 1]]}


def save_model(folder, model):
    with torch.no_grad():
        for name, parameter in model.eval().named_parameters():
            # Rounded to bf16, so that every format holds the same numbers.
            parameter.copy_(parameter.normal_(float(name.endswith("LayerNorm.weight")), 0.4).bfloat16())
        inputs = {name: torch.tensor(ids) for name, ids in INPUTS.items()}
        output = model(**inputs, output_hidden_states=True)
    model.config.save_pretrained(folder)
    save_file(inputs | {"hidden": output.hidden_states[-1], "logits": output.logits}, folder / "expected.safetensors")
    torch.save(model.state_dict(), folder / "zip.bin")


def save_views():
    """Tensors of several types, some of which share a storage."""
    grid = torch.arange(12.0).reshape(3, 4)
    views = {
        "grid": grid,
        "transposed": grid.T,
        "corner": grid[1:, 1::2],
        "scalar": grid[2, 3],
        "empty": grid[:0],
        "parameter": torch.nn.Parameter(grid[0].clone()),
        "expanded": torch.arange(3).expand(2, 3),
        "fp16": grid[1].half(),
        "bf16": grid.bfloat16()[:, 1],
    }
    torch.save(views, HERE / "views_zip.bin")
    torch.save(views, HERE / "views_legacy.bin", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    torch.manual_seed(0)
    bert = BertForMaskedLM(BertConfig(**SHAPE, max_position_embeddings=64))
    save_model(HERE / "bert", bert)
    torch.save(bert.state_dict(), HERE / "bert/legacy.bin", _use_new_zipfile_serialization=False)
    bert.bfloat16().save_pretrained(HERE / "bert")
    (HERE / "bert/model.safetensors").rename(HERE / "bert/bf16.safetensors")
    ernie_3 = ErnieConfig(**SHAPE, max_position_embeddings=64, type_vocab_size=4, use_task_id=True)
    save_model(HERE / "ernie", ErnieForMaskedLM(ernie_3))
    save_views()
