import csv
import gzip
import io
import json
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from unimo_sum.data.readers.doc_entries import entry_rows
from unimo_sum.data.readers.json_rows import json_values
from unimo_sum.data.readers.streams import MAX_ROW, MAX_TEXT
from unimo_sum.data.reading import read_records
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

PAIRS = [('新桥通车, 市民说"方便"; A&B <好>', "007"), ("第一段\n第二段", "2024"), ("Rain delays the match.", "Rain")]
ROWS = [{"content": source, "title": title} for source, title in PAIRS]
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([("content", "title"), *PAIRS])
    return text.getvalue()


LCSTS = "".join(
    f"<doc id={i}>\n  <summary>\n    {title}\n  </summary>\n  <short_text>\n    {source}\n  </short_text>\n</doc>\n"
    for i, (source, title) in enumerate(PAIRS)
)
SOGOU = "".join(
    f"<doc>\n<url>u{i}</url>\n<contenttitle>{title}</contenttitle>\n<content>{source}</content>\n</doc>\n"
    for i, (source, title) in enumerate(PAIRS)
)
CHATS = [
    [
        {"role": "system", "content": "编辑"},
        {"role": "user", "content": source},
        {"role": "assistant", "content": title},
    ]
    for source, title in PAIRS
]
CLEAN = {
    "sogou.dat": SOGOU,
    "chat.jsonl": "".join(json.dumps({"messages": chat}) + "\n" for chat in CHATS),
    "sharegpt.json": json.dumps(
        [{"conversations": [{"from": "human", "value": a}, {"from": "gpt", "value": b}]} for a, b in PAIRS]
    ),
    "split.json": json.dumps({"columns": ["content", "title"], "index": [0, 1, 2], "data": PAIRS}),
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "lines.txt": JSON_LINES,
    "fenced.jsonl": f"```json\n// three rows\n{JSON_LINES}```\n",
    "array.json": json.dumps(ROWS) + "\n",
    "indented.JSON": json.dumps(ROWS, indent=2) + "\n",
    "indented.jsonl": "".join(json.dumps(row, indent=2) + "\n" for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "by_id.json": json.dumps({f"id{i}": row for i, row in enumerate(ROWS)}),
    "columns.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "pandas.json": json.dumps({name: {i: row[name] for i, row in enumerate(ROWS)} for name in ROWS[0]}),
    "commas.csv": table(),
    "semicolons.csv": table(";"),
    "hinted.csv": "sep=;\n" + table(";"),
    "titled.csv": "Summary\nExported,today\n\n" + table() + ",\n",
    "fenced.csv": f"```csv\n{table()}```\n",
    "tabs.tsv": table("\t"),
    "tabs.txt": table("\t"),
    "lcsts.txt": LCSTS,
}
SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"{text}\n \n".encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", CLEAN)
def test_every_text_format_however_saved(save, read, name, saving):
    assert read(save(name + ".gz" * (saving == "gzip"), SAVINGS[saving](CLEAN[name]))) == PAIRS


@pytest.mark.parametrize("name", ["lines.jsonl", "commas.csv", "tabs.tsv", "lcsts.txt", "sogou.dat"])
def test_files_joined_with_cat(save, read, name):
    assert read(save(name, f"\ufeff{CLEAN[name]}\n" * 2)) == PAIRS * 2


def test_parquet(save, read):
    path = save("rows.parquet", b"")
    with pytest.raises(UserError, match="not a readable Parquet"):
        read(path)
    parquet.write_table(pa.Table.from_pylist(ROWS), path)
    assert read(path) == PAIRS


def test_a_folder_is_read_in_natural_order(save):
    for name in ("10.txt", "2.TXT", "._2.txt", "notes.md"):
        folder = Path(save(name, f"{name}\r\n正文\r\n")).parent
    records = read_records(str(folder), FileSettings())
    assert [(r.row["file"], r.source) for r in records] == [
        ("2.TXT", "2.TXT\n正文"),
        ("10.txt", "10.txt\n正文"),
        ("notes.md", "notes.md 正文"),
    ]


def test_blank_lines_between_texts_are_rows(save, read):
    expected = [("",), ("甲\u2028乙",), ("",), ("[丙]",)]
    assert read(save("a.txt", "\n甲\u2028乙\n \n[丙]\n\n\n")) == expected
    assert read(save("a.csv", "content\n\n甲\u2028乙\n\n[丙]\n\n")) == expected
    assert read(save("b.txt", "甲\n\n乙"), need_source=False, need_target=True) == [("", "甲"), ("",), ("", "乙")]


@pytest.mark.parametrize("line", ["Text, they say, is cheap.", "\t缩进", "{快讯}新桥通车", "[1] A study", "正文"])
def test_prose_is_not_taken_for_another_format(save, read, line):
    assert read(save("a.txt", f"{line}\n乙\n")) == [(line.strip(),), ("乙",)]


def test_text_with_tabs_on_every_line_is_a_table(save, read):
    path = save("a.txt", "".join(f"{number}\t通车\t新桥今日通车，市民叫好。\n" for number in range(5)))
    with pytest.raises(UserError, match="such as --source_field 3"):
        read(path)
    assert read(path, source_field="3", target_field="2") == [("新桥今日通车，市民叫好。", "通车")] * 5
    assert read(save("b.txt", "甲\t乙\n丙\n丁\n")) == [("甲\t乙",), ("丙",), ("丁",)]


@pytest.mark.parametrize("line", ["新桥通车", '{"content": "新桥通车"}'])
def test_a_pipe_is_utf_8_in_any_locale(monkeypatch, read, line):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line.encode()), "ascii"))
    assert read("-") == [("新桥通车",)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_row_of_empty_cells_keeps_its_place(save, read, name):
    rows = [["id", "content"], ["", ""], ["1", "甲"], ["", ""], ["2", "乙"], ["", ""]]
    text = "".join(("," if name == "a.csv" else "\t").join(row) + "\n\n  \n" for row in rows)
    assert read(save(name, {"稿": rows} if name == "a.xlsx" else text)) == [("",), ("甲",), ("",), ("乙",)]


@pytest.mark.parametrize(("name", "blank"), [("a.jsonl", "\n"), ("a.txt", "  \r\n"), ("a.csv", ",,\n")])
def test_endless_blank_lines_are_refused(save, read, monkeypatch, name, blank):
    monkeypatch.setattr("unimo_sum.data.readers.streams.MAX_BLANK_LINES", 100)
    line = '{"content": "甲"}\n' if name == "a.jsonl" else "content\n"
    with pytest.raises(UserError, match="limit of 100 blank lines"):
        read(save(f"{name}.gz", gzip.compress(((line + blank * 60) * 3).encode())))
    assert len(read(save("b.jsonl", '{"content": "甲"}\n\n\n' * 200))) == 200


def test_a_folder_names_what_it_does_not_read(save, read, caplog):
    save("1.txt", "甲"), save("2.md", "乙"), save("3.txt", "丙丁".encode("gb18030")), save("~$4.docx", "")
    assert read(Path(save("5.png", b"")).parent) == [("甲",), ("乙",), ("",)]
    assert "5.png" in caplog.text and "3.txt, line 1" in caplog.text and "4.docx" not in caplog.text


def test_what_pythons_json_writes_is_read(save, read):
    rows = [{"id": 10**30, "content": "甲\ud83d", "title": float("nan")}]
    assert read(save("a.json", json.dumps(rows, indent=1))) == [("甲\ufffd",)]


def test_quotes_in_unquoted_tsv_are_text(save, read):
    pairs = [('"Yes," he said', "a"), ('"never closed', "b"), ("middle", "c"), ('a 12"', "d"), ('"last', "e")]
    assert read(save("a.tsv", "".join(f"{a}\t{b}\n" for a, b in [("content", "title"), *pairs]))) == pairs


def test_a_quoted_newline_in_the_middle_of_a_tsv_row(save, read):
    assert read(save("a.tsv", 'id\tcontent\ttitle\n1\t"甲\n乙"\t丙\n')) == [("甲\n乙", "丙")]


@pytest.mark.parametrize(("encoding", "line"), [("gb18030", 5001), ("utf-16", 1)])
def test_another_encoding_is_named_not_guessed(save, read, encoding, line):
    path = save("a.txt", ("plain\n" * 5000 + "新桥通车\n").encode(encoding))
    with pytest.raises(UserError, match=f"line {line}: .*--encoding"):
        read(path)
    assert read(path, encoding=encoding)[4999:] == [("plain",), ("新桥通车",)]


GOOD = '{"content": "甲", "title": "乙"}\n'
REFUSED = {
    "broken.jsonl": (GOOD * 7000 + '{"content": "甲\n' + GOOD, r"broken\.jsonl, line 7001: broken JSON"),
    "indented.json": ('[\n{\n"content": "甲"\n"title": 1}]', "line 2: broken JSON .* on line 3"),
    "cut.json": (f"[{GOOD},{GOOD}", "cut short"),
    "lists.jsonl": ('["甲", "乙"]\n["丙", "丁"]\n', "line 2: a row must be an object"),
    "nested.jsonl": ('{"content": {"a": 1}, "title": "乙"}', "is not text"),
    "deep.jsonl": ('{"a":' * 150 + "1" + "}" * 150 + "\n", "nested over 100"),
    "deeper.json": ("[" * 100_000, "nested over 100"),
    "long.jsonl": (GOOD + GOOD.replace("甲", "a" * (MAX_TEXT + 1)), "line 2: .* 1,000,000 characters"),
    "endless.jsonl": ('{"content": "' + "a" * MAX_ROW, "line 1: .* 8,000,000 characters"),
    "endless.txt": ("a" * (MAX_ROW + 1), "line 1: .* 8,000,000 characters"),
    "open.csv": ('content,title\n"甲,乙\n丙,丁\n', "line 2: a quoted cell"),
    "ragged.csv": ("content,title\n甲,乙\n甲,乙,丙\n", "line 3: 3 cells under 2 columns"),
    "cut.txt": (LCSTS[:-20], "line 18: this entry lacks"),
    "cut.jsonl.gz": (gzip.compress(GOOD.encode() * 99)[:-9], "damaged gzip"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"Save it as \.xlsx"),
    "text.xlsx": ("content,title", "not a readable workbook"),
    "letter.doc": (b"PK", "cannot be read"),
    "empty.csv": ("", "no rows"),
    "header.csv": ("content,title\n", "no rows"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(save, read, name):
    content, message = REFUSED[name]
    with pytest.raises(UserError, match=message):
        read(save(name, content))


def test_a_one_line_array_may_pass_the_row_limit(save, read):
    assert read(save("a.json", json.dumps([{"content": "长" * 500_000}] * 4))) == [("长" * 500_000,)] * 4


def test_half_an_emoji_is_replaced(save, read):
    assert read(save("a.jsonl", '{"content": "\\ud83d\\ude00好\\ud83d"}\n')) == [("😀好\ufffd",)]


VALUES = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=4)


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=4), st.integers(1, 40), st.booleans())
def test_json_cut_into_any_pieces_equals_the_standard_parser(rows, size, indent):
    text = json.dumps(rows, indent=indent or None)
    pieces = (line[at : at + size] for line in text.splitlines(True) for at in range(0, len(line), size))
    assert [value for _, value in json_values(pieces, "file")] == json.loads(text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.sampled_from(list(CLEAN)), st.integers(0, 200), st.integers(0, 9), st.text('"\\,\t\n\r{}[]<>\0', max_size=3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(save, read, name, at, lost, junk):
    try:
        read(save(name, CLEAN[name][:at] + junk + CLEAN[name][at + lost :]))
    except UserError as error:
        assert name in str(error)


def test_one_row_whose_fields_are_lists(save, read):
    assert read(save("a.jsonl", '{"article": ["甲。", "乙。"], "summary": ["丙。", "丁。"]}')) == [
        ("甲。 乙。", "丙。\n丁。")
    ]
    assert read(save("a.jsonl", json.dumps({"messages": CHATS[2]}))) == PAIRS[2:]


def test_a_chat_gives_its_first_exchange(save, read):
    parts = [{"type": "image"}, {"type": "text", "text": "甲"}]
    turns = [("User", parts), ("assistant", "乙"), ("user", "短一点"), ("assistant", "丙")]
    rows = [{"messages": [{"role": role, "content": said} for role, said in chat]} for chat in (turns, turns[:1])]
    assert read(save("a.json", json.dumps(rows))) == [("甲", "乙"), ("甲",)]


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.xlsx"])
def test_one_column_needs_no_header(save, read, name):
    texts = ["新桥今日通车，全长一千二百米，市民出行更加便捷。", "", "老街夜市明日开放，游客可免费停车。"]

    def saved(lines):
        return save(name, {"稿": [[line] for line in lines]} if name == "a.xlsx" else "\n".join(lines))

    assert read(saved(texts)) == [(text,) for text in texts]
    with pytest.raises(UserError, match="稿件"):
        read(saved(["稿件", *texts]))


def test_commas_do_not_part_a_tsv_of_one_column(save, read):
    texts = ["Rain fell all day, and the match was put off.", "The bridge reopened, the council said."]
    assert read(save("a.tsv", "\n".join(texts))) == [(text,) for text in texts]


@pytest.mark.parametrize("header", [[("content", "title")], []])
@pytest.mark.parametrize(("opens", "closes"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_quote_that_a_later_row_closes_merges_nothing(save, read, header, opens, closes):
    rows = [["one", "a"], ["two", "b"], ["three", "c"]]
    rows[0][opens], rows[2][closes] = '"' + rows[0][opens], rows[2][closes] + '"'
    path = save("a.tsv", "".join(f"{a}\t{b}\n" for a, b in [*header, *rows]))
    assert read(path, source_field="1", target_field="2") == list(map(tuple, rows))


@pytest.mark.parametrize("name", ["a.html", "a.txt", "a"])
def test_a_page_is_one_article(save, read, name):
    page = "<!DOCTYPE html>\n<html><head><title>站名</title></head>\n<body>\n<p>甲。</p>\n<p>乙。</p></body></html>\n"
    assert read(save(name, page)) == [("甲。\n乙。",)]


def test_a_crawl_has_a_page_a_line(save, read):
    assert read(save("a.txt", "<html><p>甲</p></html>\n<html><p>乙</p></html>\n")) == [("甲",), ("乙",)]


def test_a_folder_of_pages_and_markdown(save, read):
    save("1.md", "# 甲\n\n乙\n")
    assert read(Path(save("2.html", "<p>丙</p>")).parent) == [("甲\n乙",), ("丙",)]


def test_titles_on_first_lines(save, read):
    file = save("民生/0.txt", "\n通车\r\n\u3000\u3000甲。\r\n乙。\r\n")
    with pytest.raises(UserError, match="--title_on_first_line"):
        read(Path(file).parents[1], need_target=True)
    for path in (file, Path(file).parents[1]):
        assert read(path, need_target=True, title_on_first_line=True) == [("甲。\n乙。", "通车")]


@pytest.mark.parametrize(
    ("text", "noted"),
    [("甲。\n\n乙。\n\n丙。\n", True), ("题。\n\u3000甲。\n\u3000乙。", True), ("甲\n乙\n\n丙\n丁", False)],
)
def test_lines_that_look_like_paragraphs_are_pointed_out(save, read, caplog, text, noted):
    assert len(read(save("a.txt", text))) == len(text.splitlines())
    assert ("as one article" in caplog.text) == noted


@pytest.mark.parametrize("text", ["通车\n\u3000甲。\n\u3000乙。", "Bridge opens\n\nIt is long.\n\n“Good,” he said.\n"])
def test_one_article_with_its_heading_is_not_read_a_line_at_a_time(save, read, text):
    with pytest.raises(UserError, match=r"heading and paragraphs.*\n.*unimo-sum summarize"):
        read(save("a.txt", text))


@pytest.mark.parametrize("between", ["|", " ||| ", "_!_", "\x01", ",", ";"])
def test_a_table_in_a_text_file_is_not_read_as_articles(save, read, between):
    with pytest.raises(UserError, match="looks like a table"):
        read(save("a.txt", "".join(between.join([f"n{row}", "通车", "新桥通车。\n"]) for row in range(3))))


def test_articles_may_open_with_numbers(save, read):
    for line in ("2019, they say, was dry.", "1,200 homes lost power."):
        assert read(save("a.txt", f"{line}\n" * 3)) == [(line,)] * 3


@pytest.mark.parametrize(
    "names", [("train.src", "train.tgt"), ("val.SOURCE", "val.TARGET"), ("src-a.txt", "tgt-a.txt")]
)
def test_parallel_files(save, read, names):
    sources, targets = save(names[0], "甲\n\n丙\r\n"), save(names[1], "\ufeff乙\n\n丁\n\n")
    assert read(sources, need_target=True) == [("甲", "乙"), ("",), ("丙", "丁")]
    assert [record.references for record in read_records([targets, sources], FileSettings())] == [("乙",), (), ("丁",)]
    save(names[1], "乙\n")
    assert read(sources) == [("甲",), ("",), ("丙",)]
    with pytest.raises(UserError, match=r"has 3 lines, but .* has 1\."):
        read(sources, need_target=True)


def test_names_alone_do_not_make_files_parallel(save):
    files = [save(name, JSON_LINES) for name in ("source.txt", "target.txt")]
    assert [(row.source, *row.references) for row in read_records(files, FileSettings())] == PAIRS * 2


WORDS = st.lists(st.sampled_from(["新桥", "a", "1", " b", ",", ";", '"x', "'", "\n乙", "|", "3<5", "&"]), max_size=5)
TEXT_PAIRS = st.lists(st.tuples(*[WORDS.map(lambda words: f"文{''.join(words)}。")] * 2), min_size=1, max_size=4)


@given(TEXT_PAIRS, st.sampled_from(["csv", "tsv", "jsonl", "json", "dat", "txt"]))
def test_any_pairs_come_back_from_any_format(tmp_path_factory, pairs, suffix):
    text, rows = io.StringIO(), [{"content": source, "title": title} for source, title in pairs]
    if suffix in ("csv", "tsv"):
        csv.writer(text, delimiter="," if suffix == "csv" else "\t").writerows([("content", "title"), *pairs])
    elif suffix == "json":
        json.dump(rows, text, indent=1)
    else:
        line = {
            "dat": "<doc>\n<contenttitle>{title}</contenttitle>\n<content>{content}</content>\n</doc>".format_map,
            "txt": "<doc id=1>\n<summary>\n{title}\n</summary>\n<short_text>{content}</short_text></doc>".format_map,
        }.get(suffix, json.dumps)
        text.writelines(line(row) + "\n" for row in rows)
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes(text.getvalue().encode())
    assert [(row.source, *row.references) for row in read_records(path, FileSettings())] == pairs


@settings(max_examples=300)
@given(st.sampled_from([LCSTS, SOGOU]), st.data())
def test_entries_with_lines_lost_or_repeated_are_refused_or_never_mispaired(whole, data):
    lines = whole.splitlines(True)
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.integers(0, len(lines) - 1))
        if lines[at].lstrip().startswith("<"):
            lines[at : at + 1] = [lines[at]] * data.draw(st.sampled_from([0, 2]))
    try:
        rows = [row for _, row in entry_rows(iter(lines), "file")]
    except UserError as error:
        assert str(error).startswith("file, line ")
        return
    assert len(rows) == len(PAIRS)
    for row, (source, title) in zip(rows, PAIRS, strict=True):
        assert source in row.get("short_text", row.get("content", source))
        assert title in row.get("summary", row.get("contenttitle", title))


def test_real_lcsts_and_csl(shared, read):
    lcsts = read(shared / "cases/lcsts_part_iii.txt", need_target=True)
    assert (len(lcsts), lcsts[0][1]) == (20, "可穿戴技术十大设计原则")
    csl = shared / "cases/csl_no_header.tsv"
    expected = [tuple(map(str.strip, line.split("\t")[1:])) for line in csl.read_text("utf-8").splitlines()]
    assert read(csl, source_field="2", target_field="3") == expected
    with pytest.raises(UserError, match='1: "to title", 2: '):
        read(csl)
