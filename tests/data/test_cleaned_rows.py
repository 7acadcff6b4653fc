from pathlib import Path

from unimo_sum import Summarizer
from unimo_sum.data.reading import read_records
from unimo_sum.settings import FileSettings
from unimo_sum.summary import MUCH_CLEANED

EXPORT = Path(__file__).parents[1] / "formats/v2/export"
MOSTLY_HIDDEN = "<p>新桥通车。</p><div hidden>两岸居民过江只需五分钟，轮渡下月停运。</div>"


def test_the_reader_cleans_texts_and_keeps_the_row():
    row = {"article": ["新桥 今日 通车 ，", "市民 叫好 。"], "summary": "新桥 <b>通车</b>"}
    (record,) = read_records([row], FileSettings())
    assert (record.source, record.references, record.row) == ("新桥今日通车，市民叫好。", ("新桥通车",), row)
    assert record.raw_source == "新桥 今日 通车 ， 市民 叫好 。"


def test_the_file_decides_whether_spaces_part_words():
    words, cities = "新桥 今日 通车 ， 市民 纷纷 叫好 。", "北京 上海 广州 深圳"
    prose = "新桥今日通车，全长一千二百米，市民出行更加便捷。"
    for others, wanted in ((words, "北京上海广州深圳"), (prose, cities)):
        records = read_records([{"content": text} for text in (cities, others, others, others)], FileSettings())
        assert next(records).source == wanted


def test_a_row_notes_its_loss_unless_cleaning_is_off():
    (cleaned,) = read_records([{"content": MOSTLY_HIDDEN}], FileSettings())
    (as_it_is,) = read_records([{"content": MOSTLY_HIDDEN}], FileSettings(clean=False))
    assert (cleaned.source, cleaned.notes) == ("新桥通车。", (MUCH_CLEANED,))
    assert (as_it_is.source, as_it_is.notes) == (MOSTLY_HIDDEN, ())


def test_a_summary_notes_the_loss_unless_cleaning_is_off():
    summarizer = Summarizer.from_pretrained(EXPORT, threads=1)
    for summary in summarizer.summarize([MOSTLY_HIDDEN, {"content": MOSTLY_HIDDEN}]):
        assert MUCH_CLEANED in summary.notes
    assert MUCH_CLEANED not in summarizer.summarize(MOSTLY_HIDDEN, clean=False)[0].notes
