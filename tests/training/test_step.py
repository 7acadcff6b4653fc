import math

import numpy as np
import pytest

from tests.stock import load_stock, paddlenlp
from tests.tiny import make_stock_folder, paddle
from tests.training.steps import ROWS, assert_close, batch_of, gradients, network_of
from unimo_sum.batching.batch import Batch
from unimo_sum.model import attention, ops
from unimo_sum.model.families.unimo.config import UnimoConfig
from unimo_sum.settings import BatchSettings, OptimizerSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.training.optimizer import STEPS_BEFORE_RESCALING, Optimizer, learning_rate
from unimo_sum.training.step import Stepper
from unimo_sum.utils import batchify_fn, convert_example

F = paddle.nn.functional


def stock_loss(model, tokenizer, rows):
    *inputs, labels = map(paddle.to_tensor, batchify_fn([convert_example(row, tokenizer) for row in rows], 0, "train"))
    logits = model(*inputs)
    return F.cross_entropy(logits, F.label_smooth(F.one_hot(labels, logits.shape[-1])), soft_label=True)


def stock_parameters(model):
    """The tied table goes by two names."""
    embeddings = "unimo.embeddings.word_embeddings.weight"
    return {embeddings if "decoder_weight" in name else name: value for name, value in model.named_parameters()}


def weights(parameters):
    return {name: parameter.numpy() for name, parameter in dict(parameters).items()}


@pytest.mark.parametrize(("activation", "norm_first"), [("relu", False), ("gelu", False), ("gelu", True)])
def test_loss_and_gradients_are_stocks(tmp_path, activation, norm_first):
    folder = make_stock_folder(tmp_path, hidden_act=activation, normalize_before=norm_first)
    model, tokenizer = load_stock(folder)
    loss = stock_loss(model, tokenizer, ROWS)
    loss.backward()
    expected = {name: parameter.grad.numpy() for name, parameter in stock_parameters(model).items()}
    assert_close(gradients(folder), expected | {"loss": loss.numpy()})


def test_steps_are_those_of_the_stock_recipe(stock_folder):
    model, tokenizer = load_stock(stock_folder)
    schedule, clip = paddlenlp().LinearDecayWithWarmup(1e-2, 6, 0.4), paddle.nn.ClipGradByGlobalNorm(1.0)
    decayed = [p.name for name, p in model.named_parameters() if not any(part in name for part in ("bias", "norm"))]
    adamw = paddle.optimizer.AdamW(
        schedule, 0.9, 0.98, 1e-6, model.parameters(), 0.5, apply_decay_param_fun=decayed.__contains__, grad_clip=clip
    )
    settings = OptimizerSettings(learning_rate=1e-2, warmup_proportion=0.4, weight_decay=0.5)
    network = network_of(stock_folder)
    stepper = Stepper(network, settings)
    for step in range(6):
        rows, rate = ROWS[step : step + 2], learning_rate(settings, step, 6)
        assert rate == pytest.approx(adamw.get_lr())
        loss = stock_loss(model, tokenizer, rows)
        loss.backward()
        adamw.step()
        schedule.step()
        adamw.clear_grad()
        assert stepper.step([batch_of(stock_folder, rows)], [1], rate).loss == pytest.approx(loss.item(), abs=1e-3)
    assert_close(weights(network.named_parameters()), weights(stock_parameters(model)), 5e-4)


def test_copy_loss_is_the_mixture_written_out(copying_folder):
    rows = [*ROWS[:3], {"content": "鑫犇公司今天贯通隧道", "title": "犇公司贯通龘"}]
    tokenizer, network = Tokenizer.from_pretrained(copying_folder), network_of(copying_folder)
    assert list(tokenizer.encode("鑫犇龘").ids) == [tokenizer.unk_token_id] * 3
    losses = []
    for row in rows:
        logits, shares = (x.numpy().astype(float) for x in network(batch_of(copying_folder, [row], True))[:2])
        example = convert_example(row, tokenizer)
        source = example["input_ids"][: example["token_type_ids"].index(1)]
        for step, label in enumerate(example["labels"]):
            vocabulary = np.exp(logits[step]) / np.exp(logits[step]).sum()
            generated, places = shares[step, -1] * vocabulary[label], [i for i, x in enumerate(source) if x == label]
            if label == tokenizer.unk_token_id:  # one character is one token in that row
                places = [1 + i for i, x in enumerate(row["content"]) if x == row["title"][step]]
                generated *= not places
            chance = generated + shares[step, places].sum()
            losses.append(-0.9 * math.log(chance) - 0.1 * generated / chance * np.log(vocabulary).mean())
    assert gradients(copying_folder, [rows])["loss"] == pytest.approx(np.mean(losses), rel=1e-4)


@pytest.mark.parametrize(
    "layout",
    [
        {"parts": [ROWS[:1], ROWS[1:5], [], ROWS[5:]]},
        {"packing": True},
        {"padding_side": "right", "pad_to_multiple_of": 16},
        {"pad_to_max_length": True, "packing": True, "padding_side": "right"},
        {"pad_to_max_length": True},
        {"recompute": True},
        {"threads": 2},
        {"threads": 3, "packing": True, "recompute": True},
        {"threads": 4, "parts": [ROWS[:1], ROWS[1:4], [], ROWS[4:]]},
    ],
    ids=lambda layout: "+".join(layout),
)
@pytest.mark.parametrize("model", ["copying_folder", "slot_folder"])
def test_layout_changes_nothing(model, layout, request):
    folder = request.getfixturevalue(model)
    assert_close(gradients(folder, **layout), gradients(folder))


def test_bias_loss_is_the_cross_entropy_of_the_biased_logits(slot_folder):
    network, batch = network_of(slot_folder), batch_of(slot_folder, ROWS[:1], True, "mask_slot")
    logits, weights = (x.numpy().astype(float) for x in network(batch)[:2])
    losses = []
    for own, by_place, label in zip(logits, weights, batch.labels, strict=True):
        copied = np.bincount(batch.input_ids[0, : len(by_place) - 1], by_place[:-1], len(own))
        biased = own + np.log1p(copied / by_place[-1])
        log_sum = np.log(np.exp(biased).sum())
        losses.append(0.9 * (log_sum - biased[label]) + 0.1 * (log_sum - own.mean()))
    assert gradients(slot_folder, [ROWS[:1]])["loss"] == pytest.approx(np.mean(losses), rel=1e-4)


@pytest.mark.parametrize("frozen", [{}, {"freeze_embeddings": True}, {"freeze_layers": 1}])
def test_recomputing_drops_out_the_same(stock_folder, frozen):
    expected = gradients(stock_folder, [ROWS[:3], ROWS[3:]], dropout=0.3, **frozen)
    assert_close(gradients(stock_folder, [ROWS[:3], ROWS[3:]], dropout=0.3, recompute=True, **frozen), expected)
    assert abs(expected["loss"] - gradients(stock_folder)["loss"]) > 1e-3


def test_lanes_follow_the_weights_and_give_the_same_bits_every_time(copying_folder):
    def trained(threads, dropout):
        network = network_of(copying_folder, dropout=dropout, freeze_embeddings=True)
        stepper, batch = (
            Stepper(network, OptimizerSettings(epsilon=1e-3), threads),
            batch_of(copying_folder, ROWS, True),
        )
        for seed in range(10):
            stepper.step([batch], [1], 1e-3, seed=seed)
        return weights(network.named_parameters())

    assert_close(trained(4, 0), trained(1, 0))
    assert_close(trained(4, 0.3), trained(4, 0.3), 0)


@pytest.mark.parametrize("generation", [9, 10])
@pytest.mark.parametrize("layout", [{}, {"packing": True}, {"pad_to_max_length": True, "padding_side": "right"}])
def test_the_attention_of_a_gpu_gives_the_same(copying_folder, monkeypatch, layout, generation):
    expected = gradients(copying_folder)
    monkeypatch.setattr(attention, "gpu_generation", lambda _: generation)
    monkeypatch.delattr(*((attention, "plain_attention") if generation == 9 else (F, "scaled_dot_product_attention")))
    monkeypatch.setattr(ops, "on_cpu", lambda: False)
    assert_close(gradients(copying_folder, **layout), expected)


@pytest.mark.parametrize("on_cpu", [True, False])
def test_the_network_obeys_a_hand_made_mask_as_stock_does(stock_folder, monkeypatch, on_cpu):
    monkeypatch.setattr(ops, "on_cpu", lambda: on_cpu)
    (model, tokenizer), random = load_stock(stock_folder), np.random.default_rng(0)
    examples = [convert_example(row, tokenizer) for row in ROWS]
    for example in examples:
        size = example["seq_len"]
        seen = (random.random((size, size)) < 0.4) | np.eye(size, dtype=bool)
        example["attention_mask"] = np.where(seen, random.normal(size=(size, size)), -1e4).astype("float32")
        example["position_ids"] = random.integers(0, 99, size).tolist()
        example["masked_positions"] = sorted(random.choice(size, len(example["labels"]), replace=False))
    expected = model(*map(paddle.to_tensor, batchify_fn(examples, 0, "train")[:-1])).numpy()
    batch = Batch.of(batchify_fn(examples, 0, "train", settings=BatchSettings()))
    np.testing.assert_allclose(network_of(stock_folder)(batch)[0].numpy(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("generation", "dtype", "dropout", "is_fused"),
    [(8, "float32", 0, True), (8, "float32", 0.1, False), (7, "float64", 0.1, False), (8, "float64", 0.1, True)],
)
def test_attention_drops_out_in_the_fused_kernel_only_where_that_is_safe(
    monkeypatch, generation, dtype, dropout, is_fused
):
    """float64 stands for half precision, which a CPU cannot run."""
    monkeypatch.setattr(attention, "gpu_generation", lambda _: generation)
    monkeypatch.delattr(*((attention, "plain_attention") if is_fused else (F, "scaled_dot_product_attention")))
    attend, x = attention.PaddedAttention.of([np.zeros((5, 5))], UnimoConfig(), dropout), paddle.ones([5, 768], dtype)
    assert attend(x, x, x).mean().item() == pytest.approx(1, abs=0.2)


@pytest.mark.gpu
@pytest.mark.parametrize("amp", [{}, {"use_amp": True, "scale_loss": 128}])
def test_a_gpu_has_finite_gradients_under_dropout(copying_folder, amp):
    """The rows' lengths leave partial blocks of queries, where the memory-efficient kernel can give NaN."""
    paddle.set_device("gpu")
    found = gradients(copying_folder, dropout=0.1, **amp)
    paddle.set_device("cpu")
    assert all(np.isfinite(array).all() for array in found.values())


def test_a_bias_learns_beside_a_frozen_weight():
    x, weight, bias = paddle.randn([5, 4]), paddle.randn([4, 3]), paddle.zeros([3])
    bias.stop_gradient = False
    (ops.linear(x, weight, bias) ** 2).sum().backward()
    np.testing.assert_allclose(bias.grad.numpy(), 2 * (x.numpy() @ weight.numpy()).sum(0), atol=1e-5)


def test_packed_examples_do_not_see_each_other(stock_folder):
    network, changed = network_of(stock_folder), ROWS[0] | {"content": ROWS[0]["content"][::-1]}
    batches = [batch_of(stock_folder, [ROWS[1], row], packing=True) for row in (ROWS[0], changed)]
    assert batches[0].input_ids.shape[0] == 1
    before, after = (network(batch)[0].numpy() for batch in batches)
    own = len(ROWS[1]["title"]) + 1
    np.testing.assert_allclose(before[:own], after[:own], atol=1e-6)
    assert np.abs(before[own:] - after[own:]).max() > 1e-2


@pytest.mark.parametrize(
    ("flags", "frozen"),
    [
        ({"freeze_layers": 1}, ("unimo.encoder.layers.0",)),
        ({"freeze_embeddings": True}, ("unimo.embeddings", "unimo.encoder_norm")),
        ({"freeze_embeddings": True, "freeze_layers": 2}, ("unimo",)),
    ],
)
def test_only_frozen_parameters_stay(copying_folder, flags, frozen):
    network = network_of(copying_folder, **flags)
    before = weights(network.named_parameters())
    Stepper(network, OptimizerSettings()).step([batch_of(copying_folder, ROWS, True)], [1], 1e-2)
    still = {name for name, array in weights(network.named_parameters()).items() if (array == before[name]).all()}
    assert still == {name for name in before if name.startswith(frozen)}


@pytest.mark.parametrize(
    ("name", "ratio"),
    [
        ("copy_head.vocabulary.bias", 3),
        ("lm_head.transform.bias", 1),
        ("unimo.encoder.layers.1.linear2.bias", 1),
        ("unimo.encoder.layers.0.linear2.bias", 0.5),
        ("unimo.encoder_norm.bias", 0.25),
    ],
)
def test_each_part_learns_at_its_own_rate(copying_folder, name, ratio):
    """Adam's first step moves a weight by the learning rate, whatever its gradient."""
    network = network_of(copying_folder)
    before = weights(network.named_parameters())[name]
    stepper = Stepper(network, OptimizerSettings(layer_lr_decay=0.5, copy_head_lr_ratio=3, epsilon=1e-12))
    stepper.step([batch_of(copying_folder, ROWS, True)], [1], 1e-2)
    assert np.abs(weights(network.named_parameters())[name] - before).max() == pytest.approx(ratio * 1e-2, rel=1e-3)


def test_loss_scale_halves_on_overflow_grows_back_and_is_saved(stock_folder):
    networks = [network_of(stock_folder) for _ in range(2)]
    plain, scaled = (Stepper(network, OptimizerSettings()) for network in networks)
    batches, optimizer = [batch_of(stock_folder, ROWS)], scaled.optimizer
    optimizer.scales_loss, optimizer.loss_scale = True, 2.0**100
    assert not scaled.step(batches, [1], 1e-2).diverged
    assert optimizer.loss_scale == 2.0**99
    optimizer.loss_scale, optimizer.steps_at_scale = 1024.0, STEPS_BEFORE_RESCALING - 1
    for stepper in (plain, scaled, plain, scaled):
        stepper.step(batches, [1], 1e-2)
    assert_close(*(weights(network.named_parameters()) for network in networks))

    resumed = Optimizer(network_of(stock_folder), OptimizerSettings())
    resumed.restore(optimizer.state())
    assert (resumed.loss_scale, resumed.steps_at_scale) == (2048, 1)
    assert_close(resumed.state(), optimizer.state(), 0)  # as when the step before a save overflows


@pytest.mark.gpu
@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [(None, 2e-3), ("fp16", 2e-2), ("bf16", 1e-1)])
def test_a_gpu_gives_the_gradients_of_a_cpu(copying_folder, precision, tolerance, recompute):
    if precision == "bf16" and not paddle.amp.is_bfloat16_supported("gpu"):
        pytest.skip("needs bf16")
    amp = {"use_amp": True, "amp_dtype": precision, "scale_loss": 128} if precision else {}
    paddle.set_device("cpu")
    expected = gradients(copying_folder)
    paddle.set_device("gpu")
    assert_close(gradients(copying_folder, recompute=recompute, **amp), expected, tolerance)
