"""Abstracts made of source sentences: what is quotable, what is learnt, and the editor's controls."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum import Summarizer, UserError, train
from unimo_sum.extraction.choosing import extract_abstract
from unimo_sum.extraction.quotable import quotable_sentences, without_noises
from unimo_sum.extraction.ranker import fit_ranker
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.sentences import whole_sentences

WORDS = [f"{start}{end}" for start in "bcdfghklmnprstvz" for end in ("ana", "elo", "iru", "onti", "umba", "ast")]


def report(seed, sentences=12):
    """Its abstract is the two sentences that say "decided", wherever they stand."""
    own = random.Random(seed)
    texts = [" ".join(own.sample(WORDS, own.randint(5, 9))).capitalize() + "." for _ in range(sentences)]
    places = sorted(own.sample(range(sentences), 2))
    for place in places:
        texts[place] = "Council decided " + " ".join(own.sample(WORDS, 5)) + "."
    return {"content": " ".join(texts), "title": "\n".join(texts[place] for place in places)}


ROWS = [report(seed) for seed in range(60)]


@pytest.fixture(scope="module")
def ranker():
    return fit_ranker([(row["content"], row["title"]) for row in ROWS])


def abstract(source, ranker, **settings):
    return extract_abstract(source, ranker, DecodingSettings(**settings))


def test_it_learns_what_abstracts_take_and_finds_it_in_a_far_longer_source(ranker):
    rows = [report(seed, sentences=1500) for seed in range(100, 105)]
    assert min(len(row["content"]) for row in rows) > 50_000
    assert [abstract(row["content"], ranker).text for row in rows] == [row["title"] for row in rows]


@given(st.integers(100, 200), st.none() | st.integers(1, 5), st.none() | st.integers(60, 400), st.booleans())
def test_controls_hold_or_the_row_says_so(ranker, seed, count, limit, steered):
    source = report(seed)["content"]
    word = source.split()[-3]
    asked = {"prefix": "News: ", "keywords": (word,), "banned_words": ("decided",)} if steered else {}
    found = abstract(source, ranker, num_sentences=count, max_chars=limit, num_candidates=3, **asked)
    lines = found.text.removeprefix("News: ").split("\n")
    assert len(found.text) <= (limit or len(source))
    assert found.candidates[0] == found.text
    if found.finished:
        assert lines == [sentence for sentence in whole_sentences(source)[0] if sentence in lines]
        assert len(lines) == (count or len(lines))
    else:
        assert limit
        assert limit < 70 * (count or 1)
    if steered:
        assert found.text.startswith("News: ")
        assert "decided" not in found.text
    if steered and not limit and "decided" not in source.split(". ")[-1]:
        assert word in found.text


def test_a_floor_adds_sentences_and_nothing_is_said_twice(ranker):
    source = report(300)["content"]
    found = abstract(f"{source} {source}", ranker, min_chars=300)
    assert 300 <= len(found.text) < 370
    assert len(set(found.text.split("\n"))) == found.text.count("\n") + 1


@pytest.mark.parametrize(
    ("source", "text", "finished", "notes"),
    [
        ("", "", True, ()),
        ("…… !!", "", True, ()),
        ("Bana celo diru.", "Bana celo diru.", True, ("short source",)),
        ("bana " * 1000, "bana " * 200, False, ()),
    ],
)
def test_sources_with_nothing_to_choose_from(ranker, source, text, finished, notes):
    found = abstract(source, ranker, num_sentences=3)
    assert (found.text, found.finished, found.notes) == (text, finished, notes)


def test_only_whole_statements_stand_alone():
    source = (
        'OSLO, Norway (Wire) -- Maj. Berg says they don\'t. Why not? "It is late. We left." See more .\nA heading\n'
    )
    assert [(each.text, each.stands_alone) for each in quotable_sentences(source)] == [
        ("Maj. Berg says they don't.", True),
        ("Why not?", False),
        ('"It is late.', False),
        ('We left."', False),
        ("See more .", False),
        ("A heading", False),
    ]


@pytest.mark.parametrize(
    ("said", "quoted"),
    [
        ("好，那么我们我们的这个方案其实很简单，对吧。", "我们的方案很简单。"),
        ("所以说，就是 2020 年的话，嗯，要把那个成本降下来。", "2020年，要把成本降下来。"),
        *((text, text) for text in ("二零二零年，那么多人看重其实力。", "他说的话，就在这个月应验了。")),
    ],
)
def test_noises_of_speech_go_and_words_that_look_like_them_stay(said, quoted):
    assert without_noises(said) == quoted


def test_written_chinese_is_quoted_as_it_stands():
    source = "新桥今日通车，全长三公里，连接南北两岸的居民区与工业园区。" * 4 + "因此，这个方案获得通过。"
    assert quotable_sentences(source)[-1].text == "因此，这个方案获得通过。"


def test_a_recipe_learns_to_choose_sentences_and_its_export_and_a_resumed_run_do_too(base_folder):
    dev, places = [report(seed) for seed in range(400, 405)], {"model_name_or_path": base_folder, "save_dir": "run"}
    run, wanted = train(ROWS, dev, "en-cpu", **places), [row["title"] for row in dev]
    assert [row.prediction for row in run.report.rows] == wanted
    assert Path("run/model_0").is_dir(), "the network takes no step"
    assert train(ROWS, dev, "en-cpu", resume=True, **places).report.rouge == run.report.rouge
    Summarizer.from_pretrained(run.best_model).export("exported")
    found = Summarizer.from_pretrained("exported").summarize([*dev, dev[0] | {"keywords": "absent"}])
    assert [summary.text for summary in found[:-1]] == wanted
    assert found[-1].notes == ("keywords do not fit",)

    headlines = [row | {"title": row["title"][:15]} for row in ROWS]
    again = {"model_name_or_path": run.best_model, "max_steps": 1, "do_eval": False}
    with pytest.raises(UserError, match="these are headlines"):
        train(headlines, extractive=True, **again)
    with pytest.raises(UserError, match="trained on abstracts"):
        Summarizer.from_pretrained(train(headlines, **again).best_model).summarize("Bana.", extractive=True)


def test_beside_abstracts_the_network_still_learns_headlines(base_folder):
    rows = [row | {"headline": row["title"][:15]} for row in ROWS]
    settings = {"tasks": ["headline", "title"], "max_steps": 2, "do_eval": False, "model_name_or_path": base_folder}
    run = train(rows, config="en-cpu", **settings)
    summarizer, row = Summarizer.from_pretrained(run.best_model), report(500)
    assert run.best_model.endswith("model_2")
    assert summarizer.summarize([row], task="title")[0].text == row["title"]
    assert summarizer.summarize([row]) == summarizer.summarize([row], extractive=False)
