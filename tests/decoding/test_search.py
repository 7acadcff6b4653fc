from dataclasses import replace

import numpy as np
import pytest

from tests.stock import load_stock, stock_generate
from tests.tiny import paddle, short_rows
from unimo_sum import Summarizer
from unimo_sum.batching.batch import Batch
from unimo_sum.batching.cues import copy_features
from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.paddle_backend import PaddleBackend
from unimo_sum.decoding.search import search
from unimo_sum.decoding.strategies import voting_samples
from unimo_sum.model.families.unimo.loading import load_network
from unimo_sum.model.families.unimo.step import banned_ids
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import BatchSettings, DecodingSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import lay_out
from unimo_sum.text.tokenizer.source import read_source
from unimo_sum.utils import batchify_fn, convert_example

ROWS = short_rows(12)
TEXTS = [row["content"] for row in ROWS]


def hypotheses(folder, texts, settings, batch_size=5):
    network, tokenizer = load_network(ModelFolder.open(str(folder))), Tokenizer.from_pretrained(folder)
    sources = [
        convert_example(
            {"content": text}, tokenizer, mode="test", long_source="truncate", objective=network.config.objective
        )
        for text in texts
    ]
    drafts = [Draft(example["source"], settings, network.config) for example in sources]
    found = dict(search(PaddleBackend(network, banned_ids(tokenizer, network.config)), sources, drafts, batch_size))
    return [found[index] for index in range(len(texts))]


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
    found = hypotheses(stock_folder, TEXTS, DecodingSettings(min_dec_len=shortest, max_dec_len=longest, **common))
    ours = [hypothesis for source in found for hypothesis in source[:beams]]
    assert [hypothesis.tokens for hypothesis in ours] == ids
    assert [hypothesis.score for hypothesis in ours] == pytest.approx(scores, abs=1e-3)
    assert [hypothesis.finished for hypothesis in ours] == [len(row) < longest for row in ids]
    assert len(set(map(len, ids))) > 1, "the model must end summaries at different steps for this to test much"


def test_greedy_search_gives_stock_tokens(stock_folder):
    ids, _ = stock_hypotheses(stock_folder, decode_strategy="greedy_search", min_new_tokens=3, max_new_tokens=20)
    found = hypotheses(stock_folder, TEXTS, DecodingSettings(decode_strategy="greedy_search"))
    assert [source[0].tokens for source in found] == ids


def next_chances(network, source, written):
    """The whole distribution, from the training forward over the whole sequence: no cache and no top-k."""
    tokenizer = source.tokenizer
    inputs = [token if token < tokenizer.vocab_size else tokenizer.unk_token_id for token in written]
    if network.config.has_slots:
        return slot_probs(network, source, written, inputs)
    features = lay_out(source.ids, [1, *inputs, 3])
    features |= copy_features(source.copy_ids, [*written, 3], tokenizer.vocab_size)
    with paddle.no_grad():
        logits, shares = network(Batch.of(batchify_fn([features], 0, "train", settings=BatchSettings())))[:2]
    chances = np.exp(logits[-1].numpy().astype(float))
    chances[tokenizer.never_generated] = 0
    chances = np.pad(chances / chances.sum(), (0, len(source.unknown)))
    if shares is not None:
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
    example = convert_example(ROWS[3], tokenizer, long_source="truncate", objective="mask_slot")
    source, title = read_source(TEXTS[3], tokenizer, 500).ids, tokenizer.tokenize(ROWS[3]["title"])
    assert example["labels"] == [*title, 2]
    model, _ = load_stock(slot_folder)
    together = model(*map(paddle.to_tensor, batchify_fn([example], 0, "train")[:-1])).numpy()
    for step, logits in enumerate(together):
        alone = lay_out(source, [*title[:step], 3], continuous=True) | {"masked_positions": [len(source) + step]}
        expected = model(*map(paddle.to_tensor, batchify_fn([alone], 0, "train")[:-1])).numpy()[0]
        np.testing.assert_allclose(logits, expected, atol=1e-4)
    assert network.config.copies_by_bias


def naive_beam_search(network, source, width, shortest, longest):
    beams, ended, end = [(0.0, ())], [], 2 if network.config.has_slots else 3
    for length in range(longest):
        options = []
        for total, written in beams:
            chances = next_chances(network, source, written)
            chances[end] *= length >= shortest
            options += [(total + np.log(chances[token]), (*written, token)) for token in np.flatnonzero(chances)]
        options.sort(reverse=True)
        divisor = ((length + 5) / 6) ** 1.2
        ended += [(total / divisor, written[:-1]) for total, written in options[:width] if written[-1] == end]
        ended = sorted(ended, reverse=True)[:width]
        if len(ended) == width and ended[-1][0] >= options[0][0] / divisor:
            return ended
        beams = [option for option in options if option[1][-1] != end][:width]
    return sorted(ended + [(total / ((longest + 5) / 6) ** 1.2, written) for total, written in beams], reverse=True)


@pytest.mark.parametrize("model", ["stock_folder", "copying_folder", "slot_folder"])
def test_cached_search_equals_a_cache_free_one(model, request):
    folder = request.getfixturevalue(model)
    network, tokenizer = load_network(ModelFolder.open(str(folder))), Tokenizer.from_pretrained(folder)
    texts = [*TEXTS[:3], "鱻味馆“开业”了，鱻味馆在镇上"]
    found = hypotheses(folder, texts, DecodingSettings(num_beams=3, max_dec_len=10), batch_size=3)
    for text, ours in zip(texts, found, strict=True):
        scores, tokens = zip(*naive_beam_search(network, read_source(text, tokenizer, 500), 3, 3, 10), strict=True)
        assert tuple(hypothesis.tokens for hypothesis in ours) == tokens
        assert [hypothesis.score for hypothesis in ours] == pytest.approx(scores, abs=1e-3)


def test_the_cache_grows_when_beams_stay_apart(stock_folder):
    """Samples share no tokens, so they need more slots than are first set aside."""
    settings = DecodingSettings(decode_strategy="sampling", num_return_sequences=5, min_dec_len=24, max_dec_len=24)
    network, tokenizer = load_network(ModelFolder.open(str(stock_folder))), Tokenizer.from_pretrained(stock_folder)
    source = read_source(TEXTS[0], tokenizer, 500)
    sample = hypotheses(stock_folder, TEXTS[:2], settings)[0][-1]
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
    settings = DecodingSettings(decode_strategy="sampling", num_return_sequences=128, max_dec_len=1, **cut)
    runs = [hypotheses(copying_folder, TEXTS[:1], replace(settings, seed=seed))[0] for seed in range(8)]
    drawn = np.bincount([sample.tokens[0] for run in runs for sample in run], minlength=len(chances))
    assert not drawn[chances == 0].any()
    assert np.abs(drawn / drawn.sum() - chances / chances.sum()).max() < 0.05


@pytest.mark.parametrize(
    "more", [{}, {"no_repeat_ngram_size": 2, "max_dec_len": 6}, {"decode_strategy": "sampling", "num_candidates": 2}]
)
@pytest.mark.parametrize("model", ["stock_folder", "copying_folder", "slot_folder"])
def test_beams_and_voters_grow_together_as_they_would_apart(model, more, request):
    folder, settings = request.getfixturevalue(model), DecodingSettings(num_beams=3, select="vote", **more)
    apart = [replace(own, select="score") for own in (settings, voting_samples(settings))]
    runs = [hypotheses(folder, TEXTS, own) for own in (settings, *apart)]
    for together, beams, samples in zip(*runs, strict=True):
        assert [each.tokens for each in together if each.role == "summary"] == [each.tokens for each in beams]
        assert sorted(each.tokens for each in together if each.role == "voter") == sorted(
            each.tokens for each in samples
        )
        assert len(samples) == 8


@pytest.mark.parametrize(
    "settings", [{}, {"select": "vote"}, {"decode_strategy": "sampling", "top_p": 0.9, "num_return_sequences": 2}]
)
@pytest.mark.parametrize("model", ["stock_folder", "copying_folder", "slot_folder"])
def test_a_summary_does_not_depend_on_its_batch(model, settings, request):
    summarizer = Summarizer.from_pretrained(request.getfixturevalue(model), **settings)
    alone = [summary.text for summary in summarizer.summarize(TEXTS, batch_size=1)]
    assert len(set(alone)) > 1
    assert [summary.text for summary in summarizer.summarize(TEXTS, batch_size=3)] == alone
    assert [summary.text for summary in summarizer.summarize(TEXTS[::-1], batch_size=16)] == alone[::-1]


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_lanes_change_no_summary(copying_folder, threads):
    one, many = (Summarizer.from_pretrained(copying_folder, threads=count) for count in (1, threads))
    assert [each.text for each in many.summarize(TEXTS, batch_size=2)] == [each.text for each in one.summarize(TEXTS)]
