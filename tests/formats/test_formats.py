"""What a release has stored must open in every later one. The models are tiny, and know only the rows beside them.

v1: next tokens and the copy mixture. v2: mask slots, the copy bias and the window embedding.
v2-options: --select vote, --faithful, --tasks, rows with markup, a dev row shared with training, an extractive model.
"""

import shutil
from pathlib import Path

import pytest

from tests.tiny import rows_of, write_rows
from tests.training.runs import logged, state_of, words
from unimo_sum import Summarizer, migrations
from unimo_sum.data.records import Record
from unimo_sum.data.splitting import hold_out, well_supported
from unimo_sum.data.spool import spool
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.recipes import read_config
from unimo_sum.settings import DecodingSettings, pick

TITLES = ["新桥今日通车", "老街夜市开放", "湖边公园开放", "南山车站停车"]
BRIEFS = ["新桥通车", "夜市开放", "公园开放", "车站停车"]
RESUME = words("train --config config.yaml --resume")


def unpack(sample):
    shutil.copytree(Path(__file__).with_name(sample), ".", dirs_exist_ok=True)


def sources(path):
    return [row["content"] for row in rows_of(path)]


@pytest.mark.parametrize("is_export", [False, True])
@pytest.mark.parametrize(
    ("sample", "checkpoint", "asked", "texts", "scores"),
    [
        ("v1", "model_40", {}, TITLES, [-0.058, -0.062, -0.062, -0.061]),
        ("v2", "model_80", {"splice_penalty": 0}, TITLES, [-0.637, -0.498, -0.463, -0.529]),
        ("v2-options", "model_120", {"task": "brief"}, BRIEFS, [-0.285, -0.298, -0.298, -0.332]),
    ],
)
def test_a_model_writes_what_it_wrote(sample, checkpoint, is_export, asked, texts, scores):
    unpack(sample)
    plain = sources(Path(__file__).with_name("v1") / "rows.jsonl")  # every sample's rows, as the models saw them
    summaries = Summarizer.from_pretrained("export" if is_export else f"run/{checkpoint}").summarize(plain, **asked)
    assert [summary.text for summary in summaries] == texts
    assert [summary.score for summary in summaries] == pytest.approx(scores, abs=3e-2 if is_export else 1e-3)


def test_a_stored_model_gets_todays_defaults_and_keeps_what_was_chosen():
    unpack("v2")
    stored, today = pick(DecodingSettings, ModelFolder.open("export").settings), DecodingSettings()
    assert (stored.close_brackets, stored.no_repeat_ngram_size) == (today.close_brackets, today.no_repeat_ngram_size)
    assert (stored.whole_words, stored.splice_penalty, stored.num_beams) == (True, 1, 2)


def test_what_is_stored_today_is_kept_even_if_it_was_once_a_default():
    content = {"settings": {"whole_words": False, "no_repeat_ngram_size": 0}}
    assert migrations.model_file(migrations.stamped(content), Path("unimo_sum.json")) == content


@pytest.mark.parametrize(
    ("sample", "losses"), [("v1", {41: 0.102, 42: 0.1018}), ("v2", {81: 0.7894, 82: 0.8032})], ids=["v1", "v2"]
)
def test_a_run_goes_on_from_its_config_and_state(cli, sample, losses):
    unpack(sample)
    assert cli(*RESUME).status == 0
    assert logged("run", "loss") == pytest.approx(losses, abs=1e-3)
    assert state_of(f"run/model_{max(losses)}")["format_version"] == migrations.VERSION


def test_a_run_whose_rows_were_cleaned_goes_on_by_their_count_and_says_so(cli):
    unpack("v2-options")
    for _ in range(2):  # the second time from a checkpoint of this release
        result = cli(*RESUME)
        assert result.status == 0
        assert "as their count agrees" in result.err
    assert list(logged("run", "loss")) == [121, 122]


def test_an_old_run_knows_its_rows_after_a_hold_out_and_min_overlap(caplog):
    pairs = spool(Record(f"{chr(0x4E00 + i) * 9}通车", ("通车" if i % 4 else "停电",), {}, i) for i in range(20))
    train, _ = hold_out(pairs, 0.2, seed=1)
    kept = well_supported(train, 0.5)
    written = "f58a8e5952c5a39cd63d82b1d6967ae0a72ad729d1b3ba6f560e596c7e5bdc0b"  # by 0.2.0, of the same steps
    identity = {migrations.CLEANED_ROWS: {"fingerprint": written, "count": 13}}
    migrations.check_rows(identity, pairs.fingerprint, [pairs.rows, train.rows, kept.rows, kept.rows[1:]])
    assert not caplog.text
    migrations.check_rows(identity, "other rows", [pairs.rows, train.rows, kept.rows, kept.rows])
    assert "cannot be told" in caplog.text


def test_an_old_run_with_another_count_of_rows_is_refused(cli):
    unpack("v2")
    write_rows(Path("rows.jsonl"), rows_of("rows.jsonl")[:3])
    result = cli(*RESUME)
    assert (result.status, "had 4 training rows, and now there are 3" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("sample", "done"), [("v1", TITLES), ("v2-options", ["新桥通可", "老街夜市"])], ids=["v1", "v2"]
)
def test_a_prediction_goes_on(cli, sample, done):
    unpack(sample)
    result = cli(*words("predict --model_name_or_path export --predict_file rows.jsonl --output_path out.txt --resume"))
    assert f"Resuming after {len(done)} rows" in result.err
    written = Path("out.txt").read_text(encoding="utf-8").splitlines()
    assert (written[: len(done)], len(written)) == (done, 4)


def test_a_ranker_chooses_what_it_chose():
    unpack("v2")
    shutil.copy("rankers/sentence_rankers.json", "export")
    source = "新桥今日通车。市民从城北到火车南站的时间缩短一半。沿岸四个村的村民已连夜转移。全年营业收入同比增长。"
    (summary,) = Summarizer.from_pretrained("export").summarize(source, extractive=True, num_sentences=2)
    assert summary.text == "市民从城北到火车南站的时间缩短一半。全年营业收入同比增长。"
    assert summary.score == pytest.approx(-0.4480, abs=1e-4)


def test_an_extractive_model_chooses_what_it_chose():
    unpack("v2-options")
    summaries = Summarizer.from_pretrained("extractive").summarize(sources("abstracts.jsonl")[::2])
    assert [summary.text for summary in summaries] == [
        "新桥今日通车。市民出行更便捷。",
        "湖边公园今日开放。市民可免费游园。",
    ]


@pytest.mark.parametrize("version", ["", "format_version: 1\n", f"format_version: {migrations.VERSION}\n"])
def test_a_config_loses_removed_settings_and_keeps_every_other_value(version):
    Path("mine.yaml").write_text(f"{version}select: vote\n--faithful: true\nwhole_words: false\n")
    assert read_config("mine.yaml") == {"whole_words": False}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("unimo_sum.json", {"format_version": 99}, "newer unimo-sum"),
        ("unimo_sum.json", {"format_version": "2"}, "damaged"),
        ("unimo_sum.json", {"format_version": 2, "settings": 7}, "damaged"),
        ("training_state.json", {"format_version": 2}, "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(name, content, cause):
    with pytest.raises(UserError, match=cause):
        migrations.model_file(content, Path(name))
