"""The text of a PDF. PDFium gives each character and its place, and `pdf_paragraphs` joins them."""

import logging
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from ctypes import c_double
from itertools import pairwise
from typing import Any

from unimo_sum.data.readers.pdf_paragraphs import Box, Glyph, Page, paragraphs_of
from unimo_sum.data.readers.streams import MAX_TEXT, open_bytes
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
MOST_PAGES, MOST_UNPACKED = 2000, 200 * 2**20  # bytes, without pictures, which are never unpacked
STREAM_START, PICTURE = re.compile(rb">>\s*stream\r?\n"), re.compile(rb"/Subtype\s*/Image")
QUARTER_TURN = math.pi / 2
MOST_SLANT = 0.1  # of a quarter turn
DESCENT = 0.2  # of a font's size, below the baseline
LINE_END_HYPHEN = "\x02"  # as PDFium gives it
NO_MEANING = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")  # from a font that does not say what it draws
OCR = "Run OCR on it first, such as ocrmypdf."


def pdf_text(path: str, encoding: str) -> str:
    """The paragraphs in reading order, one a line, without running heads and page numbers."""
    from pypdfium2 import PdfDocument, PdfiumError, raw

    with open_bytes(path) as file:
        content = file.read()
    check_size(path, content)
    try:
        with closing(PdfDocument(content)) as document:
            text = paragraphs_of(list(pages_of(document, path)))
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UserError(f"{path} is encrypted. Save a copy with no password.") from error
        raise UserError(f"{path} is damaged, or is not a PDF. Get another copy of it.") from error
    readable = NO_MEANING.sub("", text)
    if 2 * len(readable) < len(text):
        raise UserError(f"{path} has fonts that do not say which characters they draw. {OCR}")
    return readable


def check_size(path: str, content: bytes) -> None:
    """Refuse a file whose deflated streams unpack past the limit. PDFium does not tell their size."""
    room = MOST_UNPACKED
    for before, stream in pairwise(STREAM_START.split(content)):
        if not PICTURE.search(before.rpartition(b"endobj")[2]):
            with suppress(zlib.error):  # packed in another way, or not at all
                room -= len(zlib.decompressobj().decompress(stream, room + 1))
        if room < 0:
            raise UserError(f"{path} unpacks to more than the limit of {MOST_UNPACKED >> 20} MiB. Split it.")


def pages_of(document: Any, path: str) -> Iterator[Page]:
    from pypdfium2 import raw

    if len(document) > MOST_PAGES:
        raise UserError(f"{path} has {len(document):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
    characters, written, scanned = 0, 0, []
    for number, page in enumerate(document, 1):
        with closing(page), closing(page.get_textpage()) as text_page:
            characters += text_page.count_chars()
            if characters > MAX_TEXT:
                raise UserError(f"{path} is over the limit of {MAX_TEXT:,} characters. Split it.")
            upright = upright_page(text_page, Box(*page.get_bbox()))
            if upright.has_body:
                written += 1
            elif next(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]), None):
                scanned.append(number)
            yield upright
    if not written:
        cause = "is scanned: it has pictures and no text" if scanned else "has no text"
        raise UserError(f"{path} {cause}. {OCR}")
    if scanned:
        listed = ", ".join(map(str, scanned[:10])) + ("…" if len(scanned) > 10 else "")
        logger.warning("%s: these pages are pictures with no text, and were not read: %s. %s", path, listed, OCR)


def upright_page(text_page: Any, paper: Box) -> Page:
    """The page turned the way that most of its text runs. Text that runs another way is a stamp or a watermark."""
    found = list(glyphs_of(text_page))
    counts = Counter(turns for turns, _ in found)
    usual = max(counts, key=counts.__getitem__, default=0)
    return Page.of((glyph for turns, glyph in found if turns == usual), paper.turned(usual))


def glyphs_of(text_page: Any) -> Iterator[tuple[int, Glyph]]:
    """Each character that is not aslant, turned upright, with the quarter turns that this took."""
    from pypdfium2 import raw

    handle, space = text_page.raw, ""
    matrix, outline, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), c_double(), c_double()
    for index in range(text_page.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if character.isspace():
            space = "guessed" if raw.FPDFText_IsGenerated(handle, index) and space != "typed" else "typed"
            continue
        raw.FPDFText_GetMatrix(handle, index, matrix)
        raw.FPDFText_GetLooseCharBox(handle, index, outline)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        angle = -math.atan2(matrix.b, matrix.a) / QUARTER_TURN
        if abs(angle - round(angle)) < MOST_SLANT:
            turns = round(angle) % 4
            box = Box(outline.left, outline.bottom, outline.right, outline.top).turned(turns)
            left, baseline, *_ = Box(x.value, y.value, x.value, y.value).turned(turns)
            size = raw.FPDFText_GetFontSize(handle, index) * math.hypot(matrix.a, matrix.b)
            if not box.height / 5 < size < 20 * box.height:  # a bitmap font's size is in units of its own
                size = box.height
            box = Box(left, baseline - DESCENT * size, box.right, baseline + (1 - DESCENT) * size)
            yield turns, Glyph(character.replace(LINE_END_HYPHEN, "-"), box, space)
        space = ""
