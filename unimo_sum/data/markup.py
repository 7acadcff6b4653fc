"""HTML and Markdown: telling them from text that only looks like them, and taking out their words."""

import html
import re
from collections.abc import Mapping
from html.entities import html5

from unimo_sum.text.scripts import CJK

BLOCKS = {"address", "article", "blockquote", "body", "br", "caption", "center", "dd", "div", "dl", "dt", "figcaption"}
BLOCKS |= {"figure", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "html", "li", "main", "ol", "p", "pre", "section"}
BLOCKS |= {"table", "tr", "ul"}
CELLS = {"td", "th"}
NOT_THE_ARTICLE = {"aside", "button", "footer", "head", "header", "iframe", "nav", "noscript", "rp", "rt", "script"}
NOT_THE_ARTICLE |= {"select", "style", "svg", "template", "textarea", "video", "audio"}
# These are tags even if nothing closes them: some need no end, and a text may have been cut short.
KNOWN = BLOCKS | CELLS | {"a", "b", "col", "em", "font", "i", "img", "span", "strong", "tbody", "wbr"}

# Each pattern stops at the next bracket or after a bounded run, which keeps its time linear.
NAME = r"[A-Za-z][A-Za-z0-9:_-]{0,40}"
END_TAG = re.compile(rf"</({NAME})\s*>")
SURE_TAG = re.compile(rf"</{NAME}\s*>|<(?:br|hr|p)\s*/?>|<{NAME}\s+{NAME}=[\"']|<img\s+{NAME}=|<!doctype html", re.I)
OPEN_BRACKET = re.compile(rf"<(?:!--|!doctype|\?xml|/?({NAME})(?=(\s*/?>|\s[^<>=]*=\s*[\"']|\s[^<>]*>)))?", re.I)
ENTITY = re.compile(r"&(?:#[0-9]{1,7};|#[xX][0-9A-Fa-f]{1,6};|([A-Za-z][A-Za-z0-9]{1,31};))?")
SOME_TAGS = re.compile(r"(?:<[^<]*){1,200}|[^<]+")
MAX_DEPTH = 200
WRAPPED_CHINESE = re.compile(rf"(?<=[{CJK}])[ \t\r]*\n\s*(?=[{CJK}])")
PADDED_CHINESE = re.compile(f"(?<=[{CJK}])\xa0+(?=[{CJK}])")

BOLD = r"\*\*([^\s*][^*\n]{0,200}[^\s*(])\*\*"
MARKDOWN = re.compile(
    r"\]\((?:https?://|\.{0,2}/)[^\s()\[\]]*[ )]"  # a link
    r"|!\[[^\[\]\n]*\]\([^\s()\[\]]+\.[a-z]{3,4}\)"  # an image
    r"|^#{1,6} [^#\n]+$"  # a heading, unlike Weibo's # topic #
    r"|^```"
    r"|^\| ?:?-{3,}:? ?\|"  # the rule under a table's header
    rf"|(?<![\w*]){BOLD}(?!\*)",  # unlike a masked name or number: 张**和李**, 138****5678
    re.M,
)
LITERAL_STAR = re.compile(r"(?<=[0-9A-Za-z])\*+(?=[0-9])|(?<!\*)\*(?=ST)")
STAND_IN = "\ufdd0"  # a noncharacter, which Unicode keeps for such use


def is_entity(found: re.Match[str]) -> bool:
    """Unlike a browser, this wants the semicolon, so that `?a=1&copy=2` and `AT&T` stay."""
    return found[1] in html5 if found[1] else found[0] != "&"


def without_entities(text: str) -> str:
    plain = ENTITY.sub(lambda found: html.unescape(found[0]) if is_entity(found) else found[0], text)
    return text if plain == text else "\n".join(map(plain_spaces, plain.split("\n"))).strip()


def plain_spaces(line: str) -> str:
    """A line without no-break spaces. Inside a Chinese sentence they are padding; in a title they part clauses."""
    return (PADDED_CHINESE.sub("", line) if "。" in line else line).replace("\xa0", " ")


def is_html(text: str) -> bool:
    return bool(SURE_TAG.search(text)) or 0 <= text.find("<!--") < text.rfind("-->")


def is_markdown(text: str) -> bool:
    """Whether the text has what only Markdown has. Lists, quotes and single stars are in ordinary text too."""
    return bool(MARKDOWN.search(text))


def markdown_html(text: str) -> str:
    from cmarkgfm import Options, markdown_to_html_with_extensions

    text = LITERAL_STAR.sub(lambda stars: STAND_IN * len(stars[0]), text)  # 3*4*5 and *ST shares are no emphasis
    # "Unsafe" hands the text's own tags on, to be taken out with the others.
    page = markdown_to_html_with_extensions(text.encode(errors="replace").decode(), Options.CMARK_OPT_UNSAFE, ["table"])
    # CommonMark wants a space after **注意：**, which Chinese never has.
    page = re.sub(BOLD, r"\1", page)
    page = re.sub(r">\n(?=<t[dh])", ">", page)  # a table's row is one line
    return page.replace(STAND_IN, "*")


def escape_text(text: str) -> str:
    """The HTML with each `<` and `&` escaped that starts no tag or entity: `a<b`, `<Frozen>`, `AT&T`."""
    names = KNOWN | {name.lower() for name in END_TAG.findall(text)}

    def bracket(found: re.Match[str]) -> str:
        name, rest = found.groups()
        if name is None:
            return "&lt;" if found[0] == "<" else found[0]
        is_comparison = len(name) == 1 and rest.strip(" />") and "=" not in rest  # a<b and c>d
        is_tag = rest.endswith(('"', "'")) or (name.lower() in names and not is_comparison)
        return found[0] if is_tag else "&lt;" + found[0][1:]

    text = ENTITY.sub(lambda found: found[0] if is_entity(found) else "&amp;" + found[0][1:], text)
    return OPEN_BRACKET.sub(bracket, text)


class VisibleText:
    """A target for lxml's parser that keeps what a reader of the page would see of the article."""

    def __init__(self) -> None:
        self.blocks: list[list[str]] = [[]]
        self.hidden: list[bool] = [False]  # for each open element

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        undisplayed = "hidden" in attributes or "display:none" in attributes.get("style", "").replace(" ", "")
        self.hidden.append(self.hidden[-1] or undisplayed or tag in NOT_THE_ARTICLE)
        self.part(tag)

    def end(self, tag: str) -> None:
        self.hidden.pop()
        self.part(tag)

    def part(self, tag: str) -> None:
        if tag in BLOCKS:
            self.blocks.append([])
        elif tag in CELLS:
            self.data(" ")

    def data(self, text: str) -> None:
        if not self.hidden[-1]:
            self.blocks[-1].append(text)

    def close(self) -> None:
        del self.hidden[1:]


def html_text(text: str, keep_line_breaks: bool = True) -> str:
    """The visible text, a paragraph a line. Line breaks count in text with some tags, but not in a whole page."""
    from lxml.etree import HTMLParser

    visible = VisibleText()
    parser = HTMLParser(target=visible, encoding="utf-8", huge_tree=True)
    for piece in SOME_TAGS.findall(escape_text(text)):
        if len(visible.hidden) > MAX_DEPTH:
            parser.close()  # start afresh: libxml2 looks through all the open elements for each end tag
        parser.feed(piece.encode(errors="replace"))
    parser.close()
    blocks = ["".join(block) for block in visible.blocks]
    if not keep_line_breaks:
        blocks = [WRAPPED_CHINESE.sub("", block).replace("\n", " ") for block in blocks]
    lines = (" ".join(plain_spaces(line).split()) for block in blocks for line in block.split("\n"))
    return "\n".join(filter(None, lines))
