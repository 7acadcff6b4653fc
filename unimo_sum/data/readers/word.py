"""The text of a .docx file as its reader sees it, with its tracked changes accepted."""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from unimo_sum.data.readers.streams import open_bytes
from unimo_sum.errors import UserError
from unimo_sum.text.cleaning import clean

MOST_UNPACKED, MOST_XML = 500 * 2**20, 50 * 2**20  # bytes: with its pictures, and without
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of a .doc, and of any Office file with a password
# Deleted and moved-away text, a drawing's copy for old programs, and the sounds over Chinese characters.
NOT_SHOWN = {"del", "moveFrom", "Fallback", "rt", "pPr", "rPr"}
NOT_THE_ARTICLE = re.compile(r"caption|toc \d|toc heading|table of figures", re.I)  # names of paragraph styles
AS_HTML = {"p": "div", "tbl": "table", "tr": "tr", "tc": "td"}
CHARACTERS = {"tab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}


def word_text(path: str, encoding: str) -> str:
    """The body, a paragraph or a table's row a line. Headers, footers, notes and comments are not in it."""
    import docx

    with open_bytes(path) as file:
        if file.read(len(OLD_OFFICE)) == OLD_OFFICE:
            raise UserError(f"{path} is encrypted, or is an old .doc. Save it as .docx with no password.")
        file.seek(0, io.SEEK_SET)
        try:
            check_size(path, zipfile.ZipFile(file))
            document = docx.Document(file)
            left_out = {style.style_id for style in document.styles if NOT_THE_ARTICLE.fullmatch(style.name or "")}
        except UserError:
            raise
        except Exception as error:  # python-docx lets through whatever its zip and XML parsers raise
            raise UserError(f"{path} is damaged, or is not a Word document. Save it again as .docx.") from error
    return clean("".join(html_of(document.element, left_out)), "html")


def check_size(path: str, archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if xml > MOST_XML or sum(part.file_size for part in parts) > MOST_UNPACKED:
        raise UserError(
            f"{path} unpacks to more than the limit of {MOST_XML >> 20} MiB, "
            f"or {MOST_UNPACKED >> 20} MiB with its pictures. Split it."
        )


def html_of(element: Any, left_out: set[str]) -> Iterator[str]:
    """The element's content as HTML, so that struck-out and raised text is read as it is on a web page."""
    for child in element.iterchildren("{*}*"):
        name = child.tag.rpartition("}")[2]
        if name == "t":
            yield html.escape(child.text or "")
        elif name in CHARACTERS:
            yield CHARACTERS[name]
        elif name not in NOT_SHOWN and not (name == "p" and getattr(child, "style", None) in left_out):
            tag = run_tag(child) if name == "r" else AS_HTML.get(name, "span")
            if name == "p" and element.tag.endswith("}tc"):
                yield from (*html_of(child, left_out), " ")
            else:
                yield from (f"<{tag}>", *html_of(child, left_out), f"</{tag}>")


def run_tag(run: Any) -> str:
    """The HTML element that shows text as this run of one format does."""
    from docx.text.font import Font

    if getattr(run, "rPr", None) is None:
        return "span"
    font = Font(run)
    if font.hidden:
        return "template"
    if font.strike or font.double_strike:
        return "del"
    if font.superscript:
        return "sup"
    return "sub" if font.subscript else "span"
