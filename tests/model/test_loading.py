import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.stock import load_stock
from tests.tiny import make_stock_folder, paddle, short_rows
from unimo_sum import Summarizer, UserError
from unimo_sum.batching.batch import Batch
from unimo_sum.model.families.unimo.loading import adapt_network, interpolate, load_network, save_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import BatchSettings, NetworkSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.utils import batchify_fn, convert_example

ROWS = short_rows(3)


def our_logits(folder, network=None):
    network, tokenizer = network or load_network(ModelFolder.open(str(folder))), Tokenizer.from_pretrained(folder)
    arrays = batchify_fn([convert_example(row, tokenizer) for row in ROWS], 0, "train", settings=BatchSettings())
    return network(Batch.of(arrays))[0].numpy()


def stock_logits(folder):
    model, tokenizer = load_stock(folder)
    return model(*map(paddle.to_tensor, batchify_fn([convert_example(row, tokenizer) for row in ROWS], 0, "train")[:5]))


@pytest.fixture
def copy_of(tmp_path):
    return lambda folder: Path(shutil.copytree(folder, tmp_path / "模型 一"))


@pytest.mark.parametrize("changes", [{}, {"hidden_act": "gelu"}, {"normalize_before": True}, {"num_hidden_layers": 1}])
def test_logits_equal_stock(tmp_path, changes):
    folder = make_stock_folder(tmp_path / "model", **changes)
    np.testing.assert_allclose(our_logits(folder), stock_logits(folder), atol=2e-4)


@pytest.mark.parametrize("nested", [False, True])
def test_old_model_config_folders_load(stock_folder, copy_of, nested):
    folder = copy_of(stock_folder)
    config = json.loads((folder / "config.json").read_text())
    config = {key: value for key, value in config.items() if key not in ("model_type", "architectures")}
    old = {"init_args": [config | {"init_class": "UNIMOModel"}]} if nested else config
    (folder / "model_config.json").write_text(json.dumps(old | {"init_class": "UNIMOLMHeadModel"}))
    (folder / "config.json").unlink()
    np.testing.assert_array_equal(our_logits(folder), our_logits(stock_folder))


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_every_pickle_protocol_of_paddle_save_loads(stock_folder, copy_of, protocol):
    folder = copy_of(stock_folder)
    paddle.save(load_stock(stock_folder)[0].state_dict(), str(folder / "model_state.pdparams"), protocol=protocol)
    np.testing.assert_array_equal(our_logits(folder), our_logits(stock_folder))


def test_our_checkpoint_loads_in_stock_copy_head_and_all(copying_folder):
    network = load_network(ModelFolder.open(str(copying_folder)))
    network.copy_head = None
    np.testing.assert_allclose(our_logits(copying_folder, network), stock_logits(copying_folder), atol=2e-4)


def test_a_checkpoint_that_stock_saved_again_loads_without_its_copy_head(copying_folder, cli):
    for part in load_stock(copying_folder):
        part.save_pretrained("again")
    assert json.loads(Path("again/config.json").read_text())["copy_head"]
    result = cli("predict", "--model_name_or_path", "again", "--text", ROWS[0]["content"])
    assert (result.status, result.err.count("has lost its copy head")) == (0, 1)
    np.testing.assert_allclose(our_logits("again"), stock_logits(copying_folder), atol=2e-4)
    assert adapt_network(ModelFolder.open("again"), NetworkSettings(copy_head=True), 0, 512, 1).copy_head is not None


def test_num_layers_keeps_the_first(stock_folder, tmp_path, copy_of):
    folder, tokenizer = ModelFolder.open(str(stock_folder)), Tokenizer.from_pretrained(stock_folder)
    save_network(tmp_path / "cut", adapt_network(folder, NetworkSettings(num_layers=1), 0, 512, 1), tokenizer)
    config = copy_of(stock_folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 1}))
    np.testing.assert_allclose(our_logits(tmp_path / "cut"), stock_logits(config.parent), atol=2e-4)


def test_a_moved_checkpoint_needs_nothing_else(copying_folder, copy_of):
    texts = [row["content"] for row in ROWS]
    moved = copy_of(copying_folder)
    assert not any(str(copying_folder.parent).encode() in file.read_bytes() for file in moved.glob("*config.json"))
    assert Summarizer.from_pretrained(moved).summarize(texts) == Summarizer.from_pretrained(copying_folder).summarize(
        texts
    )


@pytest.mark.parametrize("name", ["unimo.encoder.layers.1.linear2.bias", "copy_head.key.weight"])
def test_a_missing_tensor_is_named(copying_folder, copy_of, name):
    file = copy_of(copying_folder) / "model.safetensors"
    save_file({key: value for key, value in load_file(file).items() if key != name}, file)
    with pytest.raises(UserError, match=f"lacks the tensor {name}"):
        Summarizer.from_pretrained(file.parent)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("copying_folder", "model.safetensors"),
        ("copying_folder", "config.json"),
        ("stock_folder", "model_state.pdparams"),
    ],
)
def test_a_file_cut_short_is_named(request, copy_of, model, name):
    file = copy_of(request.getfixturevalue(model)) / name
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(UserError, match=name):
        Summarizer.from_pretrained(file.parent)


def test_weights_of_another_shape_are_refused(stock_folder, copy_of):
    config = copy_of(stock_folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"intermediate_size": 48}))
    with pytest.raises(UserError, match=r"linear1.weight is float32 \[32, 64\]"):
        Summarizer.from_pretrained(config.parent)


def test_a_pickle_with_code_is_refused_unrun(stock_folder, copy_of, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = copy_of(stock_folder)
    (folder / "model_state.pdparams").write_bytes(pickle.dumps({"weight": np.ones(2), "other": Touch()}, protocol=4))
    with pytest.raises(UserError, match="not an array"):
        Summarizer.from_pretrained(folder)
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_is_refused(copying_folder, copy_of):
    folder = copy_of(copying_folder)
    (folder / "unimo_sum.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="format version 99"):
        Summarizer.from_pretrained(folder)


def test_interpolation():
    np.testing.assert_allclose(
        interpolate(np.array([[0.0, 4], [2, 0], [6, 0]]), 5), [[0, 4], [1, 2], [2, 0], [4, 0], [6, 0]]
    )
    assert interpolate(np.zeros((0, 3)), 4).shape == (4, 3)
    assert interpolate(np.zeros((3, 0)), 4).shape == (4, 0)
