"""`--long_source windows`, from training to an export."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import needle
from tests.decoding.drafts import UNGUARDED
from tests.stock import load_stock
from tests.tiny import paddle, short_rows
from tests.training.runs import tensors_of
from tests.training.steps import assert_close
from unimo_sum import Summarizer, train
from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.batching.formats.base import convert_example
from unimo_sum.batching.formats.unimo.cues import copy_features
from unimo_sum.model import attention
from unimo_sum.model.families.unimo.loading import WINDOWS, adapt_network, load_network, save_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.weights import read_arrays
from unimo_sum.settings import BatchSettings, NetworkSettings, OptimizerSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source
from unimo_sum.training.step import Stepper

ROWS = short_rows(6)
TEXTS = [row["content"] for row in ROWS] + ["鱻味馆开业了。" * 3 + "鱻味馆在镇上"]
IN_WINDOWS = {"long_source": "windows", "max_seq_len": 16, "max_dec_len": 5, "min_dec_len": 1}


@pytest.fixture(scope="module", params=["next_token", "mask_slot"])
def folder(request, stock_folder, tmp_path_factory):
    """A model with a copy head and a window embedding, whose weights are all large enough to matter."""
    settings = NetworkSettings(objective=request.param, copy_head=True, dropout=0)
    network, random = (
        adapt_network(ModelFolder.open(str(stock_folder)), settings, 0, 0, 1, True),
        np.random.default_rng(0),
    )
    for parameter in [network.window_embedding.weight, *network.copy_head.parameters()]:
        parameter.set_value(random.normal(0, 0.3, parameter.shape).astype("float32"))
    save_network(path := tmp_path_factory.mktemp("windows"), network, Tokenizer.from_pretrained(stock_folder))
    return path


def naive_probs(network, source, written):
    """The next token's probabilities, from one dense mask that is laid out by hand, with no cache."""
    tokenizer, slots = source.tokenizer, network.config.has_mask_slots
    tokens, places = [], []  # (id, place, window); where the text is
    for number, window in enumerate(source.windows):
        places += range(len(tokens) + 1, len(tokens) + 1 + len(window))
        tokens += [(token, at, number) for at, token in enumerate([1, *(source.ids[i] for i in window), 2])]
    start, known = len(tokens), [min(token, tokenizer.unk_token_id) for token in written]
    first = max(place for _, place, _ in tokens) + 1 if slots else 0
    tokens += [(token, at, 0) for at, token in enumerate([*known, 3] if slots else [1, *known], first)]
    ids, *positions = zip(*tokens, strict=True)
    every = range(len(ids))
    sees = [[k <= q if q >= start else k < start and tokens[k][2] == tokens[q][2] for k in every] for q in every]
    copies = copy_features(source.copy_ids, [*written, 2], tokenizer.vocab_size)
    features = {name: array[-1:] for name, array in copies.items()} | {
        "input_ids": ids,
        "token_type_ids": [int(at >= start) for at in every],
        "position_ids": positions,
        "attention_mask": np.where(sees, 0, -1e4),
        "source_places": [0, *places, start - 1],
        "masked_positions": [len(ids) - 1],
        "labels": [2],
    }
    with paddle.no_grad():
        logits, weights = network(Batch.of(batchify_fn([features], 0, "train", settings=BatchSettings())))[:2]
    odds, weights, unk = np.exp(logits[0].numpy().astype(float)), weights[0].numpy(), tokenizer.unk_token_id
    odds[[0, 1, 3 if slots else unk]] = 0
    odds = np.append(odds, [odds[unk]] * len(source.unknown)) / odds.sum()
    copied = np.bincount(source.copy_ids, weights[:-1], len(odds))
    if slots:
        odds = odds * (weights[-1] + copied) / (weights[-1] + odds @ copied)
        odds[unk] = 0
        return odds
    return odds * weights[-1] + copied


def test_decoding_equals_a_naive_decoder_with_a_dense_mask(folder):
    summarizer = Summarizer.from_pretrained(folder, num_beams=1, length_penalty=0, **IN_WINDOWS | UNGUARDED)
    network, tokenizer = load_network(ModelFolder.open(str(folder))), Tokenizer.from_pretrained(folder)
    end = 2 if network.config.has_mask_slots else 3
    for text, summary in zip(TEXTS[2:], summarizer.summarize(TEXTS[2:]), strict=True):
        source, written, total = read_source(text, tokenizer, IN_WINDOWS["max_seq_len"] - 3, "windows"), [], 0
        while len(written) < 5 and end not in written:
            probs = naive_probs(network, source, written)
            probs[end] *= bool(written)
            written, total = [*written, probs.argmax()], total + np.log(probs.max())
        assert len(source.windows) > 1
        assert (summary.score, summary.truncated) == (pytest.approx(total, abs=1e-3), False)


def examples_of(folder, copy_head=False):
    format = replace(ModelFolder.open(str(folder)).format(), long_source="windows")
    return [convert_example(row, format if copy_head else replace(format, copy_mode=None), 20, 8) for row in ROWS]


def test_stock_computes_the_same_from_the_mask(folder, stock_folder):
    examples = examples_of(folder)
    ids, types, positions, *rest = map(paddle.to_tensor, batchify_fn(examples, 0, "train")[:-1])
    expected = load_stock(stock_folder)[0](ids, types, positions[0], *rest)
    network = adapt_network(ModelFolder.open(str(stock_folder)), NetworkSettings(), 0, 0, 1, windows=True)
    logits, _ = network(Batch.of(batchify_fn(examples, 0, "train", settings=BatchSettings())))
    np.testing.assert_allclose(logits.numpy(), expected.numpy(), atol=1e-4)


def test_blocks_packing_and_lanes_give_the_gradients_of_dense_attention(folder, monkeypatch):
    def gradients(threads, **settings):
        network, shape = load_network(ModelFolder.open(str(folder))), BatchSettings(**settings)
        arrays = batchify_fn(examples_of(folder, copy_head=True), 0, "train", settings=shape, max_seq_len=60)
        Stepper(network, OptimizerSettings(), threads).backward([Batch.of(arrays)], [1])
        return {name: parameter.grad.numpy() for name, parameter in network.named_parameters()}

    ours = gradients(2, packing=True, pad_to_max_length=True)
    monkeypatch.setattr(attention.ops, "on_cpu", lambda: False)  # a GPU's attention takes the mask whole
    assert_close(ours, gradients(1), 1e-4)
    assert ours[WINDOWS].any()


def test_a_source_of_one_window_gives_what_it_gave(folder):
    summarizer = Summarizer.from_pretrained(folder, max_dec_len=5)
    assert summarizer.summarize(TEXTS, long_source="windows") == summarizer.summarize(TEXTS)


def test_rows_of_one_window_train_what_they_trained(base_folder):
    settings = {"model_name_or_path": base_folder, "max_steps": 3, "batch_size": 4, "do_eval": False, "copy_head": True}
    cut, whole = (
        read_arrays(ModelFolder.open(run.best_model).path / "model.safetensors")
        for run in (train(ROWS, save_dir=way, long_source=way, **settings) for way in ("truncate", "windows"))
    )
    assert not whole.pop(WINDOWS).any()
    assert_close(whole, cut, 0)


def test_a_run_resumes_and_goes_on_without_windows(base_folder, tmp_path):
    settings = {"model_name_or_path": base_folder, "max_steps": 2, "save_steps": 1, "batch_size": 3, "do_eval": False}
    settings |= IN_WINDOWS | {"max_target_len": 8, "copy_head": True, "freeze_embeddings": True}
    rows = [row | {"content": row["content"] * 4 + "鱻", "title": "鱻" + row["title"]} for row in ROWS]
    whole = tensors_of(train(rows, **settings).best_model)
    unbroken = (tmp_path / "checkpoints/model_2").rename("unbroken")
    assert tensors_of(train(rows, resume=True, **settings).best_model) == whole
    assert read_arrays(unbroken / "model.safetensors")[WINDOWS].any()
    train(rows, **settings | {"model_name_or_path": unbroken, "long_source": "truncate", "save_dir": "cut"})


@pytest.mark.parametrize("folder", ["mask_slot"], indirect=True)
def test_an_export_reads_windows_as_its_checkpoint_does(folder):
    summarizer = Summarizer.from_pretrained(folder, num_beams=2, **IN_WINDOWS)
    comparison = summarizer.export("export", texts=TEXTS)
    assert (comparison.same, comparison.score_gap) == (len(TEXTS), pytest.approx(0, abs=1e-3))
    assert all(each.truncated for each in Summarizer.from_pretrained("export").summarize(TEXTS, long_source="truncate"))


def test_an_answer_is_found_anywhere_in_more_windows_than_training_saw(tmp_path):
    model = needle.train(tmp_path, steps=110, windows=[1, 2, 3], sentences_each=1, threads=1)
    assert needle.share_found(model, needle.made_up_rows(20, [30], 1, seed=1)) >= 0.9
