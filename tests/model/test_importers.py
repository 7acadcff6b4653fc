"""Each family's import, against what its own library computes from the same small random model."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from safetensors.numpy import load_file, save_file
from tokenizers import BertWordPieceTokenizer

from tests.stock import load_stock, paddlenlp
from tests.tiny import SAVED, paddle, write_rows
from unimo_sum import UserError
from unimo_sum.model.baidu import ON_BAIDU
from unimo_sum.model.families.unimo.config import UnimoConfig
from unimo_sum.model.families.unimo.importers import import_weights
from unimo_sum.model.families.unimo.loading import load_network, save_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.locate import BAIDU
from unimo_sum.model.weights import read_arrays
from unimo_sum.settings import pick
from unimo_sum.text.tokenizer import Tokenizer

PYTORCH = Path(__file__).with_name("pytorch")
VOCABULARY = "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"新桥今日通车市民出行更便捷", ""])
SHAPE = {"vocab_size": 18, "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12}
ERNIE_1 = {"hidden_act": "relu", "type_vocab_size": 2}
ERNIE_3 = {"use_task_id": True, "type_vocab_size": 4}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/vocab.txt").write_text(VOCABULARY, encoding="utf-8")
    return tmp_path / "model"


def from_pytorch(folder, family, file="zip.bin", **changes):
    """Fill the folder with a model that Transformers saved, and return its inputs and outputs."""
    config = json.loads((PYTORCH / family / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    shutil.copy(PYTORCH / family / file, folder / ("pytorch_model.bin" if ".bin" in file else "model.safetensors"))
    return load_file(PYTORCH / family / "expected.safetensors")


def from_paddlenlp(folder, kind, **config):
    """Fill the folder with a model that PaddleNLP saves, and return its inputs and outputs."""
    transformers = paddlenlp()

    model_class = getattr(transformers, kind)
    model = model_class(model_class.config_class(**SHAPE, max_position_embeddings=64, **config))
    model.eval()
    random = np.random.default_rng(0)
    for name, parameter in model.named_parameters():
        parameter.set_value(random.normal("norm" in name and "weight" in name, 0.4, parameter.shape).astype("float32"))
    model.save_pretrained(str(folder))
    expected = load_file(PYTORCH / "bert/expected.safetensors")
    inputs = {name: paddle.to_tensor(expected[name]) for name in ("input_ids", "token_type_ids")}
    output = model(**inputs, return_dict=False)
    logits = output[0] if isinstance(output, tuple) else output
    return expected | {"hidden": model.base_model(**inputs)[0].numpy(), "logits": logits.numpy()}


def imported(name):
    """The imported weights in stock UNIMO, which attends both ways as BERT does when it is given no mask."""
    source = ModelFolder.open(str(name))
    save_network(Path("imported"), load_network(source), Tokenizer.from_pretrained(source.path))
    return load_stock(Path("imported").resolve())


def outputs(folder, expected):
    model, _ = imported(folder)
    ids, types = paddle.to_tensor(expected["input_ids"]), paddle.to_tensor(expected["token_type_ids"])
    inputs = ids, types, paddle.arange(ids.shape[1]).unsqueeze(0)
    return {"hidden": model.unimo(*inputs).numpy(), "logits": model(*inputs).numpy()}


def assert_computes(folder, expected):
    for name, array in outputs(folder, expected).items():
        np.testing.assert_allclose(array, expected[name], atol=1e-3, err_msg=name)


def rewrite_weights(folder, change):
    """Replace the folder's PyTorch file by `change` of its tensors."""
    arrays = change(read_arrays(folder / "pytorch_model.bin"))
    save_file({name: np.array(array) for name, array in arrays.items()}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("family", "file"),
    [("bert", "zip.bin"), ("bert", "legacy.bin"), ("bert", "bf16.safetensors"), ("ernie", "zip.bin")],
)
def test_a_model_of_transformers_computes_the_same(folder, family, file):
    assert_computes(folder, from_pytorch(folder, family, file))


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("BertForMaskedLM", {}),
        ("BertForPretraining", {}),
        ("ErnieForMaskedLM", ERNIE_1),
        ("ErnieForPretraining", ERNIE_3),
        ("ErnieForMaskedLM", ERNIE_3 | {"task_id": 2}),
    ],
)
def test_a_model_of_paddlenlp_computes_the_same(folder, kind, config):
    assert_computes(folder, from_paddlenlp(folder, kind, **config))


def test_norms_named_gamma_and_beta(folder):
    def old_name(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    expected = from_pytorch(folder, "bert")
    rewrite_weights(folder, lambda arrays: {old_name(name): array for name, array in arrays.items()})
    assert_computes(folder, expected)


@pytest.mark.parametrize("left_out", ["word_embeddings", "predictions.bias"])
def test_either_one_of_two_tied_tensors_is_enough(folder, left_out):
    expected = from_pytorch(folder, "bert")
    rewrite_weights(folder, lambda arrays: {name: array for name, array in arrays.items() if left_out not in name})
    assert_computes(folder, expected)


def assert_is_the_same_bert(folder, tokens):
    opened = ModelFolder.open(str(folder))
    assert (opened.model_type, opened.config.hidden_act, opened.summarizes) == ("bert", "gelu", False)
    stored = read_arrays(folder / "pytorch_model.bin")["bert.encoder.layer.0.output.dense.weight"]
    np.testing.assert_array_equal(opened.load().layers[0].linear2.weight.numpy(), stored.T)
    assert Tokenizer.from_pretrained(folder).vocab == {token: index for index, token in enumerate(tokens)}


@pytest.mark.parametrize("name", ["bert_config.json", "config.json"])
def test_a_bert_whose_config_names_no_family(folder, name):
    from_pytorch(folder, "bert")
    (folder / "config.json").unlink()
    (folder / name).write_text(json.dumps(SHAPE | {"max_position_embeddings": 64, "directionality": "bidi"}))
    assert_is_the_same_bert(folder, VOCABULARY.split())
    (folder / "pytorch_model.bin").rename(folder / "bert_model.ckpt.index")
    with pytest.raises(UserError, match="TensorFlow's weights"):
        ModelFolder.open(str(folder)).load()


@pytest.mark.parametrize(("lowercase", "last_token"), [(True, "Hub"), (False, "Hub"), (False, "hub")])
def test_a_bert_with_only_a_tokenizer_json(folder, lowercase, last_token):
    from_pytorch(folder, "bert")
    (folder / "vocab.txt").unlink()
    tokens = [*VOCABULARY.split()[:-1], last_token]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertWordPieceTokenizer(vocabulary, lowercase=lowercase).save(str(folder / "tokenizer.json"))
    assert_is_the_same_bert(folder, tokens)
    assert Tokenizer.from_pretrained(folder).do_lower_case == (lowercase or last_token == "hub")
    shutil.copy(SAVED / "llama/tokenizer.json", folder)
    with pytest.raises(UserError, match="not a WordPiece"):
        Tokenizer.from_pretrained(folder)


def test_a_folder_of_early_paddlenlp(folder):
    """It names a class in place of a model type, leaves defaults out, and has other names for the decoder."""
    expected = from_paddlenlp(folder, "ErnieForMaskedLM", **ERNIE_3)
    (folder / "config.json").unlink()
    arguments = SHAPE | ERNIE_3 | {"max_position_embeddings": 64, "init_class": "ErnieModel"}
    (folder / "model_config.json").write_text(json.dumps({"init_args": [arguments], "init_class": "ErnieForMaskedLM"}))
    file = folder / "model_state.pdparams"
    arrays = {name.replace("decoder.", "decoder_"): array for name, array in read_arrays(file).items()}
    file.write_bytes(pickle.dumps(arrays, protocol=2))
    assert_computes(folder, expected)


def test_a_model_without_its_head_gets_a_new_one(folder, caplog):
    expected = from_paddlenlp(folder, "ErnieModel", **ERNIE_1)
    words = read_arrays(folder / "model_state.pdparams")["embeddings.word_embeddings.weight"]
    states = np.maximum(expected["hidden"], 0)
    normed = (states - states.mean(-1, keepdims=True)) / states.std(-1, keepdims=True)
    assert_computes(folder, expected | {"logits": normed @ words.T})
    assert "without its masked-LM head" in caplog.text


def test_training_starts_from_a_pytorch_file(folder, cli):
    from_pytorch(folder, "ernie")
    write_rows(Path("rows.jsonl"), [{"content": "新桥今日通车市民出行更便捷", "title": "新桥通车"}] * 2)
    flags = "--do_train --train_file rows.jsonl --max_steps 1 --max_target_len 8 --max_dec_len 8"
    assert cli("train", "--model_name_or_path", folder, *flags.split()).status == 0
    trained, start = import_weights(Path("checkpoints/model_1")), import_weights(folder)
    for name, array in trained.items():
        np.testing.assert_allclose(array, start[name], atol=1e-2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "roberta"}, "family roberta are not supported. These are: unimo, bert, ernie, llama"),
        ({"model_type": None, "architectures": ["ErnieGramModel"]}, "family erniegram are not supported"),
        ({"position_embedding_type": "relative_key"}, "bert with relative_key positions are not supported"),
        ({"hidden_act": "swish"}, "hidden_act is 'swish'"),
        ({"num_attention_heads": 0}, "num_attention_heads is 0. Input should be greater than 0"),
        ({"num_attention_heads": 3}, "not a multiple of num_attention_heads"),
        ({"type_vocab_size": 1}, "type_vocab_size is 1. Input should be greater than or equal to 2"),
    ],
)
def test_a_config_that_cannot_be_run_says_why(folder, changes, message):
    from_pytorch(folder, "bert", **changes)
    with pytest.raises(UserError, match=message):
        ModelFolder.open(str(folder))


@pytest.mark.parametrize(("family", "task"), [("bert", 0), ("ernie", 3)])
def test_a_task_that_the_weights_lack(folder, family, task):
    from_pytorch(folder, family, model_type="ernie", use_task_id=True, task_id=task)
    with pytest.raises(UserError, match=f"no embedding that fits task {task}"):
        import_weights(folder)


@pytest.mark.parametrize(("name", "model"), ON_BAIDU.items())
def test_shapes_and_addresses_on_baidus_hub_are_paddlenlps(folder, name, model):
    transformers = paddlenlp()

    family = "UNIMO" if name.startswith("unimo") else "Ernie"
    stock_model, stock_tokenizer = (getattr(transformers, family + part) for part in ("Model", "Tokenizer"))
    stock = stock_model.config_class(**stock_model.pretrained_init_configuration[name]).to_dict()
    (folder / "config.json").write_text(json.dumps(model.config))
    assert ModelFolder.open(str(folder)).config == pick(UnimoConfig, stock)
    # PaddleNLP may read this config.json too, as the cache is shared.
    ours = stock_model.config_class(**model.config).to_dict()
    assert pick(UnimoConfig, ours) == pick(UnimoConfig, stock)
    assert all(ours.get(key) == stock.get(key) for key in ("use_task_id", "task_type_vocab_size", "unk_token_id"))
    addresses = stock_model.pretrained_resource_files_map["model_state"]  # one model is listed there by another name
    assert f"{BAIDU}/{model.weights}" in ([addresses[name]] if name in addresses else addresses.values())
    assert f"{BAIDU}/{model.vocabulary}" == stock_tokenizer.pretrained_resource_files_map["vocab_file"][name]


def test_real_bert_fills_in_the_blanks():
    name = "google-bert/bert-base-chinese"
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded; `make demo` does that")
    model, tokenizer = imported(name)
    for sentence, place in [("北京是中国的首都。", 7), ("今天天气很好。", 3), ("我喜欢吃苹果。", 2)]:
        ids = tokenizer.convert_tokens_to_ids(["[CLS]", *sentence[:place], "[MASK]", *sentence[place + 1 :], "[SEP]"])
        logits = model(paddle.to_tensor([ids]), position_ids=paddle.arange(len(ids)).unsqueeze(0))
        assert tokenizer.convert_ids_to_tokens(int(logits[0, place + 1].argmax())) == sentence[place]
