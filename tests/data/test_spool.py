import random
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.data import spool as spool_module
from unimo_sum.data.reading import read_records
from unimo_sum.data.records import Record
from unimo_sum.data.splitting import groups_of, hold_out
from unimo_sum.data.spool import spool
from unimo_sum.data.survey import survey
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings


def records(rows):
    return (Record(source, tuple(titles), {}, number) for number, (source, *titles) in enumerate(rows, 1))


def articles(count, seed=0, length=100):
    draw = random.Random(seed)
    return ["".join(chr(0x4E00 + draw.randrange(3000)) for _ in range(length)) for _ in range(count)]


def pairs_of(sources):
    return spool(records((source, "题") for source in sources))


@given(st.lists(st.tuples(st.text(max_size=9), st.lists(st.text(min_size=1, max_size=4), max_size=3)), max_size=12))
def test_pairs_behave_as_a_list_of_the_whole_rows(rows):
    kept = [(source, tuple(titles), number) for number, (source, titles) in enumerate(rows, 1) if source and titles]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool_module, "BATCH_CHARS", 10)
        whole = spool(records((source, *titles) for source, titles in rows))
    assert whole.skipped == len(rows) - len(kept)
    for pairs, expected in ((whole, kept), (whole.select(range(len(kept))[::-2]), kept[::-2])):
        assert list(pairs) == [{"content": source, "title": titles[0]} for source, titles, _ in expected]
        assert [(r.source, r.references, r.number) for r in map(pairs.record, range(len(pairs)))] == expected
        assert list(pairs.char_lengths()) == [len(source + titles[0]) for source, titles, _ in expected]
        scanned = {index: text for batch in pairs.scan("content") for index, text in zip(*batch, strict=True)}
        assert scanned == {index: row[0] for index, row in enumerate(expected)}


def test_the_fingerprint_follows_the_content_alone():
    rows = [("甲乙", "丙"), ("丁", "戊")]
    pairs = spool(records(rows))
    assert spool(records([("",), *rows])).fingerprint == pairs.fingerprint
    changed = [rows[::-1], [("甲", "丙"), ("乙丁", "戊")], [("甲乙", "丙"), ("丁", "己")]]
    assert len({pairs.fingerprint, *(spool(records(rows)).fingerprint for rows in changed)}) == 4


def test_no_cleaning_changes_the_fingerprint():
    rows = [{"content": "<p>新桥通车。</p>", "title": "<b>通车</b>"}, {"content": "<p><img></p>", "title": "图"}]
    cleaned, raw = (spool(read_records(rows, FileSettings(clean=clean))) for clean in (True, False))
    assert (list(cleaned), len(raw)) == ([{"content": "新桥通车。", "title": "通车"}], 2)
    assert cleaned.fingerprint == raw.fingerprint == raw.select([1]).fingerprint
    assert spool(read_records(list(cleaned), FileSettings())).fingerprint != cleaned.fingerprint


def test_a_source_is_cleaned_once_for_all_its_tasks(monkeypatch):
    calls = []
    monkeypatch.setattr("unimo_sum.data.reading.clean", lambda text, *_: calls.append(text) or text)
    rows = [{"content": "甲", "a": "乙", "b": ""}, {"content": "丙", "a": "丁", "b": "戊"}]
    pairs = spool(read_records(rows, FileSettings(), tasks=["a", "b"]))
    assert calls == ["甲", "丙"]
    assert {task: list(rows) for task, rows in pairs.by_task().items()} == {"a": [0, 1], "b": [2]}
    assert list(pairs.select([2]).by_task()) == [pairs[2]["task"]] == [pairs.record(2).task] == ["b"]


@pytest.mark.parametrize(
    "title",
    [
        "通车(图)",
        "通车（组图）",
        "通车 (高清图)(2)",
        "【视频】通车",
        "组图：通车",
        "通车(图/视频)",
        "通车(3/5)",
        "通车 [PHOTOS]",
        *("通车（附视频）", "通车(图1)", "通车（3图）", "通车/图", "图集：通车", "組圖：通车", "通车(现场照片)"),
        *("通车 (Photos, Video)", "通车 - video", "WATCH: 通车 (with video)"),
    ],
)
def test_picture_and_page_tags_are_not_learnt_but_references_stay_as_given(title):
    pairs = spool(records([("甲", title)]))
    assert (pairs[0]["title"], pairs.record(0).references) == ("通车", (title,))


@pytest.mark.parametrize(
    "title", ["通车(一)", "白皮书(2024)", "通(图)车", "Section 4(2)", "地图(新版)", "视频网站涨价", "(图)"]
)
def test_other_brackets_are_learnt(title):
    assert spool(records([("甲", title)]))[0]["title"] == title


def test_a_tag_that_the_article_lacks_is_learnt_only_as_the_style_of_most_titles():
    tagged = [("北京新桥通车", title) for title in ("【快讯】通车", "通车（独家）", "【北京】通车")]
    assert [pair["title"] for pair in spool(records(tagged))] == [title for _, title in tagged]
    mixed = spool(records(tagged + [("新桥通车", "通车")] * 3))
    assert [mixed[row]["title"] for row in range(3)] == ["通车", "通车", "【北京】通车"]
    assert mixed.record(0).references == ("【快讯】通车",)


def test_the_spool_has_no_name_to_leave_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pairs = pairs_of(["甲"])
    assert (len(pairs), list(tmp_path.iterdir())) == (1, [])


def test_reprints_stay_on_one_side():
    edits = [str, lambda s: f"【转载】{s}（来源：晚报）", lambda s: f"{s[:50]}改{s[51:]}", "，".join]
    rows = [(edit(source), str(story)) for edit in edits for story, source in enumerate(articles(200))]
    pairs = spool(records(rows))
    train, dev = hold_out(pairs, 0.25, seed=1)
    assert (len(train), len(dev)) == (600, 200)
    assert not {row["title"] for row in train} & {row["title"] for row in dev}
    assert list(hold_out(pairs, 0.25, seed=1)[1]) == list(dev) != list(hold_out(pairs, 0.25, seed=2)[1])


def test_neither_side_is_empty():
    one, other = articles(2)
    for fraction in (0.001, 0.999):
        assert sorted(map(len, hold_out(pairs_of([one, one, other]), fraction, 0))) == [1, 2]
    with pytest.raises(UserError, match="two different articles"):
        hold_out(pairs_of([one, one]), 0.5, 0)


def test_shared_rows_are_counted_and_a_shared_footer_is_not():
    sources = [source + "更多内容请关注本报官方微博" for source in articles(600)]
    train = pairs_of([*sources[:500], "短", "Rain delays the MATCH"])
    dev = pairs_of([*sources[497:], "短", "长", "ｒａｉｎ delays the match!", "Sun starts the match"])
    assert np.isin(*groups_of(dev, train)).sum() == 5
    assert not np.isin(*groups_of(pairs_of([]), train)).any()


def test_groups_agree_with_exact_similarity_on_real_abstracts(real_rows):
    sources = [row["content"] for name in ("train", "dev") for row in real_rows(f"scitldr/{name}")]
    (labels,) = groups_of(pairs_of(sources))
    first = {}
    for label, source in zip(labels, sources, strict=True):
        words, others = set(source.split()), set(first.setdefault(label, source).split())
        assert len(words & others) / len(words | others) > 0.4
    assert len(first) < len(set(sources))


def test_a_survey_samples_the_whole_file():
    found = survey(records((str(number), "题") for number in range(2000)), sample_rows=100)
    assert (found.rows, len(found.sketches), len(found.sample)) == (2000, 2000, 100)
    assert 35 < sum(int(source) >= 1000 for source, _ in found.sample) < 65
