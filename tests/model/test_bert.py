"""The BERT import, against BERT's masked-word predictions computed in NumPy straight from its own tensor names."""

import json

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from tests.tiny import load_stock, paddle
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.loading import load_network, save_network
from unimo_sum.tokenizer.unimo import Tokenizer

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"新桥今日通车市民出行更便捷"]
SIZE, HEADS, WIDE, LAYERS = 16, 2, 24, 2


def random_bert():
    shapes = {"cls.predictions.transform.dense": (SIZE, SIZE), "bert.pooler.dense": (SIZE, SIZE)}
    norms = ["bert.embeddings", "cls.predictions.transform"]
    for layer in (f"bert.encoder.layer.{index}" for index in range(LAYERS)):
        square = ("self.query", "self.key", "self.value", "output.dense")
        shapes |= {f"{layer}.attention.{name}": (SIZE, SIZE) for name in square}
        shapes |= {f"{layer}.intermediate.dense": (WIDE, SIZE), f"{layer}.output.dense": (SIZE, WIDE)}
        norms += [f"{layer}.attention.output", f"{layer}.output"]
    shapes |= {f"{name}.LayerNorm": (SIZE,) for name in norms}
    shapes = {
        f"{name}.{part}": shape[:cut] for name, shape in shapes.items() for part, cut in (("weight", 2), ("bias", 1))
    }
    tables = {"word": len(TOKENS), "position": 64, "token_type": 2}
    shapes |= {f"bert.embeddings.{name}_embeddings.weight": (rows, SIZE) for name, rows in tables.items()}
    random = np.random.default_rng(0)
    shapes["cls.predictions.bias"] = (len(TOKENS),)
    return {name: random.normal(len(shape) == 1, 0.4, shape).astype("float32") for name, shape in shapes.items()}


def bert_logits(weights, ids):
    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        unit = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return unit * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def gelu(x):
        return x * (1 + erf(x / 2**0.5)) / 2

    word, place, kind = (
        weights[f"bert.embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    x = norm("bert.embeddings", word[ids] + place[: len(ids)] + kind[0])
    for layer in (f"bert.encoder.layer.{index}" for index in range(LAYERS)):
        q, k, v = (
            dense(f"{layer}.attention.self.{name}", x).reshape(len(ids), HEADS, -1)
            for name in ("query", "key", "value")
        )
        mixed = np.einsum("hij,jhd->ihd", softmax(np.einsum("ihd,jhd->hij", q, k) / (SIZE / HEADS) ** 0.5, -1), v)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed.reshape(x.shape)))
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", gelu(dense(f"{layer}.intermediate.dense", x))))
    x = norm("cls.predictions.transform", gelu(dense("cls.predictions.transform.dense", x)))
    return x @ word.T + weights["cls.predictions.bias"]


def write_bert(folder, weights):
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    (folder / "vocab.txt").write_text("\n".join(TOKENS) + "\n", encoding="utf-8")
    config = {"model_type": "bert", "vocab_size": len(TOKENS), "hidden_size": SIZE, "num_hidden_layers": LAYERS}
    config |= {"num_attention_heads": HEADS, "intermediate_size": WIDE, "hidden_act": "gelu"}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 64, "type_vocab_size": 2}))
    return folder


def imported(name, folder):
    """The imported weights in stock UNIMO, which attends both ways as BERT does when it is given no mask."""
    bert = ModelFolder.open(str(name))
    save_network(folder, load_network(bert), Tokenizer.from_pretrained(bert.path))
    return load_stock(folder)


def masked_word_logits(model, ids):
    return model(paddle.to_tensor([ids]), position_ids=paddle.arange(len(ids)).unsqueeze(0))[0].numpy()


@pytest.mark.parametrize("norm_names", [("weight", "bias"), ("gamma", "beta")])
def test_imported_bert_predicts_as_bert(tmp_path, norm_names):
    weights, (gain, shift) = random_bert(), norm_names
    stored = {
        name.replace("Norm.weight", f"Norm.{gain}").replace("Norm.bias", f"Norm.{shift}"): array
        for name, array in weights.items()
    }
    model, _ = imported(write_bert(tmp_path / "bert", stored), tmp_path / "unimo")
    ids = [2, 5, 6, 4, 8, 9, 10, 3]
    np.testing.assert_allclose(masked_word_logits(model, ids), bert_logits(weights, ids), atol=1e-3)


def test_a_base_model_warns_that_it_does_not_summarize(tmp_path, cli, stock_folder):
    result = cli("predict", "--model_name_or_path", write_bert(tmp_path / "bert", random_bert()), "--text", "新桥通车")
    assert (result.status, result.out.count("\n")) == (0, 1)
    assert "not been trained to summarize" in result.err
    assert "not been trained" not in cli("predict", "--model_name_or_path", stock_folder, "--text", "新桥通车").err


def test_real_bert_fills_in_the_blanks(tmp_path):
    name = "google-bert/bert-base-chinese"
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded; `make demo` does that")
    model, tokenizer = imported(name, tmp_path / "unimo")
    for sentence, place in [("北京是中国的首都。", 7), ("今天天气很好。", 3), ("我喜欢吃苹果。", 2)]:
        ids = tokenizer.convert_tokens_to_ids(["[CLS]", *sentence[:place], "[MASK]", *sentence[place + 1 :], "[SEP]"])
        guess = int(masked_word_logits(model, ids)[place + 1].argmax())
        assert tokenizer.convert_ids_to_tokens(guess) == sentence[place]
