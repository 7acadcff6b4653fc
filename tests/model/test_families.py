"""The families of Transformers, against small random models that it saved: see transformers/make.py."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.tiny import ADAPTED, DECODERS, ENCODER_DECODERS, SAVED, copy_adapter, paddle
from tests.training.steps import assert_close
from unimo_sum import UserError
from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.model import ops
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import BatchSettings, DecodingSettings, NetworkSettings, OptimizerSettings, pick
from unimo_sum.training import replicas
from unimo_sum.training.step import Stepper

PAIRS = [(range(3, 3 + size), range(40, 42 + size % 4)) for size in (9, 30, 14, 21, 3)]


def batch_of(model_type, pairs, **settings):
    """Each token of a target predicts the next id."""
    examples = []
    for source, target in pairs:
        size, start = len(source) + len(target), len(source)
        seen, positions = np.tri(size, dtype=bool), list(range(size))
        if model_type in ENCODER_DECODERS:
            seen[:, :start], positions[start:] = True, range(len(target))
        examples.append(
            {
                "input_ids": [*source, *target],
                "token_type_ids": [0] * start + [1] * len(target),
                "position_ids": positions,
                "attention_mask": np.where(seen, 0, -1e9),
                "masked_positions": list(range(start, size)),
                "labels": [token + 1 for token in target],
            }
        )
    return Batch.of(batchify_fn(examples, 0, "train", settings=pick(BatchSettings, settings), max_seq_len=64))


def opened(path):
    return ModelFolder.open(str(path))


def adapted(path, resumed=False, **changes):
    settings = SimpleNamespace(network=pick(NetworkSettings, changes), decoding=DecodingSettings())
    return opened(path).adapt(settings, {}, resumed)


def assert_as_transformers(network, model_type, path):
    expected = load_file(path / "expected.safetensors")
    batch = batch_of(model_type, [PAIRS[0], (expected["source"], expected["target"])])
    np.testing.assert_allclose(network(batch).logits.numpy()[len(PAIRS[0][1]) :], expected["logits"], atol=1e-4)


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def copy_of(model_type, /, **changes):
    folder = Path(shutil.copytree(SAVED / model_type, model_type))
    edit_json(folder / "config.json", **changes)
    return folder


@pytest.mark.parametrize("on_cpu", [True, False], ids=["cpu", "as on a gpu"])
@pytest.mark.parametrize("model_type", DECODERS + ENCODER_DECODERS)
def test_logits_equal_those_of_transformers(model_type, on_cpu, monkeypatch):
    monkeypatch.setattr(ops, "on_cpu", lambda: on_cpu)
    assert_as_transformers(opened(SAVED / model_type).load(), model_type, SAVED / model_type)


@pytest.mark.parametrize("model_type", ADAPTED)
def test_an_adapter_of_peft_computes_the_same_merged_or_not(model_type):
    path = copy_adapter(model_type, Path("adapter"))
    assert_as_transformers(opened(path).load(), model_type, path)
    assert_as_transformers(adapted(path).network(64), model_type, path)
    assert_as_transformers(adapted(path, lora_rank=0).network(64), model_type, path)


def test_a_config_of_transformers_4_means_the_same():
    rope = json.loads((SAVED / "llama/config.json").read_text())["rope_parameters"]
    folder = copy_of("llama", rope_parameters=None, rope_theta=rope.pop("rope_theta"), rope_scaling=rope)
    assert opened(folder).config == opened(SAVED / "llama").config


def test_a_bart_saved_without_its_head_loads():
    file = copy_of("bart") / "model.safetensors"
    weights = opened(file.parent).read_weights()
    stored = {name.removeprefix("model."): array for name, array in weights.items() if name.startswith("model.")}
    stored["decoder.embed_tokens.weight"] = stored.pop("shared.weight")
    save_file(stored, file)
    batch = batch_of("bart", PAIRS)
    headless, whole = (opened(path).load()(batch).logits.numpy() for path in (file.parent, SAVED / "bart"))
    np.testing.assert_allclose(headless + weights["final_logits_bias"].astype("float32"), whole, atol=1e-5)


def gradients(model_type, parts=(PAIRS,), threads=1, **settings):
    path = copy_adapter(model_type, Path("adapter")) if settings.get("lora_rank") else SAVED / model_type
    network = adapted(path, **{"dropout": 0, "lora_rank": 0} | settings).network(64)
    network.train()
    batches = [batch_of(model_type, pairs, **settings) for pairs in parts]
    loss = Stepper(network, pick(OptimizerSettings, settings), threads).backward(batches, [1] * len(parts))
    return {each.name: each.grad.numpy() for each in network.parameters() if not each.stop_gradient} | {
        "": loss.numpy()
    }


@pytest.mark.parametrize(("model_type", "rank"), [("qwen3", 2), ("ernie4_5", 0), ("t5", 2), ("bart", 0), ("mt5", 0)])
def test_gradients_are_paddles_own_however_the_rows_are_laid_out(model_type, rank, monkeypatch):
    ours = gradients(model_type, lora_rank=rank)
    assert all(array.any() for name, array in ours.items() if "k_proj.bias" not in name)
    layout = {"packing": True, "recompute": True, "threads": 2, "parts": [PAIRS[:1], PAIRS[1:]]}
    assert_close(gradients(model_type, lora_rank=rank, **layout), ours)
    monkeypatch.setattr(ops, "on_cpu", lambda: False)
    monkeypatch.setattr(ops, "runs_on_cpu", lambda _: False)
    assert_close(gradients(model_type, lora_rank=rank, packing=True), ours)


@pytest.mark.parametrize(
    ("sources", "spared"),
    [
        ([[5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 9, 9]], 4),
        ([[5, 6, 7], [5, 6, 7]], 3),
        ([[5, 6], [7, 6]], 0),
        ([[5] * 9 + [6, 7] * 80, [5] * 9 + [7, 8] * 90], 9),
    ],
    ids=["an instruction", "the same article", "nothing", "several blocks"],
)
def test_an_opening_that_the_rows_share_is_computed_once_for_the_same_gradients(sources, spared):
    pairs = [(source, range(40, 43)) for source in sources]
    network, batch, embedded = opened(SAVED / "qwen3").load(), batch_of("qwen3", pairs), []
    network.embed_tokens.register_forward_pre_hook(lambda _, inputs: embedded.append(len(inputs[0])))
    network(batch)
    assert embedded == [batch.lengths.sum() - spared]
    assert_close(gradients("qwen3", [pairs]), gradients("qwen3", [[pair] for pair in pairs]))


@pytest.mark.parametrize(("tokens", "largest_share"), [(1, 1), (70, 2), (1000, 3)])
def test_a_batch_too_large_for_memory_is_taken_in_turns(tokens, largest_share, monkeypatch):
    expected, shares, only = gradients("qwen2"), [], Batch.only
    monkeypatch.setattr(replicas, "STATE_BYTES", tokens * 4 * 2 * (2 * 32 + 2 * 24 + 3 * 40))
    monkeypatch.setattr(Batch, "only", lambda batch, share: (shares.append(len(share)), only(batch, share))[1])
    assert_close(gradients("qwen2", threads=2), expected)
    assert (sum(shares), max(shares)) == (len(PAIRS), largest_share)


def test_a_frozen_layer_norm_passes_its_gradient_on():
    network, batch = adapted(copy_adapter("bart", Path("adapter"))).network(64), batch_of("bart", PAIRS)
    network(batch).summed_loss().backward()
    factor = network.encoder.layers[0].fc2.adapter.down
    start, gradient, losses = factor.numpy(), factor.grad.numpy(), []
    for step in (0.01, -0.01):
        factor.set_value(start + step * gradient / np.linalg.norm(gradient))
        losses.append(network(batch).summed_loss().item())
    assert (losses[0] - losses[1]) / 0.02 == pytest.approx(np.linalg.norm(gradient), rel=0.01)


@pytest.mark.gpu
@pytest.mark.parametrize(("model_type", "rank"), [("qwen3", 2), ("bart", 2), ("t5", 0)])
def test_a_gpu_gives_the_gradients_of_a_cpu(model_type, rank):
    paddle.set_device("gpu")
    found = gradients(model_type, lora_rank=rank)
    paddle.set_device("cpu")
    assert_close(found, gradients(model_type, lora_rank=rank), 2e-3)


@pytest.mark.parametrize("model_type", ["llama", "t5"])
def test_recomputing_drops_out_the_same(model_type):
    expected = gradients(model_type, dropout=0.3)
    assert_close(gradients(model_type, dropout=0.3, recompute=True), expected)
    assert abs(expected[""] - gradients(model_type)[""]) > 1e-3


def trained(path, model_type, **changes):
    """The logits after some steps, and the checkpoint."""
    run, batch = adapted(path, **changes), batch_of(model_type, PAIRS)
    stepper = Stepper(network := run.network(64), OptimizerSettings())
    before = stepper.summed_nll(batch)
    for _ in range(3):
        stepper.step([batch], [1], 1e-2)
    assert stepper.summed_nll(batch) < before
    run.save(Path("saved"), network)
    return network(batch).logits.numpy(), Path("saved")


@pytest.mark.parametrize("rank", [None, 0])
@pytest.mark.parametrize("model_type", ["llama", "qwen2", "pegasus", "mt5"])
def test_a_checkpoint_holds_what_was_trained_under_the_names_of_transformers(model_type, rank):
    logits, saved = trained(SAVED / model_type, model_type, lora_rank=rank)
    np.testing.assert_allclose(opened(saved).load()(batch_of(model_type, PAIRS)).logits.numpy(), logits, atol=1e-4)
    base = {name for name in opened(SAVED / model_type).read_weights() if "embed_positions" not in name}
    if rank == 0:
        assert load_file(saved / "model.safetensors").keys() == base
        assert json.loads((saved / "config.json").read_text())["dtype"] == "float32"
    else:
        assert sorted(file.name for file in saved.iterdir()) == ["adapter_config.json", "adapter_model.safetensors"]
        config = json.loads((saved / "adapter_config.json").read_text())
        assert {f"{layer}.weight" for layer in config["target_modules"]} < base
        assert (config["r"], config["lora_alpha"], config["base_model_name_or_path"]) == (
            16,
            32,
            str(SAVED / model_type),
        )


def test_an_adapter_that_is_trained_on_keeps_the_names_and_the_scale_of_peft():
    logits, saved = trained(copy_adapter("t5", Path("adapter")), "t5")
    ours, theirs = (load_file(path / "adapter_model.safetensors") for path in (saved, Path("adapter")))
    assert {name: x.shape for name, x in ours.items()} == {name: x.shape for name, x in theirs.items()}
    np.testing.assert_allclose(opened(saved).load()(batch_of("t5", PAIRS)).logits.numpy(), logits, atol=1e-4)
    with pytest.raises(UserError, match="--lora_rank 4 is not this adapter's rank, 2"):
        adapted(saved, lora_rank=4)


def test_a_changed_or_missing_base_is_named():
    base = copy_of("qwen2")
    trained(base, "qwen2")
    weights = {name: array.astype("float32") for name, array in opened(base).read_weights().items()}
    save_file(weights, base / "model.safetensors")
    opened("saved").load()  # the same numbers, stored otherwise
    save_file(weights | {"model.norm.weight": weights["model.norm.weight"] * 1.01}, base / "model.safetensors")
    with pytest.raises(UserError, match=r"trained on other weights than .*qwen2 now holds"):
        opened("saved").load()
    shutil.rmtree(base)
    with pytest.raises(UserError, match=r"an adapter of .*qwen2\. There is no folder.*\n.*base_model_name_or_path"):
        opened("saved")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"use_dora": True}, "sets use_dora to True, which is not implemented"),
        ({"modules_to_save": ["lm_head"]}, "sets modules_to_save"),
        ({"peft_type": "IA3"}, "sets peft_type to IA3"),
        ({"init_lora_weights": "pissa"}, "sets init_lora_weights to pissa"),
        ({"r": 0}, "needs a base_model_name_or_path, an r"),
        ({"base_model_name_or_path": str(SAVED / "qwen2")}, "does not fit"),
        ({"base_model_name_or_path": str(SAVED / "bart")}, "only adapters of the dense layers"),
        ({"base_model_name_or_path": "adapter"}, "holds no model"),
    ],
)
def test_an_adapter_that_cannot_be_run_says_why(changes, message):
    edit_json(copy_adapter("qwen3", Path("adapter")) / "adapter_config.json", **changes)
    with pytest.raises(UserError, match=message):
        opened("adapter").load()


@pytest.mark.parametrize(
    ("model_type", "changes", "message"),
    [
        ("qwen2", {"rope_scaling": {"type": "yarn", "factor": 4}}, "rope_type is 'yarn'. That is not implemented"),
        ("qwen2", {"use_sliding_window": True}, "use_sliding_window is True"),
        ("qwen3", {"partial_rotary_factor": 0.5}, "partial_rotary_factor is 0.5"),
        ("qwen3", {"quantization_config": {"quant_method": "fp8"}}, "quantization_config"),
        ("qwen3", {"model_type": "qwen3_moe"}, "family qwen3_moe are not supported"),
        ("llama", {"hidden_act": "gelu"}, "hidden_act is 'gelu'"),
        ("llama", {"num_key_value_heads": 3}, "must divide"),
        ("bart", {"decoder_attention_heads": 2}, "decoder_attention_heads"),
        ("t5", {"feed_forward_proj": "gated-mish"}, "is 'mish'"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(model_type, changes, message):
    with pytest.raises(UserError, match=message):
        opened(copy_of(model_type, **changes))


def test_a_missing_shard_is_named():
    (copy_of("llama") / "model-00001-of-00002.safetensors").unlink()
    with pytest.raises(UserError, match="lacks model-00001-of-00002"):
        opened("llama").load()


@pytest.mark.parametrize(
    ("model_type", "given", "flag"),
    [
        ("llama", {"copy_head": True}, "--copy_head"),
        ("llama", {"long_source": "windows"}, "--long_source"),
        ("bart", {"extend_vocab": True}, "--extend_vocab"),
        ("bart", {"tasks": ["title"]}, "--tasks"),
        ("t5", {"use_amp": True}, "--amp_dtype bf16"),
    ],
)
def test_a_flag_that_a_family_cannot_honour_is_named(model_type, given, flag):
    folder = opened(SAVED / model_type)
    folder.refuse({"copy_head": False, "long_source": "truncate", "pad_vocab_to_multiple_of": 1, "lora_rank": 4})
    with pytest.raises(UserError, match=flag):
        folder.refuse(given)


@pytest.mark.models
@pytest.mark.parametrize(
    "name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base", "facebook/bart-large-cnn"]
)
def test_real_weights_give_the_logits_of_transformers(name):
    expected, folder = json.loads((SAVED / "real.json").read_text())[name], ModelFolder.open(name)
    with paddle.no_grad():
        logits = folder.load()(batch_of(folder.model_type, [(expected["source"], expected["target"])])).logits.numpy()
    np.testing.assert_allclose(np.take_along_axis(logits, np.array(expected["ids"]), 1), expected["logits"], atol=1e-3)
    assert logits.argmax(1).tolist() == [ids[0] for ids in expected["ids"]]
