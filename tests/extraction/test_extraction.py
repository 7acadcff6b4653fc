"""Abstracts made of source sentences: what is quotable, what is learnt, and the editor's controls."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum import Summarizer, UserError, train
from unimo_sum.data.articles import Article
from unimo_sum.extraction.choosing import extract_abstract
from unimo_sum.extraction.extractor import Extractor
from unimo_sum.extraction.files import read_rankers, write_quoter
from unimo_sum.extraction.quotable import quotable_sentences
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


def quoted(source, **settings):
    """With the built-in ranker."""
    return Extractor().abstract_of(Article(source), DecodingSettings(**settings))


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
        ("Bana " * 1000 + "celo.", " ".join(["Bana"] * 200), False, ()),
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
    ("dateline", "sentence"),
    [
        ("(Wire)", "The ferry is back."),
        ("Oslo (Wire)", "The ferry is back."),
        ("OSLO, Norway (Wire) -- ", "The ferry -- the only one -- is back."),
        ("MARROW BAY -- ", "The ferry is back."),
        ("石桥社青岚3月1日电(记者 王宁) ", "新桥今日通车。"),
        ("", "Marrow Inc. (MRW) CEO Ada Holt quit."),
        ("", "The Harbor Board (HB) Director said so."),
        ("OSLO, May 3 (Wire) - ", "The ferry is back."),
        ("", "COVID-19 — 3 years on, it is still here."),
        ("", "NATO -- Europe's shield -- met today."),
        ("", "那不勒斯队其实就是一步一步地赢了，那个研究研究生就业的人说。"),
    ],
)
def test_only_a_dateline_is_left_out(dateline, sentence):
    assert [each.text for each in quotable_sentences(dateline + sentence)] == [sentence]


PIECES = "其实 那个 嗯 我们我们 的 新桥 。 ， ？ “ ” Ferry Dr. U.S. back (Wire) -- . 3 [1]"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "  ", "\n", '"']), max_size=60), st.none() | st.integers(1, 3))
def test_every_sentence_of_an_abstract_stands_in_the_source(pieces, count):
    source = "".join(pieces)
    remaining = quoted(source, num_sentences=count).text
    for sentence in (each.text for each in quotable_sentences(source)):
        assert sentence in source
        if remaining.startswith(sentence):
            remaining = remaining.removeprefix(sentence).lstrip()
    assert remaining in source


@pytest.mark.parametrize("source", [" ".join(WORDS), "新桥今日通车市民出行更加方便" * 20])
def test_a_source_with_no_stops_says_so(source):
    found = quoted(source)
    assert (found.finished, found.notes) == (False, ("no sentence ends found",))
    assert 190 < len(found.text) <= 200
    assert source.startswith(found.text + " " * source.isascii())


def test_no_rare_term_and_no_number_is_stored():
    rows = [(f"Ward 4417 is full. {row['content']}", row["title"]) for row in ROWS]
    rows[:5] = [(f"Quill has 5550142. {source}", f"Quill has 5550142.\n{text}") for source, text in rows[:5]]
    write_quoter(Path(), {"": fit_ranker(rows + rows[:5] * 9)}, DecodingSettings())
    stored = Path("sentence_rankers.json").read_text(encoding="utf-8")
    assert [word for word in ('"decided"', "quill", '"5550142"', '"4417"') if word in stored] == ['"decided"']
    found = Extractor(read_rankers(Path())).abstract_of(Article(report(600)["content"]), DecodingSettings())
    assert report(600)["title"].split("\n")[0] in found.text


@pytest.mark.parametrize(
    ("point", "after"),
    [
        ("Engineers found that the dam will fail within a year unless it is drained.", ""),
        ("The main finding is that the dam must be drained.", report(1, sentences=60)["content"]),
        ("The dam must be drained before the spring floods come.", "\nReferences\n" + report(1, 60)["content"]),
    ],
)
def test_with_no_training_the_point_at_the_end_of_a_long_report_is_quoted(point, after):
    assert point in quoted(f"{report(0, sentences=1000)['content']} {point} {after}").text


def test_with_no_training_chinese_is_quoted_by_its_subject():
    source = (
        "青岚市新图书馆将于五月开放，藏书八十万册，市民可免费借阅。他笑着说天气真好。门口的小吃店生意不错。"
        "新图书馆的藏书是旧馆的三倍，开放后市民凭身份证即可借阅。你会去吗？"
    )
    found = quoted(source, num_sentences=2, keywords=("博物馆",))
    assert found.text == "".join(whole_sentences(source)[0][::3])
    assert found.notes == ("keywords do not fit",)


def test_a_recipe_learns_to_choose_sentences_with_no_network(base_folder):
    dev = [report(seed) for seed in range(400, 405)]
    places = {"model_name_or_path": "no/such-model", "save_dir": "run"}
    run, wanted = train(ROWS, dev, "en-cpu", **places), [row["title"] for row in dev]
    assert [row.prediction for row in run.report.rows] == wanted
    stored = {file.name for file in Path(run.best_model).iterdir()}
    assert stored & {"sentence_rankers.json", "config.json", "model.safetensors"} == {"sentence_rankers.json"}
    assert train(ROWS, dev, "en-cpu", resume=True, **places).report.rouge == run.report.rouge
    assert [summary.text for summary in Summarizer.from_pretrained(run.best_model).summarize(dev)] == wanted

    headlines = [row | {"title": row["title"][:15]} for row in ROWS]
    with pytest.raises(UserError, match="these are headlines"):
        train(headlines, extractive=True, model_name_or_path=base_folder, max_steps=1, do_eval=False)
    with pytest.raises(UserError, match="trained on abstracts"):
        Summarizer.from_pretrained(base_folder).summarize("Bana.", extractive=True)


def test_beside_abstracts_the_network_still_learns_headlines(base_folder):
    rows = [row | {"headline": row["title"][:15]} for row in ROWS]
    settings = {"tasks": ["headline", "title"], "max_steps": 2, "do_eval": False, "model_name_or_path": base_folder}
    run = train(rows, config="en-cpu", **settings)
    summarizer, row = Summarizer.from_pretrained(run.best_model), report(500)
    assert run.best_model.endswith("model_2")
    assert summarizer.summarize([row], task="title")[0].text == row["title"]
    assert summarizer.summarize([row]) == summarizer.summarize([row], extractive=False)
