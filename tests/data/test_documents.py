import zipfile
import zlib
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.data.pdfs import PASSWORD, PICTURE, column, pdf, text, wrapped
from unimo_sum.data.readers import pdf as pdf_reader
from unimo_sum.data.readers import word
from unimo_sum.data.reading import read_records
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

PARAGRAPHS = [
    "The harbour board agreed on Monday to dredge the north channel, which has been too shallow for the larger ferries "
    "since a storm moved the sand bar three winters ago. Work starts in May.",
    "Fishermen had asked for the spoil to be taken well out to sea, and the board accepted that, although it adds a "
    "fifth to the cost of the work. A survey of the mussel beds will follow every year.",
    "The ferry company says that it will bring back the evening crossing as soon as the channel is open again at low "
    "tide, and that fares stay as they are.",
]


def read(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (record,) = read_records(name, FileSettings())
    return record.source


def test_a_pdf_loses_its_running_heads_and_its_paragraphs_run_on_over_pages():
    lines = wrapped(PARAGRAPHS, 70)
    pages = [
        [
            text(f"Harbour Gazette, sheet {number}", 60, 800),
            *column(lines[start : start + 4]),
            text(f"- {number} -", 280, 40),
        ]
        for number, start in enumerate(range(0, len(lines), 4), 1)
    ]
    assert read("a.pdf", pdf(pages)) == "\n".join(PARAGRAPHS)


@pytest.mark.parametrize(("top", "next_size", "is_kept"), [(800, 10, False), (780, 14, False), (780, 10, True)])
def test_a_lone_page_loses_a_head_at_its_edge_or_over_its_title(top, next_size, is_kept):
    page = [text("Gazette", 60, top), text("Channel", 60, 740, next_size), *column(wrapped(PARAGRAPHS, 70), top=720)]
    assert read("a.pdf", pdf([page])) == "\n".join(["Gazette"] * is_kept + ["Channel", *PARAGRAPHS])


@pytest.mark.parametrize("drawn_across", [False, True])
def test_two_columns_are_read_in_order(drawn_across):
    lines = wrapped(PARAGRAPHS, 36)
    left, right = column(lines[:9], 60, 720), column(lines[9:], 300, 720)
    body = sorted(left + right, key=lambda line: -int(line.split()[9])) if drawn_across else left + right
    page = [text("North channel to be dredged at last", 120, 750, size=16), *body, text("Page 1 of 1", 260, 40)]
    assert read("a.pdf", pdf([page])) == "\n".join(["North channel to be dredged at last", *PARAGRAPHS])


def test_marks_that_are_drawn_after_their_line_stand_in_their_places():
    page = ["BT /F 10 Tf 60 760 Td [(It is) -1200 (open) -1200 (now.)] TJ ET", text("[", 96, 760), text("]", 126, 760)]
    assert read("a.pdf", pdf([page])) == "It is [open] now."


def test_a_table_keeps_its_rows():
    rows = [("Port", "2023", "2024"), ("North harbour and its quays", "12", "15"), ("South", "7", "9")]
    page = [
        operator
        for x, cells in zip((60, 300, 400), zip(*rows, strict=True), strict=True)
        for operator in column(cells, x)
    ]
    assert read("a.pdf", pdf([page])) == "\n".join(map(" ".join, rows))


def test_a_raised_digit_joins_no_number_and_a_stamp_or_footnote_breaks_no_sentence():
    first = [
        text("The survey counted about 10", 60, 760),
        text("5", 222, 764, size=6),
        text("mussels in the", 230, 760),
    ]
    first += [text("DRAFT", 200, 400, 40, turn=".7 .7 -.7 .7"), text("Counted by divers.", 60, 200, size=7)]
    second = [text("north beds.", 60, 760), text("Received in May", 30, 300, turn="0 1 -1 0")]
    second += column(["They were healthy."], top=748)
    expected = "The survey counted about 10⁵ mussels in the north beds.\nThey were healthy.\nCounted by divers."
    assert read("a.pdf", pdf([first, second])) == expected


def test_a_page_that_lies_on_its_side_is_read():
    page = ["0 1 -1 0 842 0 cm", *column(wrapped(PARAGRAPHS, 70))]
    assert read("a.pdf", pdf([page], page_keys="/Rotate 90")) == "\n".join(PARAGRAPHS)


def test_a_hyphenated_word_is_whole_again():
    lines = ["The channel is shallow, and so the north chan-", "nel will be dredged by a well-known firm soon."]
    assert read("a.pdf", pdf([column(lines)])) == " ".join(lines).replace("- ", "")


def test_scanned_pages_among_others_are_named(caplog):
    assert read("a.pdf", pdf([column(["It opened."]), [PICTURE]])) == "It opened."
    assert "were not read: 2." in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf([[PICTURE, text("Scanned by an app", 400, 20)]]), "is scanned"),
        ("a.pdf", pdf([[]]), "has no text"),
        ("a.pdf", pdf([column(["Secret."])], trailer=PASSWORD), "is encrypted"),
        ("a.pdf", pdf([column(["Cut short."])])[:150], "is damaged"),
        ("a.pdf", b"", "is damaged"),
        ("a.docx", word.OLD_OFFICE + bytes(100), "is encrypted"),
        ("a.docx", b"PK\x03\x04 and no more", "is damaged"),
        ("a.srt", b"Only a sentence.", "has no subtitles"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(name, content, cause):
    with pytest.raises(UserError, match=f"{name} {cause}"):
        read(name, content)


def test_a_file_past_a_limit_is_refused():
    with pytest.raises(UserError, match="2,001 pages"):
        read("a.pdf", pdf([[]] * (pdf_reader.MOST_PAGES + 1)))
    with zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(word.MOST_XML + 1))
    with pytest.raises(UserError, match="limit of 50 MiB"):
        read("a.docx")


def test_a_pdf_that_inflates_past_the_limit_is_refused_but_not_for_its_pictures(monkeypatch):
    monkeypatch.setattr(pdf_reader, "MOST_UNPACKED", 1000)
    page, stream = pdf([column(["It opened."])]), b"/Filter/FlateDecode>>\nstream\n" + zlib.compress(bytes(600))
    assert read("a.pdf", page + 2 * (b"9 0 obj<</Subtype/Image" + stream + b"endstream endobj\n")) == "It opened."
    with pytest.raises(UserError, match="unpacks to more"):
        read("a.pdf", page + 2 * (b"9 0 obj<<" + stream + b"endstream endobj\n"))


def test_subtitles_keep_the_numbers_and_times_that_are_said():
    said = ["It opens in\n2025", "if a < b and c > d.", "He went from 01:02.30 to 01:01.10 in lane\n4"]
    cues = "".join(f"\n00:0{second}.000 --> 00:0{second}.900\n{lines}\n" for second, lines in enumerate(said))
    assert read("a.vtt", "WEBVTT\n" + cues) == " ".join(said).replace("\n", " ")


def test_rich_text_is_not_read_as_plain():
    with pytest.raises(UserError, match="cannot be read"):
        read("a.rtf", r"{\rtf1 It opened.}")


def test_a_word_file_reads_as_it_looks_with_its_changes_accepted():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "内部资料"
    document.add_heading("新桥<b>通车</b>")
    paragraph = document.add_paragraph("票价")
    paragraph.add_run("80").font.strike = True
    paragraph.add_run("45元，年客流10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run("（待核）").font.hidden = True
    for change in (
        "<w:del {}><w:r><w:delText>辆</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>人。</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    document.add_paragraph("图1 旧桥", style="Caption")
    for cell, words in zip(document.add_table(1, 2).rows[0].cells, ["12", "34"], strict=True):
        cell.text = words
    document.add_paragraph("完\n了")
    document.save("a.docx")
    assert read("a.docx") == "新桥<b>通车</b>\n票价45元，年客流10⁶人。\n12 34\n完\n了"


SUBTITLES = {
    "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>The ferry</i>\r\nwill not\r\n\r\n2\r\n00:00:02,000 --> 00:00:03,000\r\n"
    "sail today.\r\n\r\n3\r\n00:00:09,000 --> 00:00:10,000\r\n{\\an8}Buses run.\r\n": (
        "The ferry will not sail today.\nBuses run."
    ),
    "1\n00:00:01,000 --> 00:00:02,000\n新桥今日通车\n\n2\n00:00:02,000 --> 00:00:03,000\n2024\n": "新桥今日通车\n2024",
    "WEBVTT\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Ann>Fish &amp;<00:01.200> chips<00:01.500> are\n\n"
    "NOTE check this\n\nsecond\n00:02.000 --> 00:03.000\nFish &amp; chips are\nback.\n": "Fish & chips are back.",
}


@pytest.mark.parametrize("content", SUBTITLES, ids=range(3))
def test_subtitles_are_one_document(content):
    assert read("a.vtt" if content.startswith("WEBVTT") else "a.srt", content) == SUBTITLES[content]
