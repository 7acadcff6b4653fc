import codecs
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.decoding.drafts import hypotheses
from tests.stock import load_stock, stock_generate
from tests.tiny import SAVED, paddle, short_rows
from unimo_sum import Summarizer
from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.batching.formats.base import convert_example
from unimo_sum.batching.formats.unimo.cues import copy_features
from unimo_sum.model.families.unimo.loading import load_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import BatchSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import lay_out
from unimo_sum.text.tokenizer.source import read_source

ROWS = short_rows(12)
TEXTS = [row["content"] for row in ROWS]


def stock_hypotheses(folder, **settings):
    model, tokenizer = load_stock(folder)
    arrays = batchify_fn([convert_example(row, tokenizer, mode="test") for row in ROWS], 0, "test")
    ids, scores = stock_generate(model, arrays, **settings)
    return [tuple(row[: row.index(3)] if 3 in row else row) for row in ids.tolist()], scores.flatten().tolist()


@pytest.mark.parametrize(("beams", "shortest", "longest", "penalty"), [(4, 3, 12, 1.2), (2, 0, 6, 0.0), (6, 1, 9, 0.7)])
def test_beam_search_gives_stock_hypotheses_and_scores(stock_folder, beams, shortest, longest, penalty):
    common = {"decode_strategy": "beam_search", "num_beams": beams, "length_penalty": penalty}
    ids, scores = stock_hypotheses(
        stock_folder, num_return_sequences=beams, min_new_tokens=shortest, max_new_tokens=longest, **common
    )
    found = hypotheses(stock_folder, TEXTS, min_dec_len=shortest, max_dec_len=longest, **common)
    ours = [hypothesis for source in found for hypothesis in source[:beams]]
    assert [hypothesis.tokens for hypothesis in ours] == ids
    assert [hypothesis.score for hypothesis in ours] == pytest.approx(scores, abs=1e-3)
    assert [hypothesis.finished for hypothesis in ours] == [len(row) < longest for row in ids]
    assert len(set(map(len, ids))) > 1, "the model must end summaries at different steps for this to test much"


def test_greedy_search_gives_stock_tokens(stock_folder):
    ids, _ = stock_hypotheses(stock_folder, decode_strategy="greedy_search", min_new_tokens=3, max_new_tokens=20)
    found = hypotheses(stock_folder, TEXTS, decode_strategy="greedy_search")
    assert [source[0].tokens for source in found] == ids


def next_chances(network, source, written):
    """The whole distribution, from the training forward over the whole sequence: no cache and no top-k."""
    tokenizer = source.tokenizer
    inputs = [token if token < tokenizer.vocab_size else tokenizer.unk_token_id for token in written]
    if network.config.has_mask_slots:
        return slot_probs(network, source, written, inputs)
    features = lay_out(source.ids, [1, *inputs, 3])
    features |= copy_features(source.copy_ids, [*written, 3], tokenizer.vocab_size)
    with paddle.no_grad():
        logits, shares = network(Batch.of(batchify_fn([features], 0, "train", settings=BatchSettings())))[:2]
    chances = np.exp(logits[-1].numpy().astype(float))
    chances[tokenizer.never_generated] = 0
    chances = np.pad(chances / chances.sum(), (0, len(source.unknown)))
    if network.config.copy_head:
        chances *= shares[-1, -1].item()
        np.add.at(chances, source.copy_ids, shares[-1, :-1].numpy())
    return chances


def slot_probs(network, source, written, inputs):
    """From the source, what was written and one [MASK], laid out by hand."""
    tokenizer, start, size = source.tokenizer, len(source.ids), len(source.ids) + len(inputs) + 1
    mask = [[0 if key < start or key <= query else -1e4 for key in range(size)] for query in range(size)]
    copies = copy_features(source.copy_ids, [*written, 2], tokenizer.vocab_size)
    features = {name: array[-1:] for name, array in copies.items()} | {
        "input_ids": [*source.ids, *inputs, 3],
        "token_type_ids": [int(place >= start) for place in range(size)],
        "position_ids": list(range(size)),
        "attention_mask": mask,
        "masked_positions": [size - 1],
        "labels": [2],
    }
    with paddle.no_grad():
        logits, weights = network(Batch.of(batchify_fn([features], 0, "train", settings=BatchSettings())))[:2]
    odds, weights = np.exp(logits[0].numpy().astype(float)), weights[0].numpy()
    odds = np.append(odds, [odds[tokenizer.unk_token_id]] * len(source.unknown))
    odds[[0, 1, 3]] = 0
    odds *= weights[-1] + np.bincount(source.copy_ids, weights[:-1], len(odds))
    total = odds.sum() - len(source.unknown) * odds[tokenizer.unk_token_id]  # [UNK]'s own share counts once
    odds[tokenizer.unk_token_id] = 0
    return odds / total


def test_training_predicts_from_slots_as_decoding_does(slot_folder):
    network, tokenizer = load_network(ModelFolder.open(str(slot_folder))), Tokenizer.from_pretrained(slot_folder)
    example = convert_example(ROWS[3], ModelFolder.open(str(slot_folder)).format())
    source, title = read_source(TEXTS[3], tokenizer, 500).ids, tokenizer.tokenize(ROWS[3]["title"])
    assert example["labels"] == [*title, 2]
    model, _ = load_stock(slot_folder)
    together = model(*map(paddle.to_tensor, batchify_fn([example], 0, "train")[:-1])).numpy()
    for step, logits in enumerate(together):
        alone = lay_out(source, [*title[:step], 3], continuous=True) | {"masked_positions": [len(source) + step]}
        expected = model(*map(paddle.to_tensor, batchify_fn([alone], 0, "train")[:-1])).numpy()[0]
        np.testing.assert_allclose(logits, expected, atol=1e-4)
    assert network.config.copies_by_bias


def appended_chances(network, format, text, written):
    """For any format that feeds one token a step: its prompt with the tokens after it, each seeing all before."""
    prompt = convert_example({"content": text}, format, format.defaults["max_seq_len"], 8, "test")
    start, size = len(prompt["input_ids"]), len(prompt["input_ids"]) + len(written)
    mask = np.where(np.tri(size, dtype=bool), 0, -1e4)
    mask[:start, :start] = batchify_fn([prompt], 0, "test")[3][0, 0]
    features = {
        "input_ids": [*prompt["input_ids"], *written],
        "token_type_ids": prompt["token_type_ids"] + [1] * len(written),
        "position_ids": prompt["position_ids"] + [prompt["position_ids"][-1] + 1 + at for at in range(len(written))],
        "attention_mask": mask,
        "masked_positions": [size - 1],
        "labels": [0],
    }
    with paddle.no_grad():
        logits = network(Batch.of(batchify_fn([features], 0, "train", settings=BatchSettings()))).logits
    chances = np.exp(logits[0].numpy().astype(float))
    chances[format.banned_ids(len(chances))] = 0
    chances /= chances.sum()
    for stop in format.stop_ids[1:]:
        chances[format.stop_ids[0]], chances[stop] = chances[format.stop_ids[0]] + chances[stop], 0
    for token in np.flatnonzero(chances):  # only what can be read as text
        spelt = b"".join(format.codec.piece(each, "") for each in (*written, token))
        try:
            codecs.utf_8_decode(spelt, "strict", token in format.stop_ids)
        except UnicodeDecodeError:
            chances[token] = 0
    return chances


def naive_beam_search(chances_after, end, divisor_of, width, shortest, longest, forced=()):
    beams, ended = [(0.0, forced)], []
    for length in range(len(forced), longest):
        options = []
        for total, written in beams:
            chances = chances_after(written)
            chances[end] *= length >= shortest
            options += [(total + np.log(chances[token]), (*written, token)) for token in np.flatnonzero(chances)]
        options.sort(reverse=True)
        divisor = divisor_of(length)
        ended += [(total / divisor, written[:-1]) for total, written in options[:width] if written[-1] == end]
        ended = sorted(ended, reverse=True)[:width]
        if len(ended) == width and ended[-1][0] >= options[0][0] / divisor:
            return ended
        beams = [option for option in options if option[1][-1] != end][:width]
    return sorted(ended + [(total / divisor_of(longest), written) for total, written in beams], reverse=True)


def assert_equal(found, expected):
    scores, tokens = zip(*expected, strict=True)
    assert tuple(hypothesis.tokens for hypothesis in found) == tokens
    assert [hypothesis.score for hypothesis in found] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize("model", ["stock_folder", "copying_folder", "slot_folder"])
def test_cached_search_equals_a_cache_free_one(model, request):
    folder = request.getfixturevalue(model)
    network, tokenizer = load_network(ModelFolder.open(str(folder))), Tokenizer.from_pretrained(folder)
    texts, end = [*TEXTS[:3], "鱻味馆“开业”了，鱻味馆在镇上"], 2 if network.config.has_mask_slots else 3
    for text, ours in zip(texts, hypotheses(folder, texts, 3, num_beams=3, max_dec_len=10), strict=True):
        chances = partial(next_chances, network, read_source(text, tokenizer, 500))
        assert_equal(ours, naive_beam_search(chances, end, lambda length: ((length + 5) / 6) ** 1.2, 3, 3, 10))


@pytest.mark.parametrize("model_type", ["qwen3", "ernie4_5", "bart", "t5"])
def test_so_it_does_for_the_other_families(model_type):
    folder, texts = ModelFolder.open(str(SAVED / model_type)), ["The ferry is back.", "Rain.", "鹭洲渡轮今日复航"]
    network, format = folder.load(), folder.format()
    for text, ours in zip(texts, hypotheses(folder.path, texts, 2, num_beams=2, max_dec_len=6), strict=True):
        chances, forced = partial(appended_chances, network, format, text), getattr(format, "forced", ())
        assert_equal(ours, naive_beam_search(chances, format.stop_ids[0], lambda n: (n + 1) ** 1.2, 2, 3, 6, forced))


@pytest.mark.parametrize("guarded", [False, True])
def test_bart_repeats_its_opening_mark_only_without_guards(guarded):
    folder = Path(shutil.copytree(SAVED / "bart", "bart"))
    (mark,), weights = ModelFolder.open(str(folder)).format().forced, load_file(folder / "model.safetensors")
    weights["final_logits_bias"][0, mark] = 30
    save_file(weights, folder / "model.safetensors")
    best = hypotheses(folder, ["The ferry is back."], num_beams=2, max_dec_len=5, close_brackets=guarded)[0][0]
    assert best.tokens.count(mark) == (1 if guarded else 5)


def test_the_cache_grows_when_beams_stay_apart(stock_folder):
    """Samples share no tokens, so they need more slots than are first set aside."""
    settings = {"decode_strategy": "sampling", "num_return_sequences": 5, "min_dec_len": 24, "max_dec_len": 24}
    network, tokenizer = load_network(ModelFolder.open(str(stock_folder))), Tokenizer.from_pretrained(stock_folder)
    source = read_source(TEXTS[0], tokenizer, 500)
    sample = hypotheses(stock_folder, TEXTS[:2], **settings)[0][-1]
    logs = [np.log(next_chances(network, source, sample.tokens[:at])[token]) for at, token in enumerate(sample.tokens)]
    assert sample.score == pytest.approx(np.mean(logs), abs=1e-4)


@pytest.mark.parametrize("cut", [{}, {"top_k": 3}, {"top_p": 0.3}, {"temperature": 0.4}])
def test_samples_follow_the_distribution(copying_folder, cut):
    network, tokenizer = load_network(ModelFolder.open(str(copying_folder))), Tokenizer.from_pretrained(copying_folder)
    chances = next_chances(network, read_source(TEXTS[0], tokenizer, 500), ()) ** (1 / cut.get("temperature", 1))
    chances[3] = 0
    order = np.argsort(-chances)
    kept = cut.get("top_k") or np.searchsorted(chances[order].cumsum() / chances.sum(), cut.get("top_p", 1)) + 1
    chances[order[kept:]] = 0
    settings = {"decode_strategy": "sampling", "num_return_sequences": 128, "max_dec_len": 1, **cut}
    runs = [hypotheses(copying_folder, TEXTS[:1], seed=seed, **settings)[0] for seed in range(8)]
    drawn = np.bincount([sample.tokens[0] for run in runs for sample in run], minlength=len(chances))
    assert not drawn[chances == 0].any()
    assert np.abs(drawn / drawn.sum() - chances / chances.sum()).max() < 0.05


@pytest.mark.parametrize(
    "settings", [{}, {"num_candidates": 2}, {"decode_strategy": "sampling", "top_p": 0.9, "num_return_sequences": 2}]
)
@pytest.mark.parametrize("model", ["stock_folder", "copying_folder", "slot_folder", "llama", "t5"])
def test_a_summary_does_not_depend_on_its_batch(model, settings, request):
    folder = SAVED / model if (SAVED / model).is_dir() else request.getfixturevalue(model)
    summarizer = Summarizer.from_pretrained(folder, max_dec_len=10, **settings)
    alone = [summary.text for summary in summarizer.summarize(TEXTS, batch_size=1)]
    assert len(set(alone)) > 1
    assert [summary.text for summary in summarizer.summarize(TEXTS, batch_size=3)] == alone
    assert [summary.text for summary in summarizer.summarize(TEXTS[::-1], batch_size=16)] == alone[::-1]


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_lanes_change_no_summary(copying_folder, threads):
    one, many = (Summarizer.from_pretrained(copying_folder, threads=count) for count in (1, threads))
    assert [each.text for each in many.summarize(TEXTS, batch_size=2)] == [each.text for each in one.summarize(TEXTS)]
