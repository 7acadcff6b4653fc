"""The text that a browser shows of an article. The page is parsed by lexbor, which follows the HTML standard."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from unimo_sum.text.cleaning.characters import plain_spaces
from unimo_sum.text.scripts import CJK

# A parser gives the tree. How each element is shown is the standard's section "Rendering".
BLOCKS = {"address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "dialog", "div"}
BLOCKS |= {"dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header"}
BLOCKS |= {"hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "tr"}
BLOCKS |= {"dl", "ul"}
UNSHOWN = {"annotation", "datalist", "noembed", "noframes", "noscript", "rp", "rt", "script", "style", "template"}
UNSHOWN |= {"title"}
WIDGETS = {"audio", "button", "canvas", "iframe", "select", "svg", "textarea", "video"}
AROUND_THE_ARTICLE = {"aside", "figcaption", "footer", "nav"}
NOT_TEXT = UNSHOWN | WIDGETS | AROUND_THE_ARTICLE
STRUCK = {"del", "s", "strike"}
PICTURES = {"embed", "img", "input"}
MENU_ROLES = {"banner", "complementary", "contentinfo", "menu", "menubar", "navigation"}
CAPTION_CLASS = re.compile(r"(?<!\S)(?:(?:(?:img|image|photo|pic|media)[-_]*)?caption|wp-caption-text)(?!\S)", re.I)
SENTENCE_END = re.compile(r"[。！？.!?]")

# Marks in the text as it is gathered. They are noncharacters, which Unicode keeps for such use.
BREAK, GAP, RAISE, LOWER, LEVEL = "\ufde0\ufde1\ufde2\ufde3\ufde4"
SHIFTED = re.compile(f"([{RAISE}{LOWER}])([^{RAISE}{LOWER}{LEVEL}]*){LEVEL}")
AROUND_OPERANDS = {"msup": [("", ""), (RAISE, LEVEL)], "msub": [("", ""), (LOWER, LEVEL)]}  # of MathML
AROUND_OPERANDS |= {"mfrac": [("(", ")"), ("/(", ")")]}
SMALL = "0123456789+-−–=()"
SMALL_FORMS = {
    RAISE: str.maketrans(SMALL + "n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ"),
    LOWER: str.maketrans(SMALL, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}
GAP_IN_A_WORD = re.compile(f"(?<=[0-9A-Za-z]){GAP}+(?=[0-9A-Za-z]|[.,][0-9])|(?<=[0-9][.,]){GAP}+(?=[0-9])")
MARKS = re.compile(f"[{GAP}{RAISE}{LOWER}{LEVEL}]")
WRAPPED_CHINESE = re.compile(rf"(?<=[{CJK}])[ \t\r]*\n\s*(?=[{CJK}])")

TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*)(\s?)", re.I | re.S)
ATTRIBUTE = r"""\s+[^\s<>=]+(?:=(?:"[^"<]*"|'[^'<]*'|[^\s<>"']*))?"""
EXTRA_ATTRIBUTES = re.compile(rf"(<\w+(?:{ATTRIBUTE}){{200}})(?:{ATTRIBUTE})+(?=\s*/?[<>])")
NEVER_NESTED = {"br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option", "p", "td", "th", "tr"}
REOPENED = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
MOST_OPEN, REOPENED_COST = 512, 16


@lru_cache(maxsize=1024)
def is_element(name: str) -> bool:
    """Whether HTML has an element of this name. Lexbor numbers those from 0, and any other by its address."""
    return LexborHTMLParser("").create_node(name).tag_id < 1024


def shown_text(page: str, keep_lines: bool = False) -> str:
    """The article that a reader of the page sees, a paragraph a line. With `keep_lines`, the page's own lines count."""
    bodies = (LexborHTMLParser(part, scripting=True).body for part in shallow_parts(page))
    text = "".join(piece for body in bodies if body for piece in pieces_of(body))
    text = MARKS.sub("", GAP_IN_A_WORD.sub(" ", SHIFTED.sub(shifted, text)))
    if not keep_lines:
        text = WRAPPED_CHINESE.sub("", text).replace("\n", " ")
    lines = (" ".join(plain_spaces(line).split()) for line in text.replace(BREAK, "\n").split("\n"))
    return "\n".join(filter(None, lines))


def shallow_parts(page: str) -> Iterator[str]:
    """The page whole or, if hundreds of its elements are open at once, in parts.

    The standard's parser looks through all of those for each tag, and copies the REOPENED ones into each paragraph.
    """
    if re.match(r"\s*<t[dhr][\s>]", page, re.I):  # cells outside a table would run together
        page = "<table>" + page
    page = EXTRA_ATTRIBUTES.sub(r"\1", page)  # each is compared with all before it
    start, opening, cost = 0, "", 0
    still_open: dict[str, list[int]] = {}
    for tag in TAG.finditer(page):
        _, is_end, name, has_attributes = (group.lower() for group in tag.groups(""))
        if not name or name in NEVER_NESTED:
            continue
        costs = still_open.setdefault(name, [])
        if is_end:
            cost -= costs.pop() if costs else 0
        elif cost < MOST_OPEN:
            costs.append(REOPENED_COST if has_attributes and name in REOPENED else 1)
            cost += costs[-1]
        else:
            yield opening + page[start : tag.start()]
            tables = still_open.get("table", [])[:1]
            start, opening, cost, still_open = tag.start(), "<table><td>" * len(tables), len(tables), {"table": tables}
    yield opening + page[start:]


def pieces_of(body: LexborNode) -> Iterator[str]:
    """The texts under `body` in order, with marks for what stands between them."""
    to_do: list[LexborNode | str] = [body]
    inside: Counter[str] = Counter()
    to_leave: list[str] = []
    while to_do:
        node = to_do.pop()
        if isinstance(node, str):
            inside[to_leave.pop()] -= 1
            yield node
        elif node.is_text_node:
            text = node.text_content or ""
            yield text.replace("\n", BREAK) if inside["pre"] else text
        elif node.is_element_node:
            name, attributes = node.tag or "", {key: value or "" for key, value in node.attributes.items()}
            style = style_of(attributes)
            if is_unshown(name, attributes, style):
                continue
            before, after = marks_in_formula(node) or marks_around(name, style)
            if is_left_out(name, attributes, style, inside) or (name == "header" and is_banner(node, inside)):
                yield BREAK if before == BREAK else GAP
                continue
            yield before
            children = list(node.iter(include_text=True))
            if name == "details" and "open" not in attributes:
                children = [child for child in children if child.tag == "summary"]
            inside[name] += 1
            to_leave.append(name)
            to_do += [after, *reversed(children)]


def style_of(attributes: dict[str, str]) -> dict[str, str]:
    rules = (rule.partition(":") for rule in attributes.get("style", "").lower().split(";") if rule)
    return {name.strip(): value.partition("!")[0].strip() for name, _, value in rules}


def is_unshown(name: str, attributes: dict[str, str], style: dict[str, str]) -> bool:
    """Whether the element takes no room on the page."""
    is_closed_dialog = name == "dialog" and "open" not in attributes
    is_hidden_input = name == "input" and attributes.get("type", "").lower() == "hidden"
    is_hidden = "hidden" in attributes or style.get("display") == "none"
    return name in UNSHOWN or is_hidden or is_closed_dialog or is_hidden_input


def is_left_out(name: str, attributes: dict[str, str], style: dict[str, str], inside: Counter[str]) -> bool:
    """Whether the element takes room, but with nothing that the article says."""
    if name == "footer" and inside["blockquote"]:  # who said it
        return False
    if name in NOT_TEXT or name in STRUCK or name in PICTURES:
        return True
    # WeChat hides each article until a script has run.
    is_invisible = style.get("visibility") == "hidden" and attributes.get("id") != "js_content"
    is_struck = "line-through" in style.get("text-decoration", "") + style.get("text-decoration-line", "")
    is_caption = bool(CAPTION_CLASS.search(attributes.get("class", "")))
    is_running_head = name == "div" and attributes.get("title") in ("header", "footer")  # as LibreOffice saves them
    return is_invisible or is_struck or is_caption or is_running_head or attributes.get("role") in MENU_ROLES


def is_banner(header: LexborNode, inside: Counter[str]) -> bool:
    """Whether a header is the site's. An article's own is inside it, or has its title and its lead."""
    if inside["article"] or inside["main"] or inside["section"] or inside["header"]:
        return False
    has_lead = any(SENTENCE_END.search(paragraph.text()[-3:]) for paragraph in header.css("p"))
    return not (has_lead and header.css_first("h1, h2"))


def marks_in_formula(node: LexborNode) -> tuple[str, str] | None:
    """The marks around an operand of a power, an index or a fraction; None for any other element."""
    if not (node.parent and (marks := AROUND_OPERANDS.get(node.parent.tag or ""))):
        return None
    return marks[node.mem_id != next(node.parent.iter()).mem_id]


def marks_around(name: str, style: dict[str, str]) -> tuple[str, str]:
    display = style.get("display", "block" if name in BLOCKS else "inline")
    if name in ("td", "th") or display == "table-cell":
        return " ", " "
    if name == "br" or display in ("block", "flex", "grid", "list-item", "table", "table-row"):
        return BREAK, BREAK
    if name == "sup" or style.get("vertical-align") == "super":
        return RAISE, LEVEL
    if name == "sub" or style.get("vertical-align") == "sub":
        return LOWER, LEVEL
    if display != "inline" or name in ("mn", "q"):
        return GAP, GAP
    return "", ""


def shifted(found: re.Match[str]) -> str:
    """Raised or lowered text in a form that joins no number: `10⁵`, `H₂O`, `10^(1.5)`, but `1st` and `PM2.5`."""
    shift, text = found[1], found[2].strip(GAP)
    if all(ord(character) in SMALL_FORMS[shift] for character in text.strip()):
        return text.translate(SMALL_FORMS[shift])
    follows_number = found.string[found.start() - 1 : found.start()].isdigit()
    is_number, is_variable = re.match(r"\s*[-−–+.]?\d", text), re.match(r"[-−–]?[a-df-np-z](?![a-z])", text)
    if (is_number and shift == RAISE) or (follows_number and (is_number or is_variable)):
        return f"{'^' if shift == RAISE else '_'}({text})"
    return text + GAP if text[-1].isdigit() else text
